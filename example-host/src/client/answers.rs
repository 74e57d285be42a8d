//! What the client answers to a server.

use serde_json::{Map, Value, json};

use super::Args;
use super::mode::Fault;

pub fn result(args: &Args, request: &Value) -> Option<Value> {
    Some(match request["method"].as_str()? {
        "ping" if !args.has(Fault::RefusesPing) => json!({}),
        "roots/list" => json!({"roots": [{"uri": if args.has(Fault::BareRoot) { "/work" } else { "file:///work" }}]}),
        "sampling/createMessage" => {
            json!({"role": "assistant", "content": {"type": "text", "text": "Hi"}, "model": "none"})
        }
        "elicitation/create" => {
            let fields = request["params"]["requestedSchema"]["properties"].as_object()?.iter();
            let filled = |(name, field): (&String, &Value)| match field.get("default")? {
                _ if args.has(Fault::NoDefaults) => None,
                value if args.has(Fault::TextFields) && !value.is_string() => {
                    Some((name.clone(), value.to_string().into()))
                }
                value => Some((name.clone(), value.clone())),
            };
            json!({"action": "accept", "content": fields.filter_map(filled).collect::<Map<_, _>>()})
        }
        _ if args.has(Fault::AcceptsAnything) => json!({}),
        _ => return None,
    })
}

/// The responses to a request or a notification.
pub fn responses(args: &Args, message: &Value) -> Vec<Value> {
    let count = match message.get("id") {
        None => usize::from(args.has(Fault::AnswersNotification)),
        Some(_) if args.has(Fault::IgnoresPing) => 0,
        Some(_) => 1 + usize::from(args.has(Fault::AnswersTwice)),
    };
    let id = &message["id"];
    let id = if id.is_number() && args.has(Fault::StringifiesId) { id.to_string().into() } else { id.clone() };
    let (member, value) = match result(args, message) {
        Some(result) => ("result", result),
        None if args.has(Fault::TextError) => ("error", "Method not found".into()),
        None => ("error", json!({"code": -32601, "message": "Method not found"})),
    };
    vec![json!({"jsonrpc": "2.0", "id": id, member: value}); count]
}
