//! Rules, checks, sessions, the judge and the report. Nothing here knows a protocol.

pub mod body;
#[allow(dead_code)] // NOT_YET
pub(crate) mod check;
pub mod evidence;
pub(crate) mod fuzz;
#[allow(dead_code, unused_imports)] // NOT_YET
pub mod judge;
pub mod link;
pub mod observer;
pub mod report;
#[macro_use]
pub mod rule;
#[allow(dead_code)] // NOT_YET
pub mod session;
pub mod skip;
mod throttle;
pub mod transcript;
