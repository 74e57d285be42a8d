//! Where a value departs from its schema, and which branch of a failed choice was meant.

use serde_json::Value;

use super::walk::{Address, address};
use crate::json::Node;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Why {
    Type,
    /// `const`, or an `enum` of one.
    Tag,
    Enum,
    /// Any other of the schema's own assertions.
    Assertion,
    Pattern,
    /// The schema is `false`.
    Forbidden,
    Name,
    Dependency,
    Contains,
    Not,
    Ambiguous,
    NoSchema,
}

/// It holds no text, so that trying a branch costs no memory.
#[derive(Clone, Copy)]
pub(super) struct Misfit<'s> {
    pub value: Address,
    /// The schema, or the keyword, that the value fails.
    pub schema: Node<'s>,
    pub why: Why,
    /// How far the value lies inside the one that was asked about.
    pub depth: usize,
    /// Another branch of a choice came as close.
    pub is_tied: bool,
}

impl<'s> Misfit<'s> {
    pub fn new(value: &Value, schema: Node<'s>, why: Why) -> Self {
        Self { value, schema, why, depth: 0, is_tied: false }
    }

    /// A branch for another type, or with another tag, was not meant. Of the rest, the one that got furthest was.
    fn closeness(&self) -> (u8, usize) {
        match (self.why, self.depth) {
            (Why::Type | Why::Forbidden, 0) => (0, 0),
            (Why::Tag | Why::Enum, 0) | (Why::Tag, 1) => (1, self.depth),
            (Why::Enum, 1) => (2, 1),
            _ => (3, self.depth),
        }
    }

    pub fn closer(self, other: Self) -> Self {
        let is_same = self.value == other.value && address(self.schema) == address(other.schema);
        match self.closeness().cmp(&other.closeness()) {
            std::cmp::Ordering::Less => other,
            std::cmp::Ordering::Equal if !is_same => Self { is_tied: true, ..self },
            _ => self,
        }
    }

    /// `assertion` is what the schema's own assertions say of the value.
    pub fn problem(&self, value: &Value, pointer: &str, assertion: Option<String>) -> String {
        let name = pointer.rsplit('/').next().unwrap_or_default().replace("~1", "/").replace("~0", "~");
        let problem = match self.why {
            Why::Tag if self.schema.get("const").exists() && !value.is_object() && !value.is_array() => {
                format!("{} was expected, not {value}", self.schema.get("const"))
            }
            Why::Type | Why::Tag | Why::Enum | Why::Assertion => assertion.unwrap_or_default(),
            Why::Pattern => format!("the pattern {} does not match {value}", self.schema),
            Why::Forbidden if pointer.is_empty() => "the schema allows no value".into(),
            Why::Forbidden => format!("`{name}` is not allowed here"),
            Why::Name => format!("the name `{name}` does not fit `propertyNames`"),
            Why::Dependency => format!("`{}` needs {} beside it", self.schema.key(), self.schema),
            Why::Contains => "too few or too many items fit `contains`".into(),
            Why::Not => "it fits what `not` rules out".into(),
            Why::Ambiguous => "it fits more than one branch of `oneOf`".into(),
            Why::NoSchema => "it is not a valid JSON Schema".into(),
        };
        if self.is_tied { format!("no branch of a choice fits; in one of the closest, {problem}") } else { problem }
    }
}

pub(super) fn is_tag(schema: Node) -> bool {
    schema.get("const").exists() || schema.get("enum").items().len() == 1
}
