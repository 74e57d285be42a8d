use std::time::Duration;

use serde_json::{Value, json};

use crate::CheckInfo;
use crate::jsonrpc::turn::MAX_SAFE_ID;
use crate::jsonrpc::{Call, Caller, Check, Kind, Turn};
use crate::judge::{Audit, Fault};
use crate::session::Step;

rules! {
    ANSWERED: Error "J-answered", "JSON-RPC 2.0 §4, §5",
        "Every well-formed request gets a response.",
        "Answer with a result or an error whatever the method. Test whether `id` is present, not whether it is truthy.";
    ONCE: Error "J-once", "JSON-RPC 2.0 §5",
        "A response answers one open request, once.", "Return after sending an error, and send nothing that nobody asked for.";
    SAME_ID: Error "J-id", "JSON-RPC 2.0 §5",
        "A response has the id of its request, of the same type, or null if that could not be read.",
        "Copy the id as it came, also onto errors, and keep it with its request when several are in flight.";
    BIG_ID: Warning "J-big-id", "JSON-RPC 2.0 §5; RFC 8259 §6",
        "An integer id beyond 2^53 comes back exactly.", "Keep ids as they were written, not as floating-point numbers.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "jsonrpc-ids",
        summary: "Each request gets one response with its own id.",
        rules: &[&ANSWERED, &ONCE, &SAME_ID, &BIG_ID],
    },
    probe,
    audit,
};

const LONG_TEXT_CHARS: usize = 35_000;

fn with_id(mut request: Value, id: Value) -> Value {
    request["id"] = id;
    request
}

fn probe(caller: &mut dyn Caller) -> Step {
    let long = "0123456789abcdef-".repeat(20);
    let ids = [
        json!(0),
        json!(-7),
        json!(4_294_967_297_u64),
        json!((MAX_SAFE_ID - 1) as u64),
        json!("0"),
        json!("90001"),
        json!(""),
        json!("Zähler-\"😀\"\\"),
        json!(long),
    ];
    for id in ids {
        let probe = format!("a request with the id {}", crate::clean::shorten(&id.to_string(), 30));
        let request = with_id(caller.sentinel(), id);
        caller.ask("request", &probe, &request)?;
    }
    for id in [json!("error-é"), json!("90002")] {
        let request = with_id(caller.request(crate::jsonrpc::UNKNOWN_METHOD, Value::Null), id);
        caller.ask("request", &format!("a failing request with the id {}", request["id"]), &request)?;
    }
    // An HTTP server may refuse a long body.
    if !caller.parts().0.is_http() {
        let long = caller.request(crate::jsonrpc::UNKNOWN_METHOD, json!({"text": "é".repeat(LONG_TEXT_CHARS)}));
        caller.ask("request", "a request that is longer than one read of a pipe", &long)?;
    }
    caller.ready()?;
    let mut requests: Vec<_> =
        [json!("flight"), json!(90_003), json!(90_004)].map(|id| with_id(caller.sentinel(), id)).into();
    requests.insert(1, caller.request(crate::jsonrpc::UNKNOWN_METHOD, Value::Null));
    let exchange = caller.attempt("request", "four requests in flight", requests.iter().map(Into::into).collect());
    caller.commit(exchange);
    Ok(())
}

/// Many servers drop such a request, so it goes with the bad input.
pub fn probe_big_id(caller: &mut dyn Caller) -> Step {
    let request = with_id(caller.sentinel(), json!((MAX_SAFE_ID + 1) as u64));
    caller.with_sentinel("bad-big-id", "a request with an id beyond 2^53", (&request).into(), Duration::ZERO).map(drop)
}

fn audit(turn: &Turn, audit: &mut Audit) {
    // Other checks judge what follows bad input, and the members of a batch.
    let is_ordinary = !turn.intent().starts_with("bad-") && !["batch", "listen", "cancel"].contains(&turn.intent());
    for call in &turn.calls {
        if call.reply.exists() {
            audit_id(turn, call, audit);
        }
        if call.kind == Kind::Request && is_ordinary {
            audit.expect(&ANSWERED, call.reply.exists(), || {
                Fault::new(format!("no response to {} ({}): {}", call.method(), turn.probe(), turn.silence(call)))
            });
        }
    }
    for id in turn.late.iter().map(|late| late.get("id")).filter(|id| id.integer() == Some(MAX_SAFE_ID)) {
        audit.broke(&BIG_ID, Fault::at(id, "an id beyond 2^53 came back changed").expected(MAX_SAFE_ID + 1));
    }
    let repeats = turn
        .repeats
        .iter()
        .map(|again| Fault::at(again.get("id"), format!("request {} was answered twice", again.get("id"))));
    let strays = turn.strays.iter().filter(|(_, after_notification)| !after_notification);
    let strays = strays.map(|(stray, _)| Fault::at(stray.get("id"), "a response answers no request").variety("stray"));
    if turn.requests().any(|call| call.reply.exists()) || !turn.repeats.is_empty() || !turn.strays.is_empty() {
        audit.expect_none(&ONCE, repeats.chain(strays));
    }
}

fn audit_id(turn: &Turn, call: &Call, audit: &mut Audit) {
    let id = call.reply.get("id");
    let is_unread = call.kind == Kind::Bad && !id.is_set();
    let rule = if turn.intent() == "bad-big-id" && call.kind == Kind::Bad { &BIG_ID } else { &SAME_ID };
    audit.expect(rule, !call.is_misaddressed || is_unread, || {
        let expected = if call.id().is_set() { call.id().to_string() } else { "null".into() };
        Fault::at(id, format!("the response to {} has the id {id}", turn.probe())).expected(expected)
    });
}
