//! `inspect.toml`: `init` writes it, and `check` does what it says.

pub mod check;
mod discover;
mod document;
mod draft;
mod file;
pub mod init;
mod invocation;
mod keys;
mod schema;
