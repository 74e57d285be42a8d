//! The responses and event ids of Streamable HTTP.

use std::time::Duration;

use crate::basics::fingerprint::fingerprint;
use crate::engine::body::Body;
use crate::engine::judge::{Audit, Fault};
use crate::engine::record::Step;
use crate::engine::rule::CheckInfo;
use crate::engine::transcript::{RequestHead, Sent};
use crate::intent::Intent;
use crate::jsonrpc::answers::ANSWERED;
use crate::jsonrpc::faults::silence_fault;
use crate::jsonrpc::matching::{Call, Kind, Matched};
use crate::jsonrpc::server::caller::{Caller, reply_to};
use crate::jsonrpc::server::ids::ONCE;
use crate::jsonrpc::server::notifications::SILENT;
use crate::jsonrpc::server::probe::Probe;
use crate::jsonrpc::server::probed::Probed;
use crate::mcp::server::check::{Check, bodiless, first_status, status_fault};
use crate::mcp::server::prober::Prober;
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::revisions::Feature;
use crate::mcp::wire::streams::{is_stream, stream_events};

rules! {
    pub ACCEPTED: Error "M-accepted" [Feature::StreamableHttp], "basic/transports, Sending Messages",
        "An accepted notification or response gets 202 with no body.",
        "Answer 202, not 200 or 204, and write nothing.";
    pub CONTENT_TYPE: Error "M-content-type" [Feature::StreamableHttp], "basic/transports, Sending Messages",
        "A response is `application/json` or `text/event-stream`.",
        "Set the `Content-Type` header.";
    pub GET: Error "M-get" [Feature::GetStreams], "basic/transports, Listening for Messages",
        "GET gives 405, or an event stream that carries no responses.",
        "Answer 405 if there is no stream, and send each response on its own POST.";
    pub EVENT_IDS: Error "M-event-ids" [Feature::GetStreams], "basic/transports, Resumability and Redelivery",
        "Event ids are unique in a session, and a resumed stream replays only its own events.",
        "Make an id from the stream and a counter, and replay by stream.";
    pub STREAM_ENDS: Warning "M-stream-ends" [Feature::StreamableHttp], "basic/transports, Sending Messages",
        "The stream of a POST ends after its response.",
        "Close the stream once the response is written.";
    pub PRIMED: Warning "M-stream-primed" [Feature::PrimedStreams], "basic/transports, Sending Messages",
        "The stream of a POST opens with an empty event that has an id.",
        "Send `id:` and an empty `data:` first, so that a client can resume.";
    pub ORIGIN: Error "M-origin", "basic/transports, Security Warning",
        "A request from a foreign `Origin` is refused, with 403 from 2025-11-25.",
        "Compare `Origin` with a list of allowed ones before anything else.";
    ORIGIN_GAPS: Warning "M-origin-gaps" [Feature::StreamableHttp], "basic/transports, Security Warning",
        "A foreign `Origin` is also refused on DELETE, and when `Host` agrees with it, as it does in DNS rebinding. \
         So is `Origin: null`, which any page can send from a sandboxed frame.",
        "Compare `Origin` with a fixed list, not with `Host`, and do it for every method.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-http",
        summary: "Streamable HTTP uses the right statuses, content types and streams.",
        rules: &[&ORIGIN, &ORIGIN_GAPS, &ACCEPTED, &CONTENT_TYPE, &GET, &EVENT_IDS, &STREAM_ENDS, &PRIMED],
    },
    gate: |survey| survey.unless_streamable_http().or(survey.unless_it_has(Feature::StreamableHttp)),
    probe,
    observe: &[observe],
    expect: &[expect],
};

pub const FOREIGN_ORIGINS: [&str; 2] = ["https://rebound.invalid", "http://localhost.rebound.invalid"];

pub fn from_origin(prober: &mut Prober, origin: &str) -> Probe {
    prober
        .plan_sentinel(Intent::BadOrigin, format!("a request from the origin {origin}"))
        .with_header("origin", Some(origin))
}

fn probe(prober: &mut Prober) -> Step {
    let mut planned = Vec::from(FOREIGN_ORIGINS.map(|origin| from_origin(prober, origin)));
    if prober.survey.has(Feature::GetStreams) {
        planned
            .extend([(); 2].map(|()| prober.plan_sentinel(Intent::Request, "a request whose stream is then resumed")));
    }
    prober.prefetch(&planned)?;
    let ((foreign, to_resume), mut checks_origin) = (planned.split_at(FOREIGN_ORIGINS.len()), false);
    for one in foreign {
        checks_origin |= !reply_to(&prober.make(one)?).get("result").exists();
    }
    probe_resume(prober, to_resume)?;
    if checks_origin {
        let rebound = prober.plan_sentinel(Intent::BadHost, "a request whose foreign Origin is also its Host");
        let null = prober.plan_sentinel(Intent::BadNullOrigin, "a request from the origin null");
        prober.make_all(&[
            rebound.with_header("origin", Some("http://rebound.invalid")).with_header("host", Some("rebound.invalid")),
            null.with_header("origin", Some("null")),
        ])?;
    }
    if !prober.survey.has(Feature::GetStreams) {
        return Ok(());
    }
    // This one stays open, so that whatever strays onto it is seen.
    let (stream, opened) = bodiless(prober, Intent::Get, "GET", prober.session_head("GET"))?;
    if !opened.has_ended(stream) {
        let plain = prober.plan_sentinel(Intent::Plain, "a plain request");
        prober.make(&plain)?;
    }
    if opened.status(stream) == Some(200) && !prober.session.has_failed_on(Intent::Get) {
        let mut foreign = prober.session_head("GET");
        foreign.headers.set("origin", Some(FOREIGN_ORIGINS[0]));
        let (channel, _) =
            bodiless(prober, Intent::BadOrigin, &format!("GET from the origin {}", FOREIGN_ORIGINS[0]), foreign)?;
        prober.session.link.hang_up(channel);
    }
    Ok(())
}

/// Resumes one finished stream after another has been used.
fn probe_resume(prober: &mut Prober, planned: &[Probe]) -> Step {
    let mut first_id = None;
    for one in planned {
        let exchange = prober.make(one)?;
        first_id = first_id.or(stream_events(&exchange).find_map(|(_, _, id)| id.map(str::to_owned)));
    }
    let Some(id) = first_id else { return Ok(()) };
    let mut head = prober.session_head("GET");
    head.headers.set("last-event-id", Some(&id));
    let mut exchange = prober.session.exchange(Intent::Resume, "resuming a finished stream");
    let channel = prober.session.send_with(&mut exchange, Body::default(), Some(head));
    prober.linger(&mut exchange, Duration::from_millis(250), &|matched| matched.exchange.head(channel).is_some());
    prober.linger(&mut exchange, Duration::from_millis(15), &|matched| matched.exchange.has_ended(channel));
    prober.session.link.hang_up(channel);
    prober.linger(&mut exchange, Duration::from_millis(1), &|_| false);
    prober.commit(exchange);
    Ok(())
}

pub fn audit_origin(survey: &Survey, probed: &Probed, audit: &mut Audit) {
    if let Some(status) = first_status(probed, Intent::BadOrigin) {
        let (holds, expected) = if survey.has(Feature::OriginStatus) && !survey.uses_old_sse {
            (status == 403, "403")
        } else {
            (status >= 400, "4xx")
        };
        // A second stream may be refused for being the second, before its origin is looked at.
        if status != 409 {
            audit.expect(&ORIGIN, holds, || match status_fault(probed, status, expected) {
                fault if status < 400 => fault,
                fault => {
                    fault.cause("status").fix("Check `Origin` before anything else, and refuse a foreign one with 403.")
                }
            });
        }
    }
}

fn expect(survey: &Survey, probed: &Probed, audit: &mut Audit) {
    audit_origin(survey, probed, audit);
    if let Some(call) = probed.calls.first().filter(|_| probed.intent() == Intent::BadHost) {
        audit.expect(&ORIGIN_GAPS, !call.succeeded(), || {
            Fault::new(format!("{} was served", probed.probe()))
                .fix("Compare `Origin` with a fixed list, not with `Host`.")
        });
    }
    if let Some(status) = first_status(probed, Intent::BadNullOrigin) {
        audit.expect(&ORIGIN_GAPS, status >= 400, || {
            status_fault(probed, status, "403")
                .fix("Refuse an `Origin` that is not on your list, also if it is no URL.")
        });
    }
    if let Some(status) = first_status(probed, Intent::BadOriginDelete) {
        audit.expect(&ORIGIN_GAPS, status >= 400, || {
            status_fault(probed, status, "403").fix("Check `Origin` for every method, not only for POST.")
        });
    }
}

const MAX_REMEMBERED_EVENTS: usize = 100_000;

fn observe(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    let exchange = matched.exchange;
    for answer in exchange.sent.iter().filter(|sent| sent.body.json().get("result").exists()) {
        if let Some(status) = exchange.status(answer.channel).filter(|status| *status < 400) {
            audit.expect(&ACCEPTED, status == 202, || {
                Fault::new(format!("the response to its own request got HTTP {status}"))
                    .expected("HTTP 202")
                    .cause("response")
            });
        }
    }
    for call in matched.calls.iter().filter(|call| call.kind != Kind::Bad) {
        match call.kind {
            Kind::Notification if !call.sent.body.json().is_array() => audit_accepted(matched, call, audit),
            Kind::Request if call.reply.exists() || matched.status(call) == Some(200) => {
                audit_response(matched, call, audit)
            }
            _ => {}
        }
    }
    for sent in exchange.sent.iter().filter(|sent| opens_stream(sent) && !survey.is_improper(exchange, sent)) {
        let Some(status) = exchange.status(sent.channel) else { continue };
        audit.expect(&GET, status == 405 || status == 200 && is_stream(exchange, sent.channel), || {
            let fault = Fault::new(format!("GET got HTTP {status}")).expected("HTTP 405, or 200 with an event stream");
            fault
                .got(status)
                .cause("get")
                .fix("Answer GET with 405 if there is no stream, else with `text/event-stream`.")
        });
        survey.notes.borrow_mut().get_channels.insert(sent.channel, ());
    }
    for response in matched
        .incoming
        .iter()
        .filter(|message| message.is_response() && survey.notes.borrow().get_channels.has(&message.channel))
    {
        let fault = Fault::at(response.node.get("id"), "a response came on the GET stream");
        audit.broke(&GET, fault.fix("Send each response on the POST that carried its request.").explaining(&[&ONCE]));
    }
    audit_event_ids(survey, matched, audit);
}

fn opens_stream(sent: &Sent) -> bool {
    let is_fresh = |head: &RequestHead| head.url.is_none() && head.headers.get("last-event-id").is_none();
    sent.http.as_ref().is_some_and(|head| head.method == "GET" && is_fresh(head))
}

fn audit_accepted(matched: &Matched, call: &Call, audit: &mut Audit) {
    let Some(status) = matched.status(call) else {
        let fault = silence_fault(matched, call, &format!("{} got no status", call.method()));
        return audit.broke(&ACCEPTED, fault.following(&[&ANSWERED]));
    };
    let has_body = matched.exchange.messages().any(|(channel, _)| channel == call.sent.channel);
    // Any notification may be refused, but for the one that the lifecycle requires.
    if status < 400 || call.method() == "notifications/initialized" {
        audit.expect(&ACCEPTED, status == 202 && !has_body, || {
            let body = if has_body { " with a body" } else { "" };
            let fault =
                Fault::new(format!("{} got HTTP {status}{body}", call.method())).expected("HTTP 202 with no body");
            if status < 400 {
                fault.following(&[&SILENT])
            } else {
                fault.cause("refused").fix("Accept this notification: every client sends it.")
            }
        });
    }
}

fn audit_response(matched: &Matched, call: &Call, audit: &mut Audit) {
    let (exchange, channel) = (matched.exchange, call.sent.channel);
    let Some((_, headers)) = exchange.head(channel) else { return };
    let media = headers.media_type();
    audit.expect(&CONTENT_TYPE, ["application/json", "text/event-stream"].contains(&media.as_str()), || {
        Fault::new(format!("the response to {} has the content type {media:?}", call.method()))
            .expected("application/json or text/event-stream")
    });
    if media == "text/event-stream" && call.reply.exists() && call.method() != "subscriptions/listen" {
        audit.expect(&STREAM_ENDS, exchange.has_ended(channel), || {
            Fault::new(format!("the stream of {} stayed open after its response", call.method()))
        });
        // Until `initialize` is answered, the server cannot know that the client takes empty events.
        if call.method() != "initialize" {
            let is_primed = stream_events(exchange)
                .find(|(on, ..)| *on == channel)
                .is_some_and(|(_, data, id)| data.bytes().is_empty() && id.is_some());
            audit.expect(&PRIMED, is_primed, || {
                Fault::new(format!("the stream of {} does not open with an empty event that has an id", call.method()))
            });
        }
    }
}

fn audit_event_ids(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    let seen = &mut survey.notes.borrow_mut().events;
    let resumed_from = |channel| {
        let head = matched.exchange.sent.iter().find(|sent| sent.channel == channel)?.http.as_ref()?;
        head.headers.get("last-event-id").map(fingerprint)
    };
    // Without a session, nothing says that two requests come from one client.
    let is_in_session = survey.session_id.is_some()
        && !matched.exchange.sent.iter().any(|sent| survey.is_improper(matched.exchange, sent));
    for (channel, data, id) in stream_events(matched.exchange).filter(|_| is_in_session) {
        let Some(id) = id.filter(|_| seen.len() < MAX_REMEMBERED_EVENTS) else { continue };
        let stream = resumed_from(channel).and_then(|cursor| seen.get(&cursor)).map_or(channel, |(stream, _)| *stream);
        let this = (stream, fingerprint(data.bytes()));
        let known = *seen.entry(fingerprint(id)).or_insert(this);
        audit.expect(&EVENT_IDS, known == this, || match resumed_from(channel) {
            Some(_) if known.1 == this.1 => Fault::of(data, "a resumed stream replays an event of another stream")
                .cause("replay")
                .fix("Keep events by stream, and replay only the stream that `Last-Event-ID` belongs to."),
            _ => Fault::of(data, format!("the event id {id:?} is used twice"))
                .fix("Make an id from the stream and a counter."),
        });
    }
}
