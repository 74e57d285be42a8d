use crate::engine::judge::{Audit, Fault};
use crate::jsonrpc::faults::outcome_fault;
use crate::jsonrpc::matching::Matched;
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::revisions::Feature;

rules! {
    pub EARLY_REQUEST: Warning "M-early-request" [Feature::Handshake], "basic/lifecycle, Initialization",
        "Before `notifications/initialized`, the server sends no request but `ping`.",
        "Hold other requests back until the client is ready.";
    pub PING: Error "M-ping" [Feature::Handshake], "basic/utilities/ping",
        "`ping` gets an empty result.",
        "Answer `ping` with `{}`.";
}

pub fn observe(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    for call in
        matched.requests().filter(|call| call.method() == "ping" && call.reply.exists() && !call.is_misaddressed)
    {
        let is_empty = call.succeeded() && call.result().members().all(|member| member.key() == "_meta");
        audit.expect(&PING, is_empty, || outcome_fault(call, "ping").expected("{}").got(call.outcome().0));
    }
    // What arrives in the exchange that sends `initialized` may already follow it.
    let is_unprompted = matched.exchange.sent.is_empty();
    if !survey.is_initialized && (is_unprompted || matched.requests().any(|call| call.method() == "initialize")) {
        let early = matched.initiatives().filter(|message| message.is_request() && message.method() != "ping");
        audit.expect_none(
            &EARLY_REQUEST,
            early.map(|request| {
                Fault::at(
                    request.node.get("method"),
                    format!("it sent {} before the client was ready", request.method()),
                )
            }),
        );
    }
}
