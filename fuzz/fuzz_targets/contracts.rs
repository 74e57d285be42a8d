//! Two contracts, one on each line, and the report on their difference.
#![no_main]

use inspect_checks::basics::clean::Cleaner;
use inspect_checks::mcp::contract::{Contract, diff};
use inspect_fuzz::check_report;

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    inspect_fuzz::mutate_json_lines(data, size, max_size, seed)
});

fn read(text: &str) -> Option<Contract> {
    let contract = Contract::from_text(text, &Cleaner::default()).ok()?;
    let written = contract.to_text();
    let again = Contract::from_text(&written, &Cleaner::default()).unwrap();
    assert_eq!(again.to_text(), written);
    let unchanged = diff(&contract, &again, &Default::default());
    assert!(unchanged.findings().next().is_none(), "{unchanged:?}");
    Some(contract)
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let contracts: Vec<_> = text.lines().take(2).filter_map(read).collect();
    if let [one, other] = &contracts[..] {
        check_report(diff(one, other, &Default::default()));
        check_report(diff(other, one, &Default::default()));
    }
});
