//! A simulated HTTP server that is far away, and that may mind having several requests at once.

use std::io::Read;
use std::time::{Duration, Instant};

use inspect_checks::engine::transcript::{Event, Headers, Sent};
use inspect_checks::{Link, Transport};
use serde_json::Value;

use crate::link::Simulated;

/// What the server knows when a request arrives.
pub struct Arrival<'s> {
    pub sent: &'s Sent,
    /// It is still at work on another.
    pub is_busy: bool,
    /// How many it has served in the last second.
    pub recent: usize,
}

pub enum Treatment {
    Serve,
    /// Serves it when it is done with the others.
    Queue,
    Refuse(u16, Value),
    Drop,
    Ignore,
    /// Loses all that it is at work on, and is down for this long.
    Crash(Duration),
}

pub struct Distant {
    server: Simulated,
    pub round_trip: Duration,
    /// The time that it works on one request.
    pub work: Duration,
    pub treat: Box<dyn Fn(&Arrival) -> Treatment>,
    /// Each request, with how many others had no response yet when it left.
    pub log: Vec<(Sent, usize)>,
    pub waited: Duration,
    epoch: Instant,
    /// When it was done with each that it served.
    served: Vec<Duration>,
    down_until: Duration,
    pending: Vec<(Duration, Event)>,
}

fn lost(channel: u32) -> Event {
    Event::End { channel, error: Some("connection closed".into()) }
}

fn channel_of(event: &Event) -> u32 {
    match event {
        Event::Message { channel, .. } | Event::Head { channel, .. } | Event::End { channel, .. } => *channel,
        _ => 0,
    }
}

impl Distant {
    pub fn new(server: Simulated) -> Self {
        Self {
            server,
            round_trip: Duration::from_millis(50),
            work: Duration::from_millis(1),
            treat: Box::new(|_| Treatment::Serve),
            log: Vec::new(),
            waited: Duration::ZERO,
            epoch: Instant::now(),
            served: Vec::new(),
            down_until: Duration::ZERO,
            pending: Vec::new(),
        }
    }

    pub fn most_in_flight(&self) -> usize {
        self.log.iter().map(|(_, others)| others + 1).max().unwrap()
    }

    fn unanswered(&self) -> impl Iterator<Item = (Duration, u32)> {
        let heads = self.pending.iter().filter(|(_, event)| matches!(event, Event::Head { .. }));
        heads.map(|(due, head)| (*due, channel_of(head)))
    }

    fn serve(&mut self, sent: &Sent, start: Duration) -> (Duration, Vec<Event>) {
        self.server.send(sent);
        self.served.push(start + self.work);
        (start + self.work, std::iter::from_fn(|| self.server.receive(Duration::ZERO).pop()).collect())
    }
}

impl Link for Distant {
    fn transport(&self) -> Transport {
        Transport::Http
    }

    fn open(&mut self) -> Result<(), String> {
        self.server.open()
    }

    fn send(&mut self, sent: &Sent) {
        self.log.push((sent.clone(), self.unanswered().count()));
        let (channel, one_way) = (sent.channel, self.round_trip / 2);
        // A request that its sender drops has ended as soon as it has left.
        let is_dropped = sent.http.as_ref().is_some_and(|head| head.dropped_after.is_some());
        let (now, free) = (self.waited + one_way, self.served.last().copied().unwrap_or_default());
        let recent = self.served.iter().filter(|done| **done + Duration::from_secs(1) > now).count();
        let arrival = Arrival { sent, is_busy: free > now, recent };
        let (done, events) = match if now < self.down_until { Treatment::Drop } else { (self.treat)(&arrival) } {
            Treatment::Serve => self.serve(sent, now),
            Treatment::Queue => self.serve(sent, now.max(free)),
            Treatment::Refuse(status, body) => {
                let headers = Headers(vec![("content-type".into(), "application/json".into())]);
                let message = Event::Message { channel, body: (&body).into(), sse: None };
                (now, vec![Event::Head { channel, status, headers }, message, Event::End { channel, error: None }])
            }
            Treatment::Drop => (now, vec![lost(channel)]),
            Treatment::Ignore => (now, Vec::new()),
            Treatment::Crash(outage) => {
                self.down_until = now + outage;
                let cut: Vec<_> = self.unanswered().filter(|(due, _)| *due > now + one_way).map(|(_, on)| on).collect();
                self.pending.retain(|(_, event)| !cut.contains(&channel_of(event)));
                (now, cut.into_iter().chain([channel]).map(lost).collect())
            }
        };
        let back = if is_dropped { self.waited } else { done + one_way };
        self.pending.extend(events.into_iter().map(|event| (back, event)));
    }

    fn receive(&mut self, wait: Duration) -> Vec<Event> {
        self.pending.sort_by_key(|(due, _)| *due);
        if self.pending.first().is_none_or(|(due, _)| *due > self.waited + wait) {
            self.waited += wait;
            return Vec::new();
        }
        let (due, event) = self.pending.remove(0);
        self.waited = self.waited.max(due);
        vec![event]
    }

    fn now(&self) -> Instant {
        self.epoch + self.waited
    }

    fn sleep(&mut self, pause: Duration) {
        self.waited += pause;
    }

    fn hang_up(&mut self, channel: u32) {
        self.server.hang_up(channel);
    }

    fn close(&mut self, grace: Duration) {
        self.pending.clear();
        self.server.close(grace);
    }

    fn open_cited(&self, uri: &str) -> Result<Box<dyn Read>, String> {
        self.server.open_cited(uri)
    }
}
