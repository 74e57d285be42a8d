use std::time::Duration;

use super::abandoned;
use crate::engine::judge::{Audit, Fault};
use crate::engine::record::Step;
use crate::engine::rule::CheckInfo;
use crate::engine::skip::SkipReason;
use crate::engine::transcript::{Ending, Entry, Exchange};
use crate::intent::Intent;
use crate::jsonrpc::faults::{failure_fault, outcome_fault, silence_fault};
use crate::jsonrpc::matching::{Call, Matched};
use crate::jsonrpc::server::caller::{Caller, reply_to};
use crate::jsonrpc::server::ids::SAME_ID;
use crate::jsonrpc::server::probed::Probed;
use crate::mcp::server::check::Check;
use crate::mcp::server::detection::IMPOSSIBLE;
use crate::mcp::server::prober::Prober;
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::input::full_capabilities;
use crate::mcp::wire::revisions::Feature;
use crate::options::Revision;

rules! {
    pub EARLY_REQUEST: Warning "M-early-request" [Feature::Handshake], "basic/lifecycle, Initialization",
        "Before `notifications/initialized`, the server sends no request but `ping`.",
        "Hold other requests back until the client is ready.";
    pub PING: Error "M-ping" [Feature::Handshake], "basic/utilities/ping",
        "`ping` gets an empty result.",
        "Answer `ping` with `{}`.";
    INITIALIZE: Error "M-initialize" [Feature::Handshake], "basic/lifecycle, Initialization",
        "`initialize` gets a result that names a revision.",
        "Answer with `protocolVersion`, `capabilities` and `serverInfo`.";
    VERSION: Error "M-version" [Feature::Handshake], "basic/lifecycle, Version Negotiation",
        "A supported version is echoed, and any other is countered with a supported one.",
        "Echo the client's version only if it is in your list; otherwise answer with your newest.";
    FALLBACK: Warning "M-version-fallback" [Feature::Handshake],
        "basic/lifecycle, Version Negotiation and Error Handling",
        "The counter-offer is a result with the newest supported version.",
        "Offer your newest version, and let the client decide.";
    EXITS: Warning "M-exit", "basic/lifecycle, Shutdown; basic/transports/stdio",
        "The process ends when its input is closed.",
        "Exit at the end of stdin, and stop the timers that keep the process alive.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-lifecycle",
        summary: "The server agrees on a version, answers pings, and ends with its input.",
        rules: &[&INITIALIZE, &VERSION, &FALLBACK, &EARLY_REQUEST, &PING, &EXITS],
    },
    gate: |_| None,
    probe,
    observe: &[observe],
    expect: &[expect],
};

const EXIT_LIMIT: Duration = Duration::from_secs(3);

fn probe(prober: &mut Prober) -> Step {
    if prober.session.is_http() {
        prober.session.record.skip(Some(&EXITS), SkipReason::other_transport());
    } else {
        prober.ready()?;
        let mut exchange = prober.session.exchange(Intent::Eof, "closing the input");
        prober.session.link.close_input();
        prober
            .session
            .linger(&mut exchange, EXIT_LIMIT.min(prober.session.timeout()), |exchange| exchange.exit().is_some());
        abandoned::learn_from_end_of_input(prober, &exchange);
        prober.commit(exchange);
        prober.session.disconnect(Duration::ZERO);
    }
    if prober.is_modern() || !prober.is_first_of_era {
        return Ok(());
    }
    let exchanges = match prober.detection.countered.take() {
        Some(countered) => vec![countered],
        None => ask_the_impossible(prober)?,
    };
    // The control: it may be the second session that is refused, not the version.
    if !succeeded(&exchanges)
        && prober.session.is_http()
        && !succeeded(&prober.shake_hands(Intent::Control, prober.survey.revision.date())?)
    {
        prober.session.record.skip(Some(&VERSION), SkipReason::nothing_to_judge("the server opens no second session"));
        return Ok(());
    }
    prober.note(&Entry::Connected);
    exchanges.into_iter().for_each(|exchange| drop(prober.commit(exchange)));
    Ok(())
}

fn succeeded(exchanges: &[Exchange]) -> bool {
    exchanges.last().is_some_and(|last| reply_to(last).get("result").exists())
}

/// Asks as a capable client, whose visit then needs no start of its own. If that fails, a plain one shows why.
fn ask_the_impossible(prober: &mut Prober) -> Step<Vec<Exchange>> {
    let capabilities = full_capabilities(Feature::Handshake.newest());
    let exchanges =
        prober.declaring(capabilities, |prober| prober.shake_hands(Intent::ImpossibleVersion, IMPOSSIBLE))?;
    let is_agreed = |last| reply_to(last).get("result").get("protocolVersion").is(prober.survey.revision.date());
    prober.is_countered = exchanges.last().is_some_and(|last| is_agreed(last) && !last.is_broken());
    if succeeded(&exchanges) { Ok(exchanges) } else { prober.shake_hands(Intent::ImpossibleVersion, IMPOSSIBLE) }
}

fn expect(survey: &Survey, probed: &Probed, audit: &mut Audit) {
    for call in probed.requests() {
        match (call.method(), probed.intent()) {
            ("initialize", Intent::Initialize) => audit_initialize(probed, call, audit),
            ("initialize", Intent::ImpossibleVersion) if call.reply.exists() => {
                audit_counter_offer(survey.revision, call, audit)
            }

            _ => {}
        }
    }
    if probed.intent() == Intent::Eof {
        audit.expect(&EXITS, probed.exchange.exit().is_some(), || Fault::new("the process outlives its input"));
    }
}

fn audit_initialize(probed: &Probed, call: &Call, audit: &mut Audit) {
    let version = call.result().get("protocolVersion");
    audit.expect(&INITIALIZE, version.str().and_then(Revision::from_date).is_some(), || match call.reply.exists() {
        false if matches!(probed.exchange.ending, Ending::TimedOut { .. }) => {
            let fix = "If it is only slow to start, raise --start-timeout. Otherwise answer `initialize`, and flush.";
            silence_fault(probed, call, "no response to initialize").fix(fix)
        }
        false => silence_fault(probed, call, &format!("no response to {}", probed.probe())),
        true if call.is_error() => failure_fault(call, probed.probe()).expected("a result").explaining(&[&SAME_ID]),
        true => Fault::at(version, "the result of initialize names no revision")
            .expected("a date such as 2025-11-25")
            .fix("Set `protocolVersion` to the date of a revision, not to the version of the server."),
    });
}

fn audit_counter_offer(agreed: Revision, call: &Call, audit: &mut Audit) {
    let (version, what) = (call.result().get("protocolVersion"), format!("initialize with version {IMPOSSIBLE}"));
    if call.is_error() {
        // The specification's own example of an error does this, against its MUST.
        let rule = if call.reply.get("error").get("data").get("supported").is_array() { &FALLBACK } else { &VERSION };
        let fault = outcome_fault(call, &what).expected("a result with a supported version");
        return audit.broke(
            rule,
            fault.fix("Answer an unknown version with a result that names your newest, not with an error."),
        );
    }
    let is_possible = version.str().is_some_and(|offer| offer != IMPOSSIBLE);
    if audit.expect(&VERSION, is_possible, || {
        Fault::at(version, format!("{what} was answered with {version}")).expected("a version that it supports")
    }) {
        let older = version.str().and_then(Revision::from_date).filter(|offer| *offer < agreed);
        let fault = |offer| {
            Fault::at(version, format!("it falls back to {offer} though it supports {agreed}")).expected(agreed)
        };
        audit.expect_none(&FALLBACK, older.map(fault));
    }
}

fn observe(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    for call in
        matched.requests().filter(|call| call.method() == "ping" && call.reply.exists() && !call.is_misaddressed)
    {
        let is_empty = call.succeeded() && call.result().members().all(|member| member.key() == "_meta");
        audit.expect(&PING, is_empty, || outcome_fault(call, "ping").expected("{}").got(call.outcome().0));
    }
    // What arrives in the exchange that sends `initialized` may already follow it.
    let is_unprompted = matched.exchange.sent.is_empty();
    if !survey.is_initialized && (is_unprompted || matched.requests().any(|call| call.method() == "initialize")) {
        let early = matched.initiatives().filter(|message| message.is_request() && message.method() != "ping");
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
}
