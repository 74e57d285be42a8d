//! What the user chose for an MCP run, and which tools that lets it call.

use serde_json::{Value, json};

use crate::basics::sample::spread;
use crate::engine::skip::SkipReason;
use crate::json::schema::generate;
use crate::mcp::surface::inventory::Listing;
use crate::mcp::surface::subjects::CALL_FLAGS;
use crate::settings::{Calls, Revisions};

const MAX_READ_ONLY: usize = 40;

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Settings {
    pub revisions: Revisions,
    pub calls: Calls,
    /// Whether a bearer token goes with each request.
    pub is_authorized: bool,
}

/// The tools that the user allows to be called, each with its arguments.
pub fn allowed_calls(calls: &Calls, tools: &Listing) -> Vec<(Value, Value)> {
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

pub fn no_call_allowed(calls: &Calls) -> SkipReason {
    let (flag, why) = match calls.read_only {
        true => ("--call NAME", "no tool is annotated readOnlyHint true and openWorldHint false; name one with --call"),
        false => (CALL_FLAGS, "no tool is called unless --call NAME[=JSON] or --call-read-only allows it"),
    };
    SkipReason::needs_flag(flag, format!("nothing to judge: {why}"))
}
