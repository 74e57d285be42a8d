use crate::engine::rule::CheckInfo;
use crate::mcp::apps::rules::{COUNT, DESCRIPTION, INPUT, NAME, OUTPUT, REQUIRED, SIZE, TIME};
use crate::mcp::apps::{definitions, usage};
use crate::mcp::server::check::Check;

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-apps",
        summary: "Nothing that is known of the apps that people use stands in the way. No app is run for this.",
        rules: &[&NAME, &INPUT, &OUTPUT, &REQUIRED, &DESCRIPTION, &COUNT, &SIZE, &TIME],
    },
    gate: |_| None,
    probe: |_| Ok(()),
    observe: &[definitions::observe, usage::observe],
    expect: &[],
};
