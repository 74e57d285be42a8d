//! Result types, reserved codes and extensions.

use crate::engine::judge::{Audit, Fault};
use crate::json::Node;
use crate::jsonrpc::faults::outcome_in_words;
use crate::jsonrpc::matching::{Call, Matched};
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::messages::{META, MISSING_CAPABILITY, RESOURCE_NOT_FOUND, client_capability, is_meta_key, meta};
use crate::mcp::wire::revisions::Feature;

rules! {
    pub RESULT_TYPE: Error "M-result-type" [Feature::ResultTypes], "basic/index, ResultType",
        "Every result has a `resultType` of `complete`, `input_required`, or one of a declared extension.",
        "Add `resultType: \"complete\"`, also to empty results.";
    pub SERVER_INFO: Warning "M-server-info" [Feature::Stateless], "basic/index, _meta",
        "Every result names the server in `_meta`.",
        "Add `io.modelcontextprotocol/serverInfo`.";
    pub RESERVED_CODE: Error "M-reserved-code" [Feature::ReservedCodes], "basic/index, Error Codes",
        "-32002, -32042 and undefined codes from -32020 to -32099 are never sent, and -32021 lists the required \
         capabilities.",
        "Use a standard code, or one outside -32768 to -32000.";
    pub LEGACY_CODE: Warning "M-legacy-code" [Feature::ReservedCodes], "basic/index, Error Codes",
        "Codes from -32000 to -32019 are not used.",
        "Use a standard code, or one outside -32768 to -32000.";
    pub INPUT_REQUIRED: Error "M-input-required" [Feature::ResultTypes], "basic/patterns/mrtr",
        "`input_required` answers only a call, a prompt or a read, has `inputRequests` or `requestState`, and asks \
         only for what the client declared.",
        "Answer -32021 when the client lacks the capability.";
    pub EXTENSION_ID: Error "M-extension-id" [Feature::Stateless], "basic/versioning, Extension Negotiation",
        "An extension's id has a prefix.",
        "Name it like `com.example/feature`.";
}

pub fn observe(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    for call in matched.requests() {
        if call.succeeded() && survey.is_in_revision(call) {
            audit_result(survey, call, audit);
        }
        audit_code(call, audit);
    }
    for call in matched.requests().filter(|call| call.method() == "server/discover") {
        for extension in call.result().get("capabilities").get("extensions").members() {
            let id = extension.key();
            audit.expect(&EXTENSION_ID, id.contains('/') && is_meta_key(id), || {
                Fault::at(extension, format!("the extension id {id:?} has no valid prefix")).cause("")
            });
        }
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
        let (requests, declared) = (result.get("inputRequests"), meta(call.params(), "clientCapabilities"));
        let is_declared = |request: Node| {
            request.get("method").str().and_then(client_capability).is_some_and(|name| declared.get(name).is_set())
        };
        let problem = if !["tools/call", "prompts/get", "resources/read"].contains(&method) {
            Some(("may not require input", "Answer this method with a complete result, or an error."))
        } else if !requests.members().all(is_declared) {
            Some(("asks a client that declared no capability for input", INPUT_REQUIRED.fix))
        } else if !requests.exists() && !result.get("requestState").exists() {
            Some(("requires input and names none", "Add `inputRequests` or `requestState`."))
        } else {
            None
        };
        let fault = |(problem, fix)| Fault::at(kind, format!("{method} {problem}")).cause(problem).fix(fix);
        audit.expect_none(&INPUT_REQUIRED, problem.map(fault));
    }
}

fn audit_code(call: &Call, audit: &mut Audit) {
    let Some(code) = call.code() else { return };
    let fault = |problem: &str| {
        Fault::at(call.outcome().0, format!("{} got a code {problem}: {}", call.method(), outcome_in_words(call)))
    };
    let lists_capabilities = call.reply.get("error").get("data").get("requiredCapabilities").is_object();
    let problem = match code {
        RESOURCE_NOT_FOUND => Some(("which is reserved", "Answer a missing resource with -32602.")),
        -32099..=-32023 => Some(("which is reserved", RESERVED_CODE.fix)),
        MISSING_CAPABILITY if !lists_capabilities => {
            Some(("without data.requiredCapabilities", "List what the client lacks in `data.requiredCapabilities`."))
        }
        _ => None,
    };
    audit.expect_none(&RESERVED_CODE, problem.map(|(problem, fix)| fault(problem).cause(fix).fix(fix)));
    audit.expect(&LEGACY_CODE, problem.is_some() || !(-32019..=-32000).contains(&code), || {
        fault("which is of the legacy range")
    });
}
