//! Whether a declared feature answers the requests of a client that is no probe.

use crate::engine::judge::Audit;
use crate::jsonrpc::faults::failure_fault;
use crate::jsonrpc::matching::{Call, Matched};
use crate::jsonrpc::wire::{INTERNAL_ERROR, METHOD_NOT_FOUND};
use crate::mcp::server::checks::capabilities::WORKS;
use crate::mcp::surface::inventory::List;
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::headers::named_member;

/// The methods that come with a capability, besides its list.
const DUE: [(&str, &str); 5] = [
    ("tools/call", "tools"),
    ("resources/read", "resources"),
    ("prompts/get", "prompts"),
    ("logging/setLevel", "logging"),
    ("completion/complete", "completions"),
];

pub fn observe(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    for call in matched.requests().filter(|call| call.reply.exists() && survey.is_in_revision(call)) {
        let method = call.method();
        // A server with resources need not have templates.
        let list = List::of(method).map(|(_, list)| list).filter(|_| method != "resources/templates/list");
        let capability = list.map(|list| list.capability).or(DUE.iter().find(|due| due.0 == method).map(|due| due.1));
        let fault = || failure_fault(call, method).expected("a result");
        match call.code() {
            _ if !capability.is_some_and(|name| survey.capability(name).is_set()) => {}
            _ if call.succeeded() => audit.held(&WORKS),
            Some(METHOD_NOT_FOUND) if !may_mean_otherwise(survey, call) => audit.broke(&WORKS, fault()),
            Some(INTERNAL_ERROR) if list.is_some() && !call.params().get("cursor").exists() => {
                audit.broke(&WORKS, fault())
            }
            // A tool has a row of its own.
            _ if method == "tools/call" => {}
            _ => {
                let fix = "The server's words say why. The client's request may be what is wrong.";
                audit.broke(&WORKS, fault().cause(format!("noted {method}")).fix(fix).as_note())
            }
        }
    }
}

/// -32601 is also how a call is refused as a task, or as none, and what some servers say to a name that they lack.
fn may_mean_otherwise(survey: &Survey, call: &Call) -> bool {
    let is_listed = |name| survey.lists.iter().any(|listing| listing.has(name));
    let name = named_member(call.method()).map(|member| call.params().get(member).str());
    name.is_some_and(|name| !name.is_some_and(is_listed)) || call.method() == "tools/call" && survey.declares("tasks")
}
