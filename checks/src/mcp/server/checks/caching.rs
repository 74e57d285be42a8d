use crate::engine::rule::CheckInfo;
use crate::mcp::observe::caching::{self, FIELDS, SCOPE};
use crate::mcp::server::check::Check;
use crate::mcp::wire::revisions::Feature;

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-caching",
        summary: "Cacheable results say how they may be cached.",
        rules: &[&FIELDS, &SCOPE],
    },
    gate: |survey| survey.unless_it_has(Feature::Caching),
    probe: |_| Ok(()),
    observe: &[caching::observe],
    expect: &[],
};
