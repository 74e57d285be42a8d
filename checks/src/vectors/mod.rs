//! Conformance that is published as data: vector suites, traces and scripted sessions.

pub mod adapter;
pub mod allowance;
pub mod canonical;
mod case;
pub mod compare;
pub mod diff;
pub mod formats;
mod observed;
mod packed;
mod player;
pub mod properties;
mod rules;
mod run;
pub mod script;
pub mod source;
mod suite;
pub mod trace;

pub use case::{Case, Operation, Outcome};
pub use packed::Packed;
pub use rules::{checks, file_checks};
pub use source::Malformed;
pub use suite::{Choice, Format, Suite};
