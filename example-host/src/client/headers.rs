//! The headers that repeat parts of a stateless request.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::Args;
use super::mode::{Fault, Variant};

fn spelt(args: &Args, text: &str) -> String {
    let fits = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    let is_plain = text.trim() == text && !(text.starts_with("=?base64?") && text.ends_with("?="));
    match fits && (is_plain || args.has(Fault::UnderEncodes)) && !args.is(Variant::OtherSpellings) {
        true => text.into(),
        false => format!("=?base64?{}?=", BASE64_STANDARD.encode(text)),
    }
}

/// Each marked property of a schema, with its argument.
fn marks<'v>(schema: &'v Value, arguments: &'v Value) -> Vec<(&'v Value, &'v Value)> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let below = properties.flat_map(|(name, property)| marks(property, &arguments[name]));
    schema.get("x-mcp-header").map(|_| (schema, arguments)).into_iter().chain(below).collect()
}

pub fn has_valid_marks(tool: &Value) -> bool {
    let mut names = std::collections::HashSet::new();
    marks(&tool["inputSchema"], &Value::Null).iter().all(|(property, _)| {
        let name = property["x-mcp-header"].as_str().unwrap_or_default();
        reqwest::header::HeaderName::try_from(name).is_ok_and(|name| names.insert(name))
            && ["string", "integer", "boolean"].iter().any(|kind| property["type"] == *kind)
    })
}

pub fn mirrored(args: &Args, request: &Value, tools: &[Value]) -> Vec<(String, String)> {
    let (method, params) = (request["method"].as_str().unwrap_or_default(), &request["params"]);
    let mut headers = vec![("mcp-method".into(), method.into())];
    let name = params["name"].as_str().or(params["uri"].as_str()).filter(|_| !args.has(Fault::NoNameHeader));
    headers.extend(name.map(|name| ("mcp-name".into(), spelt(args, name))));
    let is_called = |tool: &&Value| method == "tools/call" && tool["name"] == params["name"] && has_valid_marks(tool);
    let marked = tools.iter().filter(is_called).flat_map(|tool| marks(&tool["inputSchema"], &params["arguments"]));
    for (property, argument) in marked.filter(|(_, argument)| !argument.is_null()) {
        let text = argument.as_str().map_or_else(|| argument.to_string(), str::to_owned);
        headers
            .push((format!("mcp-param-{}", property["x-mcp-header"].as_str().unwrap_or_default()), spelt(args, &text)));
    }
    headers
}
