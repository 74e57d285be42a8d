//! Sends a finished report where the user asked for it.

use std::io::Write;

use anyhow::Result;
use inspect::output::terminal;
use inspect::{Report, Status};

use super::complain;

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Write the report to stdout as JSON, and nothing else there
    #[arg(long)]
    json: bool,
}

impl OutputArgs {
    /// Returns the exit status.
    pub fn publish(&self, report: &Report) -> Result<u8> {
        let mut text = Vec::new();
        if self.json {
            serde_json::to_writer_pretty(&mut text, report)?;
            text.push(b'\n');
        } else if report.reason.is_none() || report.count(Status::Pass) > 0 {
            terminal::report(&mut text, report)?;
        }
        let _ = anstream::stdout().write_all(&text);
        if let Some(reason) = &report.reason {
            complain(&format!("no verdict: {reason}"));
        }
        Ok(report.verdict.exit_code())
    }
}
