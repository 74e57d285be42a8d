//! What a tool returns.

use serde_json::Value;

use crate::basics::fingerprint::fingerprint;
use crate::engine::judge::{Audit, Fault};
use crate::json::Node;
use crate::json::schema::{self, Outcome};
use crate::jsonrpc::matching::{Call, Matched};
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::messages::is_complete;
use crate::mcp::wire::revisions::Feature;

rules! {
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
    for call in matched.requests().filter(|call| is_complete(call) && !call.result().get("isError").is_true()) {
        let tool = match call.method() {
            "tools/call" => call.params().get("name").str().and_then(|name| survey.tools().find(name)),
            "tasks/result" => {
                let task = fingerprint(call.params().get("taskId").str());
                survey.notes.borrow().task_tools.get(&task).and_then(|name| survey.tools().find(name))
            }
            _ => None,
        };
        tool.inspect(|tool| audit_result(survey, tool, call, audit));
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
                    .cause("misfit")
                    .fix("Return what the schema says at the marked place, or change the schema to fit."),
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
