//! One sighting of a broken rule, before it is cleaned and counted.

use std::fmt::Display;

use crate::evidence::Subject;
use crate::json::Node;
use crate::transcript::Body;

pub struct Fault<'a> {
    pub(super) message: String,
    pub(super) expected: Option<String>,
    actual: Option<String>,
    node: Option<Node<'a>>,
    pub(super) subject: Subject<'a>,
    pub(super) variety: String,
}

impl<'a> Fault<'a> {
    /// A fault of the exchange as a whole.
    pub fn new(message: impl Into<String>) -> Self {
        let (message, variety) = (message.into(), String::new());
        Self { message, expected: None, actual: None, node: None, subject: Subject::Whole, variety }
    }

    /// A fault at one place in a reply. Faults at members of different names are reported apart.
    pub fn at(node: Node<'a>, message: impl Into<String>) -> Self {
        let subject = Subject::Part(node.anchor());
        Self { node: Some(node), subject, variety: node.key().into(), ..Self::new(message) }
    }

    /// A fault of one whole message.
    pub fn of(body: &'a Body, message: impl Into<String>) -> Self {
        Self { subject: Subject::Message(body), ..Self::new(message) }
    }

    pub fn expected(mut self, expected: impl Display) -> Self {
        self.expected = Some(expected.to_string());
        self
    }

    /// Without this, the actual value is the one at the fault's place.
    pub fn got(mut self, actual: impl Display) -> Self {
        self.actual = Some(actual.to_string());
        self
    }

    /// Keeps this fault apart from others under the same rule.
    pub fn variety(mut self, variety: impl Into<String>) -> Self {
        self.variety = variety.into();
        self
    }

    pub(super) fn actual(&self) -> Option<String> {
        let at_place = || self.node.filter(|_| self.expected.is_some()).map(|node| node.to_string());
        self.actual.clone().or_else(at_place)
    }
}

impl<'a> Fault<'a> {
    /// The fault of a message that is not one JSON text in UTF-8.
    pub fn unless_json(body: &'a Body) -> Option<Self> {
        let (variety, what) = match body.parsed() {
            _ if body.is_blank() => ("blank", "an empty line".into()),
            _ if !body.is_utf8() => ("utf-8", "a message that is not UTF-8".into()),
            Err(error) => ("json", format!("output that is not JSON ({error})")),
            Ok(_) => return None,
        };
        Some(Self::of(body, format!("it wrote {what}")).variety(variety))
    }
}
