//! The rules that bind a Context Graph host, judged from its own account and its providers' records.

/// A check, which has the two shared rules besides its own.
macro_rules! check {
    ($name:literal, $summary:literal, [$($rule:ident),*], $body:ident) => {
        super::Check {
            info: crate::CheckInfo {
                name: $name,
                summary: $summary,
                rules: &[$(&$rule,)* &super::bench::CONTROL, &super::bench::ANSWER],
            },
            body: $body,
        }
    };
}

mod bench;
mod composition;
mod consent;
mod embedded;
mod providers;
mod quoting;
mod scene;
mod transport;

pub use bench::{Played, Stage, Unplayed, read_answer};
pub use embedded::{ComposingHost, Offer, run_composition_conformance};
pub use scene::{Admitted, Composition, Conduct, Dropped, Record, Scene, Script, Wire};

use crate::clean::Cleaner;
use crate::judge::{Judge, Terms};
use crate::{CheckInfo, Report};
use bench::Bench;

struct Check {
    info: CheckInfo,
    body: fn(&mut Bench) -> Option<()>,
}

static HOST: &[&Check] = &[
    &providers::VERSION,
    &providers::BUDGET,
    &providers::FRAMES,
    &consent::GATE,
    &consent::RECEIPT,
    &providers::PROVENANCE,
    &quoting::CHECK,
    &composition::AUDIT,
    &providers::CRASH,
];

static COMPOSITION: &[&Check] =
    &[&composition::BOUND, &composition::PARTITION, &composition::QUARANTINE, &composition::DETERMINISM];

static TRANSPORT: &[&Check] = &[&transport::EGRESS, &transport::TLS, &transport::SECRECY];

fn all() -> Vec<&'static Check> {
    [HOST, COMPOSITION, TRANSPORT].concat()
}

pub fn checks() -> Vec<&'static CheckInfo> {
    all().into_iter().map(|check| &check.info).collect()
}

/// Runs every selected check.
pub fn run(stage: &mut dyn Stage, terms: &Terms, cleaner: Cleaner) -> Report {
    run_checks(&all(), stage, terms, cleaner)
}

fn run_checks(checks: &[&'static Check], stage: &mut dyn Stage, terms: &Terms, cleaner: Cleaner) -> Report {
    let mut bench = Bench { stage, judge: Judge::new(cleaner), check: "", stalls: 0, is_over: false };
    for check in checks.iter().filter(|check| terms.selection.has_check(&check.info)) {
        bench.check = check.info.name;
        (check.body)(&mut bench);
    }
    bench.judge.report_on("host", &checks.iter().map(|check| &check.info).collect::<Vec<_>>(), terms)
}
