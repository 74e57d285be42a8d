//! Where a scene is played, and what comes of it.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::scene::{Composition, Record, Scene};
use crate::engine::transcript::Exchange;

/// Puts a host among providers.
pub trait Stage {
    fn play(&mut self, scene: &Scene) -> Result<Played, Unplayed>;

    /// Writes a file that the host may read, and returns its URI.
    fn plant(&mut self, name: &str, text: &str) -> Result<String, String>;
}

pub enum Unplayed {
    /// This system or this host has no way to play such a scene.
    Unsupported(String),
    /// Nothing can be played.
    Fatal(String),
}

pub struct Played {
    pub exchange: Exchange,
    pub answer: Result<Composition, String>,
    pub records: BTreeMap<String, Record>,
    pub stderr: String,
}

/// An adapter's answer, or why there is none.
pub fn read_answer(scene: &Scene, exchange: &Exchange) -> Result<Result<Composition, String>, Unplayed> {
    let Some((_, body)) = exchange.messages().find(|(_, body)| !body.is_blank()) else {
        return Ok(Err(exchange.silence(0)));
    };
    let reply = body.json();
    if reply.get("type").is("unsupported") && scene.is_remote() {
        let reason = reply.get("reason").str().unwrap_or("it gave no reason");
        return Err(Unplayed::Unsupported(format!("not supported by the host: {reason}")));
    }
    Ok(match reply.value().filter(|_| reply.get("type").is("composed")) {
        Some(value) => Composition::deserialize(value).map_err(|error| format!("its answer is malformed: {error}")),
        None => Err("its first line is not a `composed` object".into()),
    })
}
