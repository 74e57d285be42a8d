//! The types that need no definition.

use std::sync::LazyLock;

use base64::Engine;
use serde_json::{Value, json};

use crate::json::integer;

pub(super) struct Scalar {
    pub description: &'static str,
    pub fits: fn(&Value) -> bool,
}

pub(super) fn scalar(name: &str) -> Option<Scalar> {
    static URI: LazyLock<jsonschema::Validator> = LazyLock::new(|| format("uri"));
    static TEMPLATE: LazyLock<jsonschema::Validator> = LazyLock::new(|| format("uri-template"));
    let (description, fits): (_, fn(&Value) -> bool) = match name {
        "any" => ("any value", |_| true),
        "null" => ("null", Value::is_null),
        "string" => ("a string", Value::is_string),
        "boolean" => ("a boolean", Value::is_boolean),
        "number" => ("a number", Value::is_number),
        "fraction" => ("a number from 0 to 1", |value| value.as_f64().is_some_and(|n| (0.0..=1.0).contains(&n))),
        "integer" => ("an integer", |value| integer(value).is_some()),
        "count" => ("an integer, 0 or more", |value| integer(value).is_some_and(|n| n >= 0)),
        "u32" => ("an integer from 0 to 4294967295", |value| integer(value).is_some_and(|n| u32::try_from(n).is_ok())),
        "uri" => ("an absolute URI (RFC 3986)", |value| URI.is_valid(value)),
        "template" => ("a URI template (RFC 6570)", |value| TEMPLATE.is_valid(value)),
        "base64" => ("base64 (RFC 4648)", |value| value.as_str().is_some_and(is_base64)),
        _ => return None,
    };
    Some(Scalar { description, fits })
}

fn format(name: &str) -> jsonschema::Validator {
    let options = jsonschema::options().should_validate_formats(true);
    options.build(&json!({"type": "string", "format": name})).expect("a fixed, valid schema")
}

fn is_base64(text: &str) -> bool {
    use base64::engine::{GeneralPurpose, general_purpose::PAD};
    // RFC 4648 §3.5 leaves it to the decoder whether spare bits matter.
    const DECODER: GeneralPurpose =
        GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));
    DECODER.decode(text).is_ok()
}
