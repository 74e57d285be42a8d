use serde_json::json;

use crate::engine::judge::{Audit, Fault};
use crate::engine::rule::CheckInfo;
use crate::engine::session::{Blocked, Step};
use crate::json::schema::{self, Outcome, generate};
use crate::jsonrpc::faults::{outcome_fault, outcome_in_words};
use crate::jsonrpc::matching::Matched;
use crate::jsonrpc::server::caller::{Caller, reply_to};
use crate::jsonrpc::wire::METHOD_NOT_FOUND;
use crate::mcp::observe::results::{self, EMBEDS, OUTPUT, OUTPUT_TEXT};
use crate::mcp::server::check::Check;
use crate::mcp::server::prober::Prober;
use crate::mcp::server::settings::no_call_allowed;
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::messages::is_complete;
use crate::mcp::wire::revisions::Feature;

rules! {
    CALLABLE: Error "M-tool-call", "server/tools, Calling Tools",
        "`tools/call` is served for a listed tool.",
        "Register a handler for `tools/call`.";
    VALIDATES: Error "M-invalid-arguments", "server/tools, Security Considerations",
        "Arguments that do not fit the input schema are refused.",
        "Validate the arguments before running the tool.";
    REFUSAL_FORM: Warning "M-invalid-arguments-form" [Feature::ArgumentErrorResults], "server/tools, Error Handling",
        "That refusal is a result with `isError`, which a model can read.",
        "Return the validation message as a result with `isError: true`.";
    pub OPTIONAL: Warning "M-optional-arguments", "schema, CallToolRequest and GetPromptRequest",
        "A tool or prompt that requires no argument works without any, also when `arguments` is left out.",
        "Treat absent `arguments` as `{}`, and mark what is needed as required.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-tool-calls",
        summary: "The tools that --call and --call-read-only allow are called, with valid and invalid arguments.",
        rules: &[&CALLABLE, &OUTPUT, &OUTPUT_TEXT, &VALIDATES, &REFUSAL_FORM, &OPTIONAL, &EMBEDS],
    },
    gate: |survey| survey.unless_declared("tools"),
    probe,
    observe: &[results::observe],
    expect: &[expect],
};

fn probe(prober: &mut Prober) -> Step {
    let calls = prober.settings.calls.clone();
    if prober.survey.tools().pages.is_empty() && (calls.read_only || !calls.named.is_empty()) {
        return Err(Blocked("`tools/list` failed, so no tool is known".into()));
    }
    // The tools of one era need not be those of the other, so only the first revision decides this.
    if let Some((name, _)) = calls
        .named
        .iter()
        .find(|(name, _)| !prober.survey.tools().has(name))
        .filter(|_| !prober.is_modern() || !prober.detection.legacy)
    {
        prober.session.no_verdict(format!("--call names the tool {name:?}, which the server does not list"));
    }
    let allowed = prober.allowed.clone();
    if allowed.is_empty() {
        prober.session.pass_over(None, no_call_allowed(&calls));
    }
    for (index, (tool, arguments)) in allowed.into_iter().enumerate() {
        if prober.survey.has(Feature::Tasks) && tool["execution"]["taskSupport"] == "required" {
            continue;
        }
        let (name, input) = (&tool["name"], &tool["inputSchema"]);
        // Tokens of both types, and the one that a test for truth would lose.
        let token = if index % 2 == 0 { json!(index) } else { json!(format!("call-{index}")) };
        let called = prober.call(
            "call",
            &format!("calling {name}"),
            "tools/call",
            json!({"name": name, "arguments": arguments, "_meta": {"progressToken": token}}),
        )?;
        // A tool that refuses everything shows nothing by refusing more.
        let result = reply_to(&called).get("result");
        if !result.exists() {
            continue;
        }
        if arguments == json!({}) && !result.get("isError").is_true() {
            prober.call(
                "omitted",
                &format!("calling {name} without `arguments`"),
                "tools/call",
                json!({"name": name}),
            )?;
        }
        let spoiled = generate::spoiled(input, &arguments);
        let outcomes = schema::validate_all(input, spoiled.iter().map(|(_, arguments)| arguments.clone()).collect());
        for ((how, arguments), _) in
            spoiled.into_iter().zip(outcomes).filter(|(_, outcome)| matches!(outcome, Outcome::Invalid { .. }))
        {
            prober.call(
                "invalid-call",
                &format!("calling {name} {how}"),
                "tools/call",
                json!({"name": name, "arguments": arguments}),
            )?;
        }
    }
    Ok(())
}

/// The same request with empty `arguments` has just succeeded.
pub fn audit_omission(matched: &Matched, audit: &mut Audit) {
    if let Some(call) = matched.answered("omitted").filter(|_| audit.is_own()) {
        let holds = call.succeeded() && !call.result().get("isError").is_true();
        audit.expect(&OPTIONAL, holds, || {
            let text = call.result().get("content").items().find_map(|block| block.get("text").str());
            let words = text.map_or_else(|| outcome_in_words(call), |text| format!("\"{text}\""));
            Fault::at(call.outcome().0, format!("{} failed with {words}", matched.probe()))
        });
    }
}

fn expect(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    audit_omission(matched, audit);
    for call in matched.requests().filter(|call| call.method() == "tools/call" && call.reply.exists()) {
        if !call.params().get("name").str().is_some_and(|name| survey.tools().has(name)) {
            continue;
        }
        let failed = call.result().get("isError").is_true();
        match matched.intent() {
            // The arguments may be at fault, so another error is no evidence either way.
            "call" if call.is_error() && call.code() != Some(METHOD_NOT_FOUND) => {
                let reason = || {
                    format!(
                        "{} got {}; give it arguments with --call NAME=JSON",
                        matched.probe(),
                        outcome_in_words(call)
                    )
                };
                audit.left_out(&CALLABLE, reason);
            }
            "call" => {
                _ = audit
                    .expect(&CALLABLE, !call.is_error(), || outcome_fault(call, matched.probe()).expected("a result"))
            }
            "invalid-call" if call.is_error() || is_complete(call) => {
                let is_refused = call.is_error() || failed;
                audit.expect(&VALIDATES, is_refused, || {
                    outcome_fault(call, matched.probe()).expected("an error, or isError")
                });
                if is_refused {
                    audit.expect(&REFUSAL_FORM, failed, || {
                        outcome_fault(call, matched.probe()).expected("a result with isError")
                    });
                }
            }
            _ => {}
        }
    }
}
