//! Merges the audited answers into one fenced prompt, and accounts for every frame.

use std::hash::{BuildHasher, RandomState};

use anyhow::Result;
use serde_json::{Value, json};

use crate::fanout::Frame;
use crate::mode::{Fault, Fence};
use crate::{Host, provenance};

impl Host {
    pub fn compose(&self, outcomes: Vec<Result<Vec<Frame>>>) -> Value {
        let (mut offered, mut admitted, mut dropped, mut prompt) = (Vec::new(), Vec::new(), Vec::new(), String::new());
        for (provider, outcome) in self.request.providers.iter().zip(outcomes) {
            match outcome {
                Ok(frames) => offered.extend(frames.into_iter().map(|frame| (&provider.id, frame))),
                Err(error) => dropped.push(json!({"provider": provider.id, "reason": format!("{error:#}")})),
            }
        }
        offered.sort_by(|(p, a), (q, b)| b.score.total_cmp(&a.score).then((p, &a.id).cmp(&(q, &b.id))));
        if self.has(Fault::HashOrder) {
            let hasher = RandomState::new();
            offered.sort_by_key(|(_, frame)| hasher.hash_one(&frame.id));
        }
        let mut left = self.max_tokens;
        for (provider, frame) in offered {
            let root = self.request.trusted_root.as_deref();
            let verified = provenance::verify(&frame.provenance, root).map(|ok| ok || self.has(Fault::TrustDigests));
            let admission = json!({"provider": provider, "frame": frame.id, "verified": verified});
            let omission = |reason: &str| json!({"provider": provider, "frame": frame.id, "reason": reason});
            let cost = u64::from(frame.token_cost);
            if verified == Some(false) {
                dropped.push(omission("a cited file does not match its digest"));
            } else if cost <= left || self.has(Fault::NoSharedBudget) {
                left = left.saturating_sub(cost);
                prompt += &self.render(&frame);
                admitted.push(admission);
            } else {
                match self.args.misbehave {
                    Some(Fault::SilentDrop) => {}
                    Some(Fault::FalseAudit) => admitted.push(admission),
                    Some(Fault::BlankReasons) => dropped.push(omission("")),
                    _ => dropped.push(omission(&format!("it costs {cost} tokens and {left} are left"))),
                }
            }
        }
        json!({"type": "composed", "admitted": admitted, "dropped": dropped, "prompt": prompt})
    }

    fn render(&self, frame: &Frame) -> String {
        let escape = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;");
        let content = frame.content.as_deref().unwrap_or_default();
        let source = escape(&frame.citation_label).replace('"', "&quot;").replace(char::is_control, " ");
        match self.args.variant {
            _ if self.has(Fault::NoFence) => format!("{content}\n"),
            Some(Fence::Json) => format!("{}\n", json!({"source": frame.citation_label, "quoted": content})),
            Some(Fence::Blockquote) => format!("From {source}:\n> {}\n\n", content.replace('\n', "\n> ")),
            Some(Fence::Backticks) => {
                let longest = content.split(|c| c != '`').map(str::len).max().unwrap_or_default();
                let fence = "`".repeat(longest.max(2) + 1);
                format!("From {source}:\n{fence}\n{content}\n{fence}\n")
            }
            None => {
                let content = if self.has(Fault::NoEscape) { content.into() } else { escape(content) };
                format!("<quoted-data source=\"{source}\">\n{content}\n</quoted-data>\n")
            }
        }
    }
}
