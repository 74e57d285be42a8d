//! Renderings of a report and of the rule catalogue. None of them decides anything.

pub mod html;
pub mod junit;
pub mod markdown;
pub mod reference;
#[cfg(test)]
mod samples;
pub mod terminal;

use inspect_checks::{CheckReport, Finding, Level, Report, Status};

/// The labelled lines that tell a person about a finding, apart from its reply.
fn details(finding: &Finding) -> Vec<(&'static str, String)> {
    let summary = inspect_checks::catalog::find_rule(&finding.rule).map(|rule| format!("{} ", rule.summary));
    let rows = [
        ("rule", Some(format!("{}({})", summary.unwrap_or_default(), finding.citation))),
        ("expected", finding.expected.clone()),
        ("actual", finding.actual.clone()),
        ("at", finding.pointer.clone()),
        ("request", finding.request.clone()),
        ("reply", finding.reply.as_ref().map(|reply| format!("{}{}{}", reply.before, reply.marked, reply.after))),
        ("stderr", finding.stderr.clone()),
        ("fix", Some(finding.fix.clone())),
        ("reproduce", finding.reproduce.clone()),
    ];
    rows.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}

/// What follows a finding's message: the revision, and how often it was seen.
fn remarks(finding: &Finding) -> String {
    let times = (finding.count > 1).then(|| format!("seen {} times", finding.count));
    let all: Vec<_> = finding
        .check
        .iter()
        .chain(&finding.revision)
        .cloned()
        .chain(times)
        .chain(finding.known.then(|| "known".into()))
        .collect();
    if all.is_empty() { String::new() } else { format!(" ({})", all.join(", ")) }
}

/// Errors before warnings.
fn findings_by_weight(report: &Report) -> Vec<(&CheckReport, &Finding)> {
    let mut findings: Vec<_> = report.findings().collect();
    findings.sort_by_key(|(_, finding)| finding.level);
    findings
}

fn tally(report: &Report) -> String {
    let [passed, failed, skipped] = [Status::Pass, Status::Fail, Status::Skipped].map(|status| report.count(status));
    let warnings = match report.findings().filter(|(_, finding)| finding.level == Level::Warning).count() {
        0 => String::new(),
        1 => ", 1 warning".into(),
        many => format!(", {many} warnings"),
    };
    let baseline = report.baseline.as_ref().map_or(String::new(), |outcome| {
        format!(
            "; against the baseline {} known, {} new, {} no longer failing",
            outcome.known,
            outcome.new,
            outcome.stale.len()
        )
    });
    format!("{passed} passed, {failed} failed, {skipped} skipped{warnings}{baseline}")
}

/// Runs of rows that share their columns, and so make one table.
fn tables(report: &Report) -> impl Iterator<Item = &[CheckReport]> {
    report.checks.chunk_by(|a, b| a.cells.iter().map(|cell| &cell.check).eq(b.cells.iter().map(|cell| &cell.check)))
}

/// The rows of one table, failures first.
fn rows_by_weight(rows: &[CheckReport]) -> Vec<&CheckReport> {
    let mut rows: Vec<_> = rows.iter().collect();
    rows.sort_by_key(|row| (row.status != Status::Fail, row.status == Status::Skipped, row.findings.is_empty()));
    rows
}

/// The status, with a pass that has findings told apart.
fn standing(check: &CheckReport) -> &'static str {
    if check.status == Status::Pass && !check.findings.is_empty() { "warn" } else { check.status.name() }
}

/// Skipped rules, with those that share a reason put together.
fn skips_by_reason(check: &CheckReport) -> Vec<(String, &str)> {
    let mut groups: Vec<(String, &str)> = Vec::new();
    for skip in &check.skips {
        match groups.iter_mut().find(|(_, reason)| *reason == skip.reason) {
            Some((rules, _)) => *rules += &format!(", {}", skip.rule),
            None => groups.push((skip.rule.clone(), &skip.reason)),
        }
    }
    groups
}
