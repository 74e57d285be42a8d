use super::{first_status, status_fault};
use crate::CheckInfo;
use crate::fingerprint::fingerprint;
use crate::jsonrpc::{Call, Caller, Kind, Turn, reply_to};
use crate::judge::{Audit, Fault};
use crate::mcp::{Check, Prober, R2, R4, R5, Survey};
use crate::session::Step;
use crate::transcript::{Body, Event, Exchange, RequestHead};

rules! {
    pub ORIGIN: Error "M-origin", "basic/transports, Security Warning",
        "A request from a foreign `Origin` is refused, with 403 from 2025-11-25.", "Compare `Origin` with a list of allowed ones before anything else.";
    ORIGIN_GAPS: Warning "M-origin-gaps" [R2, R5], "basic/transports, Security Warning",
        "A foreign `Origin` is also refused on DELETE, and when `Host` agrees with it, as it does in DNS rebinding.",
        "Compare `Origin` with a fixed list, not with `Host`, and do it for every method.";
    ACCEPTED: Error "M-accepted" [R2, R5], "basic/transports, Sending Messages",
        "An accepted notification or response gets 202 with no body.", "Answer 202, not 200 or 204, and write nothing.";
    CONTENT_TYPE: Error "M-content-type" [R2, R5], "basic/transports, Sending Messages",
        "A response is `application/json` or `text/event-stream`.", "Set the `Content-Type` header.";
    GET: Error "M-get" [R2, R4], "basic/transports, Listening for Messages",
        "GET gives 405, or an event stream that carries no responses.", "Answer 405 if there is no stream, and send each response on its own POST.";
    EVENT_IDS: Error "M-event-ids" [R2, R4], "basic/transports, Resumability and Redelivery",
        "Event ids are unique in a session, and a resumed stream replays only its own events.", "Make an id from the stream and a counter, and replay by stream.";
    STREAM_ENDS: Warning "M-stream-ends" [R2, R5], "basic/transports, Sending Messages",
        "The stream of a POST ends after its response.", "Close the stream once the response is written.";
    PRIMED: Warning "M-stream-primed" [R4, R4], "basic/transports, Sending Messages",
        "The stream of a POST opens with an empty event that has an id.", "Send `id:` and an empty `data:` first, so that a client can resume.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-http",
        summary: "Streamable HTTP uses the right statuses, content types and streams.",
        rules: &[&ORIGIN, &ORIGIN_GAPS, &ACCEPTED, &CONTENT_TYPE, &GET, &EVENT_IDS, &STREAM_ENDS, &PRIMED],
    },
    gate: |survey| survey.unless_streamable_http().or(survey.unless_revision(R2, R5)),
    probe,
    audit,
};

pub const FOREIGN_ORIGINS: [&str; 2] = ["https://rebound.invalid", "http://localhost.rebound.invalid"];
const MAX_REMEMBERED_EVENTS: usize = 100_000;

/// Sends a request without a body and waits for its status. Returns its channel, which may stay open.
pub fn bodiless(prober: &mut Prober, intent: &str, what: &str, head: RequestHead) -> Step<(u32, Exchange)> {
    prober.ready()?;
    let mut exchange = prober.session.exchange(intent, what);
    let channel = prober.session.send_with(&mut exchange, Body::default(), Some(head));
    // Some servers send the head of a stream only with its first event, which is no fault.
    let limit = prober.session.options.timeout.min(std::time::Duration::from_secs(2));
    let is_stream = |exchange: &Exchange| {
        exchange.head(channel).is_some_and(|(_, headers)| headers.media_type() == "text/event-stream")
    };
    prober.linger(&mut exchange, limit, &|turn| turn.exchange.has_ended(channel) || is_stream(turn.exchange));
    prober.repeat_if_expired(&mut exchange);
    Ok((exchange.sent[0].channel, prober.commit(exchange)))
}

pub fn from_origin(prober: &mut Prober, origin: &str) -> Step<Exchange> {
    let (request, what) = (prober.sentinel(), format!("a request from the origin {origin}"));
    prober.ask_with("bad-origin", &what, &request, |head| head.headers.set("origin", Some(origin)))
}

fn probe(prober: &mut Prober) -> Step {
    let mut checks_origin = false;
    for origin in FOREIGN_ORIGINS {
        checks_origin |= !reply_to(&from_origin(prober, origin)?).get("result").exists();
    }
    if checks_origin {
        let request = prober.sentinel();
        prober.ask_with("bad-host", "a request whose foreign Origin is also its Host", &request, |head| {
            head.headers.set("origin", Some("http://rebound.invalid"));
            head.headers.set("host", Some("rebound.invalid"));
        })?;
    }
    if prober.is_modern() {
        return Ok(());
    }
    probe_resume(prober)?;
    let mut foreign = prober.session_head("GET");
    foreign.headers.set("origin", Some(FOREIGN_ORIGINS[0]));
    // This one stays open, so that whatever strays onto it is seen.
    let (_, opened) = bodiless(prober, "get", "GET", prober.session_head("GET"))?;
    if opened.status(opened.sent[0].channel) == Some(200) {
        let (channel, _) =
            bodiless(prober, "bad-origin", &format!("GET from the origin {}", FOREIGN_ORIGINS[0]), foreign)?;
        prober.session.link.hang_up(channel);
    }
    Ok(())
}

/// Resumes one finished stream after another has been used.
fn probe_resume(prober: &mut Prober) -> Step {
    let mut first_id = None;
    for _ in 0..2 {
        let request = prober.sentinel();
        let exchange = prober.ask("request", "a request whose stream is then resumed", &request)?;
        first_id = first_id.or(events(&exchange).find_map(|(_, _, id)| id.map(str::to_owned)));
    }
    let Some(id) = first_id else { return Ok(()) };
    let mut head = prober.session_head("GET");
    head.headers.set("last-event-id", Some(&id));
    let mut exchange = prober.session.exchange("resume", "resuming a finished stream");
    let channel = prober.session.send_with(&mut exchange, Body::default(), Some(head));
    prober.linger(&mut exchange, std::time::Duration::from_millis(250), &|turn| turn.exchange.head(channel).is_some());
    prober.linger(&mut exchange, std::time::Duration::from_millis(15), &|turn| turn.exchange.has_ended(channel));
    prober.session.link.hang_up(channel);
    prober.linger(&mut exchange, std::time::Duration::from_millis(1), &|_| false);
    prober.commit(exchange);
    Ok(())
}

/// Each server-sent event's channel, data and id.
fn events(exchange: &Exchange) -> impl Iterator<Item = (u32, &Body, Option<&str>)> {
    exchange.events.iter().filter_map(|event| match event {
        Event::Message { channel, body, sse: Some(fields) } => {
            Some((*channel, body, fields.id.as_deref().filter(|id| !id.is_empty())))
        }
        _ => None,
    })
}

pub fn audit_origin(survey: &Survey, turn: &Turn, audit: &mut Audit) {
    if let Some(status) = first_status(turn, "bad-origin") {
        let (holds, expected) =
            if survey.revision >= R4 && !survey.uses_old_sse { (status == 403, "403") } else { (status >= 400, "4xx") };
        // A second stream may be refused for being the second, before its origin is looked at.
        if status != 409 {
            audit.expect(&ORIGIN, holds, || status_fault(turn, status, expected));
        }
    }
}

fn audit(survey: &Survey, turn: &Turn, audit: &mut Audit) {
    audit_origin(survey, turn, audit);
    if let Some(call) = turn.calls.first().filter(|_| turn.intent() == "bad-host") {
        audit.expect(&ORIGIN_GAPS, !call.succeeded(), || Fault::new(format!("{} was served", turn.probe())));
    }
    if let Some(status) = first_status(turn, "bad-origin-delete") {
        audit.expect(&ORIGIN_GAPS, status >= 400, || status_fault(turn, status, "403"));
    }
    let exchange = turn.exchange;
    for answer in exchange.sent.iter().filter(|sent| sent.body.json().get("result").exists()) {
        if let Some(status) = exchange.status(answer.channel).filter(|status| *status < 400) {
            audit.expect(&ACCEPTED, status == 202, || {
                Fault::new(format!("the response to its own request got HTTP {status}"))
                    .expected("HTTP 202")
                    .variety("response")
            });
        }
    }
    for call in turn.calls.iter().filter(|call| call.kind != Kind::Bad) {
        match call.kind {
            Kind::Notification if !call.sent.body.json().is_array() => audit_accepted(turn, call, audit),
            Kind::Request if call.reply.exists() || turn.status(call) == Some(200) => audit_response(turn, call, audit),
            _ => {}
        }
    }
    if let (Some(status), Some(sent)) = (first_status(turn, "get"), exchange.sent.first()) {
        let is_stream =
            exchange.head(sent.channel).is_some_and(|(_, headers)| headers.media_type() == "text/event-stream");
        audit.expect(&GET, status == 405 || status == 200 && is_stream, || {
            status_fault(turn, status, "405, or 200 with an event stream")
        });
        survey.notes.borrow_mut().get_channels.insert(sent.channel);
    }
    for response in turn
        .incoming
        .iter()
        .filter(|message| message.is_response() && survey.notes.borrow().get_channels.contains(&message.channel))
    {
        audit.broke(&GET, Fault::at(response.node.get("id"), "a response came on the GET stream"));
    }
    audit_event_ids(survey, turn, audit);
}

fn audit_accepted(turn: &Turn, call: &Call, audit: &mut Audit) {
    let Some(status) = turn.status(call) else {
        return audit.broke(&ACCEPTED, Fault::new(format!("{} got no status: {}", call.method(), turn.silence(call))));
    };
    let has_body = turn.exchange.messages().any(|(channel, _)| channel == call.sent.channel);
    // Any notification may be refused, but for the one that the lifecycle requires.
    if status < 400 || call.method() == "notifications/initialized" {
        audit.expect(&ACCEPTED, status == 202 && !has_body, || {
            Fault::new(format!("{} got HTTP {status}{}", call.method(), if has_body { " with a body" } else { "" }))
                .expected("HTTP 202 with no body")
        });
    }
}

fn audit_response(turn: &Turn, call: &Call, audit: &mut Audit) {
    let (exchange, channel) = (turn.exchange, call.sent.channel);
    let Some((_, headers)) = exchange.head(channel) else { return };
    let media = headers.media_type();
    audit.expect(&CONTENT_TYPE, ["application/json", "text/event-stream"].contains(&media.as_str()), || {
        Fault::new(format!("the response to {} has the content type {media:?}", call.method()))
            .expected("application/json or text/event-stream")
    });
    if media == "text/event-stream" && call.reply.exists() && turn.intent() != "listen" {
        audit.expect(&STREAM_ENDS, exchange.has_ended(channel), || {
            Fault::new(format!("the stream of {} stayed open after its response", call.method()))
        });
        // Until `initialize` is answered, the server cannot know that the client takes empty events.
        if call.method() != "initialize" {
            let is_primed = events(exchange)
                .find(|(on, ..)| *on == channel)
                .is_some_and(|(_, data, id)| data.bytes().is_empty() && id.is_some());
            audit.expect(&PRIMED, is_primed, || {
                Fault::new(format!("the stream of {} does not open with an empty event that has an id", call.method()))
            });
        }
    }
}

fn audit_event_ids(survey: &Survey, turn: &Turn, audit: &mut Audit) {
    let seen = &mut survey.notes.borrow_mut().events;
    let resumed_from = |channel| {
        let head = turn.exchange.sent.iter().find(|sent| sent.channel == channel)?.http.as_ref()?;
        head.headers.get("last-event-id").map(fingerprint)
    };
    // Without a session, nothing says that two requests come from one client.
    for (channel, data, id) in
        events(turn.exchange).filter(|_| survey.session_id.is_some() && !turn.intent().starts_with("bad-"))
    {
        let Some(id) = id.filter(|_| seen.len() < MAX_REMEMBERED_EVENTS) else { continue };
        let stream = resumed_from(channel).and_then(|cursor| seen.get(&cursor)).map_or(channel, |(stream, _)| *stream);
        let this = (stream, fingerprint(data.bytes()));
        let known = *seen.entry(fingerprint(id)).or_insert(this);
        audit.expect(&EVENT_IDS, known == this, || match resumed_from(channel) {
            Some(_) if known.1 == this.1 => {
                Fault::of(data, "a resumed stream replays an event of another stream").variety("replay")
            }
            _ => Fault::of(data, format!("the event id {id:?} is used twice")),
        });
    }
}
