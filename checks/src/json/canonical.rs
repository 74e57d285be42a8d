//! Canonical JSON text.

use serde_json::Value;

/// The RFC 8785 text of a value. Every number is read as a double, so integers past 2⁵³ are rounded.
pub fn rfc8785(value: &Value) -> String {
    serde_json_canonicalizer::to_string(value).expect("a `Value` has only string keys and finite numbers")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_sort_by_utf16_unit_and_numbers_are_doubles() {
        let value = json!({"\u{ff21}": [1.0, -0.0, 1e21], "\u{1d11e}": 9_007_199_254_740_993_u64});
        assert_eq!(rfc8785(&value), "{\"\u{1d11e}\":9007199254740992,\"\u{ff21}\":[1,0,1e+21]}");
    }
}
