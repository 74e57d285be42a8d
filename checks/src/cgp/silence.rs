//! Why no reply came, and what to do about it.

use crate::engine::judge::Fault;
use crate::engine::transcript::{Ending, Event, Exchange};

/// The fault of a request on `channel` that got no reply, told as `what`, a colon and the cause.
pub fn unanswered<'e>(exchange: &Exchange, channel: u32, what: &str) -> Fault<'e> {
    let (cause, fix) = advice(exchange, channel);
    Fault::new(format!("{what}: {}", exchange.silence(channel))).cause(cause).fix(fix)
}

/// What to do about a process that ended when it should not have, or not as it should.
pub fn after_a_crash(exchange: &Exchange) -> &'static str {
    let has_last_words = |event: &Event| matches!(event, Event::Exited { stderr, .. } if !stderr.trim().is_empty());
    if exchange.events.iter().any(has_last_words) {
        "Read the end of its stderr, which comes with this finding, and handle that error instead of exiting."
    } else {
        "It wrote nothing to stderr. Send it this finding's request by hand, and find what makes it exit."
    }
}

fn advice(exchange: &Exchange, channel: u32) -> (&'static str, &'static str) {
    let is_first = exchange.sent.first().is_some_and(|sent| sent.body.json().get("type").is("handshake"));
    match (&exchange.ending, exchange.status(channel)) {
        _ if exchange.exit().is_some() => ("crash", after_a_crash(exchange)),
        _ if exchange.error(channel).is_some() => {
            ("dropped", "Look in the server's log for what ended the connection, and reply with an `error` instead.")
        }
        _ if exchange.is_unframed() => ("unframed", UNFRAMED),
        (Ending::TimedOut { .. }, _) if is_first => (
            "hang",
            "If it is only slow, raise --start-timeout or --timeout. Otherwise reply to every handshake, and flush.",
        ),
        (Ending::TimedOut { .. }, _) => {
            ("hang", "If it is only slow, raise --timeout. Otherwise find the path that writes no reply, and flush.")
        }
        (Ending::Flooded, _) => ("flood", "Write nothing but the reply, and send logs and progress to stderr."),
        (_, Some(500..)) => ("http-5xx", "Catch the failure in the handler, and send an `error` envelope as the body."),
        (_, Some(_)) => ("http", "Send the reply envelope as the body of the response, also when it is an `error`."),
        (_, None) => ("unreadable", "Write the reply as one JSON object on one line."),
    }
}

pub const UNFRAMED: &str =
    "End each message with a newline, and flush. If it is meant to be this large, raise --max-message-mib.";
