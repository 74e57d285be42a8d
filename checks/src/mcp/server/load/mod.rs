//! Many clients for a while, with every reply judged.
//!
//! A prober first learns, alone, what works: that is the `Script` of one era. The `Crowd` then sends it over the same
//! link, `replies` judges what comes back, the `Meter` counts, and `growth` reads the meter's samples.

mod crowd;
mod growth;
mod meter;
mod replies;
mod script;
mod visitor;

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use super::check::Check;
use super::checks::{apps, observing};
use super::detection::Detection;
use super::login::admit;
use super::prober::Prober;
use super::signs;
use super::state::RunState;
use crate::basics::clean::counted;
use crate::engine::check::audit_all;
use crate::engine::judge::{Judge, Subjects};
use crate::engine::record::{Blocked, Step};
use crate::engine::report::{Finding, Load, Report, Sample, Status};
use crate::engine::rule::CheckInfo;
use crate::engine::session::Session;
use crate::engine::transcript::{Entry, Exchange};
use crate::jsonrpc::matching::Matched;
use crate::mcp::auth::rules as chain;
use crate::mcp::surface::subjects::subjects;
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::revisions::Feature;
use crate::options::{ReportOptions, Revision, Revisions};
use crowd::Crowd;
use script::Script;

/// How hard, and for how long.
#[derive(Debug, Clone)]
pub struct Plan {
    pub clients: usize,
    pub duration: Duration,
    /// Requests a second, of all clients together. Without it, each sends as soon as it has its answer.
    pub rate: Option<f64>,
    pub max_p99_ms: Option<f64>,
    /// The tools that the user named for this very load. They are repeated even if they write.
    pub named: Vec<String>,
}

impl Plan {
    /// Caches fill and code is compiled in this time, so growth in it means nothing.
    fn warm_up(&self) -> Duration {
        (self.duration / 3).min(Duration::from_secs(60))
    }
}

/// Who follows a load, and may end it early.
pub trait Follower {
    /// Says what is about to be sent.
    fn announce(&mut self, _plan: &str) {}
    fn sample(&mut self, _sample: &Sample) {}
    fn has_had_enough(&self) -> bool {
        false
    }
}

impl Follower for () {}

pub fn checks() -> Vec<&'static CheckInfo> {
    vec![&replies::CHECK, &growth::CHECK]
}

/// What apps make of a server does not change with its load.
static OBSERVING: LazyLock<Vec<&Check>> =
    LazyLock::new(|| observing().filter(|check| check.info.name != apps::CHECK.info.name).collect());

/// Holds an exchange to the rules that any traffic can show.
fn observe(survey: &Survey, exchange: &Exchange, matched: &Matched, subjects: &Subjects, judge: &mut Judge) {
    audit_all(&OBSERVING, Some(survey), judge, exchange, subjects, |check, audit| {
        check.observe.iter().for_each(|read| read(survey, matched, audit));
    });
}

/// For what the prober sends before the crowd comes.
fn read(survey: &mut Survey, entry: &Entry, judge: &mut Judge) {
    match entry {
        Entry::Exchange(exchange) if chain::is_of_chain(exchange) => {}
        Entry::Exchange(exchange) => survey.take_in(exchange, judge, |survey, matched, judge| {
            if !signs::is_sign(exchange) {
                observe(survey, exchange, matched, &subjects(survey, matched), judge);
            }
        }),
        other => survey.note(other),
    }
}

/// One connection speaks one era, so only over HTTP can both be loaded at once.
fn revisions(session: &Session, detection: &Detection, wanted: Revisions) -> Vec<Revision> {
    let is_dual = detection.modern && detection.may_be_legacy && !matches!(wanted, Revisions::One(_));
    let earlier = (is_dual && session.is_http()).then(|| Feature::Handshake.newest());
    earlier.into_iter().chain([detection.revision_for(wanted)]).collect()
}

pub fn run(
    session: &mut Session,
    mut state: RunState,
    mut detection: Detection,
    plan: &Plan,
    follower: &mut dyn Follower,
) -> Step<Load> {
    admit(session, &mut state, &mut detection)?;
    let (revisions, mut scripts) = (revisions(session, &detection, state.options.revisions), Vec::new());
    let needs_credentials = detection.needs_credentials;
    for asked in &revisions {
        let mut prober = Prober::new(session, &mut detection, &mut state, *asked, read);
        if needs_credentials {
            return Err(Blocked(format!("{}: {}", prober.lack_of_credentials(), prober.advice_on_credentials(true))));
        }
        let Some(opened) = prober.open(&[]) else { continue };
        let script = opened.and_then(|()| Script::learn(&mut prober, plan));
        scripts.push(script.inspect_err(|_| prober.part())?);
        if Some(asked) == revisions.last() {
            follower.announce(&in_words(plan, &scripts));
            let is_storing = scripts.iter().any(|script| script.is_storing);
            let load = Crowd::new(&mut prober, plan, scripts).run(follower);
            growth::audit(&mut prober.session.record, plan, &load, is_storing);
            return Ok(part(&mut prober, load));
        }
        prober.part();
    }
    Err(Blocked("the server agrees to no revision that is known here".into()))
}

fn part(prober: &mut Prober, load: Load) -> Load {
    if prober.session.is_connected() && prober.session.record.judge.doubts_an_sdk() {
        // Where they cannot be sent, the findings stay the author's.
        let _ = signs::probe(prober);
    }
    prober.part();
    load
}

fn in_words(plan: &Plan, scripts: &[Script]) -> String {
    let pace = match plan.rate {
        Some(rate) => format!("{rate} requests a second"),
        None => "as fast as the server answers".into(),
    };
    let mut names = Vec::new();
    for name in scripts.iter().flat_map(Script::work_names) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let (clients, seconds) = (counted(plan.clients, "client"), plan.duration.as_secs_f64());
    format!("{clients} for {seconds} s, {pace}: {}", names.join(", "))
}

/// Of the checks of a usual run, only those that had something to judge are listed.
pub fn report(judge: &Judge, load: Option<Load>, asked: &ReportOptions) -> Report {
    let all: Vec<_> = checks().into_iter().chain(OBSERVING.iter().map(|check| &check.info)).collect();
    let mut report = judge.conclude("mcp", &all, asked);
    let is_own = |name: &str| checks().iter().any(|check| check.name == name);
    report.checks.retain(|check| is_own(&check.name) || check.status != Status::Skipped);
    for check in report.checks.iter_mut().filter(|check| !is_own(&check.name)) {
        check.skips.clear();
    }
    // Nothing but tools is used under load, and the table of the load has those.
    report.offers.iter_mut().filter(|offer| offer.flag.is_none()).for_each(|offer| offer.verb = None);
    let Some(load) = load else { return report };
    report.checks.iter_mut().for_each(|check| add_rates(&mut check.findings, &load));
    report.tools.retain(|tool| load.rows.iter().all(|row| row.name != script::row_name(&tool.name)));
    report.load = Some(load);
    report
}

fn add_rates(findings: &mut [Finding], load: &Load) {
    // Each era has its own finding of one fault.
    let key = |finding: &Finding| (finding.rule.clone(), finding.subject.clone(), finding.cause.clone());
    let mut counts = HashMap::new();
    findings.iter().for_each(|finding| *counts.entry(key(finding)).or_insert(0) += finding.count as u64);
    for finding in findings {
        // What was seen once or twice may be from before the crowd came.
        if replies::OF_REQUESTS.iter().any(|rule| rule.id == finding.rule) || finding.count > 2 {
            let row = load.rows.iter().find(|row| Some(&row.name) == finding.subject.as_ref());
            let (figures, noun) = row.map_or((&load.all, "requests"), |row| (&row.figures, "calls"));
            let count = counts[&key(finding)];
            let of = figures.requests.max(count);
            finding.message += &format!("; {count} of {of} {noun}, {:.2}%", 100.0 * count as f64 / of as f64);
        }
    }
}
