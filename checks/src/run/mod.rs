//! A whole run, live or from a transcript. This is the only place that knows every protocol.

pub mod catalog;
pub mod detect;
mod links;
mod live;
mod replay;
mod settings;

#[allow(unused_imports)]
pub(crate) use crate::engine::check::Auditor;
pub use links::clause_link;
pub use live::{probe, run};
pub use replay::Replay;
pub use settings::Settings;
