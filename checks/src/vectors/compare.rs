//! The expectations of a suite.

use serde_json::Value;

pub use crate::json::compare::{Comparison, Mismatch, assign};

/// Turns each `@name`, in every string and key, into the SHA-256 of the name.
pub fn fill_placeholders(value: Value) -> Value {
    let fill = |text: &str| {
        let mut parts = text.split('@');
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |filled, part| {
            let (name, rest) = part
                .split_at(part.find(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c)).unwrap_or(part.len()));
            let hash = crate::cgp::digest(name.as_bytes());
            filled + if name.is_empty() { "@" } else { &hash["sha256:".len()..] } + rest
        })
    };
    match value {
        Value::String(text) => fill(&text).into(),
        Value::Array(items) => items.into_iter().map(fill_placeholders).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(key, member)| (fill(&key), fill_placeholders(member))).collect()
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn placeholders_are_filled_inside_strings_and_keys() {
        let alice = "2bd806c97f0e00af1a1fc3328fa763a9269723c8db8fac4f93af71db186d6e90";
        assert_eq!(fill_placeholders(json!({"@alice": ["p:@alice:@"]})), json!({alice: [format!("p:{alice}:@")]}));
    }
}
