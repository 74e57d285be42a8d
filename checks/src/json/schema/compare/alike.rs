//! Whether two schemas are written alike, but for order, wording and the names of definitions.

use std::collections::{BTreeSet, HashSet};

use super::effort::{Bounded, Effort, MAX_DEPTH, Spent};
use super::forms::{Side, constraints, identity, takes_anything};
use crate::json::schema::walk::{Address, HOLDS_SCHEMAS, NAMES_SCHEMAS, address};
use crate::json::{Node, same};

/// Keywords that mean something only beside another.
const COMPANIONS: [(&str, [&str; 2]); 2] = [("if", ["then", "else"]), ("contains", ["minContains", "maxContains"])];

pub struct Likeness<'s, 'a> {
    sides: [&'s Side<'a>; 2],
    effort: &'s Effort<'a>,
    /// The pairs that are being compared, which a cycle may take as alike.
    open: HashSet<(Address, Address)>,
}

fn as_set(list: Node) -> BTreeSet<String> {
    let single = Some(list).filter(|_| !list.is_array());
    list.items().chain(single).map(|item| identity(item.anchor())).collect()
}

impl<'s, 'a> Likeness<'s, 'a> {
    pub fn new(sides: [&'s Side<'a>; 2], effort: &'s Effort<'a>) -> Self {
        Self { sides, effort, open: HashSet::new() }
    }

    pub fn schemas(&mut self, a: Node<'a>, b: Node<'a>) -> Bounded<bool> {
        let (a, b) = (self.sides[0].resolved(a), self.sides[1].resolved(b));
        if !a.is_object() || !b.is_object() {
            self.effort.spend(1)?;
            return Ok(a.value() == b.value() || takes_anything(a) && takes_anything(b));
        }
        let pair = (address(a), address(b));
        if self.open.len() > MAX_DEPTH {
            return Err(Spent);
        } else if !self.open.insert(pair) {
            return Ok(true);
        }
        let keywords: BTreeSet<_> = constraints(a).chain(constraints(b)).map(Node::key).collect();
        self.effort.spend(1 + keywords.len())?;
        let is_alike = self.all(keywords, |this, keyword| this.keyword(keyword, a, b));
        self.open.remove(&pair);
        is_alike
    }

    /// Whether a keyword, with those that go with it, says the same in two schemas.
    pub fn clause(&mut self, keyword: &'a str, a: Node<'a>, b: Node<'a>) -> Bounded<bool> {
        let companions = COMPANIONS.iter().filter(|(main, _)| *main == keyword).flat_map(|(_, others)| *others);
        self.all(companions.chain([keyword]), |this, keyword| this.keyword(keyword, a, b))
    }

    fn all<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut holds: impl FnMut(&mut Self, T) -> Bounded<bool>,
    ) -> Bounded<bool> {
        items.into_iter().try_fold(true, |so_far, item| Ok(so_far && holds(self, item)?))
    }

    fn keyword(&mut self, keyword: &'a str, first: Node<'a>, second: Node<'a>) -> Bounded<bool> {
        let (a, b) = (first.get(keyword), second.get(keyword));
        let sizes = [a, b].map(|value| value.items().len() + value.members().count());
        self.effort.spend(sizes[0] + sizes[1])?;
        if !a.exists() || !b.exists() {
            return Ok(a.exists() == b.exists());
        }
        let targets = self.sides[0].follow(first).zip(self.sides[1].follow(second)).filter(|_| keyword == "$ref");
        match (keyword, targets) {
            (_, Some((a, b))) => self.schemas(a, b),
            ("enum" | "required" | "type", _) => Ok(as_set(a) == as_set(b)),
            ("allOf" | "anyOf" | "oneOf", _) => {
                let mut unmatched: Vec<_> = b.items().collect();
                let is_matched = self.all(a.items(), |this, a| {
                    for index in 0..unmatched.len() {
                        if this.schemas(a, unmatched[index])? {
                            unmatched.remove(index);
                            return Ok(true);
                        }
                    }
                    Ok(false)
                })?;
                Ok(is_matched && unmatched.is_empty())
            }
            _ if NAMES_SCHEMAS.contains(&keyword) || keyword == "dependentRequired" => Ok(sizes[0] == sizes[1]
                && self.all(a.members(), |this, a| match b.get(a.key()) {
                    b if !b.exists() => Ok(false),
                    b if a.is_array() || b.is_array() => Ok(as_set(a) == as_set(b)),
                    b => this.schemas(a, b),
                })?),
            _ if !HOLDS_SCHEMAS.contains(&keyword) => Ok(same(a.anchor(), b.anchor())),
            _ if a.is_array() || b.is_array() => Ok(a.items().len() == b.items().len()
                && self.all(a.items().zip(b.items()), |this, (a, b)| this.schemas(a, b))?),
            _ => self.schemas(a, b),
        }
    }
}
