//! Mistakes in definitions, for a test to find before a run meets them.

use std::collections::HashSet;

use super::grammar::{Editions, Member, Shape, definitions};
use super::scalars::scalar;

/// `is_entry` says whether code asks for a shape by this name.
///
/// # Panics
///
/// On a syntax error.
pub fn mistakes(source: &'static str, is_entry: impl Fn(&str) -> bool) -> Vec<String> {
    let (definitions, mut found) = (definitions(source), Vec::new());
    let (mut defined, mut used) = (HashSet::new(), HashSet::new());
    for (name, _) in &definitions {
        if !defined.insert(*name) || scalar(name).is_some() {
            found.push(format!("{name} is defined twice"));
        }
    }
    for (name, shape) in &definitions {
        let mut ahead = vec![shape];
        while let Some(shape) = ahead.pop() {
            match shape {
                Shape::Named(other) if !defined.contains(other) && scalar(other).is_none() => {
                    found.push(format!("{name} names the unknown type {other}"))
                }
                Shape::Named(other) => used.extend((other != name).then_some(*other)),
                Shape::Literal(_) => {}
                Shape::Array(item, _) => ahead.push(item),
                Shape::Choice(choices) => ahead.extend(choices.iter().map(|(choice, _)| choice)),
                Shape::Object(members) => {
                    found.extend(repeated(members).map(|key| format!("{name} has the member {key} twice")));
                    ahead.extend(members.iter().map(|member| &member.shape));
                }
            }
        }
    }
    let unused = definitions.iter().filter(|(name, _)| !used.contains(name) && !is_entry(name));
    found.extend(unused.map(|(name, _)| format!("{name} is never used")));
    found
}

fn repeated(members: &[Member]) -> impl Iterator<Item = &'static str> {
    let overlap = |a: &Editions, b: &Editions| a.start() <= b.end() && b.start() <= a.end();
    members.iter().enumerate().filter_map(move |(index, member)| {
        let is_same = |other: &Member| other.key == member.key && overlap(&other.editions, &member.editions);
        (member.key != "..." && members[..index].iter().any(is_same)).then_some(member.key)
    })
}
