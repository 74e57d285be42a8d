//! Honest providers, each with a table of faults. They share no code with the judge.
//!
//! Tests can run [`cgp::Provider`] and [`mcp::Server`] in their own process, with edits of their own.

#[macro_use]
pub mod mode;

mod adapter;
pub mod cgp;
pub mod mcp;
pub mod rpc;
mod scratch;
mod serve;

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, ValueEnum};

pub use serve::Output;

/// A small server that is honest, unless it is told to break one rule
#[derive(Parser)]
#[command(name = "example-provider", version)]
struct Args {
    /// The modes that --help lists are those of this protocol
    #[arg(long, value_enum, default_value = "cgp")]
    protocol: Protocol,
    /// Serve HTTP on this address instead of stdio, and print the URL; port 0 takes a free one
    #[arg(long, value_name = "ADDRESS")]
    http: Option<String>,
    /// CGP: search this folder instead of the built-in documents
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// JSON-RPC: how messages on stdio are delimited
    #[arg(long, default_value = "lines", value_parser = ["lines", "content-length"])]
    framing: String,
    /// Break one rule
    #[arg(long, value_name = "MODE", conflicts_with = "variant")]
    misbehave: Option<String>,
    /// CGP: the IP address and port that the mode which dials connects to
    #[arg(long, value_name = "ADDRESS", requires = "misbehave", required_if_eq("misbehave", "undeclared-egress"))]
    dial: Option<SocketAddr>,
    /// Behave in a way that is unusual, but legal
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Protocol {
    Cgp,
    Mcp,
    Jsonrpc,
    /// An adapter for the sample vector suite
    Vectors,
}

fn parse(words: Vec<OsString>) -> Result<Args, clap::Error> {
    // Which modes exist depends on the protocol, so that is read first.
    let lenient = Args::command().ignore_errors(true).disable_help_flag(true).disable_version_flag(true);
    let known: Vec<_> = words.iter().filter(|word| *word != "--help" && *word != "-h").collect();
    let protocol = lenient.try_get_matches_from(known)?.get_one("protocol").copied();
    let (modes, variants) = match protocol.unwrap_or(Protocol::Cgp) {
        Protocol::Cgp => mode::listings(cgp::modes()),
        Protocol::Vectors => mode::listings(adapter::MODES.iter()),
        Protocol::Mcp => mode::listings(mcp::modes()),
        Protocol::Jsonrpc => mode::listings(rpc::plain::modes()),
    };
    let command = Args::command()
        .mut_arg("misbehave", |arg| arg.value_parser(modes))
        .mut_arg("variant", |arg| arg.value_parser(variants));
    Args::from_arg_matches(&command.try_get_matches_from(words)?)
}

/// Says what is wrong with these arguments, in one line.
pub fn check_arguments(arguments: &[String]) -> Result<()> {
    let words = ["example-provider"].into_iter().chain(arguments.iter().map(String::as_str));
    let first_line = |error: clap::Error| {
        let text = error.to_string().replace("error: ", "").replace(":\n  ", ": ");
        text.lines().next().unwrap_or_default().to_owned()
    };
    parse(words.map(OsString::from).collect()).map(drop).map_err(|error| anyhow::anyhow!(first_line(error)))
}

/// Runs the program. The first word is its name.
pub fn main(words: impl Iterator<Item = OsString>) -> ExitCode {
    let args = parse(words.collect()).unwrap_or_else(|usage| match usage.print() {
        Ok(()) => std::process::exit(usage.exit_code()),
        Err(error) => serve::stdout_failed(&error),
    });
    let mode = args.misbehave.as_deref().or(args.variant.as_deref());
    let served = match args.protocol {
        Protocol::Cgp => cgp::serve(args.root.as_deref(), args.http.as_deref(), mode, args.dial),
        Protocol::Vectors => adapter::serve(args.http.as_deref(), mode),
        Protocol::Mcp => mcp::serve(args.http.as_deref(), mode),
        Protocol::Jsonrpc => rpc::plain::serve(args.http.as_deref(), args.framing == "content-length", mode),
    };
    scratch::remove();
    served.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("example-provider: {error:#}");
        ExitCode::FAILURE
    })
}
