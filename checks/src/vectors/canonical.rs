//! Canonical JSON in both key orders, and its hashes.

use serde::Deserialize;
use serde_json::Value;

use crate::json::rfc8785;

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hashing {
    pub order: KeyOrder,
    pub algorithm: Algorithm,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyOrder {
    /// By UTF-16 code unit.
    #[default]
    Rfc8785,
    /// By UTF-8 byte.
    Utf8,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    #[default]
    Sha256,
    Blake3,
}

/// RFC 8785 in everything but the order of keys.
pub fn in_utf8_order(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(in_utf8_order).collect::<Vec<_>>().join(",")),
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by_key(|(key, _)| *key);
            let spelt: Vec<_> = members
                .iter()
                .map(|(key, value)| format!("{}:{}", Value::from(key.as_str()), in_utf8_order(value)))
                .collect();
            format!("{{{}}}", spelt.join(","))
        }
        scalar => rfc8785(scalar),
    }
}

impl Hashing {
    pub fn digest(self, value: &Value) -> String {
        let text = match self.order {
            KeyOrder::Rfc8785 => rfc8785(value),
            KeyOrder::Utf8 => in_utf8_order(value),
        };
        match self.algorithm {
            Algorithm::Sha256 => crate::cgp::digest(text.as_bytes()),
            Algorithm::Blake3 => format!("blake3:{}", blake3::hash(text.as_bytes()).to_hex()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_two_orders_differ_beyond_the_basic_plane() {
        let value = serde_json::json!({"\u{10000}": 1.0, "\u{e000}": 1e21, "2": 0, "10": 0});
        assert_eq!(in_utf8_order(&value), "{\"10\":0,\"2\":0,\"\u{e000}\":1e+21,\"\u{10000}\":1}");
        assert_eq!(rfc8785(&value), "{\"10\":0,\"2\":0,\"\u{10000}\":1,\"\u{e000}\":1e+21}");
    }
}
