//! The command line.

mod args;
mod bundled;
mod call;
mod calls;
mod client;
mod commands;
mod contract;
mod egress;
mod fixtures;
mod fleet;
mod hooks;
mod host;
mod judging;
mod load;
mod login;
mod print;
mod progress;
pub(crate) mod project;
mod prompt;
mod proxy;
mod publish;
mod red;
mod reproduce;
mod signals;
mod usage;
mod uses;
mod vectors;

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;

use crate::output::reference;
use crate::transport::group;
use commands::{Cli, Command};
use judging::Job;
use print::complain;
use uses::Uses;

const USAGE_ERROR: u8 = 2;

pub fn main() -> ExitCode {
    // The bundled programs parse their own arguments, and keep the default signal handling.
    let words = || std::env::args_os().skip(1);
    match words().next().as_ref().and_then(|word| word.to_str()) {
        Some("example-provider") => return inspect_example_provider::main(words()),
        Some("example-host") => return inspect_example_host::main(words()),
        Some("example-client") => return inspect_example_host::client::main(words()),
        Some("scripted-server") => {
            return crate::client::relay::main(words().nth(1).and_then(|port| port.to_str()?.parse().ok()));
        }
        Some("scripted-provider") => {
            let arguments: Vec<_> = words().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
            return crate::host::scripted::main(&arguments);
        }
        _ => {}
    }
    let code = match Cli::read() {
        Ok((command, flags)) => supervise(command, flags),
        Err(error) => usage::explain(error),
    };
    if let Some(cause) = print::failure() {
        complain(&format!("stdout cannot be written: {cause}"));
        return USAGE_ERROR.into();
    }
    code.into()
}

/// Runs a command, and leaves nothing running that it started. A proxy sees to that itself.
fn supervise(command: Command, flags: Vec<String>) -> u8 {
    let is_in_charge = !matches!(command, Command::Proxy(_));
    if is_in_charge {
        group::adopt_orphans();
        signals::forward();
    }
    let code = run(command, flags).unwrap_or_else(|error| {
        complain(&format!("{error:#}"));
        USAGE_ERROR
    });
    is_in_charge.then(group::kill_orphans);
    code
}

/// `flags` are those that a reproduce command repeats.
fn run(command: Command, flags: Vec<String>) -> Result<u8> {
    match command {
        Command::Stdio(args) => judging::judge(Job::new(args.target()?, &args.run, flags)?, &args.run, None),
        Command::Http(args) => judging::judge(Job::served(&args, flags)?, &args.run, None),
        Command::Init(args) => project::init::run(&args),
        Command::Check(args) => project::check::run(&args, flags),
        Command::Call(args) => call::run(&args),
        Command::Load(args) => load::run(&args, flags),
        Command::Demo(args) => judging::demo(&args, flags),
        Command::Client(args) => client::run(&args, flags),
        Command::Proxy(args) => proxy::run(&args),
        Command::Host(args) => host::run(&args, flags),
        Command::Red(args) => red::run(&args),
        Command::Vectors(command) => vectors::dispatch(&command),
        Command::Session(args) => vectors::session(&args),
        Command::Replay(args) => judging::replay(&args),
        Command::Diff(args) => contract::diff(&args),
        Command::Fleet(args) => fleet::run(&args, flags),
        Command::Fixtures(command) => fixtures::run(&command),
        Command::Merge { reports, output } => output
            .prepare(&Uses::default().reading("a report to merge", &reports))?
            .publish(crate::fleet::join(&reports)?),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "inspect", &mut script);
            show(&String::from_utf8(script)?)
        }
        Command::Explain { markdown: true, .. } => show(&reference::markdown(&examples()?)),
        Command::Explain { name: Some(name), .. } => show(&reference::explain(&name, &examples()?)?),
        Command::Explain { name: None, .. } => show(&reference::overview()),
    }
}

fn examples() -> Result<Vec<reference::Example>> {
    crate::red::examples(&std::env::current_exe()?.to_string_lossy()).map_err(anyhow::Error::msg)
}

fn show(text: &str) -> Result<u8> {
    print::out(text);
    Ok(0)
}
