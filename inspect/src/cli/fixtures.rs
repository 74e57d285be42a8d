//! `fixtures`.

use std::path::PathBuf;

use anyhow::Result;
use inspect::fixtures;

use super::publish::OutputArgs;

#[derive(clap::Subcommand)]
pub enum FixturesCommand {
    /// Recompute every artifact and the manifest of a set
    Verify {
        /// The folder that holds manifest.json
        dir: PathBuf,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Write this project's own set
    Generate {
        /// The folder to write it to
        dir: PathBuf,
    },
}

pub fn run(command: &FixturesCommand) -> Result<u8> {
    match command {
        FixturesCommand::Verify { dir, output } => output.prepare()?.publish(fixtures::verify(dir)?),
        FixturesCommand::Generate { dir } => Ok(fixtures::generate(dir).map(|()| 0)?),
    }
}
