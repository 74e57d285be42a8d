use std::time::Duration;

use super::{always, outcome_fault};
use crate::CheckInfo;
use crate::jsonrpc::{Call, Caller, Turn, reply_to};
use crate::judge::{Audit, Fault};
use crate::mcp::eras::IMPOSSIBLE;
use crate::mcp::{Check, Prober, R5, Revision, Survey};
use crate::session::Step;
use crate::transcript::{Entry, Exchange};

rules! {
    INITIALIZE: Error "M-initialize" [R1, R4], "basic/lifecycle, Initialization",
        "`initialize` gets a result that names a revision.", "Answer with `protocolVersion`, `capabilities` and `serverInfo`.";
    VERSION: Error "M-version" [R1, R4], "basic/lifecycle, Version Negotiation",
        "A supported version is echoed, and any other is countered with a supported one.",
        "Echo the client's version only if it is in your list; otherwise answer with your newest.";
    FALLBACK: Warning "M-version-fallback" [R1, R4], "basic/lifecycle, Version Negotiation and Error Handling",
        "The counter-offer is a result with the newest supported version.", "Offer your newest version, and let the client decide.";
    EARLY_REQUEST: Warning "M-early-request" [R1, R4], "basic/lifecycle, Initialization",
        "Before `notifications/initialized`, the server sends no request but `ping`.", "Hold other requests back until the client is ready.";
    PING: Error "M-ping" [R1, R4], "basic/utilities/ping",
        "`ping` gets an empty result.", "Answer `ping` with `{}`.";
    EXITS: Warning "M-exit", "basic/lifecycle, Shutdown; basic/transports/stdio",
        "The process ends when its input is closed.", "Exit at the end of stdin, and stop the timers that keep the process alive.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-lifecycle",
        summary: "The server agrees on a version, answers pings, and ends with its input.",
        rules: &[&INITIALIZE, &VERSION, &FALLBACK, &EARLY_REQUEST, &PING, &EXITS],
    },
    gate: always,
    probe,
    audit,
};

const EXIT_LIMIT: Duration = Duration::from_secs(3);

fn probe(prober: &mut Prober) -> Step {
    if prober.session.is_http() {
        prober.session.skip(Some(&EXITS), "other transport");
    } else {
        prober.ready()?;
        let mut exchange = prober.session.exchange("eof", "closing the input");
        prober.session.link.close_input();
        prober.session.linger(&mut exchange, EXIT_LIMIT.min(prober.session.options.timeout), |exchange| {
            exchange.exit().is_some()
        });
        prober.commit(exchange);
        prober.session.disconnect(Duration::ZERO);
    }
    if prober.is_modern() || !prober.is_first_of_era {
        return Ok(());
    }
    let exchanges = match prober.eras.countered.take() {
        Some(countered) => vec![countered],
        None => prober.shake_hands("impossible-version", IMPOSSIBLE)?,
    };
    let succeeded = |exchanges: &[Exchange]| exchanges.last().is_some_and(|last| reply_to(last).get("result").exists());
    // The control: it may be the second session that is refused, not the version.
    if !succeeded(&exchanges)
        && prober.session.is_http()
        && !succeeded(&prober.shake_hands("control", prober.survey.revision.date())?)
    {
        prober.session.skip(Some(&VERSION), "nothing to judge: the server opens no second session");
        return Ok(());
    }
    prober.note(&Entry::Connected);
    exchanges.into_iter().for_each(|exchange| drop(prober.commit(exchange)));
    Ok(())
}

fn audit(survey: &Survey, turn: &Turn, audit: &mut Audit) {
    for call in turn.requests() {
        match (call.method(), turn.intent()) {
            ("initialize", "initialize") => audit_initialize(turn, call, audit),
            ("initialize", "impossible-version") if call.reply.exists() => {
                audit_counter_offer(survey.revision, call, audit)
            }
            ("ping", intent) if call.reply.exists() && !call.is_misaddressed && !intent.starts_with("bad-") => {
                let is_empty = call.succeeded() && call.result().members().all(|member| member.key() == "_meta");
                audit.expect(&PING, is_empty, || outcome_fault(call, "ping").expected("{}").got(call.outcome().0));
            }
            _ => {}
        }
    }
    // What arrives in the exchange that sends `initialized` may already follow it.
    if !survey.is_initialized && turn.intent() == "initialize" {
        let early = turn.initiatives().filter(|message| message.is_request() && message.method() != "ping");
        audit.expect_none(
            &EARLY_REQUEST,
            early.map(|request| {
                Fault::at(
                    request.node.get("method"),
                    format!("it sent {} before the client was ready", request.method()),
                )
            }),
        );
    }
    if turn.intent() == "eof" {
        audit.expect(&EXITS, turn.exchange.exit().is_some(), || Fault::new("the process outlives its input"));
    }
}

fn audit_initialize(turn: &Turn, call: &Call, audit: &mut Audit) {
    let version = call.result().get("protocolVersion");
    audit.expect(&INITIALIZE, version.str().and_then(Revision::from_date).is_some(), || match call.reply.exists() {
        false => Fault::new(format!("no response to initialize: {}", turn.silence(call))),
        true if call.is_error() => outcome_fault(call, turn.probe()).expected("a result"),
        true => Fault::at(version, "the result of initialize names no revision").expected("a date such as 2025-11-25"),
    });
}

fn audit_counter_offer(agreed: Revision, call: &Call, audit: &mut Audit) {
    let (version, what) = (call.result().get("protocolVersion"), format!("initialize with version {IMPOSSIBLE}"));
    if call.is_error() {
        // The specification's own example of an error does this, against its MUST.
        let rule = if call.reply.get("error").get("data").get("supported").is_array() { &FALLBACK } else { &VERSION };
        return audit.broke(rule, outcome_fault(call, &what).expected("a result with a supported version"));
    }
    let is_possible = version.str().is_some_and(|offer| offer != IMPOSSIBLE);
    if audit.expect(&VERSION, is_possible, || {
        Fault::at(version, format!("{what} was answered with {version}")).expected("a version that it supports")
    }) {
        let offer = version.str().and_then(Revision::from_date).unwrap_or(R5);
        audit.expect(&FALLBACK, offer >= agreed, || {
            Fault::at(version, format!("it falls back to {offer} though it supports {agreed}")).expected(agreed)
        });
    }
}
