//! All of `inspect`'s judging. This crate opens no process or socket and prints nothing.
//!
//! A run sends probes through a [`Link`], writes what happened as [`Entry`] values, and has pure
//! audits read every entry. The same audits read a stored transcript in [`Replay`].
//!
//! The items at the top are what a test needs. The modules serve the `inspect` command, and are not shown.

#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
#[macro_use]
pub mod engine;

#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
pub mod basics;
#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
pub mod cgp;
#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
pub mod json;
#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
pub mod jsonrpc;
#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
pub mod mcp;
mod released;
#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
pub mod run;
mod settings;
#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
pub mod vectors;

pub use engine::link::Link;
pub use engine::report::{CheckReport, Finding, FullReport, Report, Status, Verdict};
pub use engine::rule::{CheckInfo, Level, Rule};
pub use engine::transcript::{Entry, Transport};
#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
pub use released::*;
pub use run::{Replay, Settings, run};
pub use settings::{Options, Protocol, Selection};
