//! What the targets share: a mutator for JSON lines, a scratch folder, and what holds of every report.

use std::path::PathBuf;
use std::sync::LazyLock;

use inspect::internals::{Baseline, html, junit, markdown, terminal};
use inspect_checks::Report;
use inspect_checks::basics::clean::escape;
use inspect_checks::basics::random::Random;
use inspect_checks::json::schema::descendants;
use libfuzzer_sys::fuzzer_mutate;
use serde_json::Value;

pub const SECRET: &str = "s3cr3t-T0ken";

static EDGES: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let edges = r##"[null, true, false, 0, -0.0, 1, -1, 0.5, 256, 4294967295, 9007199254740993, 9223372036854775807,
        -9223372036854775808, 18446744073709551615, 1e38, -1e38, 1e308, -1e308, 5e-324, "", " ", "#", "/", "é😀",
        "\u001b[2J\u009b\u202e\u0000", "a\r\nb", "<x a='\"&]]>`|", "9999-12-31T23:59:60Z", "0000-01-01T00:00:00Z",
        [], [[]], [null], {}, {"": {}}, {"\u001b\n": 0}, {"$ref": "#"}]"##;
    let mut edges: Vec<Value> = serde_json::from_str(edges).unwrap();
    edges.extend([SECRET.into(), "é".repeat(700).into()]);
    edges
});

/// Changes one value in one line. Changing bytes alone would seldom get past the JSON parser.
pub fn mutate_json_lines(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = Random::new(seed.into());
    let mut lines: Vec<_> = data[..size].split(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect();
    // The earlier lines mostly set the scene for the later ones.
    let index = random.below(lines.len()).max(random.below(lines.len()));
    match serde_json::from_slice(&lines[index]) {
        _ if random.one_in(20) => lines.insert(random.below(lines.len()) + 1, lines[index].clone()),
        Ok(mut value) if !random.one_in(10) => {
            mutate(&mut value, &mut random);
            lines[index] = value.to_string().into();
        }
        _ => return fuzzer_mutate(data, size, max_size),
    }
    let joined = lines.join(&b'\n');
    if joined.len() > max_size {
        return fuzzer_mutate(data, size, max_size);
    }
    data[..joined.len()].copy_from_slice(&joined);
    joined.len()
}

fn mutate(root: &mut Value, random: &mut Random) {
    let parts: Vec<_> = descendants(root).collect();
    // A recording holds each message as JSON text inside a string.
    let is_message = |part: &&Value| part.as_str().is_some_and(|text| text.starts_with(['{', '[']));
    let messages: Vec<_> = parts.iter().copied().filter(is_message).collect();
    let chosen = *random.pick(&messages).filter(|_| !random.one_in(4)).or(random.pick(&parts)).unwrap();
    let other = if random.one_in(3) { *random.pick(&parts).unwrap() } else { random.pick(&EDGES).unwrap() }.clone();
    let inner = chosen.as_str().filter(|_| is_message(&chosen)).and_then(|text| serde_json::from_str(text).ok());
    let pointer = inspect_checks::json::pointer_to(root, chosen).unwrap();
    match (root.pointer_mut(&pointer).unwrap(), inner, random.below(4)) {
        (part, Some(mut inner), _) => {
            mutate(&mut inner, random);
            *part = inner.to_string().into();
        }
        (Value::String(text), _, 0) => *text += other.as_str().unwrap_or_default(),
        (Value::String(text), _, 1) => *text = mutate_text(text),
        (Value::Array(items), _, 0) if !items.is_empty() => _ = items.remove(random.below(items.len())),
        (Value::Array(items), _, 1 | 2) => items.push(random.pick(items).cloned().unwrap_or(other)),
        (Value::Object(members), _, 0 | 1) => {
            let key = members.keys().nth(random.below(members.len())).cloned();
            members.remove(&key.unwrap_or_default());
        }
        (Value::Object(members), _, 2) => _ = members.insert(mutate_text(""), other),
        (part, ..) => *part = other,
    }
}

/// By libFuzzer, which knows the strings that the code compared with.
fn mutate_text(text: &str) -> String {
    let mut bytes = [text.as_bytes(), &[0; 32]].concat();
    let length = fuzzer_mutate(&mut bytes, text.len(), text.len() + 32);
    String::from_utf8_lossy(&bytes[..length]).into()
}

/// Writes a file into this process's own folder, for the readers that take a path.
pub fn scratch(name: &str, content: &[u8]) -> PathBuf {
    static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    let path = FOLDER.path().join(name);
    // Some file systems flush a file that is overwritten, which is slow.
    let _ = std::fs::remove_file(&path);
    std::fs::write(&path, content).unwrap();
    path
}

/// Its text is clean, and every writer takes it.
pub fn check_writers(report: &Report) {
    let value = serde_json::to_value(report).unwrap();
    for line in descendants(&value).filter_map(Value::as_str).flat_map(|text| text.split('\n')) {
        let is_plain = line.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        assert!(is_plain || escape(line) == line, "not clean: {line:?}");
    }
    roxmltree::Document::parse(&junit::document(report)).unwrap();
    assert!(!html::page(report).contains("<x a="));
    markdown::summary(report);
    terminal::show(&mut Vec::new(), report, true).unwrap();
}

/// The report of a run is also excused by its own baseline.
pub fn check_report(mut report: Report) {
    check_writers(&report);
    let known = Baseline::read(&scratch("baseline", Baseline::default().updated(&report, false).as_bytes())).unwrap();
    known.mark(&mut report, false);
    let outcome = report.baseline.unwrap();
    assert_eq!((outcome.new, outcome.stale), (0, Vec::new()));
}
