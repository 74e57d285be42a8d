//! Packets, timestamps, line ranges and the text cleaner. Text is two words and a rest, split at spaces.
#![no_main]

#[path = "../../inspect/src/transport/egress/packet.rs"]
mod packet;

use inspect_checks::basics::clean::{Cleaner, REDACTED, escape, shorten};
use inspect_checks::cgp::instant::Instant;
use inspect_checks::cgp::{digest, range};

fn packet(bytes: &[u8]) {
    let Some(attempt) = packet::attempt(bytes) else { return };
    assert!(attempt.lookup.is_some() || !attempt.is_loopback);
    assert!(attempt.lookup.is_none_or(|name| escape(&name) == name));
}

fn instant(text: &str) {
    let Some(instant) = Instant::parse(text) else { return };
    assert_eq!(Instant::parse(&instant.to_string()).as_ref(), Some(&instant));
    for pin in instant.neighbours() {
        assert!(Instant::parse(&pin).is_some(), "{pin}");
    }
}

fn lines(range: &str, text: &str) {
    let found = range::digest_of(text.as_bytes(), Some(range)).ok();
    let expected = range::LineRange::parse(range).and_then(|_| {
        let bounds: Vec<_> = range[1..].split('-').map(|digits| digits.parse().unwrap_or(usize::MAX)).collect();
        let lines: String = text.split_inclusive('\n').take(bounds[bounds.len() - 1]).skip(bounds[0] - 1).collect();
        (!lines.is_empty()).then(|| digest(lines.as_bytes()))
    });
    assert_eq!(found, expected);
}

fn cleaner(secrets: [&str; 2], rest: &str) {
    let mut cleaner = Cleaner::default();
    secrets.iter().for_each(|secret| cleaner.hide(secret));
    let text = rest.replace('1', secrets[0]).replace('2', secrets[1]);
    let (redacted, limit) = (cleaner.redact(&text), rest.len() % 40);
    // An ordinary word or a small number stays where it is part of a longer word.
    let is_telling = |secret: &str| {
        secret.bytes().skip(1).any(|it| !it.is_ascii_alphabetic() && it != b'_') && secret.parse::<u32>().is_err()
    };
    for secret in secrets.into_iter().filter(|secret| secret.len() >= 4 && is_telling(secret)) {
        assert!(!redacted.split(REDACTED).any(|piece| piece.contains(secret)));
    }
    assert_eq!(cleaner.redact_bytes(text.as_bytes()), redacted.as_bytes());
    assert!(!cleaner.line(&text, limit).contains(char::is_control));
    assert!(!cleaner.lines(&text).contains(|c: char| c.is_control() && c != '\n'));
    assert!(shorten(&text, limit).chars().count() <= limit + 1);
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    packet(input);
    let mut words = str::from_utf8(input).unwrap_or_default().splitn(3, ' ');
    let [first, second, rest] = std::array::from_fn(|_| words.next().unwrap_or_default());
    instant(first);
    lines(first, rest);
    cleaner([first, second], rest);
});
