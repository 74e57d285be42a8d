//! Finds out which protocol a provider speaks.

use crate::session::{Blocked, Session, Step};
use crate::transcript::Exchange;
use crate::{Protocol, cgp, evidence};

pub enum Found {
    /// With the opening exchange, if the connection is still fit for the run.
    Cgp(Option<Exchange>),
}

pub fn protocol(session: &mut Session) -> Step<Found> {
    if session.options.protocol == Some(Protocol::Cgp) {
        return Ok(Found::Cgp(None));
    }
    session.connect()?;
    let mut opened = cgp::opening(session);
    let speaks = |exchange: &Exchange| exchange.messages().any(|(_, body)| cgp::is_reply(body));
    session.wait(&mut opened, |opened| speaks(opened) || opened.all_ended());
    if speaks(&opened) {
        return Ok(Found::Cgp(Some(opened)));
    }
    let unknown = || format!("no known protocol: {}", opened.silence(opened.sent[0].channel));
    Err(Blocked(never_reached(&opened, session).unwrap_or_else(unknown)))
}

/// Why the first exchange of a run says nothing about the provider at all.
pub fn never_reached(exchange: &Exchange, session: &Session) -> Option<String> {
    let channel = exchange.sent.first()?.channel;
    if let Some(error) = exchange.never_reached(channel) {
        return Some(format!("unreachable: {error}"));
    }
    if let Some(status @ (401 | 403)) = exchange.status(channel) {
        return Some(format!("it asks for credentials (HTTP {status}): pass them with --bearer-env or --header"));
    }
    let (_, status) = exchange.exit().filter(|_| exchange.messages().next().is_none())?;
    let stderr = evidence::stderr_tail(&session.link.stderr(), &session.options.cleaner);
    let last_words = stderr.map_or(String::new(), |text| format!("; its stderr ends: {}", text.replace('\n', " | ")));
    Some(format!("could not start: the process {status} before it wrote a message{last_words}"))
}
