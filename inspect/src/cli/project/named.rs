//! The one server of a command that takes it from the command line, or else from the project file.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::keys::{COMMAND, Setting, URL};
use super::{Document, Invocation, read};
use crate::cli::judging::Job;

#[derive(clap::Args)]
pub struct NamedServer {
    /// The project file [default: inspect.toml, from the current folder upwards]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["url", "server"])]
    file: Option<PathBuf>,
    /// Which of its targets, if it has several
    #[arg(long, value_name = "NAME", conflicts_with_all = ["url", "server"])]
    target: Option<String>,
    /// The command that starts the server
    #[arg(last = true, value_name = "COMMAND")]
    server: Vec<String>,
}

impl NamedServer {
    /// `flags` are those that a reproduce command repeats, after `subcommand`.
    pub fn job(&self, subcommand: &str, url: Option<&String>, given: &[Setting], flags: Vec<String>) -> Result<Job> {
        let mut given = given.to_vec();
        given.extend(url.map(|url| Setting::new(URL, url)));
        given.extend(self.server.first().map(|_| Setting { name: COMMAND.into(), values: self.server.clone() }));
        let is_of_file = url.is_none() && self.server.is_empty();
        let (path, text) = match is_of_file {
            true => read(self.file.as_deref())?,
            false => (Path::new("the command line").into(), String::new()),
        };
        let document = Document { path: &path, text: &text };
        let targets = document.targets(self.target.as_slice())?;
        ensure!(targets.len() == 1, "{} has several targets: name one with --target", path.display());
        let (target, variables) = (targets[0].as_deref(), &Default::default());
        let (mut job, _) = Invocation { document, target, given: &given, withheld: &[], flags, variables }.job()?;
        let words = ["inspect", subcommand].into_iter().chain(target.into_iter().flat_map(|name| ["--target", name]));
        job.target.invocation = is_of_file.then(|| words.map(str::to_owned).collect());
        Ok(job)
    }
}
