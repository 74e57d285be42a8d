//! Requests without a response, where no probe chose how long to wait.

use std::time::Duration;

use crate::engine::judge::Audit;
use crate::engine::transcript::{Ending, Event};
use crate::jsonrpc::faults::silence_fault;
use crate::jsonrpc::matching::{Call, Matched};

rules! {
    pub ANSWERED: Error "J-answered", "JSON-RPC 2.0 §4, §5",
        "Every well-formed request gets a response.",
        "Answer every request that has an `id` with a result or an error, whatever its method.";
}

pub const OF_A_CLIENT: &str = "Keep reading while a request of your own is open. A message with a `method` and an `id` \
    is the server's request, and needs a result or an error.";

/// `patience` is how long a call may take. Where it may take any time, silence is only noted.
pub fn observe(matched: &Matched, audit: &mut Audit, patience: impl Fn(&Call) -> Option<Duration>, fix: Option<&str>) {
    let exchange = matched.exchange;
    let has_event_id = |event: &Event| matches!(event, Event::Message { sse: Some(fields), .. } if fields.id.is_some());
    for call in matched.requests().filter(|call| call.id().is_set()) {
        let is_refused = matches!(matched.status(call), None | Some(300..500 | 502..=504));
        let is_dropped = !is_refused && call.is_posted() && exchange.has_ended(call.sent.channel);
        let is_fault = match exchange.ending {
            _ if call.reply.exists() => {
                audit.held(&ANSWERED);
                continue;
            }
            Ending::TimedOut { seconds } => patience(call).is_some_and(|limit| seconds >= limit.as_secs_f64()),
            _ if exchange.exit().is_some() || is_dropped && !exchange.events.iter().any(has_event_id) => true,
            _ if exchange.never_reached(call.sent.channel).is_some() => false,
            _ => continue,
        };
        let fault = silence_fault(matched, call, &format!("no response to {}", call.method()));
        let fault = if let Some(fix) = fix { fault.fix(fix) } else { fault };
        audit.broke(&ANSWERED, if is_fault { fault } else { fault.cause("pending").as_note() });
    }
}
