//! The Context Graph Protocol, `contextgraph/1`. Citations are of its `SPEC.md`.

pub mod attest;
mod checks;
pub mod fixtures;
mod fuzz;
pub mod instant;
mod prober;
pub mod range;
mod raw;
mod survey;
mod turn;

use std::sync::LazyLock;

use sha2::{Digest, Sha256};

pub use prober::{Prober, first_reply, is_reply, opening, resync};
pub use survey::{Served, Survey};

use crate::CheckInfo;
use crate::judge::Audit;
use crate::session::{Blocked, Session, Step};
use crate::shape::Shapes;
use crate::transcript::{Entry, Exchange};
use turn::Turn;

pub const VERSION: &str = "contextgraph/1.0";
pub const KINDS: [&str; 7] = ["snippet", "symbol", "fact", "doc", "memory", "episode", "graph"];

pub static SHAPES: LazyLock<Shapes> = LazyLock::new(|| Shapes::parse(include_str!("wire.shapes")));

struct Check {
    info: CheckInfo,
    /// Why the check does not apply to this provider.
    gate: fn(&Survey) -> Option<String>,
    probe: fn(&mut Prober) -> Step,
    audit: fn(&Turn, &mut Audit),
}

impl Check {
    /// A check that always applies and only reads the traffic of others.
    const fn passive(info: CheckInfo, audit: fn(&Turn, &mut Audit)) -> Self {
        Self { info, gate: |_| None, probe: |_| Ok(()), audit }
    }
}

pub fn checks() -> Vec<&'static CheckInfo> {
    checks::REPORT_ORDER.iter().map(|check| &check.info).collect()
}

/// Runs the suite. `opened` is an [`opening`] exchange that was already made on the live connection.
pub fn run(session: &mut Session, opened: Option<Exchange>) {
    let mut prober = Prober::new(session);
    let ready = prober.open(opened).and_then(|()| prober.survey_provider());
    probe_all(&mut prober, ready);
}

fn probe_all(prober: &mut Prober, ready: Step) {
    let order = checks::probe_order();
    for (done, check) in order.iter().enumerate() {
        if ready.is_ok() && checks::follows_fuzzing(check) {
            crate::fuzz::run(prober);
        }
        let gate = prober.survey.is_acknowledged().then(|| (check.gate)(&prober.survey)).flatten();
        if !prober.session.enter(&check.info, (done, order.len()), gate) {
            continue;
        }
        let outcome = match &ready {
            Ok(()) => (check.probe)(prober),
            Err(Blocked(reason)) if checks::needs_queries(check) || !prober.survey.is_acknowledged() => {
                Err(Blocked(reason.clone()))
            }
            Err(_) => (check.probe)(prober),
        };
        prober.session.leave(outcome);
    }
    prober.part();
    let watched = prober.session.link.traffic();
    prober.note(&Entry::Egress(watched));
}

pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

/// The bytes that `2 × N` lowercase hex digits spell.
fn lowercase_hex<const N: usize>(text: &str) -> Option<[u8; N]> {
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
