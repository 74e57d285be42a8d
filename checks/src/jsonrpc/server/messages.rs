use super::check::Check;
use crate::engine::rule::CheckInfo;
use crate::jsonrpc::observe::messages::{self, ENVELOPE, ERROR_OBJECT, FRAMING, UNIQUE_KEYS};

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "jsonrpc-messages",
        summary: "All output is JSON-RPC 2.0.",
        rules: &[&FRAMING, &ENVELOPE, &ERROR_OBJECT, &UNIQUE_KEYS],
    },
    gate: |_| None,
    probe: |_| Ok(()),
    observe: &[messages::observe],
    expect: &[],
};
