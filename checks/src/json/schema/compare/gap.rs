//! One place where a schema takes what another does not.

use std::rc::Rc;

use serde_json::Value;

use super::forms::{Form, Kind};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aspect<'a> {
    /// The first declares this member, and the second does not.
    Undeclared(&'a str),
    /// Only the second requires this member.
    Required(&'a str),
    Type,
    /// The first lists values, or tagged alternatives, that the second lacks.
    Values,
    Keyword(&'a str),
    /// Only the second refuses members that it does not name.
    Closed,
    /// Nothing is refused for it.
    Wording(&'a str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key<'a> {
    Member(&'a str),
    OtherMembers,
    Item(usize),
    ItemsFrom(usize),
}

#[derive(Clone)]
pub struct Gap<'a> {
    /// From the place outwards, each step with the form of the first schema that it goes through.
    pub path: Vec<(Key<'a>, Rc<Form<'a>>)>,
    pub aspect: Aspect<'a>,
    /// What each of the two schemas has there, in words.
    pub sides: [Option<Rc<str>>; 2],
    /// Otherwise there may be no such value.
    pub is_sure: bool,
    pub lead: Lead<'a>,
}

/// Where to look for a value that shows a gap.
#[derive(Clone)]
pub enum Lead<'a> {
    None,
    Value(Rc<Value>),
    Among(Rc<Form<'a>>, Kind),
    /// An array or an object of this size.
    Sized(Rc<Form<'a>>, Kind, usize),
}

impl<'a> Gap<'a> {
    pub fn new(aspect: Aspect<'a>, lead: Lead<'a>) -> Self {
        Self { path: Vec::new(), aspect, sides: [None, None], is_sure: true, lead }
    }

    pub fn between(self, first: Option<String>, second: Option<String>) -> Self {
        Self { sides: [first, second].map(|side| side.map(Rc::from)), ..self }
    }

    pub fn unsure(self) -> Self {
        Self { is_sure: false, ..self }
    }

    pub fn is_wording(&self) -> bool {
        matches!(self.aspect, Aspect::Wording(_))
    }

    /// From the outside in.
    pub fn keys(&self) -> Vec<Key<'a>> {
        self.path.iter().rev().map(|(key, _)| *key).collect()
    }
}
