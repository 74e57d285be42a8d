//! All of `inspect`'s judging. This crate opens no process or socket and prints nothing.
//!
//! A run sends probes through a [`Link`], writes what happened as [`Entry`] values, and has pure
//! audits read every entry. The same audits read a stored transcript in [`Replay`].

#[macro_use]
mod rule;

pub mod catalog;
pub mod cgp;
pub mod clean;
pub mod detect;
pub mod evidence;
mod fingerprint;
mod fuzz;
pub mod host;
pub mod json;
pub mod jsonrpc;
pub mod judge;
pub mod link;
pub mod mcp;
pub mod random;
pub mod report;
mod run;
mod sample;
pub mod schema;
pub mod session;
pub mod shape;
mod shrink;
pub mod transcript;
pub mod vectors;

pub use catalog::Selection;
pub use link::{Link, Transport};
pub use report::{CheckReport, Finding, Report, Status, Verdict};
pub use rule::{CheckInfo, Level, Rule};
pub use run::{Options, Protocol, Replay, run};
pub use transcript::Entry;
