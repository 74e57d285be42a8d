//! Talks CGP over a session: handshakes, requests and restarts.

mod asking;
mod search;

use std::cell::Cell;
use std::collections::HashSet;
use std::io::Read;
use std::time::Duration;

use serde_json::{Value, json};

use super::survey::{MAX_REMEMBERED, Survey};
use super::turn::is_repeat;
use super::{VERSION, checks, range};
use crate::Protocol;
use crate::fingerprint::fingerprint;
use crate::json::Node;
use crate::run::Auditor;
use crate::session::{Blocked, PARTING, Session, Step};
use crate::transcript::{Body, Entry, Exchange};

pub const LATER_MINOR: &str = "contextgraph/1.7";
const MAX_REHASHED_BYTES: u64 = 1 << 30;

pub struct Prober<'s, 'a> {
    pub session: &'s mut Session<'a>,
    pub survey: Survey,
    /// The query that the survey got most from, without its limits.
    search: Value,
    /// The limits under which it got them.
    widest: (usize, u64),
    /// How the search has been changed for the time being, in words.
    variation: &'static str,
    /// The opening handshake was not acknowledged, so its parts must be tried one by one.
    pub(super) opening_failed: bool,
    requests: usize,
    /// How long it has been waited for since it last served a query.
    outage: Duration,
    hashed_bytes: u64,
    checked_claims: HashSet<u64>,
}

/// A reply envelope, or a line that was clearly meant as one.
pub fn is_reply(body: &Body) -> bool {
    match body.json().get("type").str() {
        Some(kind) => ["handshake_ack", "frames", "verified", "error"].contains(&kind),
        None => {
            let text = body.text();
            let names = |kind: &&str| text.contains(kind);
            text.trim_start_matches(['\u{feff}', ' ']).starts_with('{')
                && ["\"handshake_ack\"", "\"frames\"", "\"verified\"", "\"result\""].iter().any(names)
        }
    }
}

pub fn first_reply(exchange: &Exchange) -> Node<'_> {
    exchange.messages().find(|(_, body)| is_reply(body)).map_or(Node::absent(), |(_, body)| body.json())
}

pub fn handshake(version: &str) -> Value {
    json!({"type": "handshake", "protocol_version": version})
}

/// Sends the first handshake of a run. It is that of a later 1.x host, so one start proves H1 and U1.
pub fn opening(session: &mut Session) -> Exchange {
    let mut exchange = Exchange::new("handshake", "handshake-later", "handshake of a later 1.x host");
    let mut request = handshake(LATER_MINOR);
    request["future_member"] = json!({"ignored": true});
    session.send(&mut exchange, &request);
    exchange
}

/// Skips the replies to `strays` lines that were not CGP. Says whether the connection is still fit for use.
pub fn resync(session: &mut Session, opened: &mut Exchange, strays: usize) -> bool {
    let Some(ack) = opened.messages().position(|(_, body)| is_reply(body)) else { return false };
    let mut rest = session.exchange("resync", "");
    rest.events = opened.events.split_off(ack + 1);
    let mut request = json!({"type": "query", "query": {"goal": "resync", "max_frames": 1, "max_tokens": 4096}});
    if first_reply(opened).get("capabilities").get("correlation").is_true() {
        request["id"] = "resync".into();
    }
    let is_refusal = |body: &Body| body.json().get("code").is("bad_request");
    let refusals = |exchange: &Exchange| exchange.messages().filter(|(_, body)| is_refusal(body)).count();
    let patience = session.patience();
    // Replies may overtake each other, so refusals that the first answer passed get a second round trip to arrive.
    for asked in 1..=2 {
        session.send(&mut rest, &request);
        session.linger(&mut rest, patience, |rest| {
            refusals(rest) > strays || rest.messages().count() >= refusals(rest) + asked
        });
        let answers: Vec<_> = rest.messages().filter(|(_, body)| !is_refusal(body)).collect();
        let in_step = answers.len() == asked
            && answers.iter().all(|(_, answer)| {
                answer.json().get("type").is("frames") && answer.json().get("id").str() == request["id"].as_str()
            });
        if !in_step || rest.is_broken() {
            return false;
        }
        if refusals(&rest) == strays {
            return true;
        }
    }
    // A provider that refused only some of them may still be about to refuse the rest.
    refusals(&rest) == 0
}

impl<'s, 'a> Prober<'s, 'a> {
    pub fn new(session: &'s mut Session<'a>) -> Self {
        let transport = session.link.transport();
        session.record(&Entry::Begin { protocol: Protocol::Cgp, transport, revision: None });
        let (survey, search) = (Survey::new(transport), json!({"goal": search::SEARCHES[0].0}));
        Self {
            session,
            survey,
            search,
            variation: "",
            widest: (8, 4096),
            opening_failed: false,
            requests: 0,
            outage: Duration::ZERO,
            hashed_bytes: 0,
            checked_claims: Default::default(),
        }
    }

    pub(super) fn note(&mut self, entry: &Entry) {
        self.session.record(entry);
        self.survey.read(entry, &mut self.session.judge);
    }

    /// Puts an exchange on the record and audits it.
    pub fn commit(&mut self, exchange: Exchange) -> Exchange {
        if self.session.is_turned_away() {
            return exchange;
        }
        self.session.settle(&exchange);
        self.rehash_cited_files(&exchange);
        let entry = Entry::Exchange(exchange);
        self.note(&entry);
        let Entry::Exchange(exchange) = entry else { unreachable!("built just above") };
        exchange
    }

    fn rehash_cited_files(&mut self, exchange: &Exchange) {
        if !self.session.options.selection.has_check(checks::REHASHING) {
            return;
        }
        let frames = exchange.messages().flat_map(|(_, body)| body.json().get("result").get("frames").items());
        for (declared, place) in frames.flat_map(checks::cited_files) {
            // A file may change during a run, so each new claim about it is checked afresh.
            let claim = fingerprint((&place, declared.str()));
            if self.checked_claims.len() >= MAX_REMEMBERED || !self.checked_claims.insert(claim) {
                continue;
            }
            let (uri, range) = place;
            let digest = self.session.link.open_cited(&uri).and_then(|file| {
                let allowance = MAX_REHASHED_BYTES - self.hashed_bytes;
                let mut file = file.take(allowance);
                let digest = range::digest_of(&mut file, range.as_deref());
                self.hashed_bytes += allowance - file.limit();
                if file.limit() == 0 { Err("1 GiB of files was already read".into()) } else { digest }
            });
            self.note(&Entry::Rehashed { uri, range, digest });
        }
    }

    /// Waits until each request in the exchange has a reply.
    pub(super) fn await_replies(&mut self, exchange: &mut Exchange) {
        if self.session.is_http() {
            return self.session.wait(exchange, Exchange::all_ended);
        }
        let (survey, seen, fresh) = (&self.survey, Cell::new(0), Cell::new(0));
        self.session.wait(exchange, |exchange| {
            for (_, body) in exchange.messages().skip(seen.get()) {
                seen.set(seen.get() + 1);
                fresh.set(fresh.get() + usize::from(is_reply(body) && !is_repeat(survey, exchange, body)));
            }
            fresh.get() >= exchange.sent.len()
        });
    }

    /// Sends requests together and waits, without putting them on the record.
    pub(super) fn attempt(&mut self, intent: &str, probe: &str, requests: &[Value]) -> Exchange {
        let mut exchange = self.session.exchange(intent, probe);
        for request in requests {
            self.session.send(&mut exchange, request);
        }
        self.await_replies(&mut exchange);
        exchange
    }

    /// Starts the provider afresh.
    pub(super) fn restart(&mut self) -> Step {
        let was_lost = !self.session.is_connected() && self.survey.is_acknowledged();
        self.part();
        self.session.connect()?;
        self.note(&Entry::Connected);
        if was_lost && self.session.is_http() {
            // A server cannot be started again, and a dead one must not be blamed for every later probe.
            let exchange = self.attempt("handshake", "", &[handshake(VERSION)]);
            if !first_reply(&exchange).exists() {
                self.session.disconnect(Duration::ZERO);
                return Err(Blocked("the provider stopped serving".into()));
            }
        }
        Ok(())
    }

    /// Lets a running provider end the way the protocol says, so that it frees what it holds.
    pub fn part(&mut self) {
        if self.session.is_connected() && !self.session.is_http() {
            let mut unjudged = self.session.exchange("shutdown", "");
            self.session.send(&mut unjudged, &json!({"type": "shutdown"}));
            self.session.disconnect(PARTING);
        }
    }

    /// Makes the first handshake.
    pub fn open(&mut self, opened: Option<Exchange>) -> Step {
        self.session.check = "handshake";
        let mut first = match opened {
            Some(opened) => opened,
            None => {
                self.restart().inspect_err(|blocked| self.session.no_verdict(&blocked.0))?;
                opening(self.session)
            }
        };
        self.await_replies(&mut first);
        self.opening_failed = !checks::is_usable_ack(first_reply(&first));
        if self.opening_failed {
            self.session.settle(&first);
            self.restart()?;
            first = self.attempt("handshake", "handshake", &[handshake(VERSION)]);
            if let Some(reason) = crate::detect::never_reached(&first, self.session) {
                self.session.no_verdict(&reason);
                return Err(Blocked(reason));
            }
        }
        self.commit(first);
        if self.survey.is_acknowledged() { Ok(()) } else { Err(Blocked("the handshake failed".into())) }
    }

    /// Makes sure of a connection that has shaken hands.
    pub fn ready(&mut self) -> Step {
        self.session.may_probe()?;
        if self.session.is_connected() {
            return Ok(());
        }
        self.restart()?;
        if self.session.is_http() {
            return Ok(());
        }
        let exchange = self.attempt("handshake", "handshake after a restart", &[handshake(VERSION)]);
        if checks::is_usable_ack(first_reply(&self.commit(exchange))) {
            return Ok(());
        }
        self.session.disconnect(Duration::ZERO);
        Err(Blocked("the provider did not come back after a restart".into()))
    }

    /// A request of this type, with an id if the provider declared correlation.
    pub fn envelope(&mut self, kind: &str, member: &str, payload: Value) -> Value {
        let mut request = json!({"type": kind, member: payload});
        if self.survey.correlates() {
            self.requests += 1;
            request["id"] = format!("q{}", self.requests).into();
        }
        request
    }
}
