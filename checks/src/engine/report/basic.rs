//! The part of a report that every format has. Programs build these literally, so they take no new field.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::basics::clean::escape;
use crate::engine::rule::{Level, Rule};

/// The version of the JSON report.
pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub format: u32,
    pub target: String,
    /// `unknown` when none was recognised.
    pub protocol: String,
    pub verdict: Verdict,
    /// Why there is no verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Why some checks that apply were not judged, also in a run that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub incomplete: Option<String>,
    /// The vector suite that was run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite: Option<SuiteId>,
    /// Which part of a fleet this is, from 1, and of how many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<(usize, usize)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<BaselineOutcome>,
    /// What the provider said of itself, once for each revision that was judged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub declared: Vec<Declared>,
    pub checks: Vec<CheckReport>,
    /// The answer to `--query`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SuiteId {
    pub id: String,
    /// Over the names and hashes of all its files.
    pub hash: String,
}

/// How the failures compare with a baseline. It decides the exit status and leaves the verdict alone.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct BaselineOutcome {
    pub known: usize,
    pub new: usize,
    /// Entries that no longer fail.
    pub stale: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Conformant,
    NotConformant,
    Inconclusive,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Fail,
    Skipped,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub name: String,
    pub version: String,
    pub revision: String,
    pub capabilities: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckReport {
    pub name: String,
    pub status: Status,
    /// The first failure, what held, or why the check was skipped.
    pub evidence: String,
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// The rules that were not judged, in a check that ran.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skips: Vec<Skip>,
    /// In a matrix, where a check stands for a whole run: the status of each check of that run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cells: Vec<Cell>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub check: String,
    pub status: Status,
    /// It passed with warnings.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub warned: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Skip {
    pub rule: String,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub level: Level,
    pub message: String,
    /// In a matrix, the check that found it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    /// The baseline lists it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub known: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actual: Option<String>,
    /// The JSON Pointer of the offending part of the reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pointer: Option<String>,
    /// How often the fault was seen. The rest of the finding shows the first time.
    pub count: usize,
    /// The probes that showed it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub probes: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply: Option<Excerpt>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stderr: Option<String>,
    pub citation: String,
    pub fix: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproduce: Option<String>,
}

/// Part of a reply, split around what offends.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub before: String,
    pub marked: String,
    pub after: String,
}

impl Verdict {
    /// With the reason, if there is no verdict. `incomplete` says why a run without a failure is still no pass.
    pub(super) fn of(
        mut statuses: impl Iterator<Item = Status> + Clone,
        incomplete: &Option<String>,
    ) -> (Self, Option<String>) {
        match incomplete {
            _ if statuses.clone().any(|status| status == Status::Fail) => (Self::NotConformant, None),
            Some(reason) => (Self::Inconclusive, Some(reason.clone())),
            None if statuses.any(|status| status == Status::Pass) => (Self::Conformant, None),
            None => (Self::Inconclusive, Some("nothing was judged".into())),
        }
    }

    /// What the exit status stands for.
    pub(super) fn against(self, baseline: &Option<BaselineOutcome>, has_gaps: bool) -> Self {
        match baseline {
            Some(outcome) if outcome.new > 0 || !outcome.stale.is_empty() => Self::NotConformant,
            // A known failure does not excuse the checks that it kept from running.
            Some(_) if has_gaps => Self::Inconclusive,
            Some(_) => Self::Conformant,
            None => self,
        }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Verdict::Conformant => 0,
            Verdict::NotConformant => 1,
            Verdict::Inconclusive => 3,
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Verdict::Conformant => "conformant",
            Verdict::NotConformant => "not conformant",
            Verdict::Inconclusive => "no verdict",
        }
    }
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Status::Pass => "pass",
            Status::Fail => "fail",
            Status::Skipped => "skipped",
        }
    }
}

impl Cell {
    pub(super) fn of(check: &str, status: Status, findings: usize) -> Self {
        Self { check: check.into(), status, warned: status == Status::Pass && findings > 0 }
    }
}

impl CheckReport {
    pub fn new(name: impl Into<String>, status: Status, evidence: impl Into<String>) -> Self {
        let (findings, skips, cells) = Default::default();
        Self { name: name.into(), status, evidence: evidence.into(), findings, skips, cells }
    }
}

impl Finding {
    pub fn new(rule: &Rule, message: String) -> Self {
        Self {
            rule: rule.id.into(),
            level: rule.level,
            message,
            check: None,
            known: false,
            revision: None,
            expected: None,
            actual: None,
            pointer: None,
            count: 1,
            probes: BTreeSet::new(),
            request: None,
            reply: None,
            stderr: None,
            citation: rule.clause(),
            fix: rule.fix.into(),
            reproduce: None,
        }
    }
}

impl Report {
    /// Derives the verdict. `incomplete` says why a run without a failure is still no pass.
    pub fn new(target: String, protocol: &str, checks: Vec<CheckReport>, incomplete: Option<String>) -> Self {
        let (verdict, reason) = Verdict::of(checks.iter().map(|check| check.status), &incomplete);
        let protocol = protocol.into();
        Self {
            format: FORMAT,
            target,
            protocol,
            verdict,
            reason,
            incomplete,
            suite: None,
            shard: None,
            baseline: None,
            declared: Vec::new(),
            checks,
            answer: None,
        }
    }

    /// The report of a run that could not even begin.
    pub fn without_verdict(reason: &str) -> Self {
        Self::new(String::new(), "unknown", Vec::new(), Some(escape(reason)))
    }

    pub fn exit_code(&self) -> u8 {
        self.verdict.against(&self.baseline, self.reason.is_some() || self.incomplete.is_some()).exit_code()
    }

    pub fn is_conformant(&self) -> bool {
        self.verdict == Verdict::Conformant
    }

    pub fn check(&self, name: &str) -> Option<&CheckReport> {
        self.checks.iter().find(|check| check.name == name)
    }

    pub fn findings(&self) -> impl Iterator<Item = (&CheckReport, &Finding)> {
        self.checks.iter().flat_map(|check| check.findings.iter().map(move |finding| (check, finding)))
    }

    pub fn cells(&self) -> Vec<Cell> {
        self.checks.iter().map(|check| Cell::of(&check.name, check.status, check.findings.len())).collect()
    }

    pub fn count(&self, status: Status) -> usize {
        self.checks.iter().filter(|check| check.status == status).count()
    }
}
