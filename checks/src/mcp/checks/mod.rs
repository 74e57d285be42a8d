//! One file for each check, and the list that orders them.

mod auth;
mod caching;
mod calls;
mod cancellation;
mod capabilities;
mod completion;
mod headers;
mod http;
mod lifecycle;
mod logging;
mod messages;
mod pagination;
mod progress;
mod prompts;
mod resources;
mod sessions;
mod sse;
mod stateless;
mod subscriptions;
mod tasks;
mod tools;

pub(super) use auth::judge_refusal;
pub(super) use calls::allowed as allowed_calls;
pub(super) use completion::requests as completion_requests;
pub use prompts::required_arguments;
pub(super) use tools::header_parameters;

use std::time::Instant;

use super::{Check, Prober, R2, Survey};
use crate::CheckInfo;
use crate::jsonrpc::checks::{self as plain, invalid};
use crate::jsonrpc::{Call, Turn};
use crate::judge::{Audit, Fault};

/// A JSON-RPC check, run as it is.
macro_rules! reused {
    ($module:ident, $gate:expr) => {
        &Check {
            info: CheckInfo { ..plain::$module::CHECK.info },
            gate: $gate,
            probe: |prober| (plain::$module::CHECK.probe)(prober),
            audit: |_, turn, audit| (plain::$module::CHECK.audit)(turn, audit),
        }
    };
}

/// MCP forbids a client to send invalid input, so a server owes it no answer.
static INVALID_INPUT: Check = Check {
    info: CheckInfo {
        name: "mcp-invalid-input",
        summary: "Invalid input is ignored or gets the standard errors, and the server lives on.",
        rules: &[&invalid::SURVIVES, &invalid::CODE],
    },
    gate: always,
    probe: |prober| invalid::probe(prober),
    audit: |_, turn, audit| invalid::audit(turn, audit),
};

/// In the order of their probes: those that may end the connection come last.
pub(super) static ALL: &[&Check] = &[
    reused!(messages, always),
    &messages::CHECK,
    &http::CHECK,
    reused!(ids, always),
    reused!(notifications, always),
    reused!(errors, always),
    &capabilities::CHECK,
    &logging::CHECK,
    &tools::CHECK,
    &resources::CHECK,
    &prompts::CHECK,
    &completion::CHECK,
    &calls::CHECK,
    &tasks::CHECK,
    &pagination::CHECK,
    &progress::CHECK,
    &caching::CHECK,
    &subscriptions::CHECK,
    &stateless::CHECK,
    &headers::CHECK,
    &sse::CHECK,
    &auth::CHECK,
    reused!(batches, |survey| survey.unless_revision(R2, R2)),
    &cancellation::CHECK,
    &INVALID_INPUT,
    &sessions::CHECK,
    &lifecycle::CHECK,
];

/// Generated requests go before the checks that may end the connection.
pub(super) fn follows_fuzzing(check: &Check) -> bool {
    std::ptr::eq(check, &cancellation::CHECK)
}

/// The intent of an exchange that the credentials did not reach. Like bad input, it is owed no response.
pub(super) const DENIED: &str = "bad-denied";

/// A check whose own probe was denied says so.
pub(super) fn note_denial(check: &Check, turn: &Turn, audit: &mut Audit) {
    if let Some(status) = first_status(turn, DENIED).filter(|_| audit.is_own()) {
        let reason = || format!("{} got HTTP {status}: pass a token that allows it", turn.probe());
        audit.left_out(check.info.rules[0], reason);
    }
}

/// Whether a sample that is being probed has taken a timeout, which is all that it gets.
fn is_overdue(prober: &Prober, started: Instant) -> bool {
    prober.session.link.now() - started > prober.session.options.timeout
}

fn always(_: &Survey) -> Option<String> {
    None
}

/// A fault at the part of the reply that says how the call went.
fn outcome_fault<'e>(call: &Call<'e>, what: &str) -> Fault<'e> {
    let (node, outcome) = call.outcome();
    Fault::at(node, format!("{what} got {outcome}")).got(outcome).variety(call.method())
}

/// The HTTP status of the first thing that an exchange of this intent sent.
fn first_status(turn: &Turn, intent: &str) -> Option<u16> {
    turn.exchange.status(turn.exchange.sent.first().filter(|_| turn.intent() == intent)?.channel)
}

fn status_fault(turn: &Turn, status: u16, expected: &str) -> Fault<'static> {
    Fault::new(format!("{} got HTTP {status}", turn.probe()))
        .expected(format!("HTTP {expected}"))
        .got(status)
        .variety(turn.intent())
}

/// Whether a result is the final one, not a request for input or a task.
fn is_complete(call: &Call) -> bool {
    let kind = call.result().get("resultType");
    call.succeeded()
        && (!kind.exists() || kind.is("complete"))
        && !(call.method() == "tools/call" && call.result().get("task").is_object())
}
