use crate::engine::rule::CheckInfo;
use crate::mcp::observe::messages::{self, META_KEY, NO_REQUESTS, REQUEST_ID, SHAPE};
use crate::mcp::server::check::Check;

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-messages",
        summary: "Every message has the shape that its revision gives it.",
        rules: &[&SHAPE, &META_KEY, &REQUEST_ID, &NO_REQUESTS],
    },
    gate: |_| None,
    probe: |_| Ok(()),
    observe: &[messages::observe],
    expect: &[],
};
