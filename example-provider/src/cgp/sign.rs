//! Signs each frame and the whole answer, with a proof for each frame.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use ed25519_dalek::{Signer as _, SigningKey};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::NAME;

/// An example's key is no secret. A real provider keeps its own out of its source.
pub const SEED: [u8; 32] = *b"example-provider signing seed 01";
const KEY_ID: &str = "example-1";
const MAX_CACHED: usize = 50_000;

type Hash = [u8; 32];

pub struct Signer {
    key: SigningKey,
    signatures: Mutex<HashMap<Hash, String>>,
}

fn put_text(buffer: &mut Vec<u8>, text: &str) {
    buffer.extend((text.len() as u32).to_be_bytes());
    buffer.extend(text.bytes());
}

fn put_optional(buffer: &mut Vec<u8>, value: &Value) {
    buffer.push(value.is_string().into());
    if let Some(text) = value.as_str() {
        put_text(buffer, text);
    }
}

fn chain_head(provenance: &Value) -> Hash {
    let mut head: Hash = Sha256::digest("contextgraph/attest/1/genesis").into();
    for link in provenance.as_array().into_iter().flatten() {
        let mut step = b"contextgraph/attest/1/link".to_vec();
        step.extend(head);
        put_text(&mut step, link["type"].as_str().unwrap_or_default());
        for member in ["uri", "range", "digest", "method", "by"] {
            put_optional(&mut step, &link[member]);
        }
        head = Sha256::digest(step).into();
    }
    head
}

pub fn commit(provider: &str, frame: &Value) -> Hash {
    let mut preimage = b"contextgraph/attest/1/frame".to_vec();
    put_text(&mut preimage, provider);
    put_text(&mut preimage, frame["id"].as_str().unwrap_or_default());
    put_optional(&mut preimage, &frame["content_digest"]);
    preimage.extend(chain_head(&frame["provenance"]));
    Sha256::digest(preimage).into()
}

/// The tree from its leaves up. Carrying an odd node up unchanged gives the tree of RFC 6962.
fn levels(commitments: &[Hash]) -> Vec<Vec<Hash>> {
    let tagged = |tag: u8, parts: &[Hash]| -> Hash {
        Sha256::new().chain_update([tag]).chain_update(parts.concat()).finalize().into()
    };
    let mut levels = vec![commitments.iter().map(|commitment| tagged(0, &[*commitment])).collect::<Vec<_>>()];
    while let Some(level) = levels.last().filter(|level| level.len() > 1) {
        levels.push(level.chunks(2).map(|pair| if pair.len() == 2 { tagged(1, pair) } else { pair[0] }).collect());
    }
    levels
}

pub fn root(commitments: &[Hash]) -> Hash {
    let top = levels(commitments).pop().and_then(|mut level| level.pop());
    top.unwrap_or_else(|| Sha256::digest("contextgraph/attest/1/merkle-empty").into())
}

fn spelt(hash: &Hash) -> String {
    format!("sha256:{}", hex::encode(hash))
}

fn proof(levels: &[Vec<Hash>], leaf: usize) -> Value {
    let step = |(height, level): (usize, &Vec<Hash>)| {
        let own = leaf >> height;
        Some(json!({"sibling": spelt(level.get(own ^ 1)?), "sibling_is_left": own % 2 == 1}))
    };
    let path: Vec<_> = levels.iter().enumerate().filter_map(step).collect();
    json!({"leaf_index": leaf, "leaf_count": levels[0].len(), "path": path})
}

impl Signer {
    pub fn new(seed: [u8; 32]) -> Self {
        Self { key: SigningKey::from_bytes(&seed), signatures: Mutex::default() }
    }

    pub fn public_key(&self) -> Value {
        json!({"key_id": KEY_ID, "algorithm": "ed25519", "public_key": hex::encode(self.key.verifying_key())})
    }

    pub fn attest(&self, commitment: &Hash) -> Value {
        let mut cache = self.signatures.lock().unwrap_or_else(PoisonError::into_inner);
        if cache.len() > MAX_CACHED {
            cache.clear();
        }
        let signature = cache.entry(*commitment).or_insert_with(|| hex::encode(self.key.sign(commitment).to_bytes()));
        json!({
            "signed_commitment": spelt(commitment), "key_id": KEY_ID, "algorithm": "ed25519",
            "attester_id": NAME, "signature": signature, "issued_at": "2026-01-01T00:00:00Z",
        })
    }

    /// A frame without a digest cannot be signed, and a root would sign it too.
    pub fn sign_result(&self, result: &mut Value) {
        let mut frames: Vec<_> = result["frames"].as_array().into_iter().flatten().collect();
        if frames.iter().any(|frame| !frame["content_digest"].is_string()) {
            return;
        }
        frames.sort_by_key(|frame| (frame["id"].as_str(), frame["content_digest"].as_str()));
        let commitments: Vec<_> = frames.iter().map(|frame| commit(NAME, frame)).collect();
        let tree = levels(&commitments);
        let entry = |(leaf, frame): (usize, &&Value)| {
            let attestation = self.attest(&commitments[leaf]);
            json!({"frame": identity(frame), "attestation": attestation, "inclusion_proof": proof(&tree, leaf)})
        };
        result["frame_attestations"] = frames.iter().enumerate().map(entry).collect();
        result["result_attestation"] = self.attest(&root(&commitments));
    }
}

pub fn identity(frame: &Value) -> Value {
    json!({"provider_id": NAME, "frame_id": frame["id"], "content_digest": frame["content_digest"]})
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(pair: &str) -> String {
        format!("sha256:{}", pair.repeat(32))
    }

    #[test]
    fn the_published_answers_hold() {
        let links = json!([{"type": "file", "uri": "src/retry.rs", "range": "L10-L20", "digest": digest("ab")}]);
        assert_eq!(
            hex::encode(chain_head(&json!([]))),
            "2ab226c884ffeb5ac95d300a8d8ee726cb4488fb59a19047d21da7170e9b63d6"
        );
        assert_eq!(hex::encode(chain_head(&links)), "ac5418d723088033179a2671d17cd08d3e082eefa783e3eeb1a5145f83592178");

        let frame = json!({"id": "retry-policy", "content_digest": digest("cd"), "provenance": links});
        let signed = Signer::new([7; 32]).attest(&commit("repo-graph", &frame));
        assert_eq!(
            signed["signed_commitment"],
            "sha256:cba5cb083177e61ce370ab586dbf7096508e5224ad18d213c902e014796c88ea"
        );
        let signature = signed["signature"].as_str().unwrap();
        assert_eq!((&signature[..24], &signature[110..]), ("2f8af919196862e7f946a011", "cd195c9154fe2b2d04"));

        let seven: Vec<_> = (0..7)
            .map(|n| commit("repo-graph", &json!({"id": format!("f{n}"), "content_digest": digest("0e")})))
            .collect();
        assert_eq!(hex::encode(root(&seven)), "4b421f5b2831079accda2aea30aaa989e5dfb3cb01a01fdc3855f7d1d1ff1cb3");
        assert_eq!(hex::encode(root(&seven[..3])), "bb7a2c794a3f8de323372acf692a4cf95ea4015487caf761ff964d41e4eb15b2");
    }
}
