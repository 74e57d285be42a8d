//! Judges a protocol provider from a program, such as the provider's own tests.
//!
//! ```no_run
//! use inspect::{Options, Target};
//!
//! let report = Target::stdio(["target/debug/my-provider"]).judge(&Options::default())?;
//! for (check, finding) in report.findings() {
//!     println!("{} {}: {}", check.name, finding.rule, finding.message);
//! }
//! assert!(report.is_conformant());
//! # Ok::<(), inspect::Error>(())
//! ```
//!
//! The calls block, and may be made inside or outside an async runtime.

#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
pub mod baseline;
#[doc(hidden)]
pub mod client;
#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
pub mod files;
#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
pub mod fixtures;
#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
pub mod fleet;
pub mod host;
#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
pub mod output;
#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
pub mod parallel;
#[doc(hidden)]
pub mod proxy;
#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
pub mod recording;
#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
pub mod red;
mod reproduce;
#[doc(hidden)]
pub mod secrets;
#[doc(hidden)]
pub mod served;
mod target;
#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
pub mod transport;
#[cfg_attr(not(feature = "document-internals"), doc(hidden))]
pub mod vectors;

pub use host::{ComposingHost, run_composition_conformance};
pub use inspect_checks as checks;
pub use inspect_checks::{
    CheckReport, Finding, FullReport, Level, Options, Protocol, Report, Selection, Settings, Status, Verdict,
};
pub use target::{Endpoint, Http, Stdio, Target};

/// Stands for a free port, where a server is started for a URL.
#[doc(hidden)]
pub const PORT: &str = "{port}";

/// Something the user gave cannot be used. What a provider does is never an error: it is in the report.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);
