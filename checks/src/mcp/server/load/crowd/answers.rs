//! Hands each event to the message that it is for, and lets that client go on.

use std::time::{Duration, Instant};

use super::{Crowd, Flight, TICK, channel_of};
use crate::engine::body::Body;
use crate::engine::judge::Fault;
use crate::engine::session::{MAX_EXCHANGE_BYTES, MAX_EXCHANGE_EVENTS};
use crate::engine::throttle::retry_after;
use crate::engine::transcript::{Ending, Event, Exchange, Sent};
use crate::jsonrpc::server::caller::Caller;
use crate::jsonrpc::wire::is_response;
use crate::mcp::server::company::has_expired;
use crate::mcp::server::load::meter::Outcome;
use crate::mcp::server::load::replies::{self, CHECK, SERVED};
use crate::mcp::server::load::script::{END, OPEN};
use crate::mcp::server::load::visitor::Visitor;
use crate::mcp::wire::headers::session_id_on;
use crate::mcp::wire::streams::last_event;

/// For a rate limit that names no time.
const PAUSE: Duration = Duration::from_secs(1);
/// The request has timed out long before.
const LONGEST_RETRY: Duration = Duration::from_secs(86_400);
/// How the system says that the limit was ours.
const OUR_LIMITS: [&str; 2] = ["Too many open files", "assign requested address"];

impl Flight {
    /// Says whether the stream that has ended asks us to come back for the response, which is the server's right.
    fn plan_resuming(&mut self, channel: u32, now: Instant) -> bool {
        let (event_id, retry) = last_event(&self.exchange, channel);
        let (earlier_id, earlier_pause) = self.cursor.clone().unzip();
        let Some(event_id) = event_id.or(earlier_id) else { return false };
        let is_cut = self.exchange.status(channel) == Some(200) && !self.exchange.is_broken();
        let is_request = self.made.dropped_after.is_none() && self.exchange.sent[0].body.json().get("id").exists();
        if !is_cut || !is_request || self.exchange.messages().any(|(_, body)| is_response(body.json())) {
            return false;
        }
        let pause = retry.map(Duration::from_millis).or(earlier_pause).unwrap_or_default();
        (self.cursor, self.resumes_at) = (Some((event_id, pause)), Some(now + pause.min(LONGEST_RETRY)));
        true
    }
}

impl Crowd<'_, '_, '_> {
    pub(super) fn take(&mut self, event: Event, now: Instant) {
        let mut channel = event.channel();
        let (is_on_own, is_end) = (self.flights.contains_key(&channel), matches!(event, Event::End { .. }));
        let (mut is_reply, mut bytes) = (false, 0);
        if let Event::Message { body, .. } = &event {
            bytes = body.bytes().len();
            // Most answers need never be parsed.
            let may_ask = || str::from_utf8(body.bytes()).is_ok_and(|text| text.contains("\"method\""));
            if may_ask() && body.json().get("id").exists() {
                self.answer(body, channel);
            }
            let is_resumed = self.flights.get(&channel).is_some_and(|flight| flight.cursor.is_some());
            let may_stay_open = !is_on_own || is_resumed || self.scripts.iter().any(|it| it.has_open_streams);
            is_reply = may_stay_open && is_response(body.json());
            if is_reply && !is_on_own && self.scripts[0].is_shared {
                channel = body.json().get("id").integer().map_or(0, |id| channel_of(id as u64));
            }
        }
        let Some(flight) = self.flights.get_mut(&channel) else { return self.take_unasked(event, is_reply) };
        flight.bytes += bytes;
        flight.exchange.events.push(event);
        // In HTTP+SSE, the response comes after the end of its POST.
        let is_accepted = self.scripts[0].is_shared && matches!(flight.exchange.status(channel), Some(200..300));
        let script = &self.scripts[self.visitors[flight.visitor].script];
        if is_end && script.has_handshake() && !script.is_shared && flight.plan_resuming(channel, now) {
            self.prober.session.link.hang_up(channel);
        } else if is_reply || is_end && !is_accepted {
            self.land(channel, Ending::Settled, now);
        } else if flight.exchange.events.len() > MAX_EXCHANGE_EVENTS || flight.bytes - bytes > MAX_EXCHANGE_BYTES {
            self.land(channel, Ending::Flooded, now);
        }
    }

    /// Answers a request of the server.
    fn answer(&mut self, request: &Body, channel: u32) {
        let Some(answer) = self.prober.serve(request.json()) else { return };
        let listener = || self.visitors.iter().position(|visitor| visitor.stream == Some(channel));
        let visitor = self.flights.get(&channel).map(|flight| flight.visitor).or_else(listener);
        let body = Body::from(&answer);
        let http = match visitor.map(|index| &self.visitors[index]).filter(|_| !self.scripts[0].is_shared) {
            Some(visitor) => Some(self.scripts[visitor.script].survey.head_for(visitor.session_id.as_deref(), &body)),
            None => self.prober.head(&body),
        };
        self.prober.session.link.send(&Sent { channel: channel_of(self.next_id), body, http });
        self.next_id += 1;
    }

    /// What comes on a shared connection, or on a GET stream, and is for no request in flight.
    fn take_unasked(&mut self, event: Event, is_reply: bool) {
        let (channel, script) = (event.channel(), &self.scripts[0]);
        let is_listened_to = || self.visitors.iter().any(|visitor| visitor.stream == Some(channel));
        let is_shared = script.is_shared && Some(channel) == self.prober.client.stream.or(Some(0));
        let is_read = match event {
            Event::Message { sse: Some(_), .. } => is_shared || is_listened_to(),
            Event::Message { .. } | Event::Unframed { .. } => is_shared,
            _ => false,
        };
        if !is_read {
            return;
        }
        let exchange = Exchange { check: CHECK.name.into(), ..Exchange::unprobed(Vec::new(), vec![event]) };
        let id = exchange.messages().next().map(|(_, body)| body.json().get("id")).filter(|_| is_reply);
        if id.and_then(|id| id.integer()).is_some_and(|id| self.given_up.may_have(&(id as u64))) {
            return;
        }
        let place = if is_shared { "that no open request has asked for" } else { "on a GET stream" };
        let mixed_up = id.map(|id| Fault::at(id, format!("under load, it sent a response {place}")).cause("stray"));
        let outcome = replies::audit(&script.survey, &exchange, mixed_up, &mut self.prober.session.record.judge);
        if outcome == Outcome::Unjudged {
            // Any open request may have lost its response.
            self.flights.retain(|_, _| !is_shared);
            self.stop();
        }
    }

    pub(super) fn mourn(&mut self, exit: Event) {
        let sent = self.flights.values().min_by_key(|flight| flight.id).map(|oldest| oldest.exchange.sent.clone());
        let exchange =
            Exchange { check: CHECK.name.into(), ..Exchange::unprobed(sent.unwrap_or_default(), vec![exit]) };
        let message = format!("under load, {}", exchange.silence(0));
        self.prober.session.record.judge.turn_to(None);
        self.prober.session.record.judge.audit(CHECK.name, &exchange).broke(&SERVED, Fault::new(message).cause("exit"));
        for flight in std::mem::take(&mut self.flights).into_values() {
            let template = &self.scripts[self.visitors[flight.visitor].script].templates[flight.made.template];
            self.meter.count(&template.name, Outcome::Failed, Duration::ZERO);
        }
        self.prober.session.disconnect(Duration::ZERO);
    }

    /// Judges and counts a message, and lets its client go on.
    pub(super) fn land(&mut self, channel: u32, ending: Ending, now: Instant) {
        let Some(mut flight) = self.flights.remove(&channel) else { return };
        if ending != Ending::Settled {
            self.given_up.insert(flight.id, ());
        }
        if !self.scripts[0].is_shared || ending != Ending::Settled {
            self.prober.session.link.hang_up(channel);
        }
        flight.exchange.ending = ending;
        if flight.made.dropped_after.is_some() {
            self.vanish_if_early(flight.visitor, now);
            return self.ready.push_back(flight.visitor);
        }
        if flight.exchange.status(channel) == Some(401) && self.has_newer_token(&flight) {
            self.visitors[flight.visitor].moves.push_front(flight.made);
            return self.ready.push_back(flight.visitor);
        }
        if let Some(reason) = obstacle(&flight.exchange, channel) {
            self.give_up(reason);
            self.visitors[flight.visitor].session_id = None;
            return;
        }
        let outcome = if flight.made.template == END { self.end_session(&flight) } else { self.judge(&mut flight) };
        if outcome == Outcome::Unjudged {
            self.ready.push_back(flight.visitor);
            return self.stop();
        }
        self.token_has_worked |= outcome == Outcome::Served && flight.id >= self.first_id_with_token;
        let visitor = &mut self.visitors[flight.visitor];
        if self.stopped.is_none() || flight.made.template != END {
            let name = &self.scripts[visitor.script].templates[flight.made.template].name;
            self.meter.count(name, outcome, now - flight.due);
        }
        match outcome {
            Outcome::Served => return self.ready.push_back(flight.visitor),
            Outcome::Limited => {
                let pause = flight.exchange.head(channel).and_then(|(_, headers)| retry_after(headers));
                self.paused_until = self.paused_until.max(now + pause.unwrap_or(PAUSE).max(TICK));
                self.due = self.due.max(self.paused_until);
                visitor.moves.push_front(flight.made);
            }
            _ if has_expired(&flight.exchange) || flight.made.template <= END => visitor.leave(),
            _ => {}
        }
        self.resting.push(flight.visitor);
    }

    /// Gets one if the request had the latest. A token that has never worked is not replaced.
    fn has_newer_token(&mut self, refused: &Flight) -> bool {
        if refused.id >= self.first_id_with_token
            && std::mem::take(&mut self.token_has_worked)
            && self.prober.get_new_token(&refused.exchange)
        {
            self.first_id_with_token = self.next_id;
        }
        refused.id < self.first_id_with_token
    }

    /// After the warm-up, a session that is left open would look like a leak.
    fn vanish_if_early(&mut self, index: usize, now: Instant) {
        let is_early = now - self.started < self.plan.warm_up() && self.stopped.is_none();
        let visitor = &mut self.visitors[index];
        if is_early && visitor.session_id.is_some() && self.vanished.len() < self.plan.clients && !self.keeps_sessions {
            self.vanished.push(Visitor {
                script: visitor.script,
                session_id: visitor.session_id.take(),
                ..Visitor::default()
            });
        }
    }

    fn end_session(&mut self, flight: &Flight) -> Outcome {
        let channel = channel_of(flight.id);
        if flight.exchange.is_throttled(channel) {
            return Outcome::Limited;
        }
        match flight.exchange.status(channel) {
            Some(200..300 | 401 | 404) | None => {
                self.visitors[flight.visitor].session_id.take().iter().for_each(|id| _ = self.sessions.remove(id));
            }
            Some(_) => self.keeps_sessions = true,
        }
        if flight.exchange.status(channel).is_some() { Outcome::Served } else { Outcome::Failed }
    }

    fn judge(&mut self, flight: &mut Flight) -> Outcome {
        let (visitor, channel) = (&mut self.visitors[flight.visitor], channel_of(flight.id));
        let (script, session) = (&mut self.scripts[visitor.script], &mut *self.prober.session);
        let mut mixed_up = None;
        match session_id_on(&flight.exchange, channel).filter(|_| script.has_handshake()) {
            Some(id) if flight.made.template == OPEN && self.sessions.insert(id.into()) => {
                visitor.session_id = Some(id.into());
                self.meter.total.sessions += 1;
            }
            Some(id) if Some(id) != visitor.session_id.as_deref() && self.sessions.contains(id) => {
                mixed_up =
                    Some(Fault::new("under load, a client was given the session id of another").cause("session"));
            }
            _ => {}
        }
        let print = Some(replies::print_of(&flight.exchange, flight.id));
        if mixed_up.is_none() && script.templates[flight.made.template].sound == print {
            return Outcome::Served;
        }
        let log = session.link.take_log();
        if flight.exchange.messages().next().is_none() || flight.exchange.status(channel) >= Some(500) {
            flight.exchange.set_log(&log);
        }
        flight.exchange.probe = script.templates[flight.made.template].name.clone();
        script.survey.session_id.clone_from(&visitor.session_id);
        let before = session.record.judge.faults_seen();
        let outcome = replies::audit(&script.survey, &flight.exchange, mixed_up, &mut session.record.judge);
        if outcome == Outcome::Served && session.record.judge.faults_seen() == before {
            script.templates[flight.made.template].sound = print;
        }
        outcome
    }
}

/// Why the load cannot go on, through no fault of the server.
fn obstacle(exchange: &Exchange, channel: u32) -> Option<String> {
    if let Some(status @ (401 | 403)) = exchange.status(channel).filter(|_| !exchange.sent[0].body.is_blank()) {
        return Some(format!("under load, it began to refuse the credentials or the address (HTTP {status})"));
    }
    let error = exchange.error(channel).filter(|error| OUR_LIMITS.iter().any(|limit| error.contains(limit)))?;
    Some(format!("this machine cannot keep up ({error}): lower --clients or --rate"))
}
