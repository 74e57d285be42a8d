//! The trace context that `_meta` may carry.

use super::tools::is_token;

/// The form that the value of this key lacks, if the key is one of the three.
pub fn lacking_form(key: &str, value: Option<&str>) -> Option<&'static str> {
    let (fits, form): (fn(&str) -> bool, _) = match key {
        "traceparent" => (is_parent, "00-<32 hex digits>-<16 hex digits>-<2 hex digits>, in lower case"),
        "tracestate" | "baggage" => (is_list, "key=value pairs with commas between them"),
        _ => return None,
    };
    (!value.is_some_and(fits)).then_some(form)
}

fn is_parent(text: &str) -> bool {
    let is_hex =
        |part: &str, digits| part.len() == digits && part.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
    let is_id = |part: &str, digits| is_hex(part, digits) && part.bytes().any(|digit| digit != b'0');
    let [version, trace, parent, flags, more @ ..] = &text.split('-').collect::<Vec<_>>()[..] else { return false };
    // A later version may add fields.
    let is_version = is_hex(version, 2) && *version != "ff" && (more.is_empty() || *version != "00");
    is_version && is_id(trace, 32) && is_id(parent, 16) && is_hex(flags, 2)
}

fn is_list(text: &str) -> bool {
    let is_key = |key: &str| key.trim().split(['@', '/']).all(|part| part.is_empty() || is_token(part));
    let is_pair = |pair: &str| pair.split_once('=').is_some_and(|(key, _)| !key.trim().is_empty() && is_key(key));
    text.is_ascii() && text.split(',').all(|pair| pair.trim().is_empty() || is_pair(pair))
}
