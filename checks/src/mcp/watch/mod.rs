//! Judges both sides of a conversation that it takes no part in.

mod service;

use std::time::Duration;

use super::client::listener::Listener;
use super::client::observe::CHECKS as OF_CLIENT;
use super::server::check::Check;
use super::server::checks::{capabilities, observing};
use super::surface::subjects::subjects;
use super::surface::survey::Survey;
use super::wire::messages::meta;
use super::wire::revisions::Feature;
use crate::engine::body::Body;
use crate::engine::check::audit_all;
use crate::engine::conversation::{ConversationSetup, TimedTurn, Turn};
use crate::engine::judge::Judge;
use crate::engine::report::{Report, Side, UsageOutcome};
use crate::engine::rule::CheckInfo;
use crate::engine::transcript::{Ending, Entry, Event, Exchange, Sent};
use crate::json::Node;
use crate::jsonrpc::answers;
use crate::jsonrpc::matching::{Call, Matched};
use crate::jsonrpc::pairing::Pairing;
use crate::jsonrpc::server::ids;
use crate::options::{ReportOptions, Revision};

/// These do the server's real work, which may take any time.
const UNHURRIED: [&str; 5] = ["tools/call", "tasks/result", "resources/read", "prompts/get", "completion/complete"];
/// The first response may take this many times as long as another.
const START_FACTOR: u32 = 4;
/// A client that cancels after this many timeouts has given up, and not just changed its mind.
const GIVING_UP: u32 = 6;

/// A server that is watched.
struct Watched {
    survey: Survey,
    pairing: Pairing,
    patience: Duration,
    /// Until the two agree on a revision that is known here, only the rules of JSON-RPC hold.
    checks: Vec<&'static Check>,
    has_revision: bool,
    has_spoken: bool,
    /// No more turns come.
    is_over: bool,
    is_left: bool,
    /// The numbers of the latest message that said that the tools changed, and of the request for their list.
    changed_at: u64,
    listed_at: u64,
}

/// All the conversations of one run or recording.
#[derive(Default)]
pub struct Conversations {
    client: Listener,
    server: Option<Watched>,
    now: Duration,
    is_over: bool,
}

fn is_of_jsonrpc(check: &Check) -> bool {
    crate::jsonrpc::checks().iter().any(|own| own.name == check.info.name)
}

/// Which request a notification is about.
fn belongs(request: Node, message: Node) -> bool {
    let (params, token) = (request.get("params"), message.get("params").get("progressToken"));
    match message.get("method").str() {
        _ if request.get("method").is("initialize") => true,
        Some("notifications/progress") => {
            token.is_set() && token.value() == params.get("_meta").get("progressToken").value()
        }
        Some("notifications/message") => meta(params, "logLevel").exists(),
        _ => false,
    }
}

/// The version that an exchange shows both to speak. A probe for an era that the server lacks shows none.
fn agreed_version<'e>(matched: &Matched<'e>) -> Option<&'e str> {
    let call = matched.requests().find(|call| call.succeeded())?;
    let [offered, asked] = [call.result(), call.params()].map(|part| part.get("protocolVersion").str());
    let is_modern = call.result().get("resultType").exists() || call.result().get("supportedVersions").exists();
    match call.method() {
        "initialize" => offered.filter(|version| version.starts_with("20")).or(asked),
        _ => meta(call.params(), "protocolVersion").str().filter(|_| is_modern),
    }
}

impl Watched {
    fn new(setting: &ConversationSetup) -> Self {
        Self {
            survey: Survey::watched(setting.transport),
            pairing: Pairing::default(),
            patience: Duration::try_from_secs_f64(setting.seconds).unwrap_or_default(),
            checks: observing().filter(|check| is_of_jsonrpc(check)).collect(),
            has_revision: false,
            has_spoken: false,
            is_over: false,
            is_left: false,
            changed_at: 0,
            listed_at: 0,
        }
    }

    fn send(&mut self, sent: Sent) {
        let method = sent.body.json().get("method");
        if method.is("notifications/cancelled") {
            self.pairing.cancel(sent.body.json().get("params").get("requestId"), self.patience);
        }
        let stands = method.is("subscriptions/listen") || sent.http.is_none() && self.survey.is_forbidden(&sent.body);
        self.pairing.send(sent, stands);
    }

    fn receive(&mut self, event: Event, judge: &mut Judge) {
        match &event {
            Event::Exited { status, .. } if !self.has_spoken && !self.is_left => {
                let reason = format!("could not start: the process {status} before it wrote a message");
                judge.note(&Entry::NoVerdict { reason });
                self.pairing = Pairing::default();
            }
            Event::Exited { .. } => {
                self.is_over = true;
                self.pairing.finish(Some(&event).filter(|_| !self.is_left));
            }
            _ => {
                if let Event::Message { body, .. } = &event {
                    self.has_spoken = true;
                    if body.json().get("method").is("notifications/tools/list_changed") {
                        self.changed_at = number_of(body);
                    }
                }
                self.pairing.receive(event, &self.survey.ledger, belongs)
            }
        }
    }

    fn turn_to_revision_of(&mut self, exchange: &Exchange, judge: &mut Judge) {
        let matched = Matched::observed(exchange, &self.survey.ledger, &|_| false);
        let Some(version) = agreed_version(&matched) else { return };
        match Revision::from_date(version) {
            Some(revision) if self.has_revision && revision == self.survey.revision => {}
            Some(revision) => {
                self.survey.turn_to(revision);
                (self.checks, self.has_revision) = (observing().collect(), true);
            }
            None => judge.note(&Entry::Note(format!("the revision {version} is not known here, and is not judged"))),
        }
    }

    /// Real work may take any time, so silence is no fault. But a call that hung is no pass either.
    fn doubt(&self, exchange: &Exchange) -> Option<String> {
        let Ending::TimedOut { seconds } = exchange.ending else { return None };
        let method = exchange.sent.first()?.body.json().get("method").str()?;
        let patience = self.patience.saturating_mul(if self.is_over { 1 } else { GIVING_UP });
        let has_hung = UNHURRIED.contains(&method) && seconds >= patience.as_secs_f64();
        has_hung.then(|| format!("{method} was never answered: it was open for {seconds} s (--timeout)"))
    }

    fn read_ready(&mut self, judge: &mut Judge) {
        while let Some(exchange) = self.pairing.take() {
            if let Some(reason) = self.doubt(&exchange) {
                judge.note(&Entry::NoVerdict { reason });
            }
            if exchange.sent.iter().any(|sent| !self.survey.is_open || sent.body.json().get("method").is("initialize"))
            {
                self.turn_to_revision_of(&exchange, judge);
            }
            if let Some(Sent { body, .. }) = exchange.sent.first() {
                let is_list = body.json().get("method").is("tools/list");
                self.listed_at = if is_list { number_of(body) } else { self.listed_at };
                self.survey.lists[0].is_outdated = self.changed_at > self.listed_at.min(number_of(body));
            }
            let Self { survey, checks, patience, has_revision, .. } = self;
            judge.enter(Some(survey.revision.date()).filter(|_| *has_revision));
            survey.take_in(&exchange, judge, |survey, matched, judge| {
                audit_all(checks, Some(survey), judge, &exchange, &subjects(survey, matched), |check, audit| {
                    check.observe.iter().for_each(|read| read(survey, matched, audit));
                    // A server of the other era may ignore the probe for it, or end on it.
                    let is_owed = matched.requests().all(|call| match call.method() {
                        "server/discover" => *has_revision && survey.has(Feature::Stateless),
                        method => *has_revision || method == "initialize",
                    });
                    if check.info.name == ids::CHECK.info.name && is_owed {
                        answers::observe(matched, audit, |call| patience_for(call, *patience), None);
                    } else if check.info.name == capabilities::CHECK.info.name {
                        service::observe(survey, matched, audit);
                    }
                });
            });
        }
    }
}

fn number_of(body: &Body) -> u64 {
    body.moment().map_or(0, |moment| moment.order)
}

fn patience_for(call: &Call, usual: Duration) -> Option<Duration> {
    match call.method() {
        "initialize" => Some(usual.saturating_mul(START_FACTOR)),
        method => Some(usual).filter(|_| !UNHURRIED.contains(&method)),
    }
}

impl Conversations {
    pub fn hear(&mut self, mut heard: TimedTurn, judge: &mut Judge) {
        let refusal = match &heard.turn {
            _ if self.is_over => return,
            Turn::Lost(reason) => Some(reason.clone()),
            Turn::Sent(sent) if self.server.as_ref().is_some_and(|server| !server.has_spoken) => {
                let is_foreign = sent.body.json().get("type").exists() && !sent.body.json().get("method").exists();
                is_foreign.then(|| "the conversation is not in MCP".into())
            }
            _ => None,
        };
        if let Some(reason) = refusal {
            self.is_over = true;
            return judge.note(&Entry::NoVerdict { reason });
        }
        self.now = Duration::from_micros(heard.at);
        self.client.hear(&mut heard, judge);
        if let Turn::Opened(setting) = &heard.turn {
            self.server = setting.scene.is_none().then(|| Watched::new(setting));
        }
        let Some(server) = &mut self.server else { return };
        server.pairing.now = self.now;
        match heard.turn {
            Turn::Sent(sent) => server.send(sent),
            Turn::Received(event) => server.receive(event, judge),
            Turn::Left {} => server.is_left = true,
            _ => {}
        }
        server.read_ready(judge);
    }

    /// Whether it is a real server's. Such a conversation may end anywhere.
    pub fn is_watched(&self) -> bool {
        self.server.is_some()
    }

    pub fn conclude(mut self, mut judge: Judge, asked: &ReportOptions) -> Report {
        let Some(mut server) = self.server else { return self.client.conclude(judge, asked) };
        if !self.is_over {
            server.is_over = true;
            server.pairing.finish(None);
            server.read_ready(&mut judge);
            self.client.finish(self.now, &mut judge);
        }
        if !server.has_revision {
            let known = Feature::Stateless.newest();
            let reason = format!("the two never agreed on a revision of MCP, up to {known}");
            judge.note(&Entry::NoVerdict { reason });
        }
        for check in observing() {
            let reason = (check.gate)(&server.survey).filter(|_| server.has_revision);
            let skip = |reason| Entry::Skipped { check: check.info.name.into(), rule: None, reason };
            reason.into_iter().for_each(|reason| judge.note(&skip(reason)));
        }
        let checks: Vec<&CheckInfo> = observing().map(|check| &check.info).chain(OF_CLIENT).collect();
        let mut report = judge.conclude("mcp", &checks, asked);
        let is_of_client = |name: &str| OF_CLIENT.iter().any(|check| check.name == name);
        report.take_sides(|check| if is_of_client(check) { Side::Client } else { Side::Server });
        // No flag makes the client do more.
        report.offers.iter_mut().for_each(|offer| offer.flag = None);
        for tool in report.tools.iter_mut().filter(|tool| tool.outcome == UsageOutcome::NotCalled) {
            tool.detail = "the client did not call it".into();
        }
        report
    }
}
