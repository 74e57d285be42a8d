//! HTTP refusals that are a server's right, and that say nothing about the request which met them.

use super::Prober;
use crate::jsonrpc::Caller;
use crate::mcp::checks::DENIED;
use crate::transcript::{Exchange, Sent};

/// A server whose sessions end more often than this is judged as it answers.
const MAX_RENEWALS: usize = 16;
/// These may need a scope that listing does not.
const GUARDED: [&str; 4] = ["tools/call", "resources/read", "prompts/get", "completion/complete"];

impl Prober<'_, '_> {
    /// A server may end a session at any time. The client then opens another, and the exchange is made again in that.
    pub(in crate::mcp) fn repeat_if_expired(&mut self, exchange: &mut Exchange) {
        let met_404 = |sent: &Sent| exchange.status(sent.channel) == Some(404);
        if self.session_id.is_none()
            || self.is_opening
            || self.renewals == MAX_RENEWALS
            || exchange.intent == "bad-ended-session"
            || !exchange.sent.iter().any(met_404)
        {
            return;
        }
        self.is_opening = true;
        let ping = self.sentinel();
        let control = self.attempt("", "", vec![(&ping).into()]);
        let has_expired = control.status(control.sent[0].channel) == Some(404);
        let expired = self.session_id.take_if(|_| has_expired);
        let is_renewed = has_expired && self.reopen().is_ok();
        self.is_opening = false;
        if !is_renewed {
            return;
        }
        self.renewals += 1;
        exchange.events.clear();
        for Sent { body, mut http, .. } in std::mem::take(&mut exchange.sent) {
            let headers = http.as_mut().map(|head| &mut head.headers);
            if let Some(headers) = headers.filter(|headers| headers.get("mcp-session-id") == expired.as_deref()) {
                headers.set("mcp-session-id", self.session_id.as_deref());
            }
            let is_bodiless = body.bytes().is_empty();
            let channel = self.session.send_with(exchange, body, http);
            self.wait(exchange, &|turn| {
                turn.exchange.has_ended(channel)
                    || turn.calls.iter().any(|call| call.sent.channel == channel && call.reply.exists())
                    || is_bodiless && turn.exchange.head(channel).is_some()
            });
        }
    }

    /// Takes an exchange that the user's credentials do not reach out of its audits.
    pub(super) fn excuse_if_denied(&mut self, exchange: &mut Exchange) {
        let Some(sent) = exchange.sent.first() else { return };
        let is_guarded = GUARDED.iter().any(|method| sent.body.json().get("method").is(method));
        if is_guarded && matches!(exchange.status(sent.channel), Some(401 | 403)) {
            exchange.intent = DENIED.into();
        }
    }
}
