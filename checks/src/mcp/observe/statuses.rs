//! The statuses and streams of the stateless era.

use crate::engine::judge::{Audit, Fault};
use crate::jsonrpc::faults::outcome_in_words;
use crate::jsonrpc::matching::{Call, Matched};
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::messages::{MISSING_CAPABILITY, UNSUPPORTED_VERSION};
use crate::mcp::wire::revisions::Feature;

rules! {
    pub STATUS: Error "M-error-status" [Feature::Stateless],
        "basic/transports/streamable-http, Protocol Version Header; basic/index, _meta",
        "-32021, -32022 and missing `_meta` come with status 400, and an unknown method with 404 and -32601.",
        "Map these errors to their HTTP statuses.";
    pub RELATED: Error "M-related-only" [Feature::Listening], "basic/transports/streamable-http, Receiving Messages",
        "The stream of a request carries no change notifications.",
        "Send them only on a listen stream.";
    pub BUFFERING: Warning "M-no-buffering" [Feature::Stateless],
        "basic/transports/streamable-http, Receiving Messages",
        "A stream has the header `X-Accel-Buffering: no`.",
        "Add it, or proxies hold events back.";
}

pub fn observe(_: &Survey, matched: &Matched, audit: &mut Audit) {
    audit_streams(matched, audit);
    for call in
        matched.calls.iter().filter(|call| matches!(call.code(), Some(MISSING_CAPABILITY | UNSUPPORTED_VERSION)))
    {
        if let Some(status) = matched.status(call) {
            let fault = || reply_fault(call, status, call.method()).expected("HTTP 400");
            audit.expect(&STATUS, status == 400, fault);
        }
    }
}

/// A fault in the status and the reply that a call, which `what` describes, got.
pub fn reply_fault<'e>(call: &Call<'e>, status: u16, what: &str) -> Fault<'e> {
    let with =
        |outcome| if call.reply.exists() { format!("HTTP {status} with {outcome}") } else { format!("HTTP {status}") };
    let (node, outcome) = call.outcome();
    Fault::at(node, format!("{what} got {}", with(outcome_in_words(call)))).got(with(outcome))
}

fn audit_streams(matched: &Matched, audit: &mut Audit) {
    for call in matched.requests() {
        let channel = call.sent.channel;
        let Some((_, headers)) =
            matched.exchange.head(channel).filter(|(_, headers)| headers.media_type() == "text/event-stream")
        else {
            continue;
        };
        let is_unbuffered = headers.get("x-accel-buffering").is_some_and(|value| value.eq_ignore_ascii_case("no"));
        audit.expect(&BUFFERING, is_unbuffered, || {
            Fault::new(format!("the stream of {} lacks X-Accel-Buffering: no", call.method()))
        });
        if call.method() != "subscriptions/listen" {
            let is_change =
                |method: &str| method.ends_with("/list_changed") || method == "notifications/resources/updated";
            let changes =
                matched.initiatives().filter(|message| message.channel == channel && is_change(message.method()));
            audit.expect_none(
                &RELATED,
                changes.map(|change| {
                    Fault::at(
                        change.node.get("method"),
                        format!("{} came on the stream of {}", change.method(), call.method()),
                    )
                }),
            );
        }
    }
}
