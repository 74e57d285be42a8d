//! Finds out which eras and which HTTP transport a server speaks.

use std::time::Duration;

use serde_json::{Value, json};

use crate::engine::record::Step;
use crate::engine::session::{PARTING, Session};
use crate::engine::transcript::{Ending, Event, Exchange, RequestHead, Sent, Traffic};
use crate::intent::Intent;
use crate::json::Node;
use crate::jsonrpc::wire::{METHOD_NOT_FOUND, is_response, is_spoken_in, request};
use crate::mcp::sdk::{cause_of_failure, keeps_to_its_era};
use crate::mcp::wire::headers::{post_head, session_id_on, stream_head};
use crate::mcp::wire::input::full_capabilities;
use crate::mcp::wire::messages::{HEADER_MISMATCH, UNSUPPORTED_VERSION, initialize_params, stateless_meta};
use crate::mcp::wire::revisions::Feature;
use crate::mcp::wire::streams::{is_stream, stream_events};
use crate::options::{Revision, Revisions};

/// No server can support it, so it has to be countered.
pub const IMPOSSIBLE: &str = "2099-01-01";
pub const DISCOVER_ID: &str = "inspect-discover";
const INITIALIZE_ID: &str = "inspect-initialize";
const EXITS_ON_DISCOVER: &str = "The server exits on `server/discover`. Its revision allows that, but newer clients \
    open with this request: answer it with error -32601, and keep running.";
/// How long a reply is awaited that another has overtaken.
const OVERTAKING: Duration = Duration::from_millis(150);
/// The codes that only the stateless era has.
const MODERN_CODES: std::ops::RangeInclusive<i128> = UNSUPPORTED_VERSION..=HEADER_MISMATCH;

/// What a server was found to speak.
#[derive(Default)]
pub struct Detection {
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
    /// The process that found it still runs, and will serve the stateless era alone.
    pub has_stateless_process: bool,
    /// Its refusal of a plain `initialize`.
    pub refusal: Option<Exchange>,
}

impl Detection {
    /// The one revision to speak, where there is only one connection.
    pub fn revision_for(&self, wanted: Revisions) -> Revision {
        match wanted {
            Revisions::One(revision) => revision,
            _ if self.modern => Feature::Stateless.newest(),
            _ => Feature::Handshake.newest(),
        }
    }

    pub fn is_mcp(&self) -> bool {
        self.modern || self.legacy || self.old_sse || self.needs_credentials
    }

    fn learn(&mut self, exchange: &Exchange) {
        let (discover, initialize) = (response(exchange, DISCOVER_ID), response(exchange, INITIALIZE_ID));
        let code = |reply: Node| reply.get("error").get("code").integer();
        let has = |reply: Node, members: &[&str]| members.iter().any(|member| reply.get("result").get(member).exists());
        let versions = discover.get("result").get("supportedVersions");
        // It may know the method and still offer only other revisions.
        let stateless = Feature::Stateless.newest().date();
        let is_other = versions.items().len() > 0 && !versions.strings().any(|version| version == stateless);
        let is_refused = code(discover) == Some(UNSUPPORTED_VERSION);
        self.modern |= has(discover, &["supportedVersions", "resultType", "ttlMs"]) && !is_other
            || code(discover).is_some_and(|code| MODERN_CODES.contains(&code)) && !is_refused
            || initialize.get("error").to_string().contains(stateless) && !is_refused && !is_other;
        self.legacy |= has(initialize, &["protocolVersion", "serverInfo", "capabilities"])
            || initialize.get("result").exists() && code(discover).is_some()
            || !self.modern && code(initialize).is_some_and(|code| code != METHOD_NOT_FOUND);
        self.legacy |= !self.modern && fails_in_known_words(exchange);
        self.may_be_legacy = true;
        self.speaks_jsonrpc |= is_spoken_in(exchange);
    }
}

/// An HTTP error for `initialize` may lack the id, or be no message at all, and still be that of an MCP server.
fn fails_in_known_words(exchange: &Exchange) -> bool {
    let is_refused =
        |sent: &Sent| sent.body.json().get("id").is(INITIALIZE_ID) && exchange.status(sent.channel) >= Some(400);
    let mut texts = exchange.messages().map(|(_, body)| body.text()).chain([exchange.log().into()]);
    exchange.sent.iter().any(is_refused) && texts.any(|text| cause_of_failure(&text).is_some())
}

fn discover() -> Value {
    request(DISCOVER_ID, "server/discover", json!({"_meta": stateless_meta(Feature::Stateless.newest(), &json!({}))}))
}

fn response<'e>(exchange: &'e Exchange, id: &str) -> Node<'e> {
    let replies = || exchange.messages().map(|(_, body)| body.json()).filter(|message| !message.get("method").exists());
    let is_result = |message: &Node| {
        message.get("result").get(if id == DISCOVER_ID { "supportedVersions" } else { "protocolVersion" }).exists()
    };
    // A server that mangles ids is still an MCP server.
    replies().find(|message| message.get("id").is(id)).or_else(|| replies().find(is_result)).unwrap_or(Node::absent())
}

/// Whether an event ends the start-up. A refusal of `server/discover` does not: the handshake may still be slow.
pub fn ends_start_up(exchange: &Exchange, event: &Event) -> bool {
    let Event::Message { body, .. } = event else { return false };
    let (reply, result) = (body.json(), body.json().get("result"));
    let is_answered = |request: Node| {
        request.get("id").is_set()
            && request.get("id").value() == reply.get("id").value()
            && (result.exists() || reply.get("error").exists() && !request.get("method").is("server/discover"))
    };
    result.get("protocolVersion").exists() || exchange.sent.iter().any(|sent| is_answered(sent.body.json()))
}

/// Over stdio: asks in both eras at once, since a server may be silent in the one that it lacks.
pub fn hello(session: &mut Session, with_discover: bool) -> Exchange {
    let mut exchange =
        Exchange::new("mcp-lifecycle", Intent::ImpossibleVersion, format!("initialize with version {IMPOSSIBLE}"));
    if with_discover {
        session.send(&mut exchange, &discover());
    }
    let params = initialize_params(IMPOSSIBLE, &full_capabilities(Feature::Handshake.newest()));
    session.send(&mut exchange, &request(INITIALIZE_ID, "initialize", params));
    exchange
}

/// What the replies to a [`hello`] show. None if the process broke first, or `is_other` came true.
/// A process that has shaken hands is left running, for a capable client to go on with.
pub fn await_hello(session: &mut Session, hello: &mut Exchange, is_other: fn(&Exchange) -> bool) -> Option<Detection> {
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
    let has_shaken_hands = |hello: &Exchange| response(hello, INITIALIZE_ID).get("result").exists();
    if !session.linger(hello, OVERTAKING, is_complete) {
        if !has_shaken_hands(hello) {
            session.link.close_input();
        }
        session.linger(hello, PARTING, is_complete);
    }
    if is_modern(hello) {
        session.linger(hello, OVERTAKING, |hello| has(hello, INITIALIZE_ID));
    }
    let is_quiet = !hello.is_broken() && hello.messages().all(|(_, body)| is_response(body.json()));
    let has_stateless_process = is_quiet && is_modern(hello) && keeps_to_its_era(response(hello, INITIALIZE_ID));
    if hello.is_broken() || !has_shaken_hands(hello) && !has_stateless_process {
        session.disconnect(PARTING);
    }
    let mut found = Detection { legacy: is_garbled(hello), has_stateless_process, ..Detection::default() };
    found.learn(hello);
    if has_shaken_hands(hello) {
        let is_reply =
            |event: &&Event| matches!(event, Event::Message { body, .. } if body.json().get("id").is(INITIALIZE_ID));
        let events: Vec<_> = hello.events.iter().find(is_reply).cloned().into_iter().collect();
        let sent = hello.sent.last().cloned().into_iter().collect();
        let blank = Exchange::new(&hello.check, hello.intent, &hello.probe);
        found.countered = (!events.is_empty())
            .then_some(Exchange { traffic: Traffic { sent, events, ending: Ending::Settled }, ..blank });
    }
    Some(found)
}

pub fn detect(session: &mut Session, wanted: Revisions) -> Step<Detection> {
    if session.is_http() {
        return over_http(session, wanted);
    }
    let (mut speaks_jsonrpc, mut has_exited) = (false, false);
    // A handshake-era server may exit or stall on `server/discover`, and another on the impossible version.
    for (with_discover, is_plain) in [(true, false), (false, false), (false, true)] {
        if !with_discover && !is_plain && !has_exited {
            continue;
        }
        session.forgive_stalls();
        session.connect()?;
        let mut exchange = if is_plain { plain_initialize(session) } else { hello(session, with_discover) };
        if let Some(mut found) = await_hello(session, &mut exchange, |hello| {
            hello.messages().any(|(_, body)| body.json().get("type").is("error") && body.json().get("code").has_text())
        }) {
            found.countered = found.countered.filter(|_| !is_plain);
            if !with_discover && !is_plain && found.is_mcp() {
                session.record.note(EXITS_ON_DISCOVER.into());
            }
            return Ok(found);
        }
        speaks_jsonrpc |= is_spoken_in(&exchange);
        has_exited = exchange.exit().is_some() && !response(&exchange, DISCOVER_ID).exists();
        session.settle(&exchange);
    }
    Ok(Detection { speaks_jsonrpc, may_be_legacy: true, ..Detection::default() })
}

fn plain_initialize(session: &mut Session) -> Exchange {
    let mut exchange = session.exchange(Intent::Initialize, "");
    session.send(
        &mut exchange,
        &request(INITIALIZE_ID, "initialize", initialize_params(Feature::Handshake.newest().date(), &json!({}))),
    );
    exchange
}

/// Over HTTP: sends one message on a new connection, and learns from its reply.
fn post(session: &mut Session, found: &mut Detection, revision: Revision) -> Step<Exchange> {
    session.forgive_stalls();
    session.connect()?;
    session.allow_full_start();
    let (message, id) = match revision.has(Feature::Handshake) {
        true => (request(INITIALIZE_ID, "initialize", initialize_params(revision.date(), &json!({}))), INITIALIZE_ID),
        false => (discover(), DISCOVER_ID),
    };
    let mut exchange =
        Exchange::new("mcp-lifecycle", Intent::Initialize, format!("initialize with version {revision}"));
    let body = (&message).into();
    let head = post_head(revision, None, &body);
    session.send_with(&mut exchange, body, Some(head));
    session.wait(&mut exchange, |exchange| exchange.all_ended() || response(exchange, id).exists());
    found.learn(&exchange);
    let is_primed = stream_events(&exchange).any(|(_, _, id)| id.is_some());
    found.legacy |= id == INITIALIZE_ID && is_primed && session_id_on(&exchange, exchange.sent[0].channel).is_some();
    Ok(exchange)
}

fn end_session_of(session: &mut Session, exchange: &Exchange, revision: Revision) {
    if let Some(id) = session_id_on(exchange, exchange.sent[0].channel) {
        end_session(session, id, revision);
    }
}

fn over_http(session: &mut Session, wanted: Revisions) -> Step<Detection> {
    let mut found = Detection::default();
    let named = if let Revisions::One(revision) = wanted { Some(revision) } else { None };
    let asked = named.filter(|named| named.has(Feature::Handshake)).unwrap_or(Feature::Handshake.newest());
    let discovered = post(session, &mut found, Feature::Stateless.newest())?;
    end_session_of(session, &discovered, asked);
    let mut opened = post(session, &mut found, asked)?;
    let status = opened.status(opened.sent[0].channel);
    if named.is_none_or(|named| named == asked) && response(&opened, INITIALIZE_ID).get("result").exists() {
        session.linger(&mut opened, Duration::from_secs(1), |exchange| exchange.all_ended());
        found.opened = Some((asked, opened.clone()));
    } else {
        end_session_of(session, &opened, asked);
    }
    found.needs_credentials = matches!(status, Some(401 | 403)) && !found.modern;
    // A server that breaks on this version may know an older one.
    for older in Feature::Handshake.revisions().filter(|older| *older < asked && matches!(status, Some(400 | 500))) {
        if !found.is_mcp() {
            let tried = post(session, &mut found, older)?;
            end_session_of(session, &tried, older);
        }
    }
    if !found.is_mcp() && matches!(status, Some(400 | 404 | 405)) {
        let mut exchange = session.exchange(Intent::Detect, "");
        let channel = session.send_with(&mut exchange, Default::default(), Some(stream_head()));
        session.wait(&mut exchange, |exchange| exchange.head(channel).is_some() || exchange.all_ended());
        found.old_sse = exchange.status(channel) == Some(200) && is_stream(&exchange, channel);
        found.needs_credentials = exchange.status(channel) == Some(401);
    }
    found.refusal = Some(opened).filter(|_| !found.is_mcp());
    session.disconnect(Duration::ZERO);
    Ok(found)
}

/// Tells the server that a session is no longer needed. What it says to that is not judged.
pub fn end_session(session: &mut Session, id: &str, revision: Revision) {
    let head = RequestHead { method: "DELETE".into(), ..post_head(revision, Some(id), &Default::default()) };
    let mut exchange = session.exchange(Intent::Unprobed, "");
    session.send_with(&mut exchange, Default::default(), Some(head));
    session.linger(&mut exchange, PARTING, |exchange| exchange.all_ended());
}
