//! Saved reports, one on each line, through `merge` and every report writer.
#![no_main]

use inspect::internals::join_reports;
use inspect_fuzz::{check_writers, scratch};

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    inspect_fuzz::mutate_json_lines(data, size, max_size, seed)
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let lines = input.split(|byte| *byte == b'\n');
    let paths: Vec<_> = ["first", "second"].iter().zip(lines).map(|(name, line)| scratch(name, line)).collect();
    let Ok(joined) = join_reports(&paths) else { return };
    let saved = scratch("joined", &serde_json::to_vec(&joined).unwrap());
    assert_eq!(join_reports(&[saved]).unwrap().verdict, joined.verdict);
    check_writers(&joined);
});
