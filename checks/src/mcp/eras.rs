//! Finds out which eras and which HTTP transport a server speaks.

use std::time::Duration;

use serde_json::{Value, json};

use super::prober::{initialize_params, modern_meta, post_head, stream_head};
use super::{R4, R5, Revision, Revisions};
use crate::json::Node;
use crate::jsonrpc::{self, METHOD_NOT_FOUND, request};
use crate::session::{PARTING, Session, Step};
use crate::transcript::{Event, Exchange, RequestHead};

/// No server can support it, so it has to be countered.
pub const IMPOSSIBLE: &str = "2099-01-01";
const DISCOVER_ID: &str = "inspect-discover";
const INITIALIZE_ID: &str = "inspect-initialize";
/// The codes that only the stateless era has.
const MODERN_CODES: std::ops::RangeInclusive<i128> = -32022..=-32020;

#[derive(Default)]
pub struct Eras {
    pub modern: bool,
    /// It is known to shake hands.
    pub legacy: bool,
    /// It was not seen to refuse a plain handshake.
    pub may_be_legacy: bool,
    /// It uses the HTTP+SSE transport of 2024-11-05.
    pub old_sse: bool,
    pub needs_credentials: bool,
    pub speaks_jsonrpc: bool,
    /// A version that it offered and that was not judged.
    pub offer: Option<String>,
    /// An `initialize` with an impossible version that got a result. It saves a start.
    pub countered: Option<Exchange>,
    /// Over HTTP, the `initialize` that found it. A server may have no second session to give.
    pub opened: Option<(Revision, Exchange)>,
    /// Its refusal of a plain `initialize`.
    pub refusal: Option<Exchange>,
}

impl Eras {
    pub fn is_mcp(&self) -> bool {
        self.modern || self.legacy || self.old_sse || self.needs_credentials
    }

    fn learn(&mut self, exchange: &Exchange) {
        let (discover, initialize) = (response(exchange, DISCOVER_ID), response(exchange, INITIALIZE_ID));
        let code = |reply: Node| reply.get("error").get("code").integer();
        let has = |reply: Node, members: &[&str]| members.iter().any(|member| reply.get("result").get(member).exists());
        let versions = discover.get("result").get("supportedVersions");
        // It may know the method and still offer only other revisions.
        let is_other = versions.items().len() > 0 && !versions.strings().any(|version| version == R5.date());
        let is_refused = code(discover) == Some(-32022);
        self.modern |= has(discover, &["supportedVersions", "resultType", "ttlMs"]) && !is_other
            || code(discover).is_some_and(|code| MODERN_CODES.contains(&code)) && !is_refused
            || initialize.get("error").to_string().contains(R5.date()) && !is_refused && !is_other;
        self.legacy |= has(initialize, &["protocolVersion", "serverInfo", "capabilities"])
            || initialize.get("result").exists() && code(discover).is_some()
            || !self.modern && code(initialize).is_some_and(|code| code != METHOD_NOT_FOUND);
        self.may_be_legacy = true;
        self.speaks_jsonrpc |= jsonrpc::is_spoken_in(exchange);
    }
}

fn discover() -> Value {
    request(DISCOVER_ID, "server/discover", json!({"_meta": modern_meta()}))
}

fn response<'e>(exchange: &'e Exchange, id: &str) -> Node<'e> {
    let replies = || exchange.messages().map(|(_, body)| body.json()).filter(|message| !message.get("method").exists());
    let is_result = |message: &Node| {
        message.get("result").get(if id == DISCOVER_ID { "supportedVersions" } else { "protocolVersion" }).exists()
    };
    // A server that mangles ids is still an MCP server.
    replies().find(|message| message.get("id").is(id)).or_else(|| replies().find(is_result)).unwrap_or(Node::absent())
}

/// Over stdio: asks in both eras at once, since a server may be silent in the one that it lacks.
pub fn hello(session: &mut Session, with_discover: bool) -> Exchange {
    let mut exchange =
        Exchange::new("mcp-lifecycle", "impossible-version", format!("initialize with version {IMPOSSIBLE}"));
    if with_discover {
        session.send(&mut exchange, &discover());
    }
    session.send(&mut exchange, &request(INITIALIZE_ID, "initialize", initialize_params(IMPOSSIBLE)));
    exchange
}

/// What the replies to a [`hello`] show. None if the process broke first, or `is_other` came true.
pub fn await_hello(session: &mut Session, hello: &mut Exchange, is_other: fn(&Exchange) -> bool) -> Option<Eras> {
    let has = |exchange: &Exchange, id| response(exchange, id).exists();
    let is_garbled = |exchange: &Exchange| {
        exchange.messages().any(|(_, body)| body.parsed().is_err() && body.text().contains("protocolVersion"))
    };
    let is_modern =
        |exchange: &Exchange| response(exchange, DISCOVER_ID).get("result").get("supportedVersions").exists();
    session.wait(hello, |hello| is_other(hello) || has(hello, INITIALIZE_ID) || is_modern(hello) || is_garbled(hello));
    if is_other(hello) || hello.is_broken() && !has(hello, INITIALIZE_ID) && !is_modern(hello) && !is_garbled(hello) {
        return None;
    }
    // Replies may overtake each other. Closing the input loses some, so that comes second.
    let is_complete = |hello: &Exchange| hello.sent.len() == 1 || has(hello, DISCOVER_ID);
    if !session.linger(hello, Duration::from_millis(150), is_complete) {
        session.link.close_input();
        session.linger(hello, PARTING, is_complete);
    }
    session.disconnect(PARTING);
    let mut eras = Eras { legacy: is_garbled(hello), ..Eras::default() };
    eras.learn(hello);
    if response(hello, INITIALIZE_ID).get("result").exists() {
        let is_reply =
            |event: &&Event| matches!(event, Event::Message { body, .. } if body.json().get("id").is(INITIALIZE_ID));
        let events: Vec<_> = hello.events.iter().find(is_reply).cloned().into_iter().collect();
        let sent = hello.sent.last().cloned().into_iter().collect();
        let blank = Exchange::new(&hello.check, &hello.intent, &hello.probe);
        eras.countered = (!events.is_empty()).then_some(Exchange { sent, events, ..blank });
    }
    Some(eras)
}

pub fn find_eras(session: &mut Session) -> Step<Eras> {
    if session.is_http() {
        return over_http(session);
    }
    let mut speaks_jsonrpc = false;
    // A handshake-era server may exit or stall on `server/discover`, and another on the impossible version.
    for with_discover in [true, false] {
        session.forgive_stalls();
        session.connect()?;
        let mut exchange = if with_discover { hello(session, true) } else { plain_initialize(session) };
        if let Some(mut eras) = await_hello(session, &mut exchange, |hello| {
            hello.messages().any(|(_, body)| body.json().get("type").is("error") && body.json().get("code").has_text())
        }) {
            eras.countered = eras.countered.filter(|_| with_discover);
            return Ok(eras);
        }
        speaks_jsonrpc |= jsonrpc::is_spoken_in(&exchange);
        session.settle(&exchange);
    }
    Ok(Eras { speaks_jsonrpc, may_be_legacy: true, ..Eras::default() })
}

fn plain_initialize(session: &mut Session) -> Exchange {
    let mut exchange = session.exchange("initialize", "");
    session.send(&mut exchange, &request(INITIALIZE_ID, "initialize", initialize_params(R4.date())));
    exchange
}

fn over_http(session: &mut Session) -> Step<Eras> {
    let mut eras = Eras::default();
    let mut statuses = Vec::new();
    let wanted = session.options.revisions;
    let asked = if let Revisions::One(revision) = wanted { revision.min(R4) } else { R4 };
    let initialize = request(INITIALIZE_ID, "initialize", initialize_params(asked.date()));
    for (message, revision, id) in [(discover(), R5, DISCOVER_ID), (initialize, asked, INITIALIZE_ID)] {
        session.forgive_stalls();
        session.connect()?;
        let (mut exchange, body) = (
            Exchange::new("mcp-lifecycle", "initialize", format!("initialize with version {asked}")),
            (&message).into(),
        );
        let head = post_head(revision, None, &body);
        let channel = session.send_with(&mut exchange, body, Some(head));
        let is_primed = |exchange: &Exchange| {
            exchange
                .events
                .iter()
                .any(|event| matches!(event, Event::Message { sse: Some(fields), .. } if fields.id.is_some()))
        };
        session.wait(&mut exchange, |exchange| exchange.all_ended() || response(exchange, id).exists());
        eras.learn(&exchange);
        statuses.push(exchange.status(channel));
        if id == INITIALIZE_ID && wanted != Revisions::One(R5) && response(&exchange, id).get("result").exists() {
            session.linger(&mut exchange, Duration::from_secs(1), Exchange::all_ended);
            eras.opened = Some((asked, exchange));
        } else if let Some(session_id) = exchange.head(channel).and_then(|(_, headers)| headers.get("mcp-session-id")) {
            eras.legacy |= revision != R5 && is_primed(&exchange);
            end_session(session, session_id, asked);
        }
    }
    eras.needs_credentials = matches!(statuses[1], Some(401 | 403)) && !eras.modern;
    if !eras.modern && !eras.legacy && matches!(statuses[1], Some(400 | 404 | 405)) {
        let mut exchange = session.exchange("detect", "");
        let channel = session.send_with(&mut exchange, Default::default(), Some(stream_head()));
        session.wait(&mut exchange, |exchange| exchange.head(channel).is_some() || exchange.all_ended());
        eras.old_sse = exchange
            .head(channel)
            .is_some_and(|(status, headers)| status == 200 && headers.media_type() == "text/event-stream");
        eras.needs_credentials = exchange.status(channel) == Some(401);
    }
    session.disconnect(Duration::ZERO);
    Ok(eras)
}

/// Tells the server that a session is no longer needed. What it says to that is not judged.
pub fn end_session(session: &mut Session, id: &str, revision: Revision) {
    let head = RequestHead { method: "DELETE".into(), ..post_head(revision, Some(id), &Default::default()) };
    let mut exchange = session.exchange("", "");
    session.send_with(&mut exchange, Default::default(), Some(head));
    session.linger(&mut exchange, PARTING, Exchange::all_ended);
}
