use super::http::{FOREIGN_ORIGINS, ORIGIN, audit_origin, bodiless, from_origin};
use crate::CheckInfo;
use crate::jsonrpc::{Turn, is_message};
use crate::judge::{Audit, Fault};
use crate::mcp::prober::{endpoint_in, stream_head};
use crate::mcp::{Check, Prober, Survey};
use crate::session::Step;
use crate::transcript::Event;

rules! {
    ENDPOINT: Error "M-sse-endpoint", "basic/transports of 2024-11-05, HTTP with SSE",
        "The event stream opens with an `endpoint` event that says where to POST.", "Send `event: endpoint` as soon as a client connects.";
    MESSAGE_EVENTS: Warning "M-sse-events", "basic/transports of 2024-11-05, HTTP with SSE",
        "Messages arrive as `message` events.", "Name the event `message`, or leave it unnamed.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-sse",
        summary: "The old HTTP+SSE transport works.",
        rules: &[&ENDPOINT, &MESSAGE_EVENTS, &ORIGIN],
    },
    gate: |survey| (!survey.uses_old_sse).then(|| "other transport".into()),
    probe,
    audit,
};

fn probe(prober: &mut Prober) -> Step {
    let mut head = stream_head();
    head.headers.set("origin", Some(FOREIGN_ORIGINS[0]));
    let (channel, _) = bodiless(prober, "bad-origin", &format!("GET from the origin {}", FOREIGN_ORIGINS[0]), head)?;
    prober.session.link.hang_up(channel);
    from_origin(prober, FOREIGN_ORIGINS[0]).map(drop)
}

fn audit(survey: &Survey, turn: &Turn, audit: &mut Audit) {
    audit_origin(survey, turn, audit);
    if let Some(sent) = turn.exchange.sent.first().filter(|_| turn.intent() == "sse-connect") {
        audit.expect(&ENDPOINT, endpoint_in(turn.exchange).is_some(), || {
            Fault::new(format!("no `endpoint` event: {}", turn.exchange.silence(sent.channel)))
        });
    }
    for event in &turn.exchange.events {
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
