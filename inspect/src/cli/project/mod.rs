//! `inspect.toml`: `init` writes it, and `check` does what it says.

mod cases;
pub mod check;
mod discover;
mod document;
mod draft;
mod file;
pub mod init;
mod invocation;
pub mod keys;
mod named;
pub mod save;
mod schema;
mod targets;

pub use document::{Document, inline};
pub use file::{Project, read};
pub use invocation::Invocation;
pub use named::NamedServer;
