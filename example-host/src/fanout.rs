//! Asks all providers at once: handshake, consent, query, audit.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::Host;
use crate::connection::Connection;
use crate::mode::Fault;

const PATIENCE: Duration = Duration::from_secs(8);
const PARTING: Duration = Duration::from_millis(200);

#[derive(Deserialize)]
pub struct Frame {
    pub id: String,
    pub score: f64,
    pub token_cost: u32,
    pub citation_label: String,
    pub content: Option<String>,
    #[serde(default)]
    pub provenance: Vec<Value>,
}

impl Host {
    /// One outcome for each provider, in the request's order.
    pub async fn fan_out(&self) -> Vec<Result<Vec<Frame>>> {
        let legs = self.request.providers.iter().map(|provider| async {
            let mut connection = self.connect(provider)?;
            let outcome = timeout(PATIENCE, self.consult(&provider.id, &mut connection)).await;
            let _ = timeout(PARTING, connection.close()).await;
            self.audit(outcome.context("the provider timed out")??)
        });
        let mut outcomes = futures_util::future::join_all(legs).await;
        let crashed = outcomes.iter().any(|outcome| outcome.as_ref().is_err_and(|error| error.is::<std::io::Error>()));
        if crashed && self.has(Fault::SharedFate) {
            outcomes.fill_with(|| Err(anyhow!("the fan-out failed")));
        }
        outcomes
    }

    async fn consult(&self, id: &str, connection: &mut Connection) -> Result<Vec<Frame>> {
        ensure!(!self.has(Fault::RefuseAll), "no provider is enabled");
        let hello = json!({"type": "handshake", "protocol_version": "contextgraph/1.0"});
        let ack = connection.ask(hello, "handshake_ack").await?;
        let is_ours = ack["protocol_version"].as_str().is_some_and(|version| version.starts_with("contextgraph/1."));
        ensure!(is_ours || self.has(Fault::AnyVersion), "incompatible_version: it does not speak contextgraph/1");
        let flow = &ack["provider"]["data_flow"];
        self.require_receipts(id, flow)?;
        let leaves = flow["egress"] != false || connection.is_remote() && !self.has(Fault::BelieveRemote);
        let is_allowed = !leaves || self.request.consents.iter().any(|consented| consented == id);
        ensure!(is_allowed || self.has(Fault::LateConsent), "egress needs consent");
        let mut reply = connection.ask(json!({"type": "query", "query": self.request.query}), "frames").await?;
        ensure!(is_allowed, "egress needs consent");
        let frames = reply.pointer_mut("/result/frames").map(Value::take).unwrap_or_default();
        serde_json::from_value(frames).ok().context("its frames are malformed")
    }

    fn require_receipts(&self, id: &str, flow: &Value) -> Result<()> {
        let scopes = flow["egress_scopes"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let mut missing: Vec<_> = scopes.filter(|scope| *scope != "local-only").collect();
        ensure!(missing.is_empty() || flow["egress"] == true, "it declares an off-machine scope without egress");
        for receipt in self.request.receipts.iter().filter(|receipt| receipt.provider == id) {
            missing.retain(|scope| *scope != receipt.scope && !self.has(Fault::AnyReceipt));
        }
        let named = if self.has(Fault::VagueRefusal) { "a scope".into() } else { missing.join(", ") };
        ensure!(missing.is_empty(), "no consent receipt for {named}");
        Ok(())
    }

    fn audit(&self, frames: Vec<Frame>) -> Result<Vec<Frame>> {
        let cost = |frame: &Frame| frame.content.as_ref().map_or(0, |content| content.len().div_ceil(4));
        ensure!(frames.iter().all(|frame| cost(frame) == frame.token_cost as usize), "a token_cost is false");
        let spent: u64 = frames.iter().map(|frame| u64::from(frame.token_cost)).sum();
        ensure!(spent <= self.max_tokens || self.has(Fault::TrimOverspend), "{spent} tokens exceed max_tokens");
        let is_excused =
            self.has(Fault::KeepFlood) || self.has(Fault::LeakyQuarantine) && self.request.providers.len() > 1;
        ensure!(frames.len() as u64 <= self.max_frames || is_excused, "{} frames exceed max_frames", frames.len());
        Ok(frames)
    }
}
