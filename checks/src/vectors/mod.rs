//! Conformance that is published as data: vector suites, traces and scripted sessions.

pub mod adapter;
pub mod canonical;
pub mod compare;
pub mod diff;
pub mod formats;
pub mod properties;
pub mod script;
pub mod source;
pub mod trace;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::clean::Cleaner;
use crate::{CheckInfo, CheckReport, Finding, Report, Rule, Status};
use canonical::Hashing;
use compare::{Comparison, Mismatch};

rules! {
    RESULT: Error "X-result", "the case's expectation",
        "An implementation gives the value or the error code that a case expects.", "Compare the part that the finding names.";
    REPLY: Error "X-reply", "docs/vectors.md, The adapter protocol",
        "Each request gets one reply with its id and exactly one of `value`, `error` and `unsupported`; over HTTP, with status 200.",
        "Catch every failure, and answer `unsupported: true` for an operation that is not implemented.";
    PROPERTY: Error "X-property", "the suite's properties",
        "An implementation keeps the properties that the suite declares.", "Run the two inputs that the finding shows.";
    STEP: Error "X-step", "the script's expectation",
        "Each step of a script gets the frames that it expects.", "Compare the part that the finding names.";
    SURPLUS: Error "X-surplus", "docs/vectors.md, Scripted sessions",
        "No frame is left over after the last step.", "Send only what the script expects, or let the script ignore it.";
    AGREEMENT: Error "X-agreement", "docs/vectors.md, Differential runs",
        "Two implementations give the same answer.", "Decide which is right; the input is saved as a case.";
    PIN: Error "X-pin", "the suite's manifest",
        "Each file is there and has the hash that is pinned.", "Restore the file, or pin it again with `inspect vectors record`.";
    LINT: Error "X-lint", "docs/vectors.md, Suites",
        "A suite is consistent: unique ids, and an expectation for every case.", "Correct the case that the finding names.";
    RECOMPUTED: Error "X-recomputed", "the format's own definition of its hashes and signatures",
        "Each hash and signature in a suite can be recomputed.", "Generate the vector again.";
}

static IMPLEMENTATION: CheckInfo = CheckInfo {
    name: "vector-case",
    summary: "In a report, each case or step is a check of its own name.",
    rules: &[&RESULT, &REPLY, &PROPERTY, &STEP, &SURPLUS, &AGREEMENT],
};
static FILES: CheckInfo =
    CheckInfo { name: "vector-suite", summary: "What `vectors verify` judges.", rules: &[&PIN, &LINT, &RECOMPUTED] };

pub fn checks() -> Vec<&'static CheckInfo> {
    vec![&IMPLEMENTATION]
}

pub fn file_checks() -> Vec<&'static CheckInfo> {
    vec![&FILES]
}

/// A file that cannot be used: its name, the path inside it, and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub String);

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Format {
    #[default]
    Native,
    Dtp,
    Delegus,
    Economic,
    Hydra,
}

#[derive(Default)]
pub struct Suite {
    pub format: Format,
    pub id: String,
    /// Over the names and hashes of all its files.
    pub hash: String,
    pub cases: Vec<Case>,
    pub comparison: Comparison,
    pub hashing: Hashing,
    pub operations: BTreeMap<String, Operation>,
    /// What `vectors verify` reports.
    pub integrity: Vec<CheckReport>,
    /// A file that is listed and absent.
    pub missing: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Operation {
    pub input_schema: Option<Value>,
    #[serde(default)]
    pub properties: Vec<properties::Property>,
}

#[derive(Debug, Clone, Default)]
pub struct Case {
    pub id: String,
    pub tags: Vec<String>,
    pub operation: String,
    pub input: Value,
    pub expected: Option<Outcome>,
    /// For a known gap, what today's implementation gives.
    pub current: Option<Outcome>,
    /// The JSON Pointer of the object in the input that takes `cursor`. The outcome is then that of all pages.
    pub paged_at: Option<String>,
}

/// What an operation gives, or is expected to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Value(Value),
    Error(String),
    /// The hash of the value's canonical form. Only an expectation can be this.
    Digest(String),
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Outcome::Value(value) => value.fmt(f),
            Outcome::Error(code) => write!(f, "the error {code}"),
            Outcome::Digest(digest) => write!(f, "a value that hashes to {digest}"),
        }
    }
}

/// Which cases a run takes, and which expectation it holds a known gap to.
#[derive(Debug, Clone, Default)]
pub struct Choice {
    pub only: Vec<String>,
    pub tags: Vec<String>,
    pub expects_current: bool,
}

impl Choice {
    /// An id also names the queries and modes that its case was split into.
    fn names(name: &str, case: &Case) -> bool {
        case.id.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['#', '[']))
    }

    pub fn of<'s>(&self, suite: &'s Suite) -> Result<Vec<&'s Case>, Malformed> {
        if let Some(name) = self.only.iter().find(|name| !suite.cases.iter().any(|case| Self::names(name, case))) {
            return Err(Malformed(format!("no case is named {name:?}")));
        }
        let is_named = |case: &&Case| self.only.is_empty() || self.only.iter().any(|name| Self::names(name, case));
        let is_tagged = |case: &&Case| self.tags.is_empty() || self.tags.iter().any(|tag| case.tags.contains(tag));
        let chosen: Vec<_> = suite.cases.iter().filter(is_named).filter(is_tagged).collect();
        if chosen.is_empty() { Err(Malformed("the selection matches no case".into())) } else { Ok(chosen) }
    }
}

const TEXT_CHARS: usize = 600;

pub(crate) fn passed(name: &str, evidence: &str) -> CheckReport {
    CheckReport::new(crate::clean::escape(name), Status::Pass, crate::clean::escape(evidence))
}

pub(crate) fn skipped(name: &str, reason: &str) -> CheckReport {
    CheckReport { status: Status::Skipped, ..passed(name, reason) }
}

pub(crate) fn failed(name: &str, rule: &Rule, message: &str, cleaner: &Cleaner) -> CheckReport {
    let finding = Finding::new(rule, cleaner.line(message, TEXT_CHARS));
    CheckReport { status: Status::Fail, evidence: finding.message.clone(), findings: vec![finding], ..passed(name, "") }
}

pub(crate) fn mismatched(
    name: &str,
    rule: &Rule,
    mismatch: &Mismatch,
    request: &Value,
    cleaner: &Cleaner,
) -> CheckReport {
    let clean = |text: &str| cleaner.line(text, TEXT_CHARS);
    let brief = |text: &str| cleaner.line(text, 80);
    let mut check = failed(
        name,
        rule,
        &format!("at {}: expected {}, got {}", mismatch.path, brief(&mismatch.expected), brief(&mismatch.actual)),
        cleaner,
    );
    let finding = &mut check.findings[0];
    (finding.expected, finding.actual) = (Some(clean(&mismatch.expected)), Some(clean(&mismatch.actual)));
    (finding.pointer, finding.request) = (Some(clean(&mismatch.path)), Some(clean(&request.to_string())));
    check
}

impl Suite {
    pub fn difference(&self, expected: &Outcome, actual: &Outcome) -> Option<Mismatch> {
        let whole = |actual: String| Mismatch { path: "$".into(), expected: expected.to_string(), actual };
        match (expected, actual) {
            (Outcome::Value(expected), Outcome::Value(actual)) => self.comparison.difference(expected, actual),
            (Outcome::Digest(expected), Outcome::Value(actual)) => {
                Some(self.hashing.digest(actual)).filter(|digest| digest != expected).map(whole)
            }
            _ => (expected != actual).then(|| whole(actual.to_string())),
        }
    }

    pub fn judge(&self, case: &Case, actual: &Outcome, expects_current: bool, cleaner: &Cleaner) -> CheckReport {
        let Some(model) = &case.expected else {
            return failed(&case.id, &LINT, "the case has no expectation", cleaner);
        };
        let request = serde_json::json!({"operation": case.operation, "input": case.input});
        let expected = case.current.as_ref().filter(|_| expects_current).unwrap_or(model);
        match self.difference(expected, actual) {
            None if case.current.is_none() => passed(&case.id, "as expected"),
            None => passed(&case.id, if expects_current { "known gap, unchanged" } else { "gap fixed" }),
            Some(_) if self.difference(model, actual).is_none() => {
                failed(&case.id, &RESULT, "gap fixed: drop the gap from the case", cleaner)
            }
            Some(mismatch) => mismatched(&case.id, &RESULT, &mismatch, &request, cleaner),
        }
    }

    pub fn report(&self, target: &str, checks: Vec<CheckReport>, incomplete: Option<String>) -> Report {
        let mut report = Report::new(crate::clean::escape(target), "vectors", checks, incomplete);
        report.suite = Some(crate::report::SuiteId { id: crate::clean::escape(&self.id), hash: self.hash.clone() });
        report
    }

    /// Why the suite's files are not the ones that were pinned.
    pub fn broken_pin(&self) -> Option<String> {
        let is_pin = |check: &&CheckReport| check.findings.iter().any(|finding| finding.rule == PIN.id);
        self.integrity
            .iter()
            .find(is_pin)
            .filter(|_| self.format != Format::Dtp)
            .map(|check| format!("{}: {}", check.name, check.evidence))
    }
}
