use serde_json::json;

use super::ANSWERED;
use crate::CheckInfo;
use crate::cgp::turn::Turn;
use crate::cgp::{Check, Prober, Survey};
use crate::json::Node;
use crate::judge::{Audit, Fault};
use crate::sample::distinct;
use crate::session::Step;

rules! {
    REFUSED: Error "E1", "SPEC.md §5.2, E1",
        "A vector whose length contradicts the declared fingerprint is refused.",
        "Compare the length with the declared dimensions for equality, and reply `bad_request`.";
    CODE: Warning "E1-code", "SPEC.md §5.2, E1; §10",
        "That refusal has the code `bad_request`, and a vector of the right length does not get it.",
        "Use `bad_request` for a wrong length, and only then.";
    GRAMMAR: Warning "E1-grammar", "SPEC.md §5.2",
        "A fingerprint is `model/dimensions[/normalisation]`.", "Write it like `bge-small/384/l2`.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "embedding-fingerprint",
        summary: "A vector from another space is refused.",
        rules: &[&REFUSED, &CODE, &GRAMMAR, &ANSWERED],
    },
    gate: |survey| {
        (!survey.capability("embeddings_fingerprint").is_set()).then(|| "not declared: `embeddings_fingerprint`".into())
    },
    probe,
    audit,
};

const MAX_DIMENSIONS: usize = 65_536;

/// Read from the right, since a model's name may have a slash in it.
fn dimensions(fingerprint: Node) -> Option<usize> {
    let parts: Vec<_> = fingerprint.str()?.split('/').collect();
    let is_number = |part: &&&str| part.bytes().all(|byte| byte.is_ascii_digit());
    let number = parts[1..].iter().rev().take(2).rfind(is_number)?;
    number.parse().ok().filter(|_| !parts.contains(&""))
}

pub fn declared_dimensions(survey: &Survey) -> Option<usize> {
    dimensions(survey.capability("embeddings_fingerprint")).filter(|count| *count <= MAX_DIMENSIONS)
}

/// A unit vector, which suits any normalisation.
pub fn vector(length: usize) -> Vec<f64> {
    (0..length).map(|index| if index == 0 { 1.0 } else { 0.0 }).collect()
}

pub fn fitting_vector(survey: &Survey) -> Option<Vec<f64>> {
    declared_dimensions(survey).map(vector)
}

fn probe(prober: &mut Prober) -> Step {
    let Some(right) = declared_dimensions(&prober.survey) else { return Ok(()) };
    for length in distinct([right, right.saturating_sub(1), right + 1, 1, right * 2, right / 2, 0], 7) {
        let request = prober.envelope("query", "query", prober.query_with(json!({"embedding": vector(length)})));
        prober.ask("query", &format!("query with a vector of length {length}"), request)?;
    }
    // Whatever the frames' vectors are, some cosine with these is negative.
    let even = 1.0 / (right as f64).sqrt();
    for (what, part) in [("positive", even), ("negative", -even)] {
        let request = prober.envelope("query", "query", prober.query_with(json!({"embedding": vec![part; right]})));
        prober.ask("query", &format!("query with a vector of equal, {what} parts"), request)?;
    }
    Ok(())
}

fn audit(turn: &Turn, audit: &mut Audit) {
    for pair in &turn.pairs {
        let fingerprint = pair.reply().get("capabilities").get("embeddings_fingerprint");
        if pair.got("handshake_ack") && fingerprint.is_set() && dimensions(fingerprint).is_none() {
            audit.broke(
                &GRAMMAR,
                Fault::at(fingerprint, "the fingerprint names no dimensions")
                    .expected("model/dimensions[/normalisation]"),
            );
        }
        let (embedding, code) = (pair.query().get("embedding"), pair.code());
        let answered = pair.is_refused() || pair.result().is_some();
        let Some(right) = declared_dimensions(turn.survey).filter(|_| embedding.is_array() && answered) else {
            continue;
        };
        let length = embedding.items().len();
        audit.held_in_passing(&GRAMMAR);
        if length == right {
            if audit.is_own() {
                audit.expect(&CODE, !code.is("bad_request"), || {
                    Fault::at(code, format!("a vector of the declared length {right} was refused")).variety("fitting")
                });
            }
        } else if audit.expect(&REFUSED, pair.is_refused(), || {
            Fault::at(
                pair.reply().get("type"),
                format!("a vector of length {length} was accepted; the fingerprint says {right}"),
            )
            .expected("an error with code bad_request")
        }) {
            audit.expect(&CODE, code.is("bad_request"), || {
                Fault::at(code, format!("a vector of length {length} was refused with code {code}"))
                    .expected("bad_request")
            });
        }
    }
}
