use std::time::Duration;

use crate::engine::judge::{Audit, Fault};
use crate::engine::link::Aftermath;
use crate::engine::record::Step;
use crate::engine::rule::CheckInfo;
use crate::engine::skip::SkipReason;
use crate::engine::transcript::{Event, Exchange, Transport};
use crate::intent::Intent;
use crate::jsonrpc::server::caller::Caller;
use crate::jsonrpc::server::probed::Probed;
use crate::mcp::server::check::Check;
use crate::mcp::server::prober::Prober;
use crate::mcp::surface::survey::Survey;

rules! {
    SPINS: Error "M-orphan-spins",
        "https://github.com/web-infra-dev/midscene/pull/2157; basic/lifecycle, Shutdown",
        "When an app is closed or killed, and so all three pipes close, nothing of the server goes on computing.",
        "Exit at the end of stdin, and when a write fails with EPIPE. A handler for uncaught errors must not log and \
         go on: writing that log fails too, for ever.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-abandoned",
        summary: "A server whose client is gone does not spin.",
        rules: &[&SPINS],
    },
    gate: |survey| (survey.transport != Transport::Stdio).then(SkipReason::other_transport),
    probe,
    observe: &[],
    expect: &[expect],
};

/// A timer that fires within this time may still set a server spinning.
const FULL_WATCH: Duration = Duration::from_millis(300);
const GLANCE: Duration = Duration::from_millis(50);

/// How much a run knows of what its server does once it is abandoned.
#[derive(Clone, Copy, PartialEq)]
pub enum Known {
    Nothing,
    /// It does not spin at once, and lives on.
    IdleAtFirst,
    Enough,
}

fn probe(prober: &mut Prober) -> Step {
    // The handshake era is still to come, and has a process to spare.
    if prober.detection.has_stateless_process {
        return Ok(());
    }
    if std::mem::replace(&mut prober.state.abandoned, Known::Enough) == Known::Enough {
        return Ok(());
    }
    prober.ready()?;
    if abandon(prober, FULL_WATCH).is_none() {
        prober.session.record.skip(None, SkipReason::unsupported("only Linux shows what is left of a process"));
    }
    Ok(())
}

/// Uses a process that is about to be ended anyway, which saves a start.
pub fn try_early(prober: &mut Prober) -> Known {
    prober.session.record.check = CHECK.info.name;
    if !prober.session.selection().has_check(&CHECK.info) || !prober.session.is_connected() {
        return Known::Nothing;
    }
    match abandon(prober, GLANCE) {
        None => Known::Nothing,
        Some(Aftermath::Idle) => Known::IdleAtFirst,
        Some(Aftermath::Ended | Aftermath::Busy) => Known::Enough,
    }
}

/// A process that ends with its input and writes nothing more cannot notice whether its output is closed too.
/// So its timers need not be waited out a second time.
pub fn learn_from_end_of_input(prober: &mut Prober, closing: &Exchange) {
    let is_silent = closing.messages().next().is_none() && closing.log().is_empty();
    if prober.state.abandoned == Known::IdleAtFirst && closing.exit().is_some() && is_silent {
        prober.state.abandoned = Known::Enough;
    }
}

fn abandon(prober: &mut Prober, window: Duration) -> Option<Aftermath> {
    let aftermath = prober.session.link.abandon(window)?;
    let mut exchange = prober.session.exchange(Intent::Abandon, "closing all three pipes");
    exchange.events.push(Event::Abandoned { is_busy: aftermath == Aftermath::Busy });
    prober.commit(exchange);
    prober.session.disconnect(Duration::ZERO);
    Some(aftermath)
}

fn expect(_: &Survey, probed: &Probed, audit: &mut Audit) {
    for event in &probed.exchange.events {
        if let Event::Abandoned { is_busy } = event {
            audit.expect(&SPINS, !is_busy, || {
                Fault::new("it spins once the client is gone, and keeps a processor busy")
            });
        }
    }
}
