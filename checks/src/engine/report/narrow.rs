//! Between the full report and its basic part.

use super::basic::{CheckReport, Report, Skip, Status};
use super::full::{FullCheck, FullReport, FullSkip};
use crate::engine::skip::SkipReason;

impl From<FullCheck> for CheckReport {
    fn from(check: FullCheck) -> Self {
        let FullCheck { name, status, evidence, findings, skips, cells, .. } = check;
        let findings = findings.into_iter().map(|full| full.finding).collect();
        let skips = skips.into_iter().map(|FullSkip { rule, reason, .. }| Skip { rule, reason }).collect();
        Self { name, status, evidence, findings, skips, cells }
    }
}

impl From<CheckReport> for FullCheck {
    fn from(check: CheckReport) -> Self {
        Self {
            skipped: (check.status == Status::Skipped).then(|| SkipReason::from_stored(&check.evidence).kind),
            findings: check.findings.into_iter().map(Into::into).collect(),
            skips: check.skips.iter().map(|s| FullSkip::new(&s.rule, SkipReason::from_stored(&s.reason))).collect(),
            cells: check.cells,
            ..Self::new(check.name, check.status, check.evidence)
        }
    }
}

impl From<FullReport> for Report {
    fn from(full: FullReport) -> Self {
        Self {
            format: full.format,
            target: full.target,
            protocol: full.protocol,
            verdict: full.verdict,
            reason: full.reason,
            incomplete: full.incomplete,
            suite: full.suite,
            shard: full.shard,
            baseline: full.baseline,
            declared: full.declared,
            checks: full.checks.into_iter().map(Into::into).collect(),
            answer: full.answer,
        }
    }
}

impl From<Report> for FullReport {
    fn from(basic: Report) -> Self {
        let checks = basic.checks.into_iter().map(Into::into).collect();
        let mut full = Self::new(basic.target, &basic.protocol, checks, basic.incomplete);
        (full.format, full.verdict, full.reason) = (basic.format, basic.verdict, basic.reason);
        (full.suite, full.shard, full.baseline) = (basic.suite, basic.shard, basic.baseline);
        Self { declared: basic.declared, answer: basic.answer, ..full }
    }
}

impl Report {
    /// This whole run as one row of a matrix.
    pub fn into_row(self, name: &str) -> CheckReport {
        FullReport::from(self).into_row(name).into()
    }
}
