//! What providers, hosts and fixtures share of the wire format.

use std::sync::LazyLock;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::engine::body::Body;
use crate::engine::transcript::Exchange;
use crate::json::Node;
use crate::json::shape::Shapes;

pub const VERSION: &str = "contextgraph/1.0";
pub const KINDS: [&str; 7] = ["snippet", "symbol", "fact", "doc", "memory", "episode", "graph"];

pub static SHAPES: LazyLock<Shapes> = LazyLock::new(|| Shapes::parse(include_str!("wire.shapes")));

pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

/// The bytes that `2 × N` lowercase hex digits spell.
pub fn lowercase_hex<const N: usize>(text: &str) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    let lowercase = !text.bytes().any(|byte| byte.is_ascii_uppercase());
    (lowercase && hex::decode_to_slice(text, &mut bytes).is_ok()).then_some(bytes)
}

pub fn parse_digest(text: &str) -> Option<[u8; 32]> {
    lowercase_hex(text.strip_prefix("sha256:")?)
}

/// The canonical cost of inline content (B3).
pub fn token_cost(content: &str) -> u64 {
    content.len().div_ceil(4) as u64
}

/// A reply envelope, or a line that was clearly meant as one.
pub fn is_reply(body: &Body) -> bool {
    match body.json().get("type").str() {
        Some(kind) => ["handshake_ack", "frames", "verified", "error"].contains(&kind),
        None => {
            let text = body.text();
            let names = |kind: &&str| text.contains(kind);
            text.trim_start_matches(['\u{feff}', ' ']).starts_with('{')
                && ["\"handshake_ack\"", "\"frames\"", "\"verified\"", "\"result\""].iter().any(names)
        }
    }
}

pub fn first_reply(exchange: &Exchange) -> Node<'_> {
    exchange.messages().find(|(_, body)| is_reply(body)).map_or(Node::absent(), |(_, body)| body.json())
}

pub fn handshake(version: &str) -> Value {
    json!({"type": "handshake", "protocol_version": version})
}

pub fn in_family(version: &str) -> bool {
    version.split('.').next() == Some("contextgraph/1")
}

/// Whether a host could go on after this reply.
pub fn is_usable_ack(reply: Node) -> bool {
    reply.get("type").is("handshake_ack") && reply.get("protocol_version").str().is_some_and(in_family)
}

pub fn is_transient(reply: Node) -> bool {
    reply.get("type").is("error") && ["unavailable", "shutting_down"].iter().any(|code| reply.get("code").is(code))
}
