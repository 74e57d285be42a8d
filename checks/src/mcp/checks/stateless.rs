use serde_json::{Value, json};

use super::messages::is_meta_key;
use super::outcome_fault;
use crate::CheckInfo;
use crate::jsonrpc::checks::expect_code;
use crate::jsonrpc::{Call, Caller, INVALID_PARAMS, Turn};
use crate::judge::{Audit, Fault};
use crate::mcp::eras::IMPOSSIBLE;
use crate::mcp::inventory::PagePrint;
use crate::mcp::{Check, LISTS, META, Prober, R5, Survey};
use crate::session::Step;

rules! {
    DISCOVER: Error "M-discover" [R5, R5], "server/discover",
        "`server/discover` gets a result, with or without `clientInfo`.", "Answer with `supportedVersions` and `capabilities`.";
    REQUIRED_META: Error "M-required-meta" [R5, R5], "basic/index, _meta",
        "A request whose `_meta` lacks the protocol version or the client's capabilities gets -32602.", "Check both on every request, and remember neither.";
    UNSUPPORTED: Error "M-unsupported-version" [R5, R5], "basic/versioning, Protocol Version Negotiation",
        "An unsupported version gets -32022 with `data.supported` and `data.requested`, whatever came before.", "Check the version of every request, not only of the first.";
    RESULT_TYPE: Error "M-result-type" [R5, R5], "basic/index, ResultType",
        "Every result has a `resultType` of `complete`, `input_required`, or one of a declared extension.", "Add `resultType: \"complete\"`, also to empty results.";
    SERVER_INFO: Warning "M-server-info" [R5, R5], "basic/index, _meta",
        "Every result names the server in `_meta`.", "Add `io.modelcontextprotocol/serverInfo`.";
    RESERVED_CODE: Error "M-reserved-code" [R5, R5], "basic/index, Error Codes",
        "-32002, -32042 and undefined codes from -32020 to -32099 are never sent, and -32021 lists the required capabilities.",
        "Use a standard code, or one outside -32768 to -32000.";
    LEGACY_CODE: Warning "M-legacy-code" [R5, R5], "basic/index, Error Codes",
        "Codes from -32000 to -32019 are not used.", "Use a standard code, or one outside -32768 to -32000.";
    INPUT_REQUIRED: Error "M-input-required" [R5, R5], "basic/patterns/mrtr",
        "`input_required` answers only a call, a prompt or a read, has `inputRequests` or `requestState`, and asks only for what the client declared.",
        "Answer -32021 when the client lacks the capability.";
    EXTENSION_ID: Error "M-extension-id" [R5, R5], "basic/versioning, Extension Negotiation",
        "An extension's id has a prefix.", "Name it like `com.example/feature`.";
    SAME_LISTS: Error "M-same-lists" [R5, R5], "server/tools, Capabilities; basic/index, Statelessness",
        "The tool list does not depend on the client's name.", "Vary a list only by authorization.";
    TOOL_ORDER: Warning "M-tool-order" [R5, R5], "server/tools, Capabilities",
        "Tools are listed in the same order each time.", "Sort the list.";
    NAMES_VERSIONS: Warning "M-names-versions" [R5, R5], "basic/versioning, Backward Compatibility",
        "A server that refuses `initialize` names the versions that it supports.", "Put the versions in the error's message or data.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-stateless",
        summary: "Each request stands alone, and each result says what it is.",
        rules: &[
            &DISCOVER,
            &REQUIRED_META,
            &UNSUPPORTED,
            &RESULT_TYPE,
            &SERVER_INFO,
            &RESERVED_CODE,
            &LEGACY_CODE,
            &INPUT_REQUIRED,
            &EXTENSION_ID,
            &SAME_LISTS,
            &TOOL_ORDER,
            &NAMES_VERSIONS,
        ],
    },
    gate: |survey| survey.unless_revision(R5, R5),
    probe,
    audit,
};

fn without(prober: &mut Prober, method: &str, member: &str) -> Value {
    let mut request = prober.request(method, Value::Null);
    request["params"]["_meta"].as_object_mut().map(|meta| meta.remove(&format!("{META}{member}")));
    request
}

fn probe(prober: &mut Prober) -> Step {
    let anonymous = without(prober, "server/discover", "clientInfo");
    prober.ask("discover", "server/discover without clientInfo", &anonymous)?;
    let listing = LISTS.iter().find(|list| prober.survey.declares(list.capability)).map(|list| list.method);
    for method in ["server/discover"].into_iter().chain(listing) {
        prober.unsupported_version("after valid requests", method)?;
        // A server of both eras may take a request without a version for an old client's.
        for member in
            ["clientCapabilities", "protocolVersion"].into_iter().take(if prober.eras.may_be_legacy { 1 } else { 2 })
        {
            let request = without(prober, method, member);
            prober.ask("missing-meta", &format!("{method} without {member}"), &request)?;
        }
    }
    if prober.survey.declares("tools") {
        let other = json!({"_meta": {format!("{META}clientInfo"): {"name": "another-client", "version": "1"}}});
        prober.call("other-client", "tools/list for another client", "tools/list", other)?;
        prober.call("same-client", "tools/list again", "tools/list", json!({}))?;
    }
    // Only the reply is of this revision; whatever else came was said to a client of another.
    if let Some(mut refusal) = prober.eras.refusal.take() {
        (refusal.check, refusal.intent) = (CHECK.info.name.into(), "bad-era".into());
        prober.note(&crate::Entry::Exchange(refusal));
    }
    Ok(())
}

fn audit(survey: &Survey, turn: &Turn, audit: &mut Audit) {
    for call in turn.requests() {
        if call.succeeded() && !["unsupported-version", "missing-meta"].contains(&turn.intent()) {
            audit_result(survey, call, audit);
        }
        audit_code(call, audit);
    }
    let (what, Some(call)) = (turn.probe(), turn.calls.first().filter(|call| call.reply.exists())) else { return };
    let page = || PagePrint::of(LISTS[0].keys(call.result()));
    match turn.intent() {
        "discover" => {
            audit.expect(&DISCOVER, call.succeeded(), || outcome_fault(call, what).expected("a result"));
            for extension in call.result().get("capabilities").get("extensions").members() {
                let id = extension.key();
                audit.expect(&EXTENSION_ID, id.contains('/') && is_meta_key(id), || {
                    Fault::at(extension, format!("the extension id {id:?} has no valid prefix")).variety("")
                });
            }
        }
        "unsupported-version" if expect_code(audit, &UNSUPPORTED, call, what, &[-32022]) => {
            let data = call.reply.get("error").get("data");
            let names_both = data.get("requested").is(IMPOSSIBLE) && data.get("supported").strings().next().is_some();
            audit.expect(&UNSUPPORTED, names_both, || {
                Fault::at(data, "error -32022 lacks its data").expected("`supported` and `requested`")
            });
        }
        // Over HTTP, a header without its counterpart in the body is a mismatch too.
        "missing-meta" if call.code() != Some(-32020) || !what.ends_with("protocolVersion") => {
            _ = expect_code(audit, &REQUIRED_META, call, what, &[INVALID_PARAMS])
        }
        "other-client" if call.succeeded() => survey.notes.borrow_mut().page_for_other_client = Some(page()),
        "same-client" if call.succeeded() => {
            // A list may change over time, so only one that changes back is at fault.
            let (tools, now) = (call.result().get("tools"), page());
            let Some(first) = survey.tools().pages.first().filter(|first| first.set == now.set) else { return };
            let other = survey.notes.borrow().page_for_other_client.unwrap_or(now);
            audit.expect(&SAME_LISTS, other.set == now.set, || {
                Fault::at(tools, "another client's name gets other tools")
            });
            audit.expect(
                &TOOL_ORDER,
                first.order == now.order && (other.set != now.set || other.order == now.order),
                || Fault::at(tools, "the order of the tools changed"),
            );
        }
        "bad-era" => {
            let error = call.reply.get("error");
            audit.expect(&NAMES_VERSIONS, error.to_string().contains(R5.date()), || {
                Fault::at(error, "it refused initialize without naming its versions")
            });
        }
        _ => {}
    }
}

fn audit_result(survey: &Survey, call: &Call, audit: &mut Audit) {
    let (result, method, key) = (call.result(), call.method(), format!("{META}serverInfo"));
    let kind = result.get("resultType");
    let may_be_extended = kind.str().is_some() && survey.capability("extensions").members().next().is_some();
    audit.expect(&RESULT_TYPE, kind.is("complete") || kind.is("input_required") || may_be_extended, || {
        Fault::at(kind, format!("the result of {method} has no known resultType")).expected("complete")
    });
    let server = result.get("_meta").get(&key);
    audit.expect(&SERVER_INFO, server.exists(), || {
        Fault::at(server, format!("the result of {method} does not name the server"))
    });
    if kind.is("input_required") {
        let requests = result.get("inputRequests");
        let problem = match method {
            "tools/call" | "prompts/get" | "resources/read" if requests.members().next().is_some() => {
                Some("asks a client that declared no capability for input")
            }
            "tools/call" | "prompts/get" | "resources/read" => {
                (!requests.exists() && !result.get("requestState").exists()).then_some("requires input and names none")
            }
            _ => Some("may not require input"),
        };
        audit.expect_none(
            &INPUT_REQUIRED,
            problem.map(|problem| Fault::at(kind, format!("{method} {problem}")).variety(problem)),
        );
    }
}

fn audit_code(call: &Call, audit: &mut Audit) {
    let Some(code) = call.code() else { return };
    let fault = |problem: &str| Fault::at(call.outcome().0, format!("{} got error {code}, {problem}", call.method()));
    let lists_capabilities = call.reply.get("error").get("data").get("requiredCapabilities").is_object();
    let problem = match code {
        -32002 | -32099..=-32023 => Some("which is reserved"),
        -32021 if !lists_capabilities => Some("without data.requiredCapabilities"),
        _ => None,
    };
    audit.expect_none(&RESERVED_CODE, problem.map(fault));
    audit.expect(&LEGACY_CODE, problem.is_some() || !(-32019..=-32000).contains(&code), || {
        fault("which is of the legacy range")
    });
}
