use crate::engine::rule::CheckInfo;
use crate::mcp::observe::progress::{self, PROGRESS};
use crate::mcp::server::check::Check;

pub static CHECK: Check = Check {
    info: CheckInfo { name: "mcp-progress", summary: "Progress notifications are truthful.", rules: &[&PROGRESS] },
    gate: |_| None,
    probe: |_| Ok(()),
    observe: &[progress::observe],
    expect: &[],
};
