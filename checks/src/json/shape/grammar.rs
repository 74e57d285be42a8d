//! Reads the schema language. Its input is compiled in and read by a test, so a syntax error panics.

use std::ops::RangeInclusive;

pub(super) enum Shape {
    Named(&'static str),
    Literal(&'static str),
    /// With the most items that it may have.
    Array(Box<Shape>, usize),
    Object(Vec<Member>),
    Choice(Vec<(Shape, Editions)>),
}

pub(super) struct Member {
    /// `...` includes the members of another shape, and `*` covers every member.
    pub key: &'static str,
    pub required: bool,
    pub editions: Editions,
    pub shape: Shape,
}

pub(super) type Editions = RangeInclusive<u8>;

pub(super) fn definitions(source: &'static str) -> Vec<(&'static str, Shape)> {
    let mut reader = Reader { rest: source };
    let mut named = Vec::new();
    while !reader.at_end() {
        let name = reader.word();
        reader.expect("=");
        named.push((name, reader.choice()));
    }
    named
}

struct Reader {
    rest: &'static str,
}

impl Reader {
    fn at_end(&mut self) -> bool {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with('#') {
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest).trim_start();
        }
        self.rest.is_empty()
    }

    fn take(&mut self, token: &str) -> bool {
        self.at_end();
        self.rest.strip_prefix(token).inspect(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) {
        assert!(self.take(token), "expected {token} at {:.40}", self.rest);
    }

    fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'static str {
        let end = self.rest.find(|c| !keep(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    fn word(&mut self) -> &'static str {
        self.at_end();
        let word = self.take_while(|c| c.is_ascii_alphanumeric() || "_$*./".contains(c));
        assert!(!word.is_empty(), "expected a name at {:.40}", self.rest);
        word
    }

    fn editions(&mut self) -> Editions {
        if !self.take("@") {
            return 0..=u8::MAX;
        }
        let from = self.take_while(|c| c.is_ascii_digit()).parse().unwrap_or(0);
        self.expect("..");
        from..=self.take_while(|c| c.is_ascii_digit()).parse().unwrap_or(u8::MAX)
    }

    fn choice(&mut self) -> Shape {
        let mut choices = vec![(self.single(), self.editions())];
        while self.take("|") {
            choices.push((self.single(), self.editions()));
        }
        if choices.len() == 1 { choices.remove(0).0 } else { Shape::Choice(choices) }
    }

    fn single(&mut self) -> Shape {
        if self.take("\"") {
            let text = self.take_while(|c| c != '"');
            self.expect("\"");
            Shape::Literal(text)
        } else if self.take("[") {
            let item = self.choice();
            let most = if self.take(";") { self.word().parse().expect("a number of items") } else { usize::MAX };
            self.expect("]");
            Shape::Array(Box::new(item), most)
        } else if self.take("{") {
            let mut members = Vec::new();
            while !self.take("}") {
                members.push(self.member());
                self.take(",");
            }
            Shape::Object(members)
        } else {
            Shape::Named(self.word())
        }
    }

    fn member(&mut self) -> Member {
        if self.take("...") {
            let shape = Shape::Named(self.word());
            return Member { key: "...", required: true, editions: self.editions(), shape };
        }
        let (key, required, editions) = (self.word(), !self.take("?"), self.editions());
        self.expect(":");
        Member { key, required, editions, shape: self.choice() }
    }
}
