use std::collections::HashSet;

use serde_json::json;

use super::outcome_fault;
use crate::CheckInfo;
use crate::json::Node;
use crate::jsonrpc::{Caller, METHOD_NOT_FOUND, Turn};
use crate::judge::{Audit, Fault};
use crate::mcp::{Check, Prober, R4, Survey};
use crate::schema::{self, Outcome};
use crate::session::Step;

rules! {
    SCHEMA: Error "M-schema" [R4, R5], "basic/index, JSON Schema Usage",
        "A tool's schemas are valid in their dialect, which is 2020-12 unless `$schema` says otherwise.",
        "Correct the keyword that the finding names, or declare the dialect that the schema is written in.";
    SCHEMA_EARLY: Warning "M-schema-early" [R1, R3], "server/tools",
        "A tool's schemas are valid JSON Schema.", "Correct the keyword that the finding names.";
    PORTABLE: Warning "M-schema-portable", "basic/index, JSON Schema Usage",
        "An input schema avoids what clients commonly refuse: a remote `$ref`, a choice at the top, an array without `items`.",
        "Inline the reference, move `oneOf`, `anyOf` and `allOf` into a property, and give each array `items`.";
    NAME: Warning "M-tool-name" [R4, R5], "server/tools, Tool Names",
        "A tool's name is unique, and is 1 to 128 letters, digits, `_`, `-` and `.`.", "Rename the tool, and put the prose in `title`.";
    UNKNOWN: Warning "M-unknown-tool", "server/tools, Error Handling",
        "A call of an unknown tool, or one without a name, is a protocol error.", "Answer with error -32602, not with an `isError` result.";
    HEADER: Error "M-header-annotation" [R5, R5], "basic/transports/streamable-http, Schema Extension",
        "`x-mcp-header` is a unique HTTP token, on a string, integer or boolean that is reached through `properties` alone.",
        "Rename the header, or move the annotation to a plain property.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-tools",
        summary: "Tool definitions are usable. No listed tool is called for this.",
        rules: &[&SCHEMA, &SCHEMA_EARLY, &PORTABLE, &NAME, &UNKNOWN, &HEADER],
    },
    gate: |survey| survey.unless_declared("tools"),
    probe,
    audit,
};

pub const UNLISTED: &str = "inspect_no_such_tool";
const ANNOTATION: &str = "x-mcp-header";
/// Schemas are compiled this many at a time, each group under its own time limit.
const GROUP: usize = 256;

fn probe(prober: &mut Prober) -> Step {
    if !prober.survey.tools().has(UNLISTED) {
        prober.call(
            "unknown-tool",
            "a call of an unknown tool",
            "tools/call",
            json!({"name": UNLISTED, "arguments": {}}),
        )?;
    }
    prober.call("nameless-call", "a call without a name", "tools/call", json!({"arguments": {}})).map(drop)
}

fn audit(survey: &Survey, turn: &Turn, audit: &mut Audit) {
    if let Some(call) = turn.answered("unknown-tool").or(turn.answered("nameless-call")) {
        // To a call without a name, -32601 says that there is no `tools/call` at all.
        let lacks_method = turn.intent() == "nameless-call" && call.code() == Some(METHOD_NOT_FOUND);
        audit.expect(&UNKNOWN, call.is_error() && !lacks_method, || {
            outcome_fault(call, turn.probe()).expected("error -32602")
        });
    }
    let Some(call) = turn.answered("list").filter(|call| call.method() == "tools/list") else { return };
    let tools: Vec<_> = call.result().get("tools").items().collect();
    let mut names = HashSet::new();
    for tool in &tools {
        let (name, input) = (tool.get("name"), tool.get("inputSchema"));
        let text = name.str().unwrap_or("?");
        let fits = (1..=128).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
        audit.expect(&NAME, fits, || {
            Fault::at(name, format!("the tool name {name} is too long, or has other characters"))
        });
        audit.expect(&NAME, names.insert(text) && !survey.tools().has(text), || {
            Fault::at(name, format!("two tools are named {name}")).variety("twice")
        });
        audit.expect_none(
            &PORTABLE,
            unportable(input)
                .map(|(node, what)| Fault::at(node, format!("the input schema of {name} has {what}")).variety(what)),
        );
        audit_headers(name, input, audit);
    }
    tools.chunks(GROUP).for_each(|group| audit_schemas(survey, group, audit));
}

fn audit_schemas(survey: &Survey, tools: &[Node], audit: &mut Audit) {
    let rule = if survey.revision >= R4 { &SCHEMA } else { &SCHEMA_EARLY };
    if survey.notes.borrow().is_slow_to_compile {
        return;
    }
    let both = tools
        .iter()
        .flat_map(|tool| ["inputSchema", "outputSchema"].map(|member| (tool.get("name"), tool.get(member))));
    let schemas: Vec<_> = both.filter(|(_, schema)| schema.is_object()).collect();
    let outcomes = schema::check_each(schemas.iter().map(|(_, schema)| schema.anchor()), survey.revision >= R4);
    survey.notes.borrow_mut().is_slow_to_compile = outcomes.last() == Some(&schema::too_slow());
    for ((name, schema), outcome) in schemas.into_iter().zip(outcomes) {
        match outcome {
            Outcome::Valid => audit.held(rule),
            Outcome::Invalid { pointer, problem } => {
                audit.broke(
                    rule,
                    Fault::at(schema.at(&pointer), format!("the {} of {name} is invalid: {problem}", schema.key())),
                );
            }
            Outcome::Unjudged(why) => {
                audit.left_out(rule, || format!("the {} of {name} was not judged: {why}", schema.key()))
            }
        }
    }
}

fn unportable(schema: Node<'_>) -> impl Iterator<Item = (Node<'_>, &'static str)> {
    let choice =
        ["oneOf", "anyOf", "allOf"].into_iter().map(|keyword| schema.get(keyword)).find(|choice| choice.exists());
    let is_bare =
        |part: &Node| part.get("type").is("array") && !part.get("items").exists() && !part.get("prefixItems").exists();
    let remote = schema.value().and_then(schema::remote_reference).map(Node::root);
    [
        (choice, "a choice at the top"),
        (schema::subschemas(schema).map(|part| part.node).find(is_bare), "an array without `items`"),
        (remote, "a remote `$ref`"),
    ]
    .into_iter()
    .filter_map(|(node, what)| Some((node?, what)))
}

/// The properties that are reached through `properties` alone, each with its path.
fn reachable(schema: Node<'_>) -> Vec<(Node<'_>, Vec<&str>)> {
    let below = schema.get("properties").members().flat_map(|property| {
        let deeper =
            reachable(property).into_iter().map(move |(node, path)| (node, [vec![property.key()], path].concat()));
        [(property, vec![property.key()])].into_iter().chain(deeper)
    });
    below.collect()
}

fn is_token(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
}

/// The header names that a tool's arguments are mirrored in, with the paths of those arguments.
pub fn header_parameters(schema: Node<'_>) -> Vec<(&str, Vec<&str>)> {
    let named =
        reachable(schema).into_iter().filter_map(|(property, path)| Some((property.get(ANNOTATION).str()?, path)));
    named.filter(|(name, _)| is_token(name)).collect()
}

fn audit_headers(tool: Node, schema: Node, audit: &mut Audit) {
    let annotated: Vec<_> =
        schema::subschemas(schema).map(|part| part.node).filter(|part| part.get(ANNOTATION).exists()).collect();
    if annotated.is_empty() {
        return;
    }
    let plain: HashSet<_> =
        reachable(schema).iter().map(|(property, _)| std::ptr::from_ref(property.anchor())).collect();
    let mut names = HashSet::new();
    for property in annotated {
        let (name, kind) = (property.get(ANNOTATION), property.get("type"));
        let mut kinds = kind.str().into_iter().chain(kind.strings()).filter(|kind| *kind != "null");
        let problem = match name.str() {
            Some(text) if !is_token(text) => Some("is not an HTTP token"),
            Some(text) if !names.insert(text.to_ascii_lowercase()) => Some("is used twice"),
            Some(_) if !plain.contains(&std::ptr::from_ref(property.anchor())) => {
                Some("is not reached through `properties` alone")
            }
            Some(_) => kinds
                .any(|kind| !["string", "integer", "boolean"].contains(&kind))
                .then_some("is on a type that a header cannot carry"),
            None => Some("is not a string"),
        };
        audit.expect_none(
            &HEADER,
            problem.map(|problem| Fault::at(name, format!("the header {name} of {tool} {problem}")).variety(problem)),
        );
    }
}
