//! Checks that are named by data, such as a suite's cases. Each is concluded at once, so nothing is kept for it.

use super::docket::{Judge, MESSAGE_CHARS};
use crate::basics::clean::escape;
use crate::engine::report::{Finding, FullCheck, Status};
use crate::engine::rule::Rule;
use crate::engine::skip::SkipReason;

const BRIEF_CHARS: usize = 80;

/// What one case showed.
pub(crate) enum Seen {
    /// With the evidence.
    Held(String),
    /// With what is wrong.
    Broke(&'static Rule, String),
    Differs(&'static Rule, Difference),
    PassedOver(SkipReason),
}

/// Where an answer departs from what was expected.
pub(crate) struct Difference {
    pub path: String,
    pub expected: String,
    pub actual: String,
    pub request: String,
    /// What the request was generated from.
    pub seed: Option<u64>,
}

impl Judge {
    pub(crate) fn case(&self, name: &str, seen: Seen) -> FullCheck {
        let (name, clean) = (escape(name), |text: &str| self.cleaner.line(text, 2 * MESSAGE_CHARS));
        let finding = match seen {
            Seen::Held(evidence) => return FullCheck::new(name, Status::Pass, clean(&evidence)),
            Seen::PassedOver(why) => return FullCheck::skipped(name, SkipReason { text: clean(&why.text), ..why }),
            Seen::Broke(rule, message) => Finding::new(rule, clean(&message)),
            Seen::Differs(rule, Difference { path, expected, actual, request, seed }) => {
                let [wanted, got] = [&expected, &actual].map(|text| self.cleaner.line(text, BRIEF_CHARS));
                let seed = seed.map_or(String::new(), |seed| format!("seed {seed}, "));
                let finding = Finding::new(rule, clean(&format!("{seed}at {path}: expected {wanted}, got {got}")));
                let [pointer, expected, actual, request] =
                    [path, expected, actual, request].map(|text| Some(clean(&text)));
                Finding { pointer, expected, actual, request, ..finding }
            }
        };
        let check = FullCheck::new(name, Status::Fail, &finding.message);
        about_its_case(FullCheck { findings: vec![finding.into()], ..check })
    }
}

pub(crate) fn about_its_case(mut check: FullCheck) -> FullCheck {
    check.findings.iter_mut().for_each(|finding| finding.subject = Some(format!("case {}", check.name)));
    check
}
