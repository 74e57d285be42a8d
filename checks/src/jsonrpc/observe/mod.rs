//! Rules that any traffic can show. They know nothing of the probe that caused it.

pub mod ids;
pub mod messages;
pub mod notifications;
