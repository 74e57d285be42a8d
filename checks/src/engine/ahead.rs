//! Sends HTTP requests before their turn, so that a distant server's round trips overlap.
//!
//! Probes are still made one after another. A check only says which requests are coming; when a probe then sends one of
//! them, it is handed the response that is already under way. Whatever was not announced goes alone.

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use super::body::Body;
use super::link::Link;
use super::throttle::retry_after;
use super::transcript::{Event, Sent};

/// How many requests are in flight, unless the user says.
const USUAL_WIDTH: usize = 8;
/// A server that has answered within this time gains little, and is likely one that stays down after a crash.
const NEAR: Duration = Duration::from_millis(10);
/// Requests leave at least this far apart, so that they arrive in their order.
const MIN_GAP: Duration = Duration::from_millis(1);
const MAX_HELD_BYTES: usize = 48 << 20;
const EVENT_BYTES: usize = 2 << 10;
/// These may be about the other requests in flight, or about a token that they all carry.
const BUSY: [u16; 9] = [401, 408, 409, 423, 425, 429, 502, 503, 504];

/// An event with the time at which it was taken in.
pub(super) type Arrival = (Instant, Event);

struct Flight {
    sent: Sent,
    left: Option<Instant>,
    events: Vec<Arrival>,
    /// When it got a message of the provider's, or its end.
    answered: Option<Instant>,
    /// It ended in an error, or its answer went astray.
    is_lost: bool,
    /// It was turned away, and may be sent again from then on.
    busy_until: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Ahead {
    /// What the user asked for.
    pub width: Option<usize>,
    /// The wait for one reply.
    limit: Duration,
    /// Tells a message of the provider from a keep-alive or an error page.
    pub is_own: Option<fn(&Body) -> bool>,
    /// The server has minded company, so all goes alone from now on.
    pub is_stopped: bool,
    /// A probe is being made again, and has to go alone.
    pub is_paused: bool,
    /// A response was handed over since this was last cleared.
    pub has_handed_over: bool,
    /// Several requests went unanswered together, so any of them may be the cause.
    pub is_cause_unclear: bool,
    /// The quickest answer so far, and the request that is being timed.
    quickest: Option<Duration>,
    timed: Option<(u32, Instant)>,
    flights: VecDeque<Flight>,
    gap: Duration,
    last_left: Option<Instant>,
    last_answered: Option<Instant>,
    /// What the next wait of a probe gets.
    arrived: Vec<Arrival>,
    /// The channels of requests without a body, which may stay open as streams.
    streams: HashSet<u32>,
    abandoned: HashSet<u32>,
}

fn weight((_, event): &Arrival) -> usize {
    EVENT_BYTES + if let Event::Message { body, .. } = event { body.weight() } else { 0 }
}

impl Flight {
    fn is_open(&self) -> bool {
        self.left.is_some() && self.answered.is_none()
    }

    fn is_for(&self, wanted: &Sent) -> bool {
        self.sent.body.bytes() == wanted.body.bytes() && self.sent.http == wanted.http
    }
}

impl Ahead {
    pub fn new(limit: Duration) -> Self {
        Self { limit, ..Self::default() }
    }

    /// How many requests may be in flight now.
    pub fn width(&self) -> usize {
        let is_far = self.quickest.is_some_and(|time| time > NEAR);
        if self.is_stopped { 1 } else { self.width.unwrap_or(if is_far { USUAL_WIDTH } else { 1 }) }
    }

    /// Takes the requests that are coming, in their order. Those that `may_crash` a server are spread over the whole
    /// round trip, so that each is dealt with before the next arrives. So are many, where that costs little.
    pub fn plan(&mut self, link: &mut dyn Link, coming: Vec<Sent>, may_crash: bool) {
        self.land(link);
        self.abandon(link, self.flights.len());
        let shares = self.width() * if may_crash || coming.len() > 4 * self.width() { 1 } else { 4 };
        self.gap = MIN_GAP.max(self.quickest.unwrap_or_default() / shares as u32);
        let flight =
            |sent| Flight { sent, left: None, events: Vec::new(), answered: None, is_lost: false, busy_until: None };
        self.flights = coming.into_iter().map(flight).collect();
    }

    /// Forgets all that belongs to a connection which has been closed.
    pub fn reset(&mut self) {
        (self.flights, self.arrived, self.streams, self.abandoned, self.has_handed_over) = Default::default();
    }

    /// Sends a message that did not go ahead.
    pub fn send(&mut self, link: &mut dyn Link, sent: &Sent) {
        if sent.http.is_some() {
            self.timed = Some((sent.channel, link.now()));
            self.streams.extend(sent.body.bytes().is_empty().then_some(sent.channel));
        }
        link.send(sent);
    }

    /// The channel on which `wanted` went ahead, and when. Its events come with the next [`Self::receive`].
    /// `after` is the channel of the first message of its probe, which it has to follow.
    pub fn claim(&mut self, link: &mut dyn Link, wanted: &Sent, after: Option<u32>) -> Option<(u32, Instant)> {
        let fits = |flight: &Flight| flight.is_for(wanted) && after < Some(flight.sent.channel);
        let place = if self.is_paused { None } else { self.flights.iter().position(fits) };
        let Some(place) = place else {
            // A probe that was not announced goes alone.
            if after.is_none() {
                self.land(link);
            }
            return None;
        };
        if place > 0 {
            self.land(link);
            self.abandon(link, place.min(self.flights.len()));
        }
        self.fly(link, true, |flights| flights.front().is_none_or(|first| first.answered.is_some()));
        let Flight { sent, left, events, .. } = self.take_first(link)?;
        self.arrived.extend(events);
        self.has_handed_over = true;
        Some((sent.channel, left?))
    }

    /// The first request, unless it has to be sent again. Any trouble ends the sending ahead.
    fn take_first(&mut self, link: &mut dyn Link) -> Option<Flight> {
        let Flight { left, answered, is_lost, busy_until, .. } = *self.flights.front()?;
        let is_timely = left.zip(answered).is_some_and(|(left, answered)| answered - left <= self.limit);
        if is_timely && !is_lost && busy_until.is_none() {
            return self.flights.pop_front();
        }
        self.is_stopped |= left.is_some();
        self.land(link);
        if let Some(until) = busy_until {
            self.abandon(link, self.flights.len().min(1));
            let pause = until.saturating_duration_since(link.now());
            link.sleep(pause);
            return None;
        }
        if left.is_some() {
            self.is_cause_unclear = self.flights.iter().filter(|one| one.is_lost || one.is_open()).count() > 1;
        }
        let lost = if is_timely { self.flights.pop_front() } else { None };
        // What followed a loss may have met a server that was already going down.
        self.abandon(link, self.flights.len());
        lost
    }

    /// The events for the probe whose turn it is, waiting up to `wait` for the first.
    pub fn receive(&mut self, link: &mut dyn Link, wait: Duration) -> Vec<Arrival> {
        if self.arrived.is_empty() {
            self.take_in(link, wait);
        }
        std::mem::take(&mut self.arrived)
    }

    /// Waits until nothing is in flight.
    fn land(&mut self, link: &mut dyn Link) {
        self.fly(link, false, |flights| !flights.iter().any(Flight::is_open));
    }

    /// Waits until `done`, or for one timeout since the last answer: a server may take the requests one by one.
    fn fly(&mut self, link: &mut dyn Link, sends_more: bool, done: fn(&VecDeque<Flight>) -> bool) {
        loop {
            let next = if sends_more { self.send_next(link) } else { None };
            if done(&self.flights) || next.is_none() && !self.flights.iter().any(Flight::is_open) {
                return;
            }
            let Some(since) = self.last_left.max(self.last_answered) else { return };
            let (left, answered) = ((since + self.limit).saturating_duration_since(link.now()), self.last_answered);
            let known = self.arrived.len();
            self.take_in(link, next.map_or(left, |next| next.min(left)));
            self.catch_strays(link, known);
            if left.is_zero() && next.is_none() && answered == self.last_answered {
                return;
            }
        }
    }

    /// Sends one request if it is due. Says in what time another may be.
    fn send_next(&mut self, link: &mut dyn Link) -> Option<Duration> {
        let (now, width) = (link.now(), if self.is_stopped { 0 } else { self.width() });
        let next = self.flights.iter_mut().take(width).find(|flight| flight.left.is_none())?;
        if let Some(due) = self.last_left.map(|last| last + self.gap).filter(|due| *due > now) {
            return Some(due - now);
        }
        link.send(&next.sent);
        self.timed.get_or_insert((next.sent.channel, now));
        (next.left, self.last_left) = (Some(now), Some(now));
        Some(self.gap)
    }

    fn take_in(&mut self, link: &mut dyn Link, wait: Duration) {
        let (events, now) = (link.receive(wait), link.now());
        for event in events {
            let channel = event.channel();
            // A request that we drop, or that is lost, ends without having made the trip.
            if let Some((_, left)) = self.timed.take_if(|(timed, _)| *timed == channel)
                && matches!(event, Event::Head { .. })
            {
                self.quickest = Some(self.quickest.unwrap_or(Duration::MAX).min(now - left));
            }
            let Some(flight) = self.flights.iter_mut().find(|flight| flight.sent.channel == channel) else {
                self.arrived.extend((!self.abandoned.contains(&channel)).then_some((now, event)));
                continue;
            };
            let is_answer = match &event {
                Event::Head { status, headers, .. } if BUSY.contains(status) => {
                    flight.busy_until = Some(now + retry_after(headers).unwrap_or_default().min(self.limit));
                    false
                }
                Event::Message { body, .. } => self.is_own.is_some_and(|is_own| is_own(body)),
                Event::End { error, .. } => {
                    flight.is_lost |= error.is_some() && flight.answered.is_none();
                    true
                }
                _ => false,
            };
            if is_answer && flight.answered.is_none() {
                (flight.answered, self.last_answered) = (Some(now), Some(now));
            }
            self.is_stopped |= flight.is_lost || flight.busy_until.is_some();
            flight.events.push((now, event));
        }
        let held = self.flights.iter().flat_map(|flight| &flight.events).chain(&self.arrived).map(weight);
        if !self.flights.is_empty() && held.sum::<usize>() > MAX_HELD_BYTES {
            self.is_stopped = true;
            self.abandon(link, self.flights.len());
        }
    }

    /// An answer on a stream that all requests share would reach the wrong probe. Its request is made again, alone.
    fn catch_strays(&mut self, link: &mut dyn Link, known: usize) {
        let is_stray = |(_, event): &mut Arrival| {
            let Event::Message { channel, body, .. } = event else { return false };
            let (id, is_answer) = (body.json().get("id"), !body.json().get("method").exists());
            let asked =
                |flight: &Flight| flight.left.is_some() && flight.sent.body.json().get("id").value() == id.value();
            self.streams.contains(channel) && is_answer && id.is_set() && self.flights.iter().any(asked)
        };
        if self.arrived.extract_if(known.., is_stray).count() > 0 {
            self.is_stopped = true;
            self.abandon(link, self.flights.len());
        }
    }

    /// Drops the first `count` flights, and whatever still comes for them.
    fn abandon(&mut self, link: &mut dyn Link, count: usize) {
        let dropped: Vec<_> = self.flights.drain(..count).filter(|flight| flight.left.is_some()).collect();
        for flight in dropped {
            self.forget(link, flight.sent.channel);
        }
    }

    pub fn forget(&mut self, link: &mut dyn Link, channel: u32) {
        // Over stdio all is on channel 0.
        if channel != 0 {
            link.hang_up(channel);
            self.abandoned.insert(channel);
        }
    }
}
