//! One file for each check, and the lists that order them.

mod anchors;
mod as_of;
mod attestation;
mod budget;
mod consent;
mod correlation;
mod embedding;
mod forward;
mod frames;
mod framing;
mod handshake;
mod kinds;
mod malformed;
mod names;
mod provenance;
mod shutdown;
mod verify;
mod verify_probes;

use crate::engine::rule::CheckInfo;

pub(super) use consent::{audit_egress, note_egress};
pub(super) use malformed::survive;
pub(super) use shutdown::probe as shut_down;

use super::check::Check;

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
pub(super) fn follows_fuzzing(check: &CheckInfo) -> bool {
    check.name == malformed::CHECK.info.name
}

pub(super) fn needs_queries(check: &Check) -> bool {
    !is_among(check, &[&handshake::CHECK, &consent::CHECK, &shutdown::CHECK])
}
