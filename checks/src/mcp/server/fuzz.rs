//! Generated MCP requests, built from what the server lists.

use serde_json::{Value, json};

use super::prober::Prober;
use crate::basics::random::Random;
use crate::engine::fuzz::{Fuzzed, TEXTS};
use crate::engine::session::{Session, Step};
use crate::json::schema::generate;
use crate::jsonrpc::server::caller::Caller;
use crate::mcp::server::checks::completion::completion_requests;
use crate::mcp::surface::inventory::LISTS;

impl<'a> Fuzzed<'a> for Prober<'_, 'a> {
    fn session(&mut self) -> &mut Session<'a> {
        self.session
    }

    fn generate(&self, random: &mut Random) -> (&'static str, Value) {
        let (survey, text) = (&self.survey, TEXTS[random.below(TEXTS.len())]);
        let request = match random.below(5) {
            0 => random
                .pick(&survey.resources().sample(100))
                .map(|resource| ("resources/read", json!({"uri": resource["uri"]}))),
            1 => random.pick(&survey.prompts().sample(100)).map(|prompt| {
                let names = prompt["arguments"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(|argument| argument["name"].as_str());
                (
                    "prompts/get",
                    json!({"name": prompt["name"], "arguments": names.map(|name| (name, text)).collect::<Value>()}),
                )
            }),
            2 if survey.declares("completions") => {
                random.pick(&completion_requests(survey)).cloned().map(|mut params| {
                    params["argument"]["value"] = text.into();
                    ("completion/complete", params)
                })
            }
            3 => random.pick(&self.allowed).map(|(tool, _)| {
                (
                    "tools/call",
                    json!({"name": tool["name"], "arguments": generate::arbitrary(&tool["inputSchema"], random)}),
                )
            }),
            _ => None,
        };
        request.unwrap_or((LISTS[random.below(LISTS.len())].method, json!({"cursor": text})))
    }

    fn send(&mut self, method: &str, params: &Value, probe: &str) -> Step {
        // Spoiling or shrinking a name could turn it into that of a tool which may not be called.
        if method == "tools/call" && !self.allowed.iter().any(|(tool, _)| tool["name"] == params["name"]) {
            return Ok(());
        }
        self.call("fuzz", probe, method, params.clone()).map(drop)
    }
}
