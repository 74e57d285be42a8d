use crate::mcp::server::check::Check;
use crate::mcp::surface::contract;

/// It spans revisions, so it is judged when the run is over, from the lists that were walked anyway.
pub static CHECK: Check = Check { info: contract::CHECK, gate: |_| None, probe: |_| Ok(()), observe: &[], expect: &[] };
