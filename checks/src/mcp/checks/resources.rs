use serde_json::json;

use super::{is_complete, outcome_fault};
use crate::CheckInfo;
use crate::jsonrpc::checks::expect_code;
use crate::jsonrpc::{Caller, INVALID_PARAMS, METHOD_NOT_FOUND, Turn};
use crate::judge::Audit;
use crate::mcp::{Check, Prober, Survey};
use crate::session::Step;

rules! {
    READ: Error "M-resource-read", "server/resources, Reading Resources",
        "A listed resource is found when it is read.", "Serve `resources/read` for each URI exactly as it is listed.";
    READ_FAILS: Warning "M-resource-fails", "server/resources, Error Handling",
        "Reading a listed resource does not fail in another way.", "List only what can be read.";
    MISSING_EARLY: Warning "M-missing-resource-early" [R1, R4], "server/resources, Error Handling",
        "A resource that does not exist gets -32002.", "Answer with error -32002.";
    MISSING: Error "M-missing-resource" [R5, R5], "server/resources, Error Handling",
        "A resource that does not exist gets -32602, never empty contents.", "Answer with error -32602.";
    VALIDATES: Error "M-resource-uri", "server/resources, Security Considerations",
        "Text that is not a URI is not served as a resource.", "Parse the URI before looking it up.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-resources",
        summary: "Listed resources can be read, and others cannot.",
        rules: &[&READ, &READ_FAILS, &MISSING_EARLY, &MISSING, &VALIDATES],
    },
    gate: |survey| survey.unless_declared("resources"),
    probe,
    audit,
};

const SAMPLE: usize = 32;
const NOT_FOUND: i128 = -32002;
pub const UNLISTED: &str = "inspect-missing://no/such/resource";

fn probe(prober: &mut Prober) -> Step {
    let resources = prober.survey.resources().sample(SAMPLE);
    // A client fetches web resources itself, and a large one would only hit the message limit.
    let limit = prober.session.options.max_message_bytes as u64 / 2;
    let readable = resources.iter().filter(|resource| resource["size"].as_u64().is_none_or(|size| size < limit));
    let uris: Vec<_> =
        readable.filter_map(|resource| resource["uri"].as_str()).filter(|uri| !uri.starts_with("https://")).collect();
    for (index, uri) in uris.iter().enumerate() {
        let params = json!({"uri": uri, "_meta": {"progressToken": format!("read-{index}")}});
        prober.call("read", &format!("reading {uri}"), "resources/read", params)?;
    }
    if !prober.survey.templates().names().iter().any(|template| template.starts_with('{')) {
        prober.call(
            "missing-resource",
            "reading a resource that does not exist",
            "resources/read",
            json!({"uri": UNLISTED}),
        )?;
        prober.call("invalid-uri", "reading text that is not a URI", "resources/read", json!({"uri": "not a uri"}))?;
    }
    if let Some(uri) =
        uris.first().filter(|_| !prober.is_modern() && prober.survey.capability("resources").get("subscribe").is_true())
    {
        for method in ["resources/subscribe", "resources/unsubscribe"] {
            prober.call("subscribe", method, method, json!({"uri": uri}))?;
        }
    }
    Ok(())
}

fn audit(_: &Survey, turn: &Turn, audit: &mut Audit) {
    let what = turn.probe();
    if let Some(call) = turn.answered("read") {
        let is_unknown = matches!(call.code(), Some(NOT_FOUND | INVALID_PARAMS | METHOD_NOT_FOUND));
        if is_unknown || call.succeeded() {
            audit.expect(&READ, !is_unknown, || outcome_fault(call, what).expected("its contents"));
        }
        audit.expect(&READ_FAILS, is_unknown || !call.is_error() || call.code() == Some(-32021), || {
            outcome_fault(call, what).expected("its contents")
        });
    }
    if let Some(call) = turn.answered("missing-resource").filter(|call| call.is_error() || is_complete(call)) {
        expect_code(audit, &MISSING_EARLY, call, what, &[NOT_FOUND]);
        expect_code(audit, &MISSING, call, what, &[INVALID_PARAMS]);
    }
    if let Some(call) = turn.answered("invalid-uri") {
        audit.expect(&VALIDATES, call.result().get("contents").items().len() == 0, || {
            outcome_fault(call, what).expected("an error")
        });
    }
}
