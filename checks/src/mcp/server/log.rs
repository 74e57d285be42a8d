//! Looks closer at a failure while the server still runs: at its secrets, and at the log, where some SDKs put its cause.

use std::time::Duration;

use serde_json::Value;

use super::prober::Prober;
use super::reach::leaves;
use crate::engine::transcript::Exchange;
use crate::intent::Intent;
use crate::json::schema::is_made_up_text;
use crate::jsonrpc::matching::Matched;
use crate::mcp::surface::failures::{Failure, has_runtime_words};
use crate::mcp::surface::survey::is_guarded;
use crate::mcp::surface::traceback::Traceback;

/// A logger may write a moment after the reply.
const PAUSE: Duration = Duration::from_millis(10);
const MAX_PAUSES: usize = 20;

fn has_exception(exchange: &Exchange) -> bool {
    Traceback::first_in(exchange.log(), has_runtime_words).is_some()
}

impl Prober<'_, '_> {
    /// Marks an exchange whose error holds a secret that the request did not.
    pub(super) fn look_for_secret(&self, exchange: &mut Exchange) {
        let matched = Matched::new(exchange, &self.survey.ledger);
        let Some(call) = matched.requests().next().filter(|call| call.method() == "tools/call") else { return };
        let Some(Failure { mut words, .. }) = Failure::of(&Value::Null, call) else { return };
        for leaf in leaves(&call.params().get("arguments").to_value()) {
            if let Some(given) = leaf.value.as_str().filter(|given| given.len() > 3) {
                words = words.replace(given, "");
            }
        }
        // A placeholder such as `sk-xxxxxxxx` is none, and neither is a public address on a blockchain.
        let words = words.trim_matches('"').split(' ').filter(|word| !is_made_up_text(word) && !word.starts_with("0x"));
        exchange.shows_secret = self.session.cleaner().finds_secret_in(&words.collect::<Vec<_>>().join(" "));
    }

    /// Waits for the log of a failure that says nothing of its cause.
    pub(super) fn await_log_if_needed(&mut self, exchange: &mut Exchange) {
        let matched = Matched::new(exchange, &self.survey.ledger);
        let Some(call) = matched.requests().next().filter(|call| is_guarded(&call.sent.body)) else { return };
        let tool = call.params().get("name").str().and_then(|name| self.survey.tools().find(name)).unwrap_or_default();
        let is_unexplained = Failure::of(&tool, call).is_some_and(|failure| failure.cause.is_unexplained());
        if !is_unexplained || !self.session.link.has_log() {
            return;
        }
        // Nothing of the author's has run for a request that names nothing, so silence there says nothing of the log.
        let is_of_author = !matches!(exchange.intent, Intent::NamelessCall | Intent::UnknownTool);
        for _ in 0..if self.has_silent_log || !is_of_author { 1 } else { MAX_PAUSES } {
            if has_exception(exchange) {
                break;
            }
            self.session.link.sleep(PAUSE);
            exchange.add_to_log(&self.session.link.take_log());
        }
        if is_of_author {
            self.has_silent_log = !has_exception(exchange);
        }
    }
}
