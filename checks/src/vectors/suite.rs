//! A suite, and how an outcome is held to it.

use std::collections::BTreeMap;

use serde_json::json;

use super::canonical::Hashing;
use super::case::{Case, Operation, Outcome};
use super::compare::{Comparison, Mismatch};
use super::rules::{LINT, PIN, RESULT};
use super::source::Malformed;
use crate::basics::clean::escape;
use crate::engine::judge::{Seen, about_its_case};
use crate::engine::report::{CheckReport, Report, SuiteId};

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

    /// How two outcomes differ, neither of which is a pattern.
    pub fn disagreement(&self, left: &Outcome, right: &Outcome) -> Option<Mismatch> {
        match (left, right) {
            (Outcome::Value(left), Outcome::Value(right)) => self.comparison.between_equals().difference(left, right),
            _ => self.difference(left, right),
        }
    }

    pub(crate) fn assess(&self, case: &Case, actual: &Outcome, expects_current: bool) -> Seen {
        let Some(model) = &case.expected else { return Seen::Broke(&LINT, "the case has no expectation".into()) };
        let expected = case.current.as_ref().filter(|_| expects_current).unwrap_or(model);
        match self.difference(expected, actual) {
            None if case.current.is_none() => Seen::Held("as expected".into()),
            None => Seen::Held(if expects_current { "known gap, unchanged" } else { "gap fixed" }.into()),
            Some(_) if self.difference(model, actual).is_none() => {
                Seen::Broke(&RESULT, "gap fixed: drop the gap from the case".into())
            }
            Some(mismatch) => {
                Seen::Differs(&RESULT, mismatch.answering(&json!({"operation": case.operation, "input": case.input})))
            }
        }
    }

    pub fn report(&self, target: &str, checks: Vec<CheckReport>, incomplete: Option<String>) -> Report {
        let suite = Some(SuiteId { id: escape(&self.id), hash: self.hash.clone() });
        Report { suite, ..Report::new(escape(target), "vectors", checks, incomplete) }
    }

    /// The report on the suite's own files.
    pub fn integrity_report(&self, target: &str) -> Report {
        let checks = self.integrity.iter().map(|check| about_its_case(check.clone()));
        self.report(target, checks.collect(), None)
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn of_two_implementations_neither_is_a_pattern_for_the_other() {
        let suite = Suite { comparison: Comparison { partial: true, ..Comparison::default() }, ..Suite::default() };
        let [less, more] = [json!({"a": 1}), json!({"a": 1, "b": 2})].map(Outcome::Value);
        assert!(suite.difference(&less, &more).is_none() && suite.disagreement(&less, &more).is_some());
    }
}
