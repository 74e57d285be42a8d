//! Keeps one message of each client in flight on one link.

mod answers;

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, Instant};

use super::meter::Meter;
use super::replies::{self, CHECK};
use super::script::{END, LISTEN, Script};
use super::visitor::{Move, Visitor};
use super::{Follower, Plan};
use crate::basics::recent::Recent;
use crate::engine::report::Load;
use crate::engine::transcript::{Ending, Event, Exchange};
use crate::intent::Intent;
use crate::mcp::server::prober::Prober;
use crate::mcp::wire::headers::session_id_on;

/// Long enough not to be found in a reply by chance. Its channel is none of the prober's.
const FIRST_ID: u64 = 1_234_567_890;
const TICK: Duration = Duration::from_millis(25);
/// How long sessions are still ended after the last answer, and answers awaited after an interrupt.
const PARTING: Duration = Duration::from_secs(2);

fn channel_of(id: u64) -> u32 {
    id as u32 | 1 << 31
}

struct Flight {
    id: u64,
    visitor: usize,
    made: Move,
    /// Its latency counts from here.
    due: Instant,
    sent_at: Instant,
    bytes: usize,
    exchange: Exchange,
    /// The id of the last event of a stream that the server has closed, and the pause that it asks for.
    cursor: Option<(String, Duration)>,
    resumes_at: Option<Instant>,
}

pub struct Crowd<'c, 's, 'a> {
    prober: &'c mut Prober<'s, 'a>,
    plan: &'c Plan,
    scripts: Vec<Script>,
    visitors: Vec<Visitor>,
    ready: VecDeque<usize>,
    /// These have just failed, and wait for the next tick.
    resting: Vec<usize>,
    /// By channel.
    flights: HashMap<u32, Flight>,
    /// Ids whose response may still come, though nobody waits for it.
    given_up: Recent<u64>,
    sessions: HashSet<String>,
    /// Those that left without ending their session. It is ended after the load.
    vanished: Vec<Visitor>,
    /// The server lets no client end its session, so clients stay: it would have to keep every one.
    keeps_sessions: bool,
    meter: Meter,
    next_id: u64,
    /// Earlier requests have a token that was refused since.
    first_id_with_token: u64,
    token_has_worked: bool,
    visits: u64,
    /// The wait for one reply, which may be behind that of every other client.
    patience: Duration,
    started: Instant,
    /// With a rate, when the next message is due.
    due: Instant,
    paused_until: Instant,
    stopped: Option<Instant>,
}

impl<'c, 's, 'a> Crowd<'c, 's, 'a> {
    pub fn new(prober: &'c mut Prober<'s, 'a>, plan: &'c Plan, scripts: Vec<Script>) -> Self {
        prober.session.link.keep_connections();
        let slowest = scripts.iter().map(|script| script.slowest).max().unwrap_or_default();
        let now = prober.session.link.now();
        Self {
            patience: prober.session.timeout() + slowest * plan.clients as u32,
            prober,
            plan,
            scripts,
            visitors: (0..plan.clients).map(|_| Visitor::default()).collect(),
            ready: (0..plan.clients).collect(),
            resting: Vec::new(),
            flights: HashMap::new(),
            given_up: Recent::default(),
            sessions: HashSet::new(),
            vanished: Vec::new(),
            keeps_sessions: false,
            meter: Meter::new(plan),
            next_id: FIRST_ID,
            first_id_with_token: FIRST_ID,
            token_has_worked: true,
            visits: 0,
            started: now,
            due: now,
            paused_until: now,
            stopped: None,
        }
    }

    fn now(&self) -> Instant {
        self.prober.session.link.now()
    }

    pub fn run(mut self, follower: &mut dyn Follower) -> Load {
        let (mut next_tick, mut last_answer) = (self.started, self.started);
        let mut interrupted = None;
        loop {
            let now = self.now();
            if now >= next_tick {
                next_tick = now + TICK;
                interrupted = interrupted.or(follower.has_had_enough().then_some(now));
                self.tick(now, follower);
            }
            if now - self.started >= self.plan.duration || interrupted.is_some() {
                self.stop();
            }
            let next_send = self.send_all_due(now);
            if let Some(stopped) = self.stopped {
                let is_paused_too_long = self.flights.is_empty() && now - last_answer.max(stopped) > PARTING;
                let is_done = self.flights.is_empty() && self.ready.is_empty() && self.resting.is_empty();
                if is_done || is_paused_too_long || interrupted.is_some_and(|at| now - at > PARTING) {
                    return self.finish(stopped);
                }
            }
            let wait = next_send.map_or(next_tick, |at| at.min(next_tick)).saturating_duration_since(now);
            let mut events = self.prober.session.link.receive(wait);
            let now = self.now();
            let exit = events.pop_if(|event| matches!(event, Event::Exited { .. }));
            if exit.is_some() {
                // The connections that broke with it say no more.
                events.retain(|event| !matches!(event, Event::End { error: Some(_), .. }));
            }
            for event in events {
                last_answer = if self.flights.is_empty() { last_answer } else { now };
                self.take(event, now);
            }
            if let Some(exit) = exit {
                self.mourn(exit);
                return self.finish(now);
            }
        }
    }

    fn tick(&mut self, now: Instant, follower: &mut dyn Follower) {
        self.ready.extend(self.resting.drain(..));
        self.prober.renew_token_if_due();
        let overdue = self.flights.iter().filter(|(_, flight)| now - flight.sent_at > self.patience);
        for channel in overdue.map(|(channel, _)| *channel).collect::<Vec<_>>() {
            self.land(channel, Ending::TimedOut { seconds: self.patience.as_millis() as f64 / 1000.0 }, now);
        }
        let cut: Vec<_> = self.flights.extract_if(|_, flight| flight.resumes_at.is_some_and(|at| at <= now)).collect();
        for (_, flight) in cut {
            self.resume(flight);
        }
        if self.stopped.is_none() && self.meter.is_due(now - self.started) {
            follower.sample(&self.meter.sample(now - self.started, self.prober.session.link.footprint()));
        }
    }

    /// From now on, clients only leave.
    fn stop(&mut self) {
        if self.stopped.is_none() {
            self.stopped = Some(self.now());
            self.ready.extend(self.visitors.len()..self.visitors.len() + self.vanished.len());
            self.visitors.append(&mut self.vanished);
        }
    }

    fn give_up(&mut self, reason: String) {
        self.prober.session.record.no_verdict(reason);
        self.stop();
    }

    fn finish(self, stopped: Instant) -> Load {
        let streams = self.visitors.iter().filter_map(|visitor| visitor.stream);
        streams.chain(self.flights.keys().copied()).for_each(|channel| self.prober.session.link.hang_up(channel));
        if self.keeps_sessions {
            self.prober.session.record.note("it lets no client end its session, so each client kept one".into());
        }
        let load = self.meter.finish(self.plan.clients, self.stopped.unwrap_or(stopped) - self.started);
        replies::conclude(&mut self.prober.session.record, self.plan, &load);
        load
    }

    /// Says when a client that is ready may send, if one has to wait.
    fn send_all_due(&mut self, now: Instant) -> Option<Instant> {
        while let Some(&visitor) = self.ready.front() {
            let rate = self.plan.rate.filter(|_| self.stopped.is_none());
            let Some(made) = self.next_move(visitor) else {
                self.ready.pop_front();
                continue;
            };
            let due = if rate.is_some() { self.due } else { now };
            if due.max(self.paused_until) > now {
                return Some(due.max(self.paused_until));
            }
            self.due += rate.map_or(Duration::ZERO, |rate| Duration::from_secs_f64(1.0 / rate));
            self.ready.pop_front();
            self.send(visitor, made, due, now);
        }
        None
    }

    /// None once it has left for good.
    fn next_move(&mut self, index: usize) -> Option<Move> {
        let visitor = &mut self.visitors[index];
        if self.stopped.is_some() {
            visitor.leave();
        }
        if visitor.moves.front().is_some_and(|next| next.template == END) {
            visitor.stream.take().into_iter().for_each(|stream| self.prober.session.link.hang_up(stream));
            if visitor.session_id.is_none() || self.keeps_sessions {
                visitor.moves.clear();
            }
        }
        if visitor.moves.is_empty() && self.stopped.is_none() {
            self.visits += 1;
            if visitor.session_id.is_none() {
                // In threes, so that each era gets its share of the visits that listen or are rude.
                visitor.script = (self.visits / 3) as usize % self.scripts.len();
            }
            visitor.plan_visit(&self.scripts[visitor.script], self.visits);
        }
        visitor.moves.front().copied()
    }

    fn send(&mut self, index: usize, made: Move, due: Instant, now: Instant) {
        let (visitor, id) = (&mut self.visitors[index], self.next_id);
        self.next_id += 1;
        let template = &self.scripts[visitor.script].templates[made.template];
        let mut sent = template.fill(id, channel_of(id), visitor.session_id.as_deref());
        if let Some((head, halves)) = sent.http.as_mut().zip(made.dropped_after) {
            head.dropped_after = Some(sent.body.bytes().len() * halves / 2);
        }
        self.prober.session.link.send(&sent);
        visitor.moves.pop_front();
        if made.template == LISTEN {
            visitor.stream = Some(sent.channel);
            return self.ready.push_back(index);
        }
        let mut exchange = Exchange::new(CHECK.name, Intent::Unprobed, String::new());
        exchange.sent.push(sent);
        let flight =
            Flight { id, visitor: index, made, due, sent_at: now, bytes: 0, exchange, cursor: None, resumes_at: None };
        self.flights.insert(channel_of(id), flight);
    }

    /// Comes back for a response whose stream the server has closed.
    fn resume(&mut self, mut flight: Flight) {
        let visitor = &self.visitors[flight.visitor];
        let session_id = visitor.session_id.as_deref().or(session_id_on(&flight.exchange, channel_of(flight.id)));
        let mut sent = self.scripts[visitor.script].templates[LISTEN].fill(0, channel_of(self.next_id), session_id);
        self.next_id += 1;
        if let Some((head, (event_id, _))) = sent.http.as_mut().zip(flight.cursor.as_ref()) {
            head.headers.set("last-event-id", Some(event_id));
        }
        self.prober.session.link.send(&sent);
        let channel = sent.channel;
        flight.exchange.sent.push(sent);
        flight.resumes_at = None;
        self.flights.insert(channel, flight);
    }
}
