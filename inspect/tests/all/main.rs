//! Tests of the `inspect` binary and library. They are one program, which links once.
#![cfg(unix)]

mod cgp;
mod cli;
mod gating;
mod mcp;
mod prompt;
mod red;
mod reports;
mod support;
