//! Judges a Context Graph host through its adapter, among providers that are real processes.

mod adapter;
mod namespace;
mod player;
mod remote;
pub mod scripted;
mod stage;

pub use adapter::Adapter;
pub use inspect_checks::host::{Admitted, ComposingHost, Composition, Dropped, Offer, run_composition_conformance};
