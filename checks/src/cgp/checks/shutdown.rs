use serde_json::json;

use crate::cgp::prober::handshake;
use crate::cgp::turn::Turn;
use crate::cgp::{Check, Prober, VERSION};
use crate::judge::{Audit, Fault};
use crate::session::Step;
use crate::transcript::{Ending, Exchange};
use crate::{CheckInfo, Transport};

rules! {
    CLEAN: Error "R2", "SPEC.md §11, R2",
        "After `shutdown` a process ends by itself with status 0. An HTTP provider answers with success and keeps serving.",
        "Exit with status 0 when `shutdown` arrives, without waiting for the input to close. Over HTTP, answer 200 or 204.";
}

pub static CHECK: Check = Check {
    info: CheckInfo { name: "shutdown-clean", summary: "The provider ends cleanly when told to.", rules: &[&CLEAN] },
    gate: |_| None,
    probe,
    audit,
};

pub fn probe(prober: &mut Prober) -> Step {
    prober.ready()?;
    let mut exchange = prober.session.exchange("shutdown", "shutdown");
    prober.session.send(&mut exchange, &json!({"type": "shutdown"}));
    // The input stays open: a process that only ends with it has ignored the message.
    prober.session.wait(&mut exchange, |exchange| exchange.exit().is_some() || exchange.all_ended());
    prober.commit(exchange);
    if prober.session.is_http() {
        prober.ask("after-shutdown", "handshake after shutdown", handshake(VERSION))?;
    }
    Ok(())
}

fn audit(turn: &Turn, audit: &mut Audit) {
    let (exchange, Some(pair)) = (turn.exchange, turn.pairs.first()) else { return };
    match (exchange.intent.as_str(), turn.survey.transport) {
        ("shutdown", Transport::Stdio) => {
            audit.expect(&CLEAN, exchange.exit().is_some_and(|(success, _)| success), || {
                Fault::new(format!("after `shutdown` the process {}", ending(exchange))).expected("exit status 0")
            });
        }
        ("shutdown", Transport::Http) => {
            let status = exchange.status(pair.sent.channel);
            audit.expect(&CLEAN, matches!(status, Some(200..300)), || {
                let got = status.map_or_else(|| turn.silence(pair), |status| format!("HTTP {status}"));
                Fault::new("`shutdown` was not accepted").expected("HTTP 200 or 204").got(got)
            });
        }
        ("after-shutdown", _) => {
            audit.expect(&CLEAN, pair.got("handshake_ack"), || {
                Fault::new("one host's `shutdown` stopped it from serving the next").variety("stopped")
            });
        }
        _ => {}
    }
}

fn ending(exchange: &Exchange) -> String {
    match (exchange.exit(), &exchange.ending) {
        (Some((_, status)), _) => status.into(),
        (None, Ending::TimedOut { seconds }) => format!("was still running after {seconds} s"),
        (None, _) => "kept writing".into(),
    }
}
