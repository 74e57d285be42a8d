use crate::engine::judge::{Audit, Fault};
use crate::jsonrpc::matching::{Call, Kind, Matched};
use crate::jsonrpc::wire::{MAX_SAFE_ID, is_big_id};

rules! {
    pub ONCE: Error "J-once", "JSON-RPC 2.0 §5",
        "A response answers one open request, once.",
        "Return after sending an error, and send nothing that nobody asked for.";
    pub SAME_ID: Error "J-id", "JSON-RPC 2.0 §5",
        "A response has the id of its request, of the same type, or null if that could not be read.",
        "Copy the id as it came, also onto errors, and keep it with its request when several are in flight.";
    pub BIG_ID: Warning "J-big-id", "JSON-RPC 2.0 §5; RFC 8259 §6",
        "An integer id beyond 2^53 comes back exactly.",
        "Keep ids as they were written, not as floating-point numbers.";
}

pub fn observe(matched: &Matched, audit: &mut Audit) {
    matched.calls.iter().filter(|call| call.reply.exists()).for_each(|call| audit_id(call, audit));
    for id in matched.late.iter().map(|late| late.get("id")).filter(|id| id.integer() == Some(MAX_SAFE_ID)) {
        audit.broke(&BIG_ID, Fault::at(id, "an id beyond 2^53 came back changed").expected(MAX_SAFE_ID + 1));
    }
    let repeats = matched.repeats.iter().map(|again| {
        let fault = Fault::at(again.get("id"), format!("request {} was answered twice", again.get("id")));
        fault.fix("Return from the handler once it has sent a result or an error.")
    });
    let strays = matched.strays.iter().filter(|(_, after_notification)| !after_notification).map(|(stray, _)| {
        let fault = Fault::at(stray.get("id"), "a response answers no request").cause("stray");
        fault.fix("Send a response only to a request of this client. Anything else is a notification, without an id.")
    });
    if matched.requests().any(|call| call.reply.exists()) || !matched.repeats.is_empty() || !matched.strays.is_empty() {
        audit.expect_none(&ONCE, repeats.chain(strays));
    }
}

fn audit_id(call: &Call, audit: &mut Audit) {
    let id = call.reply.get("id");
    let is_unread = call.kind == Kind::Bad && !id.is_set();
    let rule = if is_big_id(call.id()) { &BIG_ID } else { &SAME_ID };
    audit.expect(rule, !call.is_misaddressed || is_unread, || {
        let expected = if call.id().is_set() { call.id().to_string() } else { "null".into() };
        let what = match call.request.get("method").str() {
            Some(method) if call.id().is_set() => format!("{method} with the id {}", call.id()),
            _ => "input without a readable id".into(),
        };
        Fault::at(id, format!("the id {id} is on the response to {what}")).expected(expected)
    });
}
