//! Carries the lines of stdin to a server over HTTP, and its messages to stdout.

use std::collections::HashMap;
use std::io::{self, BufRead, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, Instant};

use inspect_checks::Link;
use inspect_checks::basics::clean::head;
use inspect_checks::engine::body::Body;
use inspect_checks::engine::conversation::Turn;
use inspect_checks::engine::transcript::{Event, RequestHead, Sent, SseFields};
use inspect_checks::jsonrpc::is_message;
use inspect_checks::mcp::client::courier::Courier;
use serde_json::Value;

use super::tap::Tap;
use crate::transport::http::HttpLink;

/// A message is held whole before it is passed on.
pub const MAX_MESSAGE_BYTES: usize = 256 << 20;
/// Further messages wait on stdin.
const MAX_OPEN: usize = 200;
const USUAL_RETRY: Duration = Duration::from_secs(1);
/// A request that gets no status sooner is taken to have arrived after this long.
const HEAD_START: Duration = Duration::from_millis(20);
const PARTING: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(100);

/// An HTTP request whose response has not ended.
#[derive(Default)]
struct Call {
    /// The message, unless it is a GET or a DELETE.
    body: Body,
    /// The id of the response that it is to bring.
    awaited: Option<Value>,
    /// It is owed nothing, and may stay open.
    is_standing: bool,
    /// In the old transport, its response comes after that.
    has_ended: bool,
    status: Option<u16>,
    last_event: Option<String>,
    retry: Option<Duration>,
}

pub struct Bridge<'b> {
    link: HttpLink,
    tap: &'b Tap,
    complain: fn(&str),
    timeout: Duration,
    courier: Courier,
    channel: u32,
    calls: HashMap<u32, Call>,
    /// Streams to come back to, and when.
    cut: Vec<(Instant, Call)>,
    /// The next message waits for this channel until then, or it could overtake.
    gate: Option<(u32, Instant)>,
    /// Where the old transport takes messages.
    endpoint: Option<String>,
    has_answered: bool,
}

impl Call {
    fn method(&self) -> &str {
        self.body.json().get("method").str().unwrap_or("a message")
    }
}

fn read_lines(wake: impl Fn() + Send + 'static) -> Receiver<Vec<u8>> {
    let (lines, taken) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        let (mut stdin, mut line) = (io::stdin().lock(), Vec::new());
        while let Ok(1..) = stdin.by_ref().take(MAX_MESSAGE_BYTES as u64).read_until(b'\n', &mut line) {
            line.pop_if(|last| *last == b'\n');
            let _ = lines.send(std::mem::take(&mut line));
            wake();
        }
        drop(lines);
        wake();
    });
    taken
}

impl<'b> Bridge<'b> {
    pub fn new(link: HttpLink, tap: &'b Tap, timeout: Duration, complain: fn(&str)) -> Self {
        let (courier, channel, calls, cut, gate, endpoint, has_answered) = Default::default();
        Self { link, tap, complain, timeout, courier, channel, calls, cut, gate, endpoint, has_answered }
    }

    /// The error says why the server is of no more use. The proxy then ends, as a process would.
    pub fn run(mut self, is_stopped: &AtomicBool) -> Result<(), String> {
        let (lines, mut deadline) = (read_lines(self.link.waker()), None);
        let is_busy = |bridge: &Self| {
            let is_due = |call: &Call| !call.is_standing && call.method() != "subscriptions/listen";
            bridge.calls.values().chain(bridge.cut.iter().map(|(_, call)| call)).any(is_due)
        };
        while !is_stopped.load(Relaxed) && deadline.is_none_or(|end| Instant::now() < end && is_busy(&self)) {
            self.step()?;
            self.gate.take_if(|(_, until)| *until < Instant::now());
            while self.gate.is_none() && self.calls.len() < MAX_OPEN && deadline.is_none() {
                match lines.try_recv() {
                    Ok(line) => self.post(line.into()),
                    Err(TryRecvError::Empty) => break,
                    Err(TryRecvError::Disconnected) => deadline = Some(Instant::now() + self.timeout),
                }
            }
        }
        self.tap.hear(Turn::Left {});
        if let Some(head) = self.courier.bodiless("DELETE", None) {
            let (channel, end) = (self.send(head, Call::default()), Instant::now() + PARTING);
            while self.calls.contains_key(&channel) && Instant::now() < end && self.step().is_ok() {}
        }
        Ok(())
    }

    fn send(&mut self, head: RequestHead, call: Call) -> u32 {
        self.channel = self.channel.checked_add(1).unwrap_or(1);
        let body = if head.method == "POST" { call.body.bytes().to_vec().into() } else { Body::default() };
        let sent = Sent { channel: self.channel, body, http: Some(head) };
        self.link.send(&sent);
        self.tap.hear(Turn::Sent(sent));
        self.calls.insert(self.channel, call);
        self.channel
    }

    fn post(&mut self, body: Body) {
        let (head, message) = (RequestHead { url: self.endpoint.clone(), ..self.courier.post(&body) }, body.json());
        let awaited = message.get("id").value().filter(|_| message.get("method").exists()).cloned();
        let is_awaited = awaited.is_none() || message.get("method").is("initialize");
        let channel = self.send(head, Call { body, awaited, ..Call::default() });
        self.gate = Some((channel, Instant::now() + if is_awaited { self.timeout } else { HEAD_START }));
    }

    /// Once the server has taken a cancellation, the call's stream is closed. Without sessions, that is what cancels it.
    fn hang_up_if_cancelled(&mut self, by: &Call) {
        let id = by.body.json().get("params").get("requestId").value();
        if by.method() == "notifications/cancelled" && id.is_some() {
            self.cut.retain(|(_, call)| call.awaited.as_ref() != id);
            let cancelled = self.calls.extract_if(|_, call| call.awaited.as_ref() == id);
            cancelled.for_each(|(channel, _)| self.link.hang_up(channel));
        }
    }

    fn listen(&mut self, call: Call) {
        if let Some(head) = self.courier.bodiless("GET", call.last_event.as_deref()) {
            self.send(head, Call { status: None, ..call });
        }
    }

    fn step(&mut self) -> Result<(), String> {
        let soonest = self.cut.iter().map(|(due, _)| *due).chain(self.gate.map(|(_, until)| until)).min();
        let soonest = soonest.map(|due| due.saturating_duration_since(Instant::now()));
        for event in self.link.receive(soonest.map_or(POLL, |wait| wait.min(POLL))) {
            if !matches!(event, Event::End { channel: 0, .. }) {
                self.tap.note(Turn::Received(event.clone()));
                let outcome = self.take(event);
                self.tap.wake();
                outcome?;
            }
        }
        let due: Vec<_> = self.cut.extract_if(.., |(due, _)| *due <= Instant::now()).collect();
        due.into_iter().for_each(|(_, call)| self.listen(call));
        Ok(())
    }

    fn take(&mut self, event: Event) -> Result<(), String> {
        match event {
            Event::Head { channel, status, headers } => {
                let Some(call) = self.calls.get_mut(&channel) else { return Ok(()) };
                call.status = Some(status);
                match call.method() {
                    "initialize" => self.courier.learn_session(&headers),
                    method => {
                        let opens_stream = method == "notifications/initialized" && self.endpoint.is_none();
                        self.gate.take_if(|(gated, _)| *gated == channel);
                        opens_stream.then(|| self.listen(Call { is_standing: true, ..Call::default() }));
                    }
                }
            }
            Event::Message { channel, body, sse } => return self.pass_on(channel, &body, sse),
            Event::Unframed { problem, .. } => (self.complain)(&format!("a response was not passed on: {problem}")),
            Event::End { channel, error } => {
                return self.calls.remove(&channel).map_or(Ok(()), |call| self.end(channel, call, error));
            }
            Event::Exited { .. } => {}
        }
        Ok(())
    }

    fn pass_on(&mut self, channel: u32, body: &Body, sse: Option<SseFields>) -> Result<(), String> {
        let Some(call) = self.calls.get_mut(&channel) else { return Ok(()) };
        let SseFields { event, id, retry } = sse.unwrap_or_default();
        (call.last_event, call.retry) =
            (id.or(call.last_event.take()), retry.map(Duration::from_millis).or(call.retry));
        if event.as_deref() == Some("endpoint") && call.is_standing && call.method() == "initialize" {
            let opening = std::mem::take(&mut call.body);
            self.endpoint = Some(body.text().into());
            self.post(opening);
            return Ok(());
        }
        // An error page is no message, and neither is what comes with a 202 or as another kind of event.
        let is_meant = call.status == Some(200) && (call.awaited.is_some() || call.is_standing) || is_message(body);
        if !is_meant || body.is_blank() || event.is_some_and(|name| !["", "message"].contains(&&*name)) {
            return Ok(());
        }
        // Between the tokens of JSON a line break is a space, and on stdio it would end the message.
        let one_line = body
            .bytes()
            .trim_ascii_end()
            .iter()
            .map(|byte| if b"\r\n".contains(byte) && body.parsed().is_ok() { b' ' } else { *byte });
        io::stdout().write_all(&Vec::from_iter(one_line.chain([b'\n']))).map_err(|_| "the client has closed stdout")?;
        self.has_answered = true;
        self.courier.learn(body);
        let id = body.json().get("id").value().filter(|_| !body.json().get("method").exists());
        for (channel, call) in self.calls.iter_mut().filter(|(_, call)| id.is_some() && call.awaited.as_ref() == id) {
            (call.awaited, call.is_standing, call.last_event, call.status) =
                (None, true, None, call.status.and(Some(204)));
            self.gate.take_if(|(gated, _)| gated == channel);
        }
        self.calls.retain(|_, call| !call.has_ended || call.awaited.is_some());
        Ok(())
    }

    fn end(&mut self, channel: u32, call: Call, error: Option<String>) -> Result<(), String> {
        self.gate.take_if(|(gated, _)| *gated == channel);
        self.hang_up_if_cancelled(&call);
        let method = head(call.method(), 80).to_owned();
        let outcome = error.unwrap_or_else(|| format!("HTTP {}", call.status.unwrap_or_default()));
        match call.status {
            Some(200) if call.is_standing && self.endpoint.is_some() => {
                return Err("the server ended its stream".into());
            }
            Some(200) if call.is_standing || call.awaited.is_some() && call.last_event.is_some() => {
                let pause = call.retry.unwrap_or(USUAL_RETRY).clamp(POLL / 10, Duration::from_secs(86_400));
                self.cut.push((Instant::now() + pause, call));
            }
            Some(200..300) if self.endpoint.is_some() && call.awaited.is_some() => {
                self.calls.insert(channel, Call { has_ended: true, ..call });
            }
            Some(404) if self.courier.has_session() && !call.body.is_blank() => {
                return Err("the session has expired".into());
            }
            // The transport of 2024-11-05 begins with a GET.
            Some(400 | 404 | 405) if method == "initialize" && !call.is_standing && self.endpoint.is_none() => {
                let stream =
                    self.send(Courier::old_stream(), Call { body: call.body, is_standing: true, ..Call::default() });
                self.gate = Some((stream, Instant::now() + self.timeout));
            }
            None if !self.has_answered => return Err(format!("unreachable: {outcome}")),
            Some(300..) if method == "initialize" => return Err(format!("initialize got {outcome}")),
            _ if call.awaited.is_some() => (self.complain)(&format!("{method} got no response: {outcome}")),
            _ => {}
        }
        Ok(())
    }
}
