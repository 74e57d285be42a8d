//! Many servers in one matrix.

mod config;

use std::collections::BTreeSet;
use std::path::PathBuf;

use inspect_checks::report::FORMAT;
use inspect_checks::{CheckReport, Options, Report, Status};

pub use config::{Config, Server, Setup, read};

use crate::files::{problem, problem_at, read_text};
use crate::{Error, parallel};

const PROTOCOL: &str = "fleet";

/// Judges each server. Only its row is kept, so memory does not grow with what the servers sent.
pub fn judge(
    target: String,
    servers: &[Server],
    options: &Options,
    jobs: usize,
    progress: &(dyn Fn(&str) + Sync),
) -> Report {
    let rows = parallel::map(servers, jobs, |server| {
        progress(&server.name);
        let report = match &server.setup {
            Setup::Disabled => {
                return (
                    CheckReport::new(inspect_checks::clean::escape(&server.name), Status::Skipped, "disabled"),
                    None,
                );
            }
            Setup::Unusable(reason) => Report::without_verdict(reason),
            Setup::Ready { target, secrets } => {
                let mut options = options.clone();
                secrets.iter().for_each(|secret| options.cleaner.hide(secret));
                target
                    .judge(&options)
                    .unwrap_or_else(|error| Report::without_verdict(&options.cleaner.redact(&error.0)))
            }
        };
        row(&server.name, report)
    });
    matrix(target, PROTOCOL, rows)
}

/// A run as a row, with what it left unjudged.
pub fn row(name: &str, report: Report) -> (CheckReport, Option<String>) {
    let gap = report.incomplete.clone().or(report.reason.clone());
    let row = report.into_row(name);
    let gap = gap.map(|reason| format!("{}: {reason}", row.name));
    (row, gap)
}

pub fn matrix(target: String, protocol: &str, rows: Vec<(CheckReport, Option<String>)>) -> Report {
    let mut gaps = rows.iter().filter_map(|(_, gap)| gap.clone());
    let gap = gaps.next().map(|first| match gaps.count() {
        0 => first,
        others => format!("{first} (and {others} more)"),
    });
    Report::new(inspect_checks::clean::escape(&target), protocol, rows.into_iter().map(|(row, _)| row).collect(), gap)
}

/// Joins saved reports: a fleet brings its rows, and any other run becomes one.
pub fn merge(paths: &[PathBuf]) -> Result<Report, Error> {
    let (mut rows, mut gaps, mut shards) = (Vec::new(), Vec::new(), BTreeSet::new());
    for path in paths {
        let value = serde_json::from_str(&read_text(path)?).map_err(|error| problem_at(path, error.line(), error))?;
        // The file may have been edited, and its text is about to be shown.
        let report: Report =
            serde_json::from_value(harmless(value)).map_err(|error| problem(path, format!("not a report: {error}")))?;
        if report.format != FORMAT {
            return Err(problem(
                path,
                format!("the report has format {}, and this inspect reads {FORMAT}", report.format),
            ));
        }
        if report.shard.is_some_and(|shard| !shards.insert(shard)) {
            return Err(problem(path, "this shard was already given"));
        }
        if report.protocol == PROTOCOL {
            gaps.push(report.incomplete);
            rows.extend(report.checks.into_iter().map(|row| (row, None)));
        } else {
            rows.push(row(&report.target.clone(), report));
        }
    }
    let missing = shards.iter().find_map(|(_, of)| {
        (1..=*of).find(|index| !shards.contains(&(*index, *of))).map(|index| format!("shard {index}/{of} is missing"))
    });
    rows.iter_mut().flat_map(|(row, _)| &mut row.findings).for_each(|finding| finding.known = false);
    rows.sort_by(|a, b| a.0.name.cmp(&b.0.name));
    let joined = matrix(String::new(), PROTOCOL, rows);
    let gap = missing.or(gaps.into_iter().flatten().next()).or(joined.incomplete);
    Ok(Report::new(format!("fleet: {} reports", paths.len()), PROTOCOL, joined.checks, gap))
}

fn harmless(value: serde_json::Value) -> serde_json::Value {
    use serde_json::Value;
    match value {
        Value::String(text) => inspect_checks::clean::Cleaner::default().lines(&text).into(),
        Value::Array(items) => items.into_iter().map(harmless).collect(),
        Value::Object(members) => members.into_iter().map(|(key, member)| (key, harmless(member))).collect(),
        other => other,
    }
}
