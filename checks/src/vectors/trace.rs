//! What an implementation answered, stored so that it can be compared offline.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::formats::economic;
use super::source::Document;
use super::{Format, Malformed, Outcome, Suite, skipped};
use crate::Report;
use crate::clean::Cleaner;

const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "UPPERCASE", deny_unknown_fields)]
pub enum Observed {
    Value { value: Value },
    Error { error_code: String },
}

impl From<Observed> for Outcome {
    fn from(observed: Observed) -> Self {
        match observed {
            Observed::Value { value } => Self::Value(value),
            Observed::Error { error_code } => Self::Error(error_code),
        }
    }
}

impl From<Outcome> for Observed {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Value(value) => Self::Value { value },
            Outcome::Error(error_code) | Outcome::Digest(error_code) => Self::Error { error_code },
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    case_id: String,
    observed: Observed,
}

pub struct Trace {
    pub source: Value,
    pub outcomes: HashMap<String, Outcome>,
}

/// `outcomes` are in the suite's order.
pub fn write(suite: &Suite, producer: &str, outcomes: Vec<(String, Outcome)>) -> Value {
    let entries: Vec<_> =
        outcomes.into_iter().map(|(case_id, outcome)| Entry { case_id, observed: outcome.into() }).collect();
    let mut trace = match suite.format {
        Format::Economic => json!({"schema": economic::TRACE_SCHEMA, "suite_revision": economic::REVISION}),
        _ => json!({"inspect_trace": FORMAT}),
    };
    (trace["suite_id"], trace["producer_declared_ref"], trace["entries"]) =
        (json!(suite.id), json!(producer), json!(entries));
    trace
}

impl Trace {
    pub fn read(suite: &Suite, document: Document) -> Result<Self, Malformed> {
        if suite.format == Format::Economic {
            economic::check_trace(suite, &document)?;
        } else if document.value["inspect_trace"] != FORMAT {
            return Err(document.malformed("$.inspect_trace", format!("this inspect reads traces of format {FORMAT}")));
        } else if document.value["suite_id"] != suite.id {
            return Err(document.malformed("$.suite_id", "the trace is of another suite"));
        }
        let entries: Vec<Entry> = document
            .typed("$.entries", &document.value["entries"])
            .map_err(|error| Malformed(format!("{error} (INVALID_SHAPE)")))?;
        let (mut ahead, mut outcomes) = (suite.cases.iter(), HashMap::new());
        for (index, Entry { case_id, observed }) in entries.into_iter().enumerate() {
            if !ahead.any(|case| case.id == case_id) {
                let is_known = suite.cases.iter().any(|case| case.id == case_id);
                let problem = if outcomes.contains_key(&case_id) {
                    "is repeated"
                } else if is_known {
                    "is out of order"
                } else {
                    "is unknown"
                };
                return Err(document.malformed(
                    &format!("$.entries[{index}].case_id"),
                    format!("INVALID_SHAPE: {case_id:?} {problem}"),
                ));
            }
            outcomes.insert(case_id, observed.into());
        }
        Ok(Self { source: document.value, outcomes })
    }

    pub fn compare(&self, suite: &Suite, target: &str, expects_current: bool) -> Report {
        let cleaner = Cleaner::default();
        let judge = |case: &super::Case| match self.outcomes.get(&case.id) {
            Some(outcome) => suite.judge(case, outcome, expects_current, &cleaner),
            None => skipped(&case.id, "the trace has no entry for it"),
        };
        let missing = suite.cases.len() - self.outcomes.len();
        suite.report(
            target,
            suite.cases.iter().map(judge).collect(),
            (missing > 0).then(|| format!("the trace lacks {missing} of the cases")),
        )
    }
}
