//! A recording, through every audit and every report writer.
#![no_main]

use inspect::internals::LineReader;
use inspect_checks::Replay;
use inspect_checks::basics::clean::Cleaner;
use inspect_fuzz::{SECRET, check_report, scratch};

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    inspect_fuzz::mutate_json_lines(data, size, max_size, seed)
});

/// A live run judges the entries before they are redacted.
fn check_secret(recording: &str) {
    let mut cleaner = Cleaner::default();
    cleaner.hide(SECRET);
    let (mut replay, mut reader) = (Replay::new(cleaner), LineReader::default());
    for line in recording.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        // The header and the end mark are no entries.
        let _ = reader.read(line, &mut replay);
    }
    let report = serde_json::to_string(&replay.conclude(&Default::default())).unwrap();
    assert!(!report.contains(SECRET), "{report}");
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(report) = inspect::internals::replay(&scratch("recording", input), &Default::default()) else {
        return;
    };
    check_report(report);
    str::from_utf8(input).into_iter().filter(|text| text.contains(SECRET)).for_each(check_secret);
});
