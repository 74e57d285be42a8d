//! Known failures: they are still run and shown, and only a change to them fails the run.

use std::collections::BTreeMap;
use std::path::Path;

use inspect_checks::clean::{escape, shorten};
use inspect_checks::report::BaselineOutcome;
use inspect_checks::{CheckReport, Finding, Level, Report, Status, catalog};

use crate::Error;
use crate::files::{problem_at, read_text};

const HEADER: [&str; 2] = ["inspect-baseline", "1"];

/// Each entry is a check (in a matrix, a row), a rule and, for MCP, a revision.
pub struct Baseline(Vec<Vec<String>>);

fn key(check: &CheckReport, finding: &Finding) -> Vec<String> {
    [&check.name, &finding.rule].into_iter().chain(&finding.revision).cloned().collect()
}

fn spelt(key: &[String]) -> String {
    let safe: Vec<_> = key.iter().map(|word| escape(word)).collect();
    shlex::try_join(safe.iter().map(String::as_str)).expect("NUL was escaped with the other controls")
}

fn fails(status: Status, finding: &Finding, deny_warnings: bool) -> bool {
    status == Status::Fail && (finding.level == Level::Error || deny_warnings)
}

/// The baseline that would excuse every failure of the report.
pub fn render(report: &Report, deny_warnings: bool) -> String {
    let failures = report.findings().filter(|(check, finding)| fails(check.status, finding, deny_warnings));
    let entries: BTreeMap<_, _> = failures.map(|(check, finding)| (key(check, finding), &finding.message)).collect();
    let lines: String =
        entries.iter().map(|(key, message)| format!("{}  # {}\n", spelt(key), shorten(message, 90))).collect();
    format!("{}\n# Known failures, one on each line: check, rule and, for MCP, revision.\n{lines}", HEADER.join(" "))
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let mut entries = Vec::new();
        for (index, line) in read_text(path)?.lines().enumerate() {
            let malformed = |cause: &str| problem_at(path, index + 1, cause);
            let words = shlex::split(line).ok_or_else(|| malformed("a quote is not closed"))?;
            match &words[..] {
                [] => {}
                [name, version] if name == HEADER[0] && version != HEADER[1] => {
                    return Err(malformed("this version of the baseline format is unknown"));
                }
                [name, _] if name == HEADER[0] => {}
                [_, rule] | [_, rule, _] if catalog::find_rule(rule).is_some_and(|known| known.id == rule) => {
                    entries.push(words)
                }
                [_, rule] | [_, rule, _] => return Err(malformed(&format!("no rule is named {rule}"))),
                _ => return Err(malformed("expected a check, a rule and an optional revision")),
            }
        }
        Ok(Self(entries))
    }

    /// Marks the known findings, and records what is new and what no longer fails.
    pub fn apply(&self, report: &mut Report, deny_warnings: bool) {
        let covers = |entry: &[String], key: &[String]| key.starts_with(entry);
        let is_found =
            |entry: &Vec<String>| report.findings().any(|(check, finding)| covers(entry, &key(check, finding)));
        let stale =
            self.0.iter().filter(|entry| !is_found(entry) && was_tried(report, entry)).map(|entry| spelt(entry));
        let mut outcome = BaselineOutcome { stale: stale.collect(), ..BaselineOutcome::default() };
        for check in &mut report.checks {
            let keys: Vec<_> = check.findings.iter().map(|finding| key(check, finding)).collect();
            for (finding, key) in check.findings.iter_mut().zip(keys) {
                finding.known = self.0.iter().any(|entry| covers(entry, &key));
                let count = if finding.known { &mut outcome.known } else { &mut outcome.new };
                *count += usize::from(fails(check.status, finding, deny_warnings));
            }
            outcome.new += usize::from(check.status == Status::Fail && check.findings.is_empty());
        }
        report.baseline = Some(outcome);
    }
}

/// An entry that this run did not get to try cannot be said to no longer fail.
fn was_tried(report: &Report, entry: &[String]) -> bool {
    let is_left_out = |reason: &str| {
        ["deselected", "blocked", "no verdict", "disabled", "not watched"].iter().any(|word| reason.starts_with(word))
    };
    let revision_was_judged = entry.get(2).is_none_or(|revision| {
        report.declared.is_empty() || report.declared.iter().any(|declared| declared.revision == *revision)
    });
    let tried = match report.check(&entry[0]) {
        Some(check) => {
            !is_left_out(&check.evidence)
                && !check.skips.iter().any(|skip| skip.rule == entry[1] && is_left_out(&skip.reason))
        }
        None => report.shard.is_none(),
    };
    tried && revision_was_judged && report.reason.is_none()
}
