//! The links of the chain, each a check, and what reads their exchanges.

pub mod challenge;
pub mod grants;
pub mod metadata;
pub mod refusals;
mod rung;

pub use rung::Rung;

use super::visit::Visit;
use crate::engine::check::audit_all;
use crate::engine::judge::{Judge, Subjects};
use crate::engine::transcript::Exchange;

pub static CHAIN: &[&Rung] = &[
    &challenge::CHECK,
    &metadata::RESOURCE_CHECK,
    &metadata::SERVER_CHECK,
    &grants::CLIENT_CHECK,
    &grants::CODE_CHECK,
    &grants::TOKEN_CHECK,
    &grants::REFRESH_CHECK,
    &refusals::CHECK,
];

/// Recordings of the first release have these intents too. All others start with `auth-`.
const FIRST_STEPS: [&str; 6] =
    ["bad-no-token", "bad-stranger", "bad-token", "metadata", "well-known", "last-well-known"];

pub fn is_of_chain(exchange: &Exchange) -> bool {
    exchange.intent.starts_with("auth-") || FIRST_STEPS.contains(&exchange.intent.as_str())
}

/// Whether a secret may be handed out in it.
pub(super) fn may_grant(exchange: &Exchange) -> bool {
    let only_read = ["auth-server", "auth-use", "auth-use-refreshed", "auth-other-resource"];
    exchange.intent.starts_with("auth-") && !only_read.contains(&Visit(exchange).step())
}

pub fn read(exchange: &Exchange, judge: &mut Judge) {
    let visit = Visit(exchange);
    let Some(status) = visit.status() else { return };
    audit_all(CHAIN, None, judge, exchange, &Subjects::default(), |rung, audit| {
        rung.readers().for_each(|read| read(visit, status, audit));
    });
}
