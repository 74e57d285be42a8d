//! A small Context Graph host. It reads one `compose` request from stdin and writes its account to stdout.

pub mod client;
mod compose;
mod connection;
mod fanout;
mod mode;
mod provenance;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use serde::Deserialize;
use serde_json::Value;

use mode::{Fault, Fence};

/// A Context Graph host behind the adapter protocol of `inspect host`
#[derive(Parser)]
#[command(name = "example-host", version)]
struct Args {
    /// Break one guarantee
    #[arg(long, value_name = "MODE")]
    misbehave: Option<Fault>,
    /// Quote content in another legal way
    #[arg(long, value_name = "NAME")]
    variant: Option<Fence>,
}

#[derive(Deserialize)]
struct Request {
    providers: Vec<Provider>,
    #[serde(default)]
    consents: Vec<String>,
    #[serde(default)]
    receipts: Vec<Receipt>,
    query: Value,
    trusted_root: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Provider {
    id: String,
    #[serde(default)]
    command: Vec<String>,
    url: Option<String>,
    bearer: Option<String>,
    ca_file: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Receipt {
    provider: String,
    scope: String,
}

struct Host {
    request: Request,
    args: Args,
    max_frames: u64,
    max_tokens: u64,
}

impl Host {
    fn has(&self, fault: Fault) -> bool {
        self.args.misbehave == Some(fault)
    }
}

fn run(args: Args) -> Result<()> {
    let mut line = String::new();
    std::io::stdin().read_line(&mut line)?;
    let request: Request = serde_json::from_str(&line).context("the request is malformed")?;
    let limit = |name: &str| request.query[name].as_u64().with_context(|| format!("the query has no {name}"));
    let host = Host { max_frames: limit("max_frames")?, max_tokens: limit("max_tokens")?, request, args };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let account = host.compose(runtime.block_on(host.fan_out()));
    let account = if host.has(Fault::NoAccount) { account["prompt"].clone() } else { account };
    Ok(writeln!(std::io::stdout(), "{account}")?)
}

pub fn main(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    match run(Args::parse_from(arguments)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "example-host: {error:#}");
            ExitCode::from(2)
        }
    }
}
