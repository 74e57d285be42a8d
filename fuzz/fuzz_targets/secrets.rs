//! The finder of secrets. The input is a message or a URL, and its lines are the words of a command.
#![no_main]

use inspect::internals::{References, hide_those_in, may_hold_secret, public_url, without_evident};
use inspect_checks::basics::clean::Cleaner;
use inspect_fuzz::SECRET;

/// A token of a known form is found, whatever stands around it.
fn plant_token(text: &str) {
    let token = format!("ghp_{}", "a1B2c3".repeat(6));
    let (before, after) = text.split_at(text.floor_char_boundary(text.len() / 2));
    assert!(!without_evident(&format!("{before} {token} {after}")).contains(&token));
}

fn plant_password(text: &str) {
    assert!(!public_url(&format!("https://user:{SECRET}@example.test/{text}")).contains(SECRET));
    let cleaner = Cleaner::default();
    let call = serde_json::json!({"params": {"arguments": {"other": text, "password": SECRET}}});
    hide_those_in(call.to_string().as_bytes(), &cleaner);
    assert!(!cleaner.redact(&format!("{text} {SECRET}")).contains(SECRET));
}

/// With its variables set, what `init` writes is what was typed.
fn refer(words: &[String]) {
    let mut references = References::default();
    let (first, last) = (&words[0], &words[words.len() - 1]);
    let mut written = references.command(words);
    written.extend([references.url(first), references.variable("A", last), references.header(first, last)]);
    references.call(first);
    if words.iter().any(|word| word.contains('$')) {
        return;
    }
    for (typed, mut text) in words.iter().chain([first, last, last]).zip(written) {
        for (name, value) in &references.values {
            text = text.replace(&format!("${{{name}}}"), value);
        }
        assert_eq!(text, *typed);
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    may_hold_secret(text);
    public_url(text);
    hide_those_in(text.as_bytes(), &Cleaner::default());
    plant_token(text);
    if !text.contains("s3cr3t") {
        plant_password(text);
    }
    refer(&text.split('\n').take(8).map(str::to_owned).collect::<Vec<_>>());
});
