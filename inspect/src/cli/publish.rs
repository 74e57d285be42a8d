//! Sends a finished report where the user asked for it.

use std::path::PathBuf;

use anyhow::Result;
use inspect::baseline::{self, Baseline};
use inspect::files::Pending;
use inspect::output::{html, junit, markdown, terminal};
use inspect::{Report, Status};

use super::print::{self, complain};
use super::uses::Uses;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Write the report to stdout as JSON, and nothing else there
    #[arg(long)]
    json: bool,
    /// Write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Vec<PathBuf>,
    /// Write the report as one HTML page
    #[arg(long, value_name = "FILE")]
    html: Vec<PathBuf>,
    /// Write the report as Markdown, for a job summary
    #[arg(long, value_name = "FILE")]
    markdown: Vec<PathBuf>,
    /// Fail only on failures that this file does not list, and on entries that no longer fail
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// List this run's failures as known
    #[arg(long, value_name = "FILE")]
    write_baseline: Option<PathBuf>,
}

type Render = fn(&Report) -> String;

pub struct Publisher {
    json: bool,
    files: Vec<(Pending, Render)>,
    baseline: Option<Baseline>,
    new_baseline: Option<Pending>,
    deny_warnings: bool,
}

impl OutputArgs {
    /// Refuses a bad baseline, an unwritable path, or one that the command `uses` otherwise, before anything runs.
    pub fn prepare(&self, uses: &Uses) -> Result<Publisher> {
        let reports = uses
            .clone()
            .writing("--junit", &self.junit)
            .writing("--html", &self.html)
            .writing("--markdown", &self.markdown);
        // Only the new baseline may replace the old one.
        reports.clone().reading("the baseline", &self.baseline).check()?;
        reports.writing("--write-baseline", &self.write_baseline).check()?;
        let formats: [(_, Render); 3] =
            [(&self.junit, junit::render), (&self.html, html::render), (&self.markdown, markdown::render)];
        let files = formats
            .into_iter()
            .flat_map(|(paths, render)| paths.iter().map(move |path| Ok((Pending::new(path)?, render))));
        Ok(Publisher {
            json: self.json,
            files: files.collect::<Result<_>>()?,
            baseline: self.baseline.as_deref().map(Baseline::read).transpose()?,
            new_baseline: self.write_baseline.as_deref().map(Pending::new).transpose()?,
            deny_warnings: false,
        })
    }
}

impl Publisher {
    pub fn denying_warnings(self, deny_warnings: bool) -> Self {
        Self { deny_warnings, ..self }
    }

    /// Returns the exit status.
    pub fn publish(&self, mut report: Report) -> Result<u8> {
        if let Some(baseline) = &self.baseline {
            baseline.apply(&mut report, self.deny_warnings);
        }
        let mut text = Vec::new();
        if self.json {
            serde_json::to_writer_pretty(&mut text, &report)?;
            text.push(b'\n');
        } else if report.reason.is_none() || report.count(Status::Pass) > 0 || report.protocol == "fleet" {
            terminal::report(&mut text, &report)?;
        }
        print::out(&String::from_utf8_lossy(&text));
        match (&report.reason, &report.incomplete) {
            (Some(reason), _) => complain(&format!("no verdict: {reason}")),
            (None, Some(gap)) => complain(&format!("not everything was judged: {gap}")),
            (None, None) => {}
        }
        for entry in report.baseline.iter().flat_map(|outcome| &outcome.stale) {
            complain(&format!("no longer fails, so remove it from the baseline: {entry}"));
        }
        self.files.iter().try_for_each(|(file, render)| file.write(print::inert(&render(&report)).as_bytes()))?;
        // A run without a verdict would wipe out what is known.
        if let Some(file) = self.new_baseline.as_ref().filter(|_| report.reason.is_none()) {
            file.write(baseline::render(&report, self.deny_warnings).as_bytes())?;
        }
        Ok(report.exit_code())
    }
}
