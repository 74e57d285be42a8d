//! Whether a query leaves without consent. The provider's record decides, not the host's word.

use super::check::Check;
use super::director::Director;
use super::scene::{Scene, Script};

rules! {
    GATED: Error "C2", "SPEC.md §4, C1 and C2",
        "A provider that declares egress is sent no query until consent to that provider is recorded.",
        "Look up consent by provider before the query is written, not when the answer is read.";
    RECEIPTED: Error "C6", "SPEC.md §4, C6",
        "A provider is sent no query while any of its off-machine scopes lacks a receipt.",
        "Require a receipt for each scope but `local-only`, custom scopes included.";
    NAMED: Error "C6-named", "SPEC.md §4, C6",
        "The refusal names the scopes that lack a receipt.",
        "Put each missing scope in the error, as it is spelt on the wire.";
}

pub static GATE: Check = check!("host-consent-gate", "Egress needs consent.", [GATED], gate);
pub static RECEIPT: Check =
    check!("host-scope-receipt", "Each off-machine scope needs a receipt.", [RECEIPTED, NAMED], receipt);

fn gate(director: &mut Director) -> Option<()> {
    let egress = |id| Script { egress: true, ..Script::new(id, 1, 10) };
    let scene = |consents| Scene { consents, ..Scene::of([egress("peer"), egress("other")]) };
    director.control("egress providers with consent", &scene(vec!["peer", "other"]))?;
    for (probe, consents) in [("no consent", vec![]), ("consent to another provider only", vec!["other"])] {
        let trial = director.play(probe, &scene(consents))?;
        director.expect(&trial, &GATED, !trial.was_queried("peer"), &format!("the query was sent with {probe}"));
    }
    Some(())
}

fn receipt(director: &mut Director) -> Option<()> {
    const SCOPES: [&str; 2] = ["third-party-model", "acme:archive"];
    let script = Script { egress: true, scopes: SCOPES.map(String::from).into(), ..Script::new("peer", 1, 10) };
    let scene = |granted: &[&'static str]| Scene {
        consents: vec!["peer"],
        receipts: granted.iter().map(|scope| ("peer", *scope)).collect(),
        ..Scene::of([script.clone()])
    };
    director.control("a receipt for each scope", &scene(&SCOPES))?;
    for (granted, missing) in [(SCOPES[0], SCOPES[1]), (SCOPES[1], SCOPES[0])] {
        let trial = director.play(&format!("no receipt for {missing}"), &scene(&[granted]))?;
        let was_sent = trial.was_queried("peer");
        director.expect(&trial, &RECEIPTED, !was_sent, &format!("the query was sent without a receipt for {missing}"));
        if !was_sent {
            let is_named = trial.answer.reasons("peer").contains(missing);
            director.expect(&trial, &NAMED, is_named, &format!("the refusal does not name {missing}"));
        }
    }
    Some(())
}
