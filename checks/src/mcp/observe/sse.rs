//! The HTTP+SSE transport of 2024-11-05.

use crate::engine::judge::{Audit, Fault};
use crate::engine::transcript::Event;
use crate::jsonrpc::matching::Matched;
use crate::jsonrpc::wire::is_message;
use crate::mcp::surface::survey::Survey;

rules! {
    pub MESSAGE_EVENTS: Warning "M-sse-events", "basic/transports of 2024-11-05, HTTP with SSE",
        "Messages arrive as `message` events.",
        "Name the event `message`, or leave it unnamed.";
}

pub fn observe(_: &Survey, matched: &Matched, audit: &mut Audit) {
    for event in &matched.exchange.events {
        if let Event::Message { body, sse: Some(fields), .. } = event
            && is_message(body)
        {
            let name = fields.event.as_deref().unwrap_or("message");
            audit.expect(&MESSAGE_EVENTS, name == "message", || {
                Fault::of(body, format!("a message came as the event {name:?}"))
            });
        }
    }
}
