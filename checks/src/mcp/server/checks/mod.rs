//! One file for each check, with its rules, its probe, what that is owed, and what any traffic can show.

pub mod abandoned;
pub mod apps;
pub mod auth;
pub mod caching;
pub mod calls;
pub mod cancellation;
pub mod capabilities;
pub mod cases;
pub mod clients;
pub mod completion;
pub mod contract;
pub mod headers;
pub mod http;
pub mod lifecycle;
pub mod logging;
pub mod many_clients;
pub mod messages;
pub mod overlap;
pub mod pagination;
pub mod progress;
pub mod prompts;
pub mod recovery;
pub mod replicas;
pub mod resources;
mod results;
pub mod reused;
pub mod sessions;
pub mod sse;
pub mod stateless;
pub mod stop;
pub mod subscriptions;
pub mod tasks;
pub mod tools;
pub mod users;
pub mod widgets;

use super::check::Check;

/// In the order of their probes: those that may end the connection come last.
pub static ALL: &[&Check] = &[
    &reused::MESSAGES,
    &messages::CHECK,
    &http::CHECK,
    &reused::IDS,
    &reused::NOTIFICATIONS,
    &reused::ERRORS,
    &capabilities::CHECK,
    &logging::CHECK,
    &tools::CHECK,
    &resources::CHECK,
    &prompts::CHECK,
    &completion::CHECK,
    &cases::CHECK,
    &calls::CHECK,
    &tasks::CHECK,
    &pagination::CHECK,
    &progress::CHECK,
    &caching::CHECK,
    &apps::CHECK,
    &subscriptions::CHECK,
    &contract::CHECK,
    &stateless::CHECK,
    &headers::CHECK,
    &sse::CHECK,
    &auth::CHECK,
    &auth::RESOURCE,
    &auth::SERVER,
    &auth::CLIENT,
    &auth::CODE,
    &auth::TOKEN,
    &auth::REFRESH,
    &auth::REFUSALS,
    &many_clients::CHECK,
    &replicas::CHECK,
    &users::CHECK,
    &overlap::CHECK,
    &stop::CHECK,
    &recovery::CHECK,
    &reused::BATCHES,
    &cancellation::CHECK,
    &reused::INVALID_INPUT,
    &sessions::CHECK,
    &lifecycle::CHECK,
    &clients::CHECK,
    &widgets::CHECK,
    &abandoned::CHECK,
];

/// Only these read an exchange whose intent is of real use.
pub static OF_REAL_USE: &[&Check] = &[
    &many_clients::CHECK,
    &replicas::CHECK,
    &users::CHECK,
    &overlap::CHECK,
    &stop::CHECK,
    &recovery::CHECK,
    &abandoned::CHECK,
];

/// Those with rules that any traffic can show.
pub fn observing() -> impl Iterator<Item = &'static Check> {
    ALL.iter().copied().filter(|check| !check.observe.is_empty())
}
