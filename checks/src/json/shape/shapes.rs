//! The check of a value against a shape.

use std::collections::HashMap;

use super::grammar::{Editions, Member, Shape, definitions};
use super::scalars::scalar;
use crate::json::Node;

pub struct Shapes {
    pub(super) named: HashMap<&'static str, Shape>,
}

/// A part of a message that does not fit.
pub struct Misfit<'a> {
    pub node: Node<'a>,
    pub expected: String,
}

impl Shapes {
    /// Reads definitions that are compiled in; `mistakes` finds what is wrong in them.
    pub fn parse(source: &'static str) -> Self {
        Self { named: definitions(source).into_iter().collect() }
    }

    /// The name as the definitions hold it, if they have such a shape.
    pub fn find(&self, name: &str) -> Option<&'static str> {
        self.named.get_key_value(name).map(|(name, _)| *name)
    }

    /// Every part of `node` that does not fit the shape `name` in this edition.
    pub fn misfits<'a>(&self, name: &'static str, edition: u8, node: Node<'a>) -> Vec<Misfit<'a>> {
        let mut walk = Walk { shapes: self, edition, misfits: Vec::new() };
        walk.check(&Shape::Named(name), node);
        walk.misfits
    }
}

struct Walk<'s, 'a> {
    shapes: &'s Shapes,
    edition: u8,
    misfits: Vec<Misfit<'a>>,
}

/// One message can hold any number of misfits; the list of them cannot.
const MAX_MISFITS: usize = 20_000;

impl<'a> Walk<'_, 'a> {
    fn check(&mut self, shape: &Shape, node: Node<'a>) {
        if self.misfits.len() >= MAX_MISFITS {
            return;
        }
        let Some(value) = node.value().filter(|_| self.has_outline(shape, node)) else {
            self.misfits.push(Misfit { node, expected: self.describe(shape) });
            return;
        };
        match shape {
            Shape::Named(name) => match self.shapes.named.get(name) {
                Some(named) => self.check(named, node),
                None if scalar(name).is_none_or(|scalar| (scalar.fits)(value)) => {}
                None => self.misfits.push(Misfit { node, expected: self.describe(shape) }),
            },
            Shape::Literal(_) => {}
            Shape::Array(item, _) => node.items().for_each(|node| self.check(item, node)),
            Shape::Object(members) => members.iter().for_each(|m| self.check_member(m, node)),
            Shape::Choice(choices) => self.check_choice(shape, choices, node),
        }
    }

    fn check_member(&mut self, member: &Member, object: Node<'a>) {
        match member.key {
            _ if !member.editions.contains(&self.edition) => {}
            "..." => self.check(&member.shape, object),
            "*" => object.members().for_each(|node| self.check(&member.shape, node)),
            key if member.required || object.get(key).exists() => {
                self.check(&member.shape, object.get(key));
            }
            _ => {}
        }
    }

    /// Reports the misfits of the closest choice, so that a finding points inside it.
    fn check_choice(&mut self, whole: &Shape, choices: &[(Shape, Editions)], node: Node<'a>) {
        let mut closest: Option<Vec<Misfit<'a>>> = None;
        for (choice, editions) in choices {
            if !editions.contains(&self.edition) || !self.is_tagged_as(choice, node) {
                continue;
            }
            let mut attempt = Walk { misfits: Vec::new(), ..*self };
            attempt.check(choice, node);
            if attempt.misfits.is_empty() {
                return;
            }
            let fits_outside = node.is_object() || node.is_array();
            let is_closer = closest.as_ref().is_none_or(|best| attempt.misfits.len() < best.len());
            if fits_outside && self.has_outline(choice, node) && is_closer {
                closest = Some(attempt.misfits);
            }
        }
        let none_close = || vec![Misfit { node, expected: self.describe(whole) }];
        let misfits = closest.unwrap_or_else(none_close);
        self.misfits.extend(misfits);
    }

    fn resolve<'x>(&'x self, shape: &'x Shape) -> &'x Shape {
        match shape {
            Shape::Named(name) => self.shapes.named.get(name).unwrap_or(shape),
            _ => shape,
        }
    }

    fn has_outline(&self, shape: &Shape, node: Node) -> bool {
        match self.resolve(shape) {
            Shape::Literal(text) => node.is(text),
            Shape::Array(_, most) => node.is_array() && node.items().len() <= *most,
            Shape::Object(_) => node.is_object(),
            Shape::Named(_) | Shape::Choice(_) => true,
        }
    }

    /// False when the choice fixes `type` to something else.
    fn is_tagged_as(&self, shape: &Shape, node: Node) -> bool {
        let Shape::Object(members) = self.resolve(shape) else { return true };
        members.iter().all(|member| match member.shape {
            Shape::Literal(tag) if member.key == "type" => node.get("type").is(tag),
            _ => true,
        })
    }

    fn describe(&self, shape: &Shape) -> String {
        match (shape, self.resolve(shape)) {
            (Shape::Named(name), Shape::Object(_)) => format!("an object ({name})"),
            (_, Shape::Object(_)) => "an object".into(),
            (_, Shape::Array(_, usize::MAX)) => "an array".into(),
            (_, Shape::Array(_, most)) => format!("an array of at most {most}"),
            (_, Shape::Literal(text)) => format!("\"{text}\""),
            (_, Shape::Named(name)) => scalar(name).map_or(*name, |scalar| scalar.description).into(),
            (_, Shape::Choice(choices)) => {
                let open = choices.iter().filter(|(_, editions)| editions.contains(&self.edition));
                open.map(|(choice, _)| self.describe(choice)).collect::<Vec<_>>().join(" or ")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn misfits(edition: u8, value: Value) -> Vec<String> {
        let shapes = Shapes::parse(
            r#"Top = { ...Base, parts: [Text | Blob@2..], note?@..1: string | null }
               Base = { id: u32 }  # included above
               Text = { type: "text", text: string }
               Blob = { type: "blob", data: base64 }"#,
        );
        let found = shapes.misfits("Top", edition, Node::root(&value));
        found.iter().map(|m| format!("{}: {}", m.node.key(), m.expected)).collect()
    }

    #[test]
    fn a_misfit_is_found_inside_the_choice_that_the_tag_names() {
        let value = json!({"id": 1.0, "parts": [{"type": "blob", "data": "!"}], "extra": 1});
        assert_eq!(misfits(2, value), ["data: base64 (RFC 4648)"]);
    }

    #[test]
    fn editions_open_and_close_members_and_choices() {
        let value = json!({"parts": [{"type": "blob", "data": "AA=="}], "note": 1});
        assert_eq!(misfits(2, value.clone()), ["id: an integer from 0 to 4294967295"]);
        assert_eq!(misfits(1, value)[1..], ["parts: an object (Text)", "note: a string or null"]);
    }
}
