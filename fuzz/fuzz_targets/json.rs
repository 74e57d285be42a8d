//! The JSON parser, the locator and the canonical forms.
#![no_main]

use inspect_checks::json::schema::descendants;
use inspect_checks::json::{MAX_PARSED_BYTES, parse, pointer_to, rfc8785, span_of};
use inspect_checks::vectors::canonical::in_utf8_order;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let parsed = parse(text, MAX_PARSED_BYTES).ok();
    // serde_json gives a member of this name a meaning of its own.
    if text.contains("serde_json::private") {
        return;
    }
    assert_eq!(parsed.as_ref().map(|parsed| &parsed.value), serde_json::from_str::<Value>(text).ok().as_ref());
    let Some(parsed) = parsed else { return };
    assert!(parse(text, parsed.weight).is_ok() && parse(text, parsed.weight - 1).is_err());
    for part in descendants(&parsed.value).take(16) {
        let pointer = pointer_to(&parsed.value, part).unwrap();
        assert!(std::ptr::eq(parsed.value.pointer(&pointer).unwrap(), part));
        assert_eq!(serde_json::from_str::<Value>(&text[span_of(text, &pointer).unwrap()]).unwrap(), *part);
    }
    let canonical = rfc8785(&parsed.value);
    for spelt in [&canonical, &in_utf8_order(&parsed.value)] {
        let again = parse(spelt, MAX_PARSED_BYTES).unwrap();
        assert_eq!((&rfc8785(&again.value), again.repeated_key), (&canonical, None));
    }
});
