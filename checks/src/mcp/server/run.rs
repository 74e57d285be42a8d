//! Runs the checks in each revision.

use super::checks::{ALL, OF_REAL_USE, auth, cancellation, cases, clients, lifecycle, widgets};
use super::detection::Detection;
use super::login::{admit, named_revision};
use super::prober::{Prober, Unrecorded};
use super::refusals::obstacle;
use super::signs;
use super::state::RunState;
use crate::basics::fingerprint::fingerprint;
use crate::engine::body::Body;
use crate::engine::check::{Auditor, Runner, audit_all, probe_all};
use crate::engine::fuzz;
use crate::engine::judge::{Judge, Subjects};
use crate::engine::record::{Blocked, Record};
use crate::engine::rule::CheckInfo;
use crate::engine::session::Session;
use crate::engine::transcript::{Ending, Entry, Exchange};
use crate::intent::Intent;
use crate::jsonrpc::matching::Matched;
use crate::jsonrpc::server::caller::reply_to;
use crate::jsonrpc::server::probed::Probed;
use crate::mcp::auth::rules as chain;
use crate::mcp::surface::subjects::{addressed, subjects};
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::revisions::Feature;
use crate::options::{Revision, Revisions};

pub fn checks() -> Vec<&'static CheckInfo> {
    ALL.iter().map(|check| &check.info).collect()
}

impl<'a> Runner<'a> for Prober<'_, 'a> {
    type Survey = Survey;

    fn record(&mut self) -> &mut Record<'a> {
        &mut self.session.record
    }

    fn survey(&self) -> Option<&Survey> {
        Some(&self.survey).filter(|survey| survey.is_open)
    }

    /// Generated requests go before the checks that may end the connection.
    fn before(&mut self, check: &'static CheckInfo) {
        if self.has_inventory && check.name == cancellation::CHECK.info.name {
            fuzz::run(self);
        } else if check.name == cases::CHECK.info.name {
            cases::announce_if_deselected(self);
        }
        self.session.begin(check.name);
    }
}

impl Auditor for Survey {
    fn read(&mut self, entry: &Entry, judge: &mut Judge) {
        read(self, entry, judge);
    }
}

/// Has the survey and every check read an entry.
pub fn read(survey: &mut Survey, entry: &Entry, judge: &mut Judge) {
    let Entry::Exchange(exchange) = entry else { return survey.note(entry) };
    if chain::is_of_chain(exchange) {
        return chain::read(exchange, judge);
    }
    if exchange.intent.is_of_real_use() {
        return read_real_use(survey, exchange, judge);
    }
    survey.take_in(exchange, judge, |survey, matched, judge| {
        if let Some(reason) = too_many_reports(survey, matched, &exchange.probe) {
            return judge.note(&Entry::NoVerdict { reason });
        }
        if signs::is_sign(exchange) {
            return;
        }
        let probed = Probed { matched, exchange };
        audit_all(ALL, Some(survey), judge, exchange, &subjects(survey, matched), |check, audit| {
            check.read(survey, &probed, audit);
        });
        note_denial(survey, &probed, judge);
    });
}

/// The other checks have judged each such request alone, and the survey follows only the first client.
fn read_real_use(survey: &mut Survey, exchange: &Exchange, judge: &mut Judge) {
    let matched = Matched::observed(exchange, &survey.ledger, &|_| false);
    let probed = Probed { matched: &matched, exchange };
    // What a broken server fails on is only its victim.
    let subjects =
        if let Intent::Broken(_) = exchange.intent { Subjects::default() } else { subjects(survey, &matched) };
    audit_all(OF_REAL_USE, Some(survey), judge, exchange, &subjects, |check, audit| {
        check.read(survey, &probed, audit);
    });
    // A call that was stopped may still report, and be answered.
    for token in matched.requests().filter_map(|call| call.params().get("_meta").get("progressToken").value()) {
        survey.notes.get_mut().progress.insert(fingerprint(Some(token)), (None, None));
    }
    survey.ledger.absorb(&matched);
}

/// Real work may report on itself as often as it likes, so the limit on a flood is then ours.
pub(super) fn too_many_reports(survey: &Survey, matched: &Matched, probe: &str) -> Option<String> {
    let is_report = |(_, body): (u32, &Body)| {
        body.is_blank()
            || ["notifications/message", "notifications/progress"].iter().any(|it| body.json().get("method").is(it))
    };
    let is_cut_off = matched.exchange.ending == Ending::Flooded
        && matched.calls.first().is_some_and(|call| addressed(survey, call).is_some())
        && matched.exchange.messages().all(is_report);
    is_cut_off.then(|| format!("{probe} sent more notifications than inspect reads for one request"))
}

/// A check whose own probe was denied, or turned away, says so.
fn note_denial(survey: &Survey, probed: &Probed, judge: &mut Judge) {
    let own = ALL.iter().find(|check| check.info.name == probed.exchange.check && (check.gate)(survey).is_none());
    let (Some(check), Some(reason)) = (own, obstacle(probed.exchange)) else { return };
    let mut audit = judge.audit(check.info.name, probed.exchange);
    audit.left_out(check.info.rules[0], || reason.clone());
    if probed.calls.first().is_some_and(|call| addressed(survey, call).is_some()) {
        audit.no_verdict_unless_held(check.info.rules[0], || format!("nothing that was tried got through: {reason}"));
    }
}

pub fn run(session: &mut Session, state: &mut RunState, mut detection: Detection) {
    if let Err(Blocked(reason)) = admit(session, state, &mut detection) {
        session.record.no_verdict(reason);
    }
    if detection.needs_credentials {
        let asked = Feature::Handshake.newest();
        return judge_refusal(&mut Prober::new(session, &mut detection, state, asked, read));
    }
    let wanted = state.options.revisions;
    let (mut judged, mut early_visit) = (Vec::new(), visit_early(session, state, &mut detection));
    // Calls and cases are made in the first era, and that is the one which most apps speak.
    let calls_nothing = !state.tools.asks_for_calls() && state.options.cases.is_empty();
    detection.has_stateless_process &= wanted == Revisions::Newest && calls_nothing;
    let mut eras = [Feature::Handshake, Feature::Stateless];
    if detection.has_stateless_process {
        eras.reverse();
    }
    for era in eras {
        let is_spoken =
            if era == Feature::Stateless { detection.modern } else { !detection.modern || detection.may_be_legacy };
        let (is_wanted, before) = (
            |revision| match wanted {
                Revisions::Newest => revision == era.newest(),
                Revisions::All => true,
                Revisions::One(named) => revision == named,
            },
            judged.len(),
        );
        for asked in era.revisions().filter(|revision| is_spoken && is_wanted(*revision)) {
            if !judged.contains(&asked) {
                let mut prober = Prober::new(session, &mut detection, state, asked, read);
                prober.is_first_of_era = judged.len() == before;
                prober.early_visit = early_visit.take();
                judged.extend(judge(&mut prober, &judged));
            }
        }
    }
    if judged.is_empty() {
        let what =
            if let Revisions::One(revision) = wanted { revision.date() } else { "any revision that is known here" };
        let offer = detection.offer.map_or(String::new(), |offer| format!("; it offers {offer}"));
        session.record.no_verdict(format!("the server does not agree to {what}{offer}"));
    }
}

/// Only a plain client's list says which tools may be called, so a visit that calls some cannot come first.
fn visit_early(session: &mut Session, state: &mut RunState, detection: &mut Detection) -> Option<Unrecorded> {
    let opening = detection.countered.clone().filter(|_| session.is_connected())?;
    let offer = reply_to(&opening).get("result").get("protocolVersion").str().and_then(Revision::from_date)?;
    let is_wanted = offer.has(Feature::Handshake)
        && !matches!(state.options.revisions, Revisions::One(named) if named != offer)
        && session.selection().has_check(&clients::CHECK.info);
    if !is_wanted || state.tools.asks_for_calls() {
        return None;
    }
    clients::visit_early(Prober::new(session, detection, state, offer, read), opening)
}

/// Returns the revision that was judged, if the server agreed to one.
fn judge(prober: &mut Prober, judged: &[Revision]) -> Option<Revision> {
    let ready = prober.open(judged)?.and_then(|()| prober.take_inventory());
    // Without a handshake a capable client needs no process of its own, so it comes before this one is ended.
    let mut order = ALL.to_vec();
    order.sort_by_key(|check| prober.is_modern() && std::ptr::eq(*check, &lifecycle::CHECK));
    probe_all(prober, &order, |prober, check| match &ready {
        Err(blocked) if !prober.survey.is_open => Err(blocked.clone()),
        _ => (check.probe)(prober),
    });
    let is_partial = ALL.iter().any(|check| !prober.session.selection().has_check(&check.info));
    if ready.is_ok() && is_partial && prober.session.record.judge.doubts_an_sdk() {
        // Where they cannot be sent, the findings stay the author's.
        let _ = signs::probe(prober);
    }
    if ready.is_ok() && prober.state.options.has_contract {
        // If that fails, the comparison says that it did not see the widgets.
        let _ = widgets::meet(prober);
    }
    prober.part();
    if prober.health.has_replicas {
        // A revision without sessions may work all the same.
        prober.session.stopped = None;
    }
    Some(prober.survey.revision)
}

/// All that can be judged of a server that will not talk to us.
fn judge_refusal(prober: &mut Prober) {
    prober.begin(named_revision(prober.state));
    let lack = prober.lack_of_credentials();
    probe_all(prober, ALL, |prober, check| match auth::is_of_chain(check) {
        true => prober.session.connect().and_then(|()| (check.probe)(prober)),
        false => Err(Blocked(lack.into())),
    });
    let advice = prober.advice_on_credentials(prober.allows_login == Some(true));
    prober.session.record.no_verdict(format!("{lack}: {advice}"));
}
