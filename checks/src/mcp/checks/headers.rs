use serde_json::{Value, json};

use super::http::bodiless;
use super::{calls, first_status, outcome_fault, prompts, resources, status_fault, tools};
use crate::CheckInfo;
use crate::jsonrpc::{Caller, METHOD_NOT_FOUND, Turn};
use crate::judge::{Audit, Fault};
use crate::mcp::prober::encoded;
use crate::mcp::{Check, Prober, R4, R5, Survey};
use crate::session::Step;

rules! {
    MISMATCH: Error "M-header-mismatch" [R5, R5], "basic/transports/streamable-http, Server Validation",
        "A missing or contradicting version, `Mcp-Method`, `Mcp-Name` or `Mcp-Param-*` header gets 400 with -32020.",
        "Compare each header with the body, case and all, before routing by either.";
    DECODED: Error "M-header-decoding" [R5, R5], "basic/transports/streamable-http, Value Encoding",
        "A `=?base64?…?=` value is decoded before it is compared.", "Decode the sentinel form of `Mcp-Name` and `Mcp-Param-*`.";
    STATUS: Error "M-error-status" [R5, R5], "basic/transports/streamable-http, Protocol Version Header; basic/index, _meta",
        "-32021, -32022 and missing `_meta` come with status 400, and an unknown method with 404 and -32601.", "Map these errors to their HTTP statuses.";
    RELATED: Error "M-related-only" [R5, R5], "basic/transports/streamable-http, Receiving Messages",
        "The stream of a request carries no change notifications.", "Send them only on a listen stream.";
    BUFFERING: Warning "M-no-buffering" [R5, R5], "basic/transports/streamable-http, Receiving Messages",
        "A stream has the header `X-Accel-Buffering: no`.", "Add it, or proxies hold events back.";
    NO_SESSIONS: Warning "M-no-sessions" [R5, R5], "basic/transports/streamable-http, Earlier Streamable HTTP Revisions",
        "A server of this revision alone answers GET and DELETE with 405, and ignores session headers.", "Serve only POST, and neither read nor send `Mcp-Session-Id`.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-headers",
        summary: "The headers and statuses of the stateless era agree with the body.",
        rules: &[&MISMATCH, &DECODED, &STATUS, &RELATED, &BUFFERING, &NO_SESSIONS],
    },
    gate: |survey| survey.unless_streamable_http().or(survey.unless_revision(R5, R5)),
    probe,
    audit,
};

const HEADER_MISMATCH: i128 = -32020;

fn contradict(prober: &mut Prober, method: &str, params: &Value, name: &str, value: Option<&str>) -> Step {
    let what = value.map_or(format!("{method} without {name}"), |value| format!("{method} with {name}: {value}"));
    let request = prober.request(method, params.clone());
    prober.ask_with("bad-header", &what, &request, |head| head.headers.set(name, value)).map(drop)
}

fn with_encoded(prober: &mut Prober, method: &str, params: Value, name: &str, value: &str) -> Step {
    let (request, what) = (prober.request(method, params), format!("{method} with an encoded {name}"));
    prober.ask_with("encoded-header", &what, &request, |head| head.headers.set(name, Some(&encoded(value)))).map(drop)
}

fn probe(prober: &mut Prober) -> Step {
    let mut wrong = vec![
        ("mcp-method", None),
        ("mcp-method", Some("tools/list")),
        ("mcp-method", Some("SERVER/DISCOVER")),
        ("mcp-protocol-version", Some(R4.date())),
    ];
    // A server that also has old clients may take a request without a version for one of theirs.
    wrong.extend((!prober.eras.may_be_legacy).then_some(("mcp-protocol-version", None)));
    for (name, value) in wrong {
        contradict(prober, "server/discover", &Value::Null, name, value)?;
    }
    // The names are of nothing that exists, so a server that skips the check still runs nothing.
    let named = [
        ("tools", "tools/call", "name", tools::UNLISTED),
        ("prompts", "prompts/get", "name", prompts::UNLISTED),
        ("resources", "resources/read", "uri", resources::UNLISTED),
    ];
    for (capability, method, member, name) in named {
        if !prober.survey.declares(capability) || prober.survey.tools().has(name) {
            continue;
        }
        let params = json!({member: name});
        for value in [None, Some("inspect_other".into()), Some(name.to_uppercase()), Some(encoded("inspect_other"))] {
            contradict(prober, method, &params, "mcp-name", value.as_deref())?;
        }
        with_encoded(prober, method, params, "mcp-name", name)?;
    }
    for (tool, arguments) in calls::allowed(prober) {
        let params = json!({"name": tool["name"], "arguments": arguments});
        let sent = prober.head(&(&crate::jsonrpc::request(0, "tools/call", params.clone())).into()).unwrap_or_default();
        for (name, value) in sent.headers.0.iter().filter(|(name, _)| name.starts_with("mcp-param-")).take(2) {
            for wrong in [None, Some("77701")] {
                contradict(prober, "tools/call", &params, name, wrong)?;
            }
            if !value.starts_with("=?base64?") {
                with_encoded(prober, "tools/call", params.clone(), name, value)?;
            }
        }
    }
    if prober.eras.may_be_legacy {
        prober.session.skip(Some(&NO_SESSIONS), "nothing to judge: the server may also speak the handshake era");
        return Ok(());
    }
    for method in ["GET", "DELETE"] {
        let (channel, _) = bodiless(prober, "old-method", method, prober.session_head(method))?;
        prober.session.link.hang_up(channel);
    }
    let request = prober.sentinel();
    let stale = |head: &mut crate::transcript::RequestHead| {
        ["mcp-session-id", "last-event-id"].iter().for_each(|name| head.headers.set(name, Some("inspect-stale")))
    };
    prober.ask_with("bad-old-headers", "a request with a session id", &request, stale).map(drop)
}

fn audit(survey: &Survey, turn: &Turn, audit: &mut Audit) {
    audit_streams(survey, turn, audit);
    if let Some(status) = first_status(turn, "old-method") {
        audit.expect(&NO_SESSIONS, status == 405, || status_fault(turn, status, "405"));
    }
    let Some((call, status)) = turn.calls.first().and_then(|call| Some((call, turn.status(call)?))) else { return };
    let with_status = |expected: &str| {
        let outcome = if call.reply.exists() {
            format!("HTTP {status} with {}", call.outcome().1)
        } else {
            format!("HTTP {status}")
        };
        Fault::at(call.outcome().0, format!("{} got {outcome}", turn.probe())).expected(expected).got(outcome)
    };
    match (turn.intent(), call.code()) {
        ("bad-header", code) => {
            let header = turn.probe().split(' ').nth(2).unwrap_or_default().trim_end_matches(':');
            // A server of this revision alone does not support the version that the header names.
            let is_refused = code == Some(HEADER_MISMATCH) || code == Some(-32022) && header == "mcp-protocol-version";
            audit.expect(&MISMATCH, status == 400 && is_refused, || {
                with_status("HTTP 400 with error -32020").variety(header)
            });
        }
        ("encoded-header", code) => {
            _ = audit.expect(&DECODED, code != Some(HEADER_MISMATCH), || outcome_fault(call, turn.probe()))
        }
        ("bad-old-headers", _) => {
            let echoes = turn
                .exchange
                .head(call.sent.channel)
                .is_some_and(|(_, headers)| headers.get("mcp-session-id").is_some());
            audit.expect(&NO_SESSIONS, call.succeeded() && !echoes, || with_status("a result, and no session id"));
        }
        ("unknown-method", code) => {
            _ = audit.expect(&STATUS, status == 404 && code == Some(METHOD_NOT_FOUND), || {
                with_status("HTTP 404 with error -32601").variety("404")
            })
        }
        ("missing-meta", Some(_)) | (_, Some(-32022 | -32021)) => {
            _ = audit.expect(&STATUS, status == 400, || with_status("HTTP 400"))
        }
        _ => {}
    }
}

fn audit_streams(survey: &Survey, turn: &Turn, audit: &mut Audit) {
    for call in turn.requests() {
        let channel = call.sent.channel;
        let Some((_, headers)) =
            turn.exchange.head(channel).filter(|(_, headers)| headers.media_type() == "text/event-stream")
        else {
            continue;
        };
        let is_unbuffered = headers.get("x-accel-buffering").is_some_and(|value| value.eq_ignore_ascii_case("no"));
        audit.expect(&BUFFERING, is_unbuffered, || {
            Fault::new(format!("the stream of {} lacks X-Accel-Buffering: no", call.method()))
        });
        if !survey.notes.borrow().listen_channels.contains(&channel) {
            let is_change =
                |method: &str| method.ends_with("/list_changed") || method == "notifications/resources/updated";
            let changes =
                turn.initiatives().filter(|message| message.channel == channel && is_change(message.method()));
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
