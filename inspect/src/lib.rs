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

mod baseline;
mod cleanup;
mod cli;
mod client;
mod files;
mod fixtures;
mod fleet;
pub mod host;
mod output;
mod parallel;
mod proxy;
mod recording;
mod red;
mod reproduce;
mod scratch;
mod secrets;
mod served;
mod target;
mod transport;
mod vectors;

#[doc(hidden)]
pub use cli::main;
pub use host::{ComposingHost, run_composition_conformance};
pub use inspect_checks::{CheckReport, Finding, Level, Options, Protocol, Report, Selection, Status, Verdict};
pub use target::Target;
use target::{Endpoint, Http, Stdio};

/// What the tests and the fuzz targets of this workspace reach into. It may change at any time.
#[doc(hidden)]
pub mod internals {
    pub use crate::baseline::Baseline;
    pub use crate::cli::project::{Document, Project, inline as inline_toml};
    pub use crate::fixtures::generate as generate_fixtures;
    pub use crate::fleet::{Setup, join as join_reports, read as read_fleet};
    pub use crate::output::{html, junit, markdown, terminal};
    pub use crate::recording::lines::Reader as LineReader;
    pub use crate::recording::replay;
    pub use crate::red::{Mode, Provider, Subject, examples, run as run_red, serve};
    pub use crate::secrets::{References, hide_those_in, may_hold_secret, public_url, without_evident};
    pub use crate::served::Served;
    pub use crate::target::{Endpoint, Http, Stdio};
    pub use crate::transport::RUNTIME;
    pub use crate::transport::egress::obstacle as egress_obstacle;
    pub use crate::transport::files::Files;
    pub use crate::transport::framing::{Framer, Framing};
    pub use crate::transport::http::checked_url;
    pub use crate::transport::sse::EventStream;
}

/// Another name for [`Options`].
pub type Settings = Options;
/// Another name for [`Report`].
pub type FullReport = Report;

/// Stands for a free port, where a server is started for a URL.
const PORT: &str = "{port}";

/// Something the user gave cannot be used. What a provider does is never an error: it is in the report.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);
