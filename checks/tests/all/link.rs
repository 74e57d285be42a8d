//! A link to a provider in this process. Its clock moves only when it is waited on, so no test waits.

use std::collections::HashMap;
use std::io::Read;
use std::time::{Duration, Instant};

use axum::body::BodyDataStream;
use futures_util::{FutureExt, StreamExt};
use inspect_checks::engine::link::Aftermath;
use inspect_checks::engine::report::Footprint;
use inspect_checks::engine::transcript::{Event, Headers, NetworkUse, RequestHead, Sent, SseFields};
use inspect_checks::options::Login;
use inspect_checks::{Link, Transport};
use inspect_example_provider::Output;
use inspect_example_provider::cgp::corpus::BUILT_IN;
use inspect_example_provider::mcp::DROPPED;
use url::Url;

/// Where the example's documents are said to be.
pub const FOLDER: &str = "file:///docs/";
const ORIGIN: &str = "http://localhost";

pub enum Reply {
    Stdio(Output),
    Http(axum::response::Response),
}

/// Changes the events that one message causes, for the faults of a transport.
pub type Tamper = fn(&Sent, &mut Vec<Event>);
pub type Running = Box<dyn Fn(&Sent) -> Reply>;

pub struct Simulated {
    pub transport: Transport,
    pub tamper: Tamper,
    /// The time that each event takes, of those that a message causes.
    pub pace: fn(&Sent) -> Duration,
    pub traffic: Result<NetworkUse, String>,
    pub is_watched: bool,
    pub outlives_input: bool,
    /// What a watch of this length shows once it is abandoned.
    pub aftermath: fn(Duration) -> Aftermath,
    /// It is an HTTP server that was started for the run.
    pub can_restart: bool,
    /// What it writes to stderr for a message.
    pub logs: fn(&Sent) -> &'static str,
    log: String,
    /// What it holds after so long.
    pub holds: fn(Duration) -> Option<Footprint>,
    /// What it writes when its input is closed.
    pub last_words: Option<serde_json::Value>,
    /// How the run over this link logs in, and the token that it got.
    pub login: Option<Login>,
    token: Option<String>,
    pub starts: usize,
    pub waited: Duration,
    start: Box<dyn Fn() -> Running>,
    running: Option<Running>,
    epoch: Instant,
    /// Each with the time at which it arrives.
    pending: Vec<(Duration, Event)>,
    streams: HashMap<u32, BodyDataStream>,
}

pub fn exited(code: i32) -> Event {
    Event::Exited { success: code == 0, status: format!("exited with status {code}"), stderr: String::new() }
}

/// The events of one chunk, as the example server spells them.
fn server_sent(channel: u32, chunk: &[u8]) -> Vec<Event> {
    let (mut events, mut fields) = (Vec::new(), SseFields::default());
    for line in chunk.split(|byte| *byte == b'\n') {
        let text = |name: &str| line.strip_prefix(name.as_bytes()).map(|rest| String::from_utf8_lossy(rest).into());
        (fields.id, fields.event) = (text("id: ").or(fields.id), text("event: ").or(fields.event));
        if let Some(data) = line.strip_prefix(b"data:") {
            let sse = Some(std::mem::take(&mut fields));
            events.push(Event::Message { channel, body: data.trim_ascii().to_vec().into(), sse });
        }
    }
    events
}

/// What has arrived of a response, and whether more may come.
fn drain(channel: u32, body: &mut BodyDataStream, is_stream: bool, events: &mut Vec<Event>) -> bool {
    while let Some(next) = body.next().now_or_never() {
        match next.map(Result::unwrap) {
            Some(chunk) if is_stream => events.extend(server_sent(channel, &chunk)),
            Some(chunk) => events.push(Event::Message { channel, body: chunk.to_vec().into(), sse: None }),
            None => {
                events.push(Event::End { channel, error: None });
                return false;
            }
        }
    }
    true
}

impl Simulated {
    pub fn new(transport: Transport, start: impl Fn() -> Running + 'static) -> Self {
        Self {
            transport,
            tamper: |_, _| {},
            pace: |_| Duration::ZERO,
            traffic: Err("it is not confined".into()),
            is_watched: true,
            outlives_input: false,
            aftermath: |_| Aftermath::Ended,
            can_restart: false,
            logs: |_| "",
            log: String::new(),
            holds: |_| None,
            last_words: None,
            login: None,
            token: None,
            starts: 0,
            waited: Duration::ZERO,
            start: Box::new(start),
            running: None,
            epoch: Instant::now(),
            pending: Vec::new(),
            streams: HashMap::new(),
        }
    }

    fn read_response(&mut self, channel: u32, response: axum::response::Response) -> Vec<Event> {
        let header = |(name, value): (&axum::http::HeaderName, &axum::http::HeaderValue)| {
            (name.to_string(), value.to_str().unwrap().to_owned())
        };
        let headers = Headers(response.headers().iter().map(header).collect());
        let is_stream = headers.media_type() == "text/event-stream";
        let mut events = vec![Event::Head { channel, status: response.status().as_u16(), headers }];
        let mut body = response.into_body().into_data_stream();
        if drain(channel, &mut body, is_stream, &mut events) {
            self.streams.insert(channel, body);
        }
        events
    }
}

impl Link for Simulated {
    fn transport(&self) -> Transport {
        self.transport
    }

    fn open(&mut self) -> Result<(), String> {
        if self.running.is_none() {
            self.starts += 1;
            self.running = Some((self.start)());
        }
        Ok(())
    }

    fn send(&mut self, message: &Sent) {
        let (mut message, channel) = (message.clone(), message.channel);
        if let Some(head) = &mut message.http {
            head.url = head.url.take().map(|url| url.replace(ORIGIN, ""));
            if let Some(token) = self.token.as_ref().filter(|_| !head.anonymous) {
                head.headers.0.insert(0, ("authorization".into(), format!("Bearer {token}")));
            }
            if head.headers.get("host").is_none() {
                head.headers.set("host", Some("localhost"));
            }
        }
        self.log += (self.logs)(&message);
        let dropped_after = message.http.as_ref().and_then(|head| head.dropped_after);
        if let Some(head) =
            message.http.as_mut().filter(|_| dropped_after.is_some_and(|it| it < message.body.bytes().len()))
        {
            (head.method, message.body) = (DROPPED.into(), Default::default());
        }
        let Some(reply) = self.running.as_ref().map(|answer| answer(&message)) else { return };
        let (mut events, delay) = match reply {
            Reply::Http(response) => (self.read_response(channel, response), Duration::ZERO),
            Reply::Stdio(output) => {
                let lines = output.bytes.split_inclusive(|byte| *byte == b'\n');
                let line =
                    |line: &[u8]| Event::Message { channel, body: line.trim_ascii_end().to_vec().into(), sse: None };
                (lines.map(line).chain(output.exit.map(exited)).collect(), output.delay)
            }
        };
        if dropped_after.is_some() {
            events = vec![Event::End { channel, error: None }];
        }
        self.streams.retain(|channel, body| drain(*channel, body, true, &mut events));
        (self.tamper)(&message, &mut events);
        if events.iter().any(|event| matches!(event, Event::Exited { .. })) {
            self.running = None;
        }
        let due = |step: u32| self.waited + delay + (self.pace)(&message) * step;
        let timed: Vec<_> = (1..).map(due).zip(events).collect();
        self.pending.extend(timed);
    }

    /// One event at a time, so that a probe which stops waiting too early shows.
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

    fn close_input(&mut self) {
        let said = self.last_words.iter().map(|words| Event::Message { channel: 0, body: words.into(), sse: None });
        self.pending.extend(said.map(|event| (self.waited, event)));
        if !self.outlives_input && self.running.take().is_some() {
            self.pending.push((self.waited, exited(0)));
        }
    }

    fn take_log(&mut self) -> String {
        std::mem::take(&mut self.log)
    }

    fn footprint(&self) -> Option<Footprint> {
        (self.holds)(self.waited)
    }

    fn restart(&mut self) -> bool {
        self.running.take_if(|_| self.can_restart);
        self.can_restart
    }

    fn abandon(&mut self, window: Duration) -> Option<Aftermath> {
        self.running = None;
        Some((self.aftermath)(window))
    }

    fn hang_up(&mut self, channel: u32) {
        self.streams.remove(&channel);
    }

    fn close(&mut self, _grace: Duration) {
        self.pending.clear();
        self.streams.clear();
        if self.transport == Transport::Stdio {
            self.running = None;
        }
    }

    fn is_watched(&self) -> bool {
        self.is_watched
    }

    fn traffic(&mut self) -> Result<NetworkUse, String> {
        self.traffic.clone()
    }

    fn path(&self) -> &str {
        "/mcp"
    }

    fn address(&self) -> Option<Url> {
        format!("{ORIGIN}/mcp").parse().ok()
    }

    fn visit(&mut self, request: &Sent, _wait: Duration) -> Vec<Event> {
        let url = request.http.as_ref().and_then(|head| head.url.as_deref());
        if url.is_some_and(|url| url.contains("://") && !url.starts_with(&format!("{ORIGIN}/"))) {
            return vec![Event::End { channel: request.channel, error: Some("there is no such host".into()) }];
        }
        let others = (std::mem::take(&mut self.pending), std::mem::take(&mut self.streams));
        self.send(request);
        let own = std::mem::replace(&mut self.pending, others.0);
        self.streams = others.1;
        own.into_iter().map(|(_, event)| event).collect()
    }

    fn use_token(&mut self, token: &str) -> Result<(), String> {
        self.token = Some(token.into());
        Ok(())
    }

    fn redirect_uri(&mut self, wanted: Option<&str>) -> Result<String, String> {
        Ok(wanted.unwrap_or("http://127.0.0.1:1/callback").into())
    }

    /// A person is one who sends the header `person`.
    fn approve(&mut self, page: &Url, _patience: Duration) -> Result<Url, String> {
        let headers = Headers(vec![("person".into(), "yes".into())]);
        let head = RequestHead {
            method: "GET".into(),
            url: Some(page.to_string()),
            headers,
            anonymous: true,
            ..Default::default()
        };
        match self.visit(&Sent { http: Some(head), ..Sent::default() }, Duration::ZERO).first() {
            Some(Event::Head { headers, .. }) => Ok(headers.get("location").ok_or("nobody approved")?.parse().unwrap()),
            _ => Err("no page came".into()),
        }
    }

    fn open_cited(&self, uri: &str) -> Result<Box<dyn Read>, String> {
        let found = BUILT_IN.iter().find(|(name, _)| uri.strip_prefix(FOLDER) == Some(name));
        Ok(Box::new(found.ok_or("there is no such file")?.1.as_bytes()))
    }
}
