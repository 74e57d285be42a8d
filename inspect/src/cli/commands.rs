//! The commands.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::args::{DemoArgs, HttpArgs, StdioArgs};
use super::client::ClientArgs;
use super::contract::DiffArgs;
use super::fixtures::FixturesCommand;
use super::fleet::FleetArgs;
use super::host::HostArgs;
use super::judging::ReplayArgs;
use super::project::check::CheckArgs;
use super::project::init::InitArgs;
use super::proxy::ProxyArgs;
use super::publish::OutputArgs;
use super::red::RedArgs;
use super::vectors::{SessionArgs, Vectors};

const AFTER_HELP: &str = "\
`inspect example-provider`, `example-client` and `example-host` run the bundled programs; each has a --help.

Exit status: 0 conformant, 1 not conformant, 2 wrong command line or input file, 3 no verdict.";

/// Judges whether a provider conforms to its protocol
#[derive(Parser)]
#[command(name = "inspect", version, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write inspect.toml and a contract, and show the CI step
    Init(InitArgs),
    /// Do what inspect.toml says; a flag overrides its key
    Check(CheckArgs),
    /// Spawn a provider and judge it
    Stdio(StdioArgs),
    /// Dial a provider and judge it; with a command, start it first
    Http(HttpArgs),
    /// Judge the bundled provider
    Demo(DemoArgs),
    /// Stand between an app and its MCP server, pass everything on, and judge both
    Proxy(ProxyArgs),
    /// Judge an MCP client against scripted servers
    Client(ClientArgs),
    /// Judge a Context Graph host through its adapter
    Host(HostArgs),
    /// Prove the checks: every --misbehave mode must be caught
    Red(RedArgs),
    /// Judge a recorded run again, offline
    Replay(ReplayArgs),
    /// List what changed between two contracts, offline
    Diff(DiffArgs),
    /// Judge every server of an mcpServers file
    Fleet(FleetArgs),
    /// Verify or generate a CGP golden-fixture set
    #[command(subcommand)]
    Fixtures(FixturesCommand),
    /// Verify, run, compare, record or diff a vector suite
    #[command(subcommand)]
    Vectors(Vectors),
    /// Play scripted exchanges over WebSocket, stdio or HTTP
    Session(SessionArgs),
    /// Join saved JSON reports into one matrix
    Merge {
        /// Files that --json wrote
        #[arg(required = true)]
        reports: Vec<PathBuf>,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Say what a rule or check requires, where that is written, and how to fix it
    Explain {
        /// By default, all are listed
        #[arg(value_name = "RULE|CHECK")]
        name: Option<String>,
        /// Print the whole reference as Markdown
        #[arg(long, conflicts_with = "name")]
        markdown: bool,
    },
}
