//! What a tool returns.

use serde_json::Value;

use super::failures::{Cause, Failure};
use crate::basics::fingerprint::fingerprint;
use crate::engine::judge::{Audit, Fault, Subject, Went};
use crate::json::Node;
use crate::json::schema::{self, Outcome};
use crate::jsonrpc::matching::{Call, Matched};
use crate::mcp::apps::limits::MISFIT_OUTPUT;
use crate::mcp::surface::subjects::TOOL;
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::messages::is_complete;
use crate::mcp::wire::revisions::Feature;

rules! {
    pub FAILS: Warning "M-tool-fails", "server/tools, Error Handling",
        "A tool that gets valid arguments works, or says in a result with `isError` what stands in the way.",
        "Repair the handler: the server's words, or its log, say where it failed.";
    pub OUTPUT: Error "M-output-schema" [Feature::StructuredOutput], "server/tools, Output Schema",
        "A tool with an `outputSchema` returns `structuredContent` that fits it.",
        "Return the structured value on every success, or drop the schema.";
    pub OUTPUT_TEXT: Warning "M-output-text" [Feature::StructuredOutput], "server/tools, Structured Content",
        "Structured content is repeated as JSON in a text block.",
        "Add a text block with the same value, for older clients.";
    pub EMBEDS: Warning "M-embedded-resources" [Feature::DeclaredEmbedding], "server/tools, Embedded Resources",
        "A server that embeds resources declares `resources`.",
        "Declare the capability.";
}

pub fn observe(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    for call in matched.requests() {
        let tool = match call.method() {
            "tools/call" => call.params().get("name").str().and_then(|name| survey.tools().find(name)),
            "tasks/result" => {
                let task = fingerprint(call.params().get("taskId").str());
                survey.notes.borrow().task_tools.get(&task).and_then(|name| survey.tools().find(name))
            }
            _ => None,
        };
        let Some(tool) = tool else { continue };
        let (went, detail) = match Failure::of(&tool, call) {
            Some(failure) => (audit_failure(survey, &tool, call, &failure, audit), failure.words),
            None if is_complete(call) => {
                audit.held(&FAILS);
                audit_content(survey, &tool, call, audit);
                audit_output(survey, &tool, call, audit).map_or((Went::Worked, String::new()), |it| (Went::Broke, it))
            }
            None if call.reply.exists() => (Went::Unfinished, "it began a task or asked for input, and no more".into()),
            None if matched.exchange.is_broken() => (Went::Broke, matched.silence(call)),
            None => (Went::Unfinished, matched.silence(call)),
        };
        audit.used(&subject(&tool), went, &detail);
    }
}

pub(crate) fn subject(tool: &Value) -> Subject<'_> {
    TOOL.named(tool["name"].as_str().unwrap_or_default())
}

/// How the arguments of a call miss the input schema, if they are known to.
pub fn misfit(tool: &Value, call: &Call) -> Option<String> {
    let arguments = call.params().get("arguments").value();
    match arguments.map(|arguments| schema::validate_with_formats(&tool["inputSchema"], arguments)) {
        Some(Outcome::Invalid { problem, .. }) => Some(problem),
        _ => None,
    }
}

/// The part of a failed call's reply that holds the server's words.
pub fn words_of<'e>(call: &Call<'e>) -> Node<'e> {
    let text = call.result().get("content").items().map(|block| block.get("text")).find(|text| text.exists());
    let message = Some(call.reply.get("error").get("message")).filter(|message| message.exists());
    message.or(text).unwrap_or(call.outcome().0)
}

/// What to do about a failure that is the tool's own, whatever valid arguments it got.
pub fn remedy(cause: Cause) -> Option<&'static str> {
    Some(match cause {
        Cause::Output => "The SDK refused what the handler returned. Return what the output schema says, or change it.",
        Cause::NoResult => "The handler returned nothing, or no tool result. Return one with `content` on every path.",
        Cause::Exception => {
            "The handler threw. Repair what the words name, such as an optional argument that it takes for granted \
             or a result that it does not return."
        }
        Cause::Masked => {
            "The handler raised an exception or returned what its type forbids, and the SDK hides which: read the \
             server's log. For a failure that you expect, raise the SDK's own error, such as ToolError."
        }
        Cause::Internal => {
            "Repair what the words name. If they are the tool's answer, such as \"not found\", \
             return them in a result with `isError: true`, which a model gets to read."
        }
        Cause::Arguments | Cause::Declined => return None,
    })
}

fn audit_failure(survey: &Survey, tool: &Value, call: &Call, failure: &Failure, audit: &mut Audit) -> Went {
    let (name, Failure { cause, words }, params) = (&tool["name"], failure, call.params());
    let fault = |message: String, fix| Fault::at(words_of(call), message).cause(format!("{cause:?}")).fix(fix);
    // A call may be refused for running as a task or for not doing so, and a task may have been cancelled.
    let is_plain = call.method() == "tools/call"
        && !params.get("task").exists()
        && !(survey.has(Feature::Tasks) && tool["execution"]["taskSupport"] == "required");
    match remedy(*cause) {
        Some(fix) if *cause == Cause::Output && survey.has(Feature::StructuredOutput) => {
            audit.broke(&OUTPUT, fault(format!("the output of {name} does not fit its schema: {words}"), fix));
            Went::Broke
        }
        _ if !is_plain && call.is_error() && *cause != Cause::Exception => Went::Unfinished,
        _ if *cause == Cause::Arguments || misfit(tool, call).is_some() => Went::RefusedArguments,
        // Leaving `arguments` out has a rule of its own.
        Some(fix) if params.get("arguments").exists() || !is_plain => {
            audit.broke(&FAILS, fault(format!("{name} failed on valid arguments with {words}"), fix));
            Went::Broke
        }
        _ => Went::Declined,
    }
}

/// Returns what is wrong with it, for which a client would refuse the result.
fn audit_output(survey: &Survey, tool: &Value, call: &Call, audit: &mut Audit) -> Option<String> {
    let (name, structured) = (&tool["name"], call.result().get("structuredContent"));
    if !tool["outputSchema"].is_object() || !survey.has(Feature::StructuredOutput) {
        return None;
    }
    match structured.value().and_then(|value| schema::validate_all(&tool["outputSchema"], vec![value.clone()]).pop()) {
        None => {
            let message = format!("{name} has an outputSchema and returned no structuredContent");
            audit.broke(&OUTPUT, MISFIT_OUTPUT.weigh(Fault::at(structured, &message), 1));
            return Some(message);
        }
        Some(Outcome::Invalid { pointer, problem }) => {
            let message = format!("the output of {name} does not fit its schema: {problem}");
            let fix = "Return what the schema says at the marked place, or change the schema to fit.";
            let fault = Fault::at(structured.at(&pointer), &message).cause("misfit").fix(fix);
            audit.broke(&OUTPUT, MISFIT_OUTPUT.weigh(fault, 1));
            return Some(message);
        }
        Some(Outcome::Valid) => audit.held(&OUTPUT),
        Some(Outcome::Unjudged(why)) => {
            audit.left_out(&OUTPUT, || format!("the output of {name} was not judged: {why}"))
        }
    }
    None
}

fn audit_content(survey: &Survey, tool: &Value, call: &Call, audit: &mut Audit) {
    let (name, structured, blocks) =
        (&tool["name"], call.result().get("structuredContent"), call.result().get("content").items());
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
