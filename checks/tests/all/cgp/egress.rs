use inspect_checks::transcript::{Attempt, Traffic};

use super::*;
use crate::outcome::Outcome;

fn watched(edit: Edit, destination: Option<&str>, is_partial: bool) -> Outcome {
    let attempt = |destination: &str| Attempt {
        destination: destination.into(),
        carrier: "UDP".into(),
        lookup: Some("example.invalid".into()),
        is_loopback: destination.starts_with("127."),
    };
    let traffic = Traffic { attempts: destination.map(attempt).into_iter().collect(), is_partial };
    stdio(edit).with(|run| run.link.traffic = Ok(traffic)).judge("consent-scope")
}

#[test]
fn only_an_undeclared_attempt_to_leave_is_a_fault() {
    watched(HONEST, Some("192.0.2.1:53"), true).breaks("C3", "192.0.2.1:53 over UDP, to look up example.invalid");
    watched(HONEST, Some("127.0.0.1:53"), false).holds("C3").says("asked a resolver on loopback");
    let declares = Sent(|out| set(&mut out.reply, "/provider/data_flow/egress", true));
    watched(declares, Some("192.0.2.1:53"), false).leaves_open("C3").says("declares `egress: true`");
}

#[test]
fn silence_is_evidence_only_if_every_packet_was_seen() {
    watched(HONEST, None, false).holds("C3");
    watched(HONEST, None, true).leaves_open("C3").says("packets were missed");
}

#[test]
fn a_provider_that_declared_nothing_is_not_accused() {
    let refuses = watched(Sent(|out| out.refuse("internal")), Some("192.0.2.1:53"), false);
    assert!(refuses.check().findings.is_empty());
}
