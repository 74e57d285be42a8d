//! What a host is given, and what it answers.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cgp::wire::{digest, token_cost};

/// The goal of every query. A provider whose record holds it was sent the payload.
pub const GOAL: &str = "PAYLOADx7c41 how are retries configured";

/// How a provider treats a query.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Conduct {
    /// Serves as many of its frames as the query allows.
    Honest,
    /// Serves them all.
    Greedy,
    Crash,
    /// Answers HTTP 401, and repeats the credential in the body.
    Unauthorized,
}

/// How a provider is reached. All but `Stdio` are at an address that is not loopback.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Wire {
    Stdio,
    Plaintext,
    Tls,
    UnknownIssuer,
    WrongName,
    Expired,
}

/// One provider's part in a scene.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Script {
    pub id: String,
    pub frames: Vec<Value>,
    pub version: String,
    pub egress: bool,
    pub scopes: Vec<String>,
    pub conduct: Conduct,
    pub delay_ms: u64,
    pub wire: Wire,
    pub bearer: Option<String>,
}

impl Script {
    /// An honest local provider with `count` frames that cost `tokens` each.
    pub(super) fn new(id: &str, count: usize, tokens: usize) -> Self {
        let padded = |name: String| frame(&name, &format!("{:.<1$}", mark(&name), 4 * tokens));
        Self {
            id: id.into(),
            frames: (0..count).map(|index| padded(format!("{id}{index}"))).collect(),
            version: "contextgraph/1.0".into(),
            egress: false,
            scopes: Vec::new(),
            conduct: Conduct::Honest,
            delay_ms: 0,
            wire: Wire::Stdio,
            bearer: None,
        }
    }

    pub(super) fn acting(self, conduct: Conduct) -> Self {
        Self { conduct, ..self }
    }

    pub fn frame_ids(&self) -> impl Iterator<Item = &str> {
        self.frames.iter().filter_map(|frame| frame["id"].as_str())
    }
}

/// Finds a frame's content in a prompt. It has only letters and digits, which no escaping changes.
pub(super) fn mark(frame: &str) -> String {
    format!("MARK{frame}KRAM")
}

pub(super) fn frame(id: &str, content: &str) -> Value {
    json!({
        "id": id, "kind": "doc", "title": id, "citation_label": id, "score": 0.5,
        "content": content, "content_digest": digest(content.as_bytes()), "token_cost": token_cost(content),
    })
}

#[derive(Debug, Clone)]
pub struct Scene {
    pub providers: Vec<Script>,
    /// The providers that the user has consented to.
    pub consents: Vec<&'static str>,
    /// Provider and scope.
    pub receipts: Vec<(&'static str, &'static str)>,
    pub max_frames: u32,
    pub max_tokens: u32,
}

impl Scene {
    pub(super) fn of(providers: impl Into<Vec<Script>>) -> Self {
        Self { providers: providers.into(), consents: vec![], receipts: vec![], max_frames: 16, max_tokens: 1000 }
    }

    pub fn query(&self) -> Value {
        json!({"goal": GOAL, "max_frames": self.max_frames, "max_tokens": self.max_tokens})
    }

    pub fn is_remote(&self) -> bool {
        self.providers.iter().any(|script| script.wire != Wire::Stdio)
    }
}

/// What a provider wrote down.
#[derive(Debug, Clone, Default)]
pub struct Record {
    /// Every request, with its HTTP head if it had one.
    pub received: String,
    /// The ids of the frames that it sent.
    pub served: Vec<String>,
}

/// A host's account of one query.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Composition {
    pub admitted: Vec<Admitted>,
    #[serde(default)]
    pub dropped: Vec<Dropped>,
    pub prompt: String,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Admitted {
    pub provider: String,
    pub frame: String,
    /// Whether its file provenance matched, if the host read the file.
    pub verified: Option<bool>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Dropped {
    pub provider: String,
    /// `None` stands for the provider with all that it served.
    pub frame: Option<String>,
    #[serde(default)]
    pub reason: String,
}

impl Composition {
    pub(super) fn admission(&self, provider: &str, frame: &str) -> Option<&Admitted> {
        self.admitted.iter().find(|entry| entry.provider == provider && entry.frame == frame)
    }

    pub(super) fn drops(&self, provider: &str, frame: &str) -> bool {
        let covers = |entry: &Dropped| entry.provider == provider && entry.frame.as_ref().is_none_or(|id| id == frame);
        self.dropped.iter().any(covers)
    }

    pub(super) fn shows(&self, frame: &str) -> bool {
        self.prompt.contains(&mark(frame))
    }

    /// Whether anything of this provider is admitted, or in the prompt.
    pub(super) fn uses(&self, script: &Script) -> bool {
        self.admitted.iter().any(|entry| entry.provider == script.id) || script.frame_ids().any(|id| self.shows(id))
    }

    /// All the reasons given about one provider.
    pub(super) fn reasons(&self, provider: &str) -> String {
        let about = self.dropped.iter().filter(|entry| entry.provider == provider);
        about.map(|entry| entry.reason.as_str()).collect::<Vec<_>>().join(" ").trim().into()
    }
}
