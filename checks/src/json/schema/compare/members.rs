//! What a form asks of the members of an object and the items of an array.

use std::collections::BTreeSet;

use super::effort::Effort;
use super::forms::{Form, takes_nothing};
use crate::json::Node;

fn tuple(part: Node<'_>) -> Node<'_> {
    if part.get("items").is_array() { part.get("items") } else { part.get("prefixItems") }
}

impl<'a> Form<'a> {
    pub fn required(&self) -> BTreeSet<&'a str> {
        self.each("required").flat_map(Node::strings).collect()
    }

    /// The names under `properties`.
    pub fn declared(&self) -> BTreeSet<&'a str> {
        self.each("properties").flat_map(Node::members).map(Node::key).collect()
    }

    /// Each is a schema whose key is its pattern.
    pub fn patterned(&self) -> impl Iterator<Item = Node<'a>> {
        self.each("patternProperties").flat_map(Node::members)
    }

    /// The schemas that a member of this name has to fit.
    pub fn member(&self, name: &'a str, effort: &Effort<'a>) -> Vec<Node<'a>> {
        let mut schemas = Vec::new();
        for part in &self.parts {
            let before = schemas.len();
            schemas.extend(Some(part.get("properties").get(name)).filter(|schema| schema.exists()));
            let patterned = part.get("patternProperties").members();
            schemas.extend(patterned.filter(|schema| effort.matches(schema.key(), name) == Some(true)));
            let is_additional = schemas.len() == before;
            schemas.extend(Some(part.get("additionalProperties")).filter(|rest| is_additional && rest.exists()));
        }
        if schemas.is_empty() { self.each("unevaluatedProperties").collect() } else { schemas }
    }

    /// The same for a member that it does not name.
    pub fn other_members(&self) -> Vec<Node<'a>> {
        let additional: Vec<_> = self.each("additionalProperties").collect();
        if additional.is_empty() { self.each("unevaluatedProperties").collect() } else { additional }
    }

    pub fn is_closed(&self) -> bool {
        self.other_members().into_iter().any(takes_nothing)
    }

    pub fn most_members(&self) -> usize {
        let is_counted = self.is_closed() && self.patterned().next().is_none();
        self.most("maxProperties").min(if is_counted { self.declared().len() } else { usize::MAX })
    }

    /// How many items at the start have a schema of their own.
    pub fn tuple_length(&self) -> usize {
        self.parts.iter().map(|part| tuple(*part).items().len()).max().unwrap_or(0)
    }

    pub fn item(&self, index: usize) -> Vec<Node<'a>> {
        let of_part = |part: &Node<'a>| {
            let rest = part.get(if part.get("items").is_array() { "additionalItems" } else { "items" });
            let own = tuple(*part).value().and_then(|tuple| tuple.get(index)).map(Node::root);
            own.or(Some(rest).filter(|rest| rest.exists()))
        };
        let schemas: Vec<_> = self.parts.iter().filter_map(of_part).collect();
        if schemas.is_empty() { self.each("unevaluatedItems").collect() } else { schemas }
    }

    pub fn most_items(&self) -> usize {
        let end = (0..=self.tuple_length()).find(|index| self.item(*index).into_iter().any(takes_nothing));
        self.most("maxItems").min(end.unwrap_or(usize::MAX))
    }

    pub fn has_unique_items(&self) -> bool {
        self.each("uniqueItems").any(Node::is_true)
    }
}
