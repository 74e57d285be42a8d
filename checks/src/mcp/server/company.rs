//! Further clients beside the first, and what the checks of real use have in common.

use std::time::Duration;

use serde_json::Value;

use super::prober::Prober;
use crate::basics::fingerprint::fingerprint;
use crate::engine::body::Body;
use crate::engine::judge::Fault;
use crate::engine::session::PARTING;
use crate::engine::transcript::{Exchange, RequestHead, Sent, Traffic};
use crate::intent::Intent;
use crate::json::Node;
use crate::jsonrpc::faults::outcome_in_words;
use crate::jsonrpc::matching::{Call, Incoming, Ledger, Matched};
use crate::jsonrpc::server::caller::Caller;
use crate::jsonrpc::server::probe::Probe;
use crate::jsonrpc::server::probed::Probed;
use crate::jsonrpc::wire::{Dialect, METHOD_NOT_FOUND};
use crate::mcp::surface::inventory::LISTS;
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::messages::{initialize_params, is_rate_limit};
use crate::mcp::wire::streams::endpoint_in;

/// Some servers send the head of a stream only with its first event.
const STREAM_HEAD: Duration = Duration::from_millis(100);
/// A server learns a moment later that a connection is gone.
pub const NOTICE: Duration = Duration::from_millis(25);

/// What tells one client from another over HTTP.
#[derive(Clone, Default)]
pub struct Client {
    pub session_id: Option<String>,
    /// Where messages go in the HTTP+SSE transport.
    pub endpoint: Option<String>,
    /// The channel of its own stream.
    pub stream: Option<u32>,
    /// None for the first user.
    pub user: Option<String>,
}

impl Client {
    pub fn sign(&self, head: &mut RequestHead) {
        head.headers.set("mcp-session-id", self.session_id.as_deref());
        (head.url, head.user) = (self.endpoint.clone(), self.user.clone());
    }

    /// For a call that is in flight with those of another client.
    pub fn sending(&self, probe: Probe) -> Probe {
        let client = self.clone();
        probe.with_head(move |head| client.sign(head))
    }
}

/// A server without `ping` has a finding for that, and still shows that it lives.
pub fn is_served(call: &Call) -> bool {
    call.succeeded() || call.method() == "ping" && call.code() == Some(METHOD_NOT_FOUND)
}

pub fn ends_served(exchange: &Traffic) -> bool {
    let matched = Matched::observed(exchange, &Ledger::new(Dialect::Plain), &|_| false);
    matched.calls.last().is_some_and(is_served)
}

/// Whether a limit or a want of credentials stood in the way, which are the server's right.
pub fn is_turned_away(exchange: &Traffic) -> bool {
    let is_refused = |channel| exchange.is_throttled(channel) || matches!(exchange.status(channel), Some(401 | 403));
    exchange.sent.iter().any(|sent| is_refused(sent.channel))
        || exchange.messages().any(|(_, body)| is_rate_limit(body.json()))
}

/// A server may end a session at any time.
pub fn has_expired(exchange: &Traffic) -> bool {
    let is_in_session =
        |sent: &&Sent| sent.http.as_ref().is_some_and(|head| head.headers.get("mcp-session-id").is_some());
    exchange.sent.iter().filter(is_in_session).any(|sent| exchange.status(sent.channel) == Some(404))
}

/// Such as `ping got HTTP 500 with error -32603, "failed"`.
pub fn outcome_of(matched: &Matched, call: &Call) -> String {
    let status = matched.status(call).filter(|status| *status >= 400);
    match (call.reply.exists(), status) {
        (false, _) => format!("{} got no response: {}", call.method(), matched.silence(call)),
        (true, Some(status)) => format!("{} got HTTP {status} with {}", call.method(), outcome_in_words(call)),
        (true, None) => format!("{} got {}", call.method(), outcome_in_words(call)),
    }
}

pub fn last_outcome(probed: &Probed) -> String {
    match probed.calls.last().filter(|call| !call.method().is_empty()) {
        Some(call) => outcome_of(probed, call),
        None => probed.exchange.silence(probed.exchange.sent.last().map_or(0, |last| last.channel)),
    }
}

/// A number for the client that sent a request, where its head tells clients apart.
fn sender(head: &RequestHead) -> Option<u64> {
    head.headers.get("mcp-session-id").or(head.url.as_deref()).map(fingerprint)
}

/// Remembers whose stream an exchange has opened.
pub fn note_listener(survey: &Survey, exchange: &Exchange) {
    for sent in &exchange.sent {
        let Some(head) = sent.http.as_ref().filter(|head| head.method == "GET") else { continue };
        if let Some(client) = sender(head).or_else(|| endpoint_in(exchange).as_deref().map(fingerprint)) {
            survey.notes.borrow_mut().listeners.insert(sent.channel, client);
        }
    }
}

fn progress_token<'e>(call: &Call<'e>) -> Option<&'e Value> {
    call.params().get("_meta").get("progressToken").value()
}

pub fn is_progress_of(call: &Call, message: Node) -> bool {
    progress_token(call).is_some_and(|token| message.get("params").get("progressToken").value() == Some(token))
}

/// The first response or progress that reached another client than the one that it is for.
pub fn crossed<'e>(survey: &Survey, matched: &Matched<'e>) -> Option<Fault<'e>> {
    let client_of = |call: &Call| call.sent.http.as_ref().and_then(sender);
    let is_for = |call: &Call, message: &Incoming| match message.is_response() {
        true => call.id().value() == message.node.get("id").value(),
        false => is_progress_of(call, message.node),
    };
    // Over stdio there is one client, and all is on channel 0.
    for message in matched.incoming.iter().filter(|message| message.channel != 0) {
        let carrier = matched.requests().find(|call| call.sent.channel == message.channel);
        let listener = survey.notes.borrow().listeners.get(&message.channel).copied();
        let reaches = |call: &&Call| match (carrier, listener) {
            // Without sessions, each request may be of another client.
            (Some(carrier), _) => {
                std::ptr::eq(carrier, *call) || client_of(call).is_some_and(|it| Some(it) == client_of(carrier))
            }
            (None, Some(listener)) => client_of(call) == Some(listener),
            (None, None) => true,
        };
        let owners: Vec<_> = matched.requests().filter(|call| is_for(call, message)).collect();
        if let Some(owner) = owners.first().filter(|_| !owners.iter().any(reaches)) {
            let what = if message.is_response() { "the response to" } else { "the progress of" };
            return Some(Fault::at(message.node, format!("{what} one client's {} reached another", owner.method())));
        }
    }
    None
}

impl Prober<'_, '_> {
    /// Lets another client speak for a while.
    pub(super) fn speaking_as<T>(&mut self, client: &mut Client, work: impl FnOnce(&mut Self) -> T) -> T {
        std::mem::swap(&mut self.client, client);
        let outcome = work(self);
        std::mem::swap(&mut self.client, client);
        outcome
    }

    /// Lets the client declare other capabilities for a while.
    pub(super) fn declaring<T>(&mut self, capabilities: Value, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.declared, capabilities);
        let outcome = work(self);
        self.declared = before;
        outcome
    }

    /// The first page of a list that has worked, or else the harmless request.
    pub(super) fn everyday_request(&mut self) -> Value {
        match (0..LISTS.len()).find(|index| !self.survey.lists[*index].pages.is_empty()) {
            Some(index) => self.request(LISTS[index].method, Value::Null),
            None => self.sentinel(),
        }
    }

    /// Every client counts from the same number. One id can be told apart only on the stream of its own request.
    pub(super) fn with_id_of(&self, other: &Value, mut request: Value) -> Value {
        if !self.detection.old_sse && !self.has_cut_streams {
            request["id"] = other["id"].clone();
        }
        request
    }

    /// Shakes hands as the client that is speaking. Returns the last exchange, which is not yet on the record.
    fn introduce(&mut self, who: &str) -> Exchange {
        let what = format!("opening {who}");
        self.session.allow_another_start();
        if self.detection.old_sse {
            let mut connect = self.session.exchange(Intent::FurtherClient, &what);
            connect.is_sent_once = true;
            let connect = self.open_old_stream(connect);
            if self.client.endpoint.is_none() {
                return connect;
            }
            self.commit(connect);
        }
        if self.is_modern() {
            let first = Probe::new(Intent::FurtherClient, what, &self.sentinel());
            return self.attempt(&first.once());
        }
        let request = self.request("initialize", initialize_params(self.survey.revision.date(), &self.declared));
        let opening = self.attempt(&Probe::new(Intent::FurtherClient, what, &request).once());
        self.take_session_id(&opening);
        if !ends_served(&opening) {
            return opening;
        }
        self.commit(opening);
        let mut first = self.plan_initialized().followed_by(self.everyday_request(), Duration::ZERO).once();
        (first.intent, first.probe) = (Intent::FurtherClient, format!("using {who}"));
        self.attempt(&first)
    }

    /// Opens a client beside the first, and returns it with the exchange that shows whether it is served.
    pub(super) fn try_client(&mut self, who: &str, user: Option<&str>) -> (Client, Exchange) {
        let mut client = Client { user: user.map(str::to_owned), ..Client::default() };
        let last = self.speaking_as(&mut client, |prober| prober.introduce(who));
        (client, last)
    }

    /// The same for a check that only needs one. None if the server takes no second client.
    pub(super) fn second_client(&mut self) -> Option<Client> {
        if !self.session.is_http() || self.health.minds_company {
            return None;
        }
        let (mut client, last) = self.try_client("a second client", None);
        if ends_served(&self.commit(last)) && self.plain_request_works() {
            return Some(client);
        }
        self.health.minds_company = true;
        self.end_client(&mut client);
        self.recover_after("a second client");
        None
    }

    /// Opens the client's GET stream, if there are such streams.
    pub(super) fn listen_as(&mut self, client: &mut Client) {
        if !self.may_open_stream() {
            return;
        }
        self.speaking_as(client, |prober| {
            let (mut exchange, head) = (prober.session.exchange(Intent::Leaving, "GET"), prober.session_head("GET"));
            exchange.is_sent_once = true;
            let channel = prober.session.send_with(&mut exchange, Body::default(), Some(head));
            prober.linger(&mut exchange, STREAM_HEAD, &|matched| matched.exchange.head(channel).is_some());
            prober.client.stream = Some(channel);
            prober.commit(exchange);
        });
    }

    /// Closes the client's stream and ends its session. One that has the session of the first is left alone.
    pub(super) fn end_client(&mut self, client: &mut Client) {
        client.stream.take().into_iter().for_each(|stream| self.session.forget(stream));
        if client.session_id.is_none() || client.session_id == self.client.session_id || !self.session.is_connected() {
            return;
        }
        self.speaking_as(client, |prober| {
            let (mut exchange, head) =
                (prober.session.exchange(Intent::Leaving, "DELETE"), prober.session_head("DELETE"));
            exchange.is_sent_once = true;
            let channel = prober.session.send_with(&mut exchange, Body::default(), Some(head));
            prober.session.linger(&mut exchange, PARTING, |exchange| exchange.all_ended());
            prober.session.forget(channel);
            prober.client.session_id = None;
            prober.commit(exchange);
        });
    }

    /// Makes a probe whose failure may stem from the one before it, and so shows the log of both.
    pub(super) fn attempt_with_log(&mut self, probe: &Probe) -> Exchange {
        let earlier = self.health.log.clone();
        let mut exchange = self.attempt(probe);
        if !ends_served(&exchange) {
            let log = earlier + exchange.log();
            exchange.set_log(&log);
        }
        exchange
    }

    /// Sees to it that the later checks meet a server that works.
    pub(super) fn recover_after(&mut self, what: &str) {
        if !self.session.is_connected() || !self.plain_request_works() {
            self.start_afresh(&format!("after {what}"));
        }
    }
}
