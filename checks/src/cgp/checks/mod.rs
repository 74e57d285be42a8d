//! One file for each check, and the lists that order them.

mod anchors;
mod as_of;
mod attestation;
mod budget;
mod consent;
mod correlation;
mod egress;
mod embedding;
mod forward;
mod frames;
mod framing;
mod handshake;
mod kinds;
mod malformed;
mod provenance;
mod shutdown;
mod verify;

pub(super) use attestation::is_signed;
pub(super) use egress::audit as audit_egress;
pub(super) use embedding::fitting_vector;
pub(super) use frames::audit_frame;
pub(super) use handshake::is_usable_ack;
pub(super) use malformed::survive;
pub(super) use provenance::cited_files;
pub(super) use shutdown::probe as shut_down;

use super::Check;
use super::turn::{Turn, is_transient};
use crate::CheckInfo;
use crate::judge::{Audit, Fault};

pub(super) static REPORT_ORDER: &[&Check] = &[
    &handshake::CHECK,
    &consent::CHECK,
    &frames::CHECK,
    &verify::CHECK,
    &budget::CHECK,
    &as_of::CHECK,
    &kinds::CHECK,
    &anchors::CHECK,
    &provenance::CHECK,
    &shutdown::CHECK,
    &malformed::CHECK,
    &embedding::CHECK,
    &correlation::CHECK,
    &attestation::CHECK,
    &framing::CHECK,
    &forward::CHECK,
];

/// The checks that have nothing to judge when no frame is served.
pub(super) static ABOUT_FRAMES: &[&Check] = &[
    &frames::CHECK,
    &verify::CHECK,
    &budget::CHECK,
    &as_of::CHECK,
    &kinds::CHECK,
    &anchors::CHECK,
    &provenance::CHECK,
    &attestation::CHECK,
];

pub(super) static REHASHING: &CheckInfo = &provenance::CHECK.info;

/// These may end the process or need another, so they come last.
static LAST: &[&Check] = &[&verify::CHECK, &forward::CHECK, &malformed::CHECK, &shutdown::CHECK, &handshake::CHECK];

fn is_among(check: &Check, list: &[&Check]) -> bool {
    list.iter().any(|listed| std::ptr::eq(*listed, check))
}

pub(super) fn probe_order() -> Vec<&'static Check> {
    REPORT_ORDER.iter().filter(|check| !is_among(check, LAST)).chain(LAST).copied().collect()
}

/// Generated requests go before this check: bad input leaves replies owed.
pub(super) fn follows_fuzzing(check: &Check) -> bool {
    is_among(check, &[&malformed::CHECK])
}

pub(super) fn needs_queries(check: &Check) -> bool {
    !is_among(check, &[&handshake::CHECK, &consent::CHECK, &shutdown::CHECK])
}

rules! {
    ANSWERED: Error "R1-query", "SPEC.md §5; §11, R1",
        "A well-formed query does not crash the provider or leave it hanging.",
        "Answer every query with `frames` or `error`, whatever its limits and filters.";
}

/// A check whose own query went unanswered fails: it has not seen its rules hold. One that was put off says so.
pub(super) fn blame_silence(check: &Check, turn: &Turn, audit: &mut Audit) {
    if !audit.is_own() || !check.info.rules.iter().any(|rule| std::ptr::eq(*rule, &ANSWERED)) {
        return;
    }
    for pair in turn.pairs.iter().filter(|pair| pair.asks("query")) {
        if pair.reply.is_none() {
            audit.broke(&ANSWERED, Fault::new(format!("no reply to a query: {}", turn.silence(pair))));
        } else if is_transient(pair.reply()) && turn.exchange.intent != "retried" {
            audit.left_out(&ANSWERED, || format!("{} was put off with {}", turn.exchange.probe, pair.code()));
        } else {
            audit.held_in_passing(&ANSWERED);
        }
    }
}
