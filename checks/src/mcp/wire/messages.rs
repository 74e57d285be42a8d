//! The parts of messages that many rules and probes name.

use serde_json::{Value, json};

use crate::json::Node;
use crate::jsonrpc::matching::Call;
use crate::settings::Revision;

pub const META: &str = "io.modelcontextprotocol/";

pub const RESOURCE_NOT_FOUND: i128 = -32002;
pub const HEADER_MISMATCH: i128 = -32020;
pub const MISSING_CAPABILITY: i128 = -32021;
pub const UNSUPPORTED_VERSION: i128 = -32022;

fn client_info() -> Value {
    json!({"name": "inspect", "version": env!("CARGO_PKG_VERSION")})
}

pub fn initialize_params(version: &str) -> Value {
    json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client_info()})
}

pub fn stateless_meta(revision: Revision) -> Value {
    let members =
        [("protocolVersion", revision.date().into()), ("clientCapabilities", json!({})), ("clientInfo", client_info())];
    members.into_iter().map(|(name, value)| (format!("{META}{name}"), value)).collect()
}

/// A member of `_meta` that the protocol itself defines.
pub fn meta<'e>(holder: Node<'e>, name: &str) -> Node<'e> {
    let mut members = holder.get("_meta").members();
    members.find(|member| member.key().strip_prefix(META) == Some(name)).unwrap_or(Node::absent())
}

/// The capability that a client needs to be asked for `method`.
pub fn client_capability(method: &str) -> Option<&'static str> {
    match method {
        "sampling/createMessage" => Some("sampling"),
        "roots/list" => Some("roots"),
        "elicitation/create" => Some("elicitation"),
        _ => None,
    }
}

/// Whether a result is the final one, not a request for input or a task.
pub fn is_complete(call: &Call) -> bool {
    let kind = call.result().get("resultType");
    call.succeeded()
        && (!kind.exists() || kind.is("complete"))
        && !(call.method() == "tools/call" && call.result().get("task").is_object())
}

pub fn is_meta_key(key: &str) -> bool {
    let is_word = |word: &str, first: fn(&char) -> bool, inner: &str| {
        word.starts_with(|c| first(&c))
            && word.ends_with(|c: char| c.is_ascii_alphanumeric())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || inner.contains(c))
    };
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(|prefix| prefix.split('.').all(|label| is_word(label, char::is_ascii_alphabetic, "-")))
        && (name.is_empty() || is_word(name, char::is_ascii_alphanumeric, "-_."))
}
