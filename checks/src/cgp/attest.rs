//! The commitments, the Merkle tree and the signatures of §6.5.

use ed25519_dalek::{Signature, VerifyingKey};
use sha2::{Digest, Sha256};

use super::wire::lowercase_hex;
use crate::json::Node;

pub type Hash = [u8; 32];

pub(super) fn is_signed(result: Node) -> bool {
    result.get("result_attestation").is_set()
        || result.get("frame_attestations").items().any(|entry| entry.get("attestation").is_set())
}

fn hash(parts: &[&[u8]]) -> Hash {
    parts.iter().fold(Sha256::new(), |hasher, part| hasher.chain_update(part)).finalize().into()
}

fn text(value: &str) -> Vec<u8> {
    [&(value.len() as u32).to_be_bytes(), value.as_bytes()].concat()
}

fn optional(value: Node) -> Vec<u8> {
    value.str().map_or(vec![0], |value| [vec![1], text(value)].concat())
}

pub fn chain_head(provenance: Node) -> Hash {
    provenance.items().fold(hash(&[b"contextgraph/attest/1/genesis"]), |head, link| {
        let kind = text(link.get("type").str().unwrap_or_default());
        let rest = ["uri", "range", "digest", "method", "by"].map(|member| optional(link.get(member)));
        hash(&[b"contextgraph/attest/1/link", &head, &kind, &rest.concat()])
    })
}

pub fn commitment(provider: &str, frame: Node) -> Hash {
    hash(&[
        b"contextgraph/attest/1/frame",
        &text(provider),
        &text(frame.get("id").str().unwrap_or_default()),
        &optional(frame.get("content_digest")),
        &chain_head(frame.get("provenance")),
    ])
}

fn leaf(commitment: &Hash) -> Hash {
    hash(&[&[0], commitment])
}

fn node(left: &Hash, right: &Hash) -> Hash {
    hash(&[&[1], left, right])
}

/// The size of the left subtree over `count` leaves, of which there are at least two.
fn split(count: usize) -> usize {
    1 << (count - 1).ilog2()
}

/// The RFC 6962 root over commitments that are already in canonical order.
pub fn merkle_root(commitments: &[Hash]) -> Hash {
    match commitments {
        [] => hash(&[b"contextgraph/attest/1/merkle-empty"]),
        [only] => leaf(only),
        _ => {
            let (left, right) = commitments.split_at(split(commitments.len()));
            node(&merkle_root(left), &merkle_root(right))
        }
    }
}

/// The root that a path of `(sibling, sibling_is_left)` steps leads to.
pub fn proven_root(commitment: &Hash, path: &[(Hash, bool)]) -> Hash {
    path.iter().fold(
        leaf(commitment),
        |below, (sibling, is_left)| {
            if *is_left { node(sibling, &below) } else { node(&below, sibling) }
        },
    )
}

/// A usable Ed25519 key. One of small order would accept forged signatures.
pub fn public_key(text: &str) -> Option<VerifyingKey> {
    VerifyingKey::from_bytes(&lowercase_hex(text)?).ok().filter(|key| !key.is_weak())
}

pub fn verifies(key: &VerifyingKey, commitment: &Hash, signature: &str) -> bool {
    let signature = lowercase_hex(signature).map(|bytes| Signature::from_bytes(&bytes));
    signature.is_some_and(|signature| key.verify_strict(commitment, &signature).is_ok())
}

#[cfg(test)]
mod tests {
    use ed25519_dalek::{Signer, SigningKey};
    use serde_json::json;

    use super::*;

    #[test]
    fn the_published_chain_commitment_and_signature_hold() {
        let digest = |pair: &str| format!("sha256:{}", pair.repeat(32));
        let link = json!({"type": "file", "uri": "src/retry.rs", "range": "L10-L20", "digest": digest("ab")});
        let frame = json!({"id": "retry-policy", "content_digest": digest("cd"), "provenance": [link]});
        let frame = Node::root(&frame);
        let heads = [Node::absent(), frame.get("provenance")].map(|links| hex::encode(chain_head(links)));
        assert_eq!(heads[0], "2ab226c884ffeb5ac95d300a8d8ee726cb4488fb59a19047d21da7170e9b63d6");
        assert_eq!(heads[1], "ac5418d723088033179a2671d17cd08d3e082eefa783e3eeb1a5145f83592178");
        let signed = commitment("repo-graph", frame);
        assert_eq!(hex::encode(signed), "cba5cb083177e61ce370ab586dbf7096508e5224ad18d213c902e014796c88ea");

        let signer = SigningKey::from_bytes(&[7; 32]);
        let signature = hex::encode(signer.sign(&signed).to_bytes());
        assert!(signature.starts_with("2f8af919196862e7f946a011") && signature.ends_with("cd195c9154fe2b2d04"));
        let key = public_key(&hex::encode(signer.verifying_key())).unwrap();
        assert!(verifies(&key, &signed, &signature));
        assert!(!verifies(&key, &signed, &signature.to_uppercase()));
        assert!(!verifies(&key, &[0; 32], &signature));
    }

    #[test]
    fn the_published_roots_hold() {
        let frame = |n| json!({"id": format!("f{n}"), "content_digest": format!("sha256:{}", "0e".repeat(32))});
        let leaves: Vec<_> = (0..7).map(|n| commitment("repo-graph", Node::root(&frame(n)))).collect();
        let roots = [&leaves[..], &leaves[..3]].map(|leaves| hex::encode(merkle_root(leaves)));
        assert_eq!(roots[0], "4b421f5b2831079accda2aea30aaa989e5dfb3cb01a01fdc3855f7d1d1ff1cb3");
        assert_eq!(roots[1], "bb7a2c794a3f8de323372acf692a4cf95ea4015487caf761ff964d41e4eb15b2");
        assert_eq!(merkle_root(&[]), hash(&[b"contextgraph/attest/1/merkle-empty"]));
    }

    #[test]
    fn a_key_of_small_order_is_refused() {
        assert!(public_key(&format!("01{}", "00".repeat(31))).is_none());
    }
}
