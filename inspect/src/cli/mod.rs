//! The command line.

mod args;
mod egress;
mod fixtures;
mod fleet;
mod host;
mod judging;
mod progress;
mod prompt;
mod publish;
mod red;
mod signals;
mod vectors;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use inspect::output::reference;
use inspect::transport::group;

use args::{Cli, Command};

const USAGE_ERROR: u8 = 2;

pub fn main() -> ExitCode {
    // The bundled programs parse their own arguments, and keep the default signal handling.
    let words = || std::env::args_os().skip(1);
    match words().next().as_ref().and_then(|word| word.to_str()) {
        Some("example-provider") => return inspect_example_provider::main(words()),
        Some("example-host") => return inspect_example_host::main(words()),
        Some("scripted-provider") => {
            let arguments: Vec<_> = words().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
            return inspect::host::scripted::main(&arguments);
        }
        _ => {}
    }
    let command = Cli::parse().command;
    group::adopt_orphans();
    signals::forward();
    let code = run(command).unwrap_or_else(|error| {
        complain(&format!("{error:#}"));
        USAGE_ERROR
    });
    group::kill_orphans();
    code.into()
}

fn run(command: Command) -> Result<u8> {
    match command {
        Command::Stdio(args) => judging::run(args.target()?, &args.run),
        Command::Http(args) => judging::run(args.target()?, &args.run),
        Command::Demo(args) => judging::demo(args),
        Command::Host(args) => host::run(&args),
        Command::Red(args) => red::run(&args),
        Command::Vectors(command) => vectors::dispatch(&command),
        Command::Session(args) => vectors::session(&args),
        Command::Replay(args) => judging::replay(&args),
        Command::Fleet(args) => fleet::run(&args),
        Command::Fixtures(command) => fixtures::run(&command),
        Command::Merge { reports, output } => output.prepare()?.publish(inspect::fleet::merge(&reports)?),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "inspect", &mut script);
            print(&String::from_utf8(script)?)
        }
        Command::Explain { markdown: true, .. } => print(&reference::markdown()),
        Command::Explain { name: Some(name), .. } => print(&reference::explain(&name)?),
        Command::Explain { name: None, .. } => print(&reference::overview()),
    }
}

/// A closed stdout is the reader's choice, and changes no exit status.
fn print(text: &str) -> Result<u8> {
    let _ = std::io::stdout().write_all(text.as_bytes());
    Ok(0)
}

fn complain(message: &str) {
    let _ = writeln!(std::io::stderr(), "inspect: {}", inspect::checks::clean::escape(message));
}

/// The command that starts one of the programs bundled in this binary.
fn bundled(program: &str) -> Result<Vec<String>> {
    Ok(vec![std::env::current_exe()?.to_string_lossy().into_owned(), program.into()])
}
