use serde_json::{Value, json};

use super::{is_complete, outcome_fault};
use crate::CheckInfo;
use crate::json::Node;
use crate::jsonrpc::{Call, Caller, METHOD_NOT_FOUND, Turn, reply_to};
use crate::judge::{Audit, Fault};
use crate::mcp::{Check, Prober, R4, Survey};
use crate::sample::spread;
use crate::schema::{self, Outcome, generate};
use crate::session::Step;

rules! {
    CALLABLE: Error "M-tool-call", "server/tools, Calling Tools",
        "`tools/call` is served for a listed tool.", "Register a handler for `tools/call`.";
    OUTPUT: Error "M-output-schema" [R3, R5], "server/tools, Output Schema",
        "A tool with an `outputSchema` returns `structuredContent` that fits it.", "Return the structured value on every success, or drop the schema.";
    OUTPUT_TEXT: Warning "M-output-text" [R3, R5], "server/tools, Structured Content",
        "Structured content is repeated as JSON in a text block.", "Add a text block with the same value, for older clients.";
    VALIDATES: Error "M-invalid-arguments", "server/tools, Security Considerations",
        "Arguments that do not fit the input schema are refused.", "Validate the arguments before running the tool.";
    REFUSAL_FORM: Warning "M-invalid-arguments-form" [R4, R4], "server/tools, Error Handling",
        "That refusal is a result with `isError`, which a model can read.", "Return the validation message as a result with `isError: true`.";
    pub OPTIONAL: Warning "M-optional-arguments", "schema, CallToolRequest and GetPromptRequest",
        "A tool or prompt that requires no argument works without any, also when `arguments` is left out.",
        "Treat absent `arguments` as `{}`, and mark what is needed as required.";
    EMBEDS: Warning "M-embedded-resources" [R4, R5], "server/tools, Embedded Resources",
        "A server that embeds resources declares `resources`.", "Declare the capability.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-tool-calls",
        summary: "The tools that --call and --call-read-only allow are called, with valid and invalid arguments.",
        rules: &[&CALLABLE, &OUTPUT, &OUTPUT_TEXT, &VALIDATES, &REFUSAL_FORM, &OPTIONAL, &EMBEDS],
    },
    gate: |survey| survey.unless_declared("tools"),
    probe,
    audit,
};

const MAX_READ_ONLY: usize = 40;
pub const HINT: &str = "nothing to judge: no tool is called unless --call NAME[=JSON] or --call-read-only allows it";

/// The tools that the user allows to be called, each with its arguments.
pub fn allowed(prober: &Prober) -> Vec<(Value, Value)> {
    let (calls, tools) = (&prober.session.options.calls, prober.survey.tools());
    let with_arguments = |tool: Value, given: Option<&Value>| {
        let arguments = given.cloned().unwrap_or_else(|| generate::simplest(&tool["inputSchema"]));
        (tool, if arguments.is_object() { arguments } else { json!({}) })
    };
    let named = calls.named.iter().filter_map(|(name, given)| Some(with_arguments(tools.find(name)?, given.as_ref())));
    let is_harmless =
        |tool: &Value| tool["annotations"]["readOnlyHint"] == true && tool["annotations"]["openWorldHint"] == false;
    let is_named = |tool: &Value| calls.named.iter().any(|(name, _)| tool["name"] == *name);
    let harmless: Vec<_> = if calls.read_only {
        tools.all().filter(|tool| is_harmless(tool) && !is_named(tool)).collect()
    } else {
        Vec::new()
    };
    named.chain(spread(&harmless, MAX_READ_ONLY).map(|tool| with_arguments(tool.clone(), None))).collect()
}

pub fn needs_task(survey: &Survey, tool: &Value) -> bool {
    survey.revision == R4 && tool["execution"]["taskSupport"] == "required"
}

fn probe(prober: &mut Prober) -> Step {
    let options = prober.session.options;
    // The tools of one era need not be those of the other, so only the first revision decides this.
    if let Some((name, _)) = options
        .calls
        .named
        .iter()
        .find(|(name, _)| !prober.survey.tools().has(name))
        .filter(|_| !prober.is_modern() || !prober.eras.legacy)
    {
        prober.session.no_verdict(format!("--call names the tool {name:?}, which the server does not list"));
    }
    let allowed = allowed(prober);
    if allowed.is_empty() {
        let none_harmless =
            "nothing to judge: no tool is annotated readOnlyHint true and openWorldHint false; name one with --call";
        prober.session.skip(None, if options.calls.read_only { none_harmless } else { HINT });
    }
    for (index, (tool, arguments)) in allowed.into_iter().enumerate() {
        if needs_task(&prober.survey, &tool) {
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
pub fn audit_omission(turn: &Turn, audit: &mut Audit) {
    if let Some(call) = turn.answered("omitted").filter(|_| audit.is_own()) {
        let holds = call.succeeded() && !call.result().get("isError").is_true();
        audit.expect(&OPTIONAL, holds, || Fault::at(call.outcome().0, format!("{} failed", turn.probe())));
    }
}

fn audit(survey: &Survey, turn: &Turn, audit: &mut Audit) {
    audit_omission(turn, audit);
    if let Some(call) = turn.answered("task-result").filter(|call| call.succeeded()) {
        let tool = survey.tools().find(&survey.notes.borrow().latest_task.1);
        let succeeded = |_: &Value| !call.result().get("isError").is_true();
        tool.filter(succeeded).inspect(|tool| audit_result(survey, tool, call, audit));
    }
    for call in turn.requests().filter(|call| call.method() == "tools/call" && call.reply.exists()) {
        let Some(tool) = call.params().get("name").str().and_then(|name| survey.tools().find(name)) else { continue };
        let failed = call.result().get("isError").is_true();
        match turn.intent() {
            // The arguments may be at fault, so another error is no evidence either way.
            "call" if call.is_error() && call.code() != Some(METHOD_NOT_FOUND) => {
                let reason =
                    || format!("{} got {}; give it arguments with --call NAME=JSON", turn.probe(), call.outcome().1);
                audit.left_out(&CALLABLE, reason);
            }
            "call" => {
                _ = audit.expect(&CALLABLE, !call.is_error(), || outcome_fault(call, turn.probe()).expected("a result"))
            }
            "invalid-call" if call.is_error() || is_complete(call) => {
                if audit.expect(&VALIDATES, call.is_error() || failed, || {
                    outcome_fault(call, turn.probe()).expected("an error, or isError")
                }) {
                    audit.expect(&REFUSAL_FORM, failed, || {
                        outcome_fault(call, turn.probe()).expected("a result with isError")
                    });
                }
                continue;
            }
            _ => {}
        }
        if is_complete(call) && !failed {
            audit_result(survey, &tool, call, audit);
        }
    }
}

fn audit_result(survey: &Survey, tool: &Value, call: &Call, audit: &mut Audit) {
    let (name, structured, blocks) =
        (&tool["name"], call.result().get("structuredContent"), call.result().get("content").items());
    if tool["outputSchema"].is_object() {
        match structured
            .value()
            .and_then(|value| schema::validate_all(&tool["outputSchema"], vec![value.clone()]).pop())
        {
            None => audit.broke(
                &OUTPUT,
                Fault::at(structured, format!("{name} has an outputSchema and returned no structuredContent")),
            ),
            Some(Outcome::Valid) => audit.held(&OUTPUT),
            Some(Outcome::Invalid { pointer, problem }) => {
                audit.broke(
                    &OUTPUT,
                    Fault::at(
                        structured.at(&pointer),
                        format!("the output of {name} does not fit its schema: {problem}"),
                    )
                    .variety("misfit"),
                );
            }
            Some(Outcome::Unjudged(why)) => {
                audit.left_out(&OUTPUT, || format!("the output of {name} was not judged: {why}"))
            }
        }
    }
    if let Some(value) = structured.value() {
        let repeats = |block: Node| {
            block
                .get("text")
                .str()
                .and_then(|text| serde_json::from_str(text).ok())
                .is_some_and(|text| crate::json::same(&text, value))
        };
        audit.expect(&OUTPUT_TEXT, blocks.clone().any(repeats), || {
            Fault::at(call.result().get("content"), format!("no text block of {name} holds its structured content"))
        });
    }
    for block in blocks.filter(|block| block.get("type").is("resource")) {
        audit.expect(&EMBEDS, survey.declares("resources"), || {
            Fault::at(block, format!("{name} embeds a resource, but `resources` is not declared"))
        });
    }
}
