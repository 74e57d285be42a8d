//! Finds out which protocol a provider speaks.
//!
//! What is sent here that a provider may rightly dislike never goes on the record: the run starts afresh.

use std::time::Duration;

use crate::basics::clean::head;
use crate::engine::body::Body;
use crate::engine::session::{Blocked, Session, Step};
use crate::engine::transcript::{Event, Exchange};
use crate::mcp::Eras;
use crate::settings::Protocol;
use crate::{cgp, jsonrpc, mcp};

/// A CGP provider that answers within this time sees nothing but CGP.
const HEAD_START: Duration = Duration::from_millis(200);
/// The CGP handshake, `server/discover` and `initialize`.
const OPENING_LINES: usize = 3;

pub enum Found {
    /// With the opening exchange, if the connection is still fit for the run.
    Cgp(Option<Exchange>),
    Mcp(Box<Eras>),
    Jsonrpc,
}

fn is_cgp(body: &Body) -> bool {
    // Web frameworks have error bodies of their own.
    let is_foreign_error = body.json().get("type").is("error") && !body.json().get("message").exists();
    cgp::is_reply(body) && !jsonrpc::is_message(body) && !is_foreign_error || body.text().contains("\"handshake_ack\"")
}

fn speaks_cgp(exchange: &Exchange) -> bool {
    exchange.messages().any(|(_, body)| is_cgp(body))
}

/// A log line can look like a CGP error without a code, so on stdio it takes one for each line that is sent.
fn surely_speaks_cgp(exchange: &Exchange) -> bool {
    let may_be_log = |body: &Body| body.json().get("type").is("error") && !body.json().get("code").has_text();
    let (vague, clear): (Vec<_>, Vec<_>) =
        exchange.messages().filter(|(_, body)| is_cgp(body)).partition(|(_, body)| may_be_log(body));
    !clear.is_empty() || vague.len() >= OPENING_LINES
}

pub fn protocol(session: &mut Session) -> Step<Found> {
    session.heed_throttling();
    // A log line in JSON does not end the start-up: the provider may still be loading.
    session.ends_start_up_on(|_, event| match event {
        Event::Message { body, .. } => ["type", "jsonrpc"].iter().any(|member| body.json().get(member).exists()),
        other => matches!(other, Event::Head { .. }),
    });
    let found = match session.options.protocol {
        Some(Protocol::Cgp) => Found::Cgp(None),
        Some(Protocol::Jsonrpc) => Found::Jsonrpc,
        Some(Protocol::Mcp) => Found::Mcp(mcp::find_eras(session)?.into()),
        None => any_protocol(session)?,
    };
    session.renew_patience();
    Ok(found)
}

fn any_protocol(session: &mut Session) -> Step<Found> {
    session.connect()?;
    let mut opened = cgp::opening(session);
    if session.is_http() {
        session.wait(&mut opened, |opened| speaks_cgp(opened) || opened.all_ended());
        if let Some(error) = opened.never_reached(opened.sent[0].channel).filter(|error| error.contains("refused")) {
            return Err(Blocked(format!("unreachable: {error}")));
        }
    } else {
        session.linger(&mut opened, HEAD_START, |opened| speaks_cgp(opened) || jsonrpc::is_spoken_in(opened));
    }
    let is_cgp = if session.is_http() { speaks_cgp(&opened) } else { surely_speaks_cgp(&opened) };
    if is_cgp && !matches!(opened.status(opened.sent[0].channel), Some(401 | 403)) {
        return Ok(Found::Cgp(Some(opened)));
    }
    if !session.is_http() && !opened.is_broken() {
        let mut hello = mcp::hello(session, true);
        hello.events = std::mem::take(&mut opened.events);
        let eras = mcp::await_hello(session, &mut hello, surely_speaks_cgp);
        (opened.events, opened.ending) = (hello.events, hello.ending);
        if surely_speaks_cgp(&opened) {
            return Ok(Found::Cgp(cgp::resync(session, &mut opened, hello.sent.len()).then_some(opened)));
        }
        if let Some(eras) = eras.filter(Eras::is_mcp) {
            return Ok(Found::Mcp(eras.into()));
        }
    }
    session.settle(&opened);
    one_at_a_time(session, &opened)
}

/// The first try may have crashed or stalled a provider that answers when it is asked plainly.
fn one_at_a_time(session: &mut Session, first: &Exchange) -> Step<Found> {
    let cause = session.never_reached(first).unwrap_or_else(|| {
        let output = first
            .messages()
            .next()
            .map(|(_, body)| format!("; its first output was {:?}", head(&session.cleaner().redact(&body.text()), 80)));
        format!("no known protocol: {}{}", first.silence(first.sent[0].channel), output.unwrap_or_default())
    });
    let eras = mcp::find_eras(session)?;
    if eras.is_mcp() {
        return Ok(Found::Mcp(eras.into()));
    }
    session.forgive_stalls();
    session.connect()?;
    let mut plain = session.exchange("handshake", "");
    session.send(&mut plain, &serde_json::json!({"type": "handshake", "protocol_version": cgp::VERSION}));
    session.wait(&mut plain, |plain| speaks_cgp(plain) || jsonrpc::is_spoken_in(plain) || plain.all_ended());
    session.settle(&plain);
    if speaks_cgp(&plain) {
        return Ok(Found::Cgp(None));
    }
    let not_mcp = "no known protocol: it speaks JSON-RPC but not MCP; pass --protocol jsonrpc";
    Err(Blocked(if eras.speaks_jsonrpc { not_mcp.into() } else { cause }))
}
