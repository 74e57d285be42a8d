//! What a host does about a provider that is foreign, greedy, wrong about a file, or dead.

use serde_json::json;

use super::check::Check;
use super::director::Director;
use super::scene::{Conduct, Scene, Script};
use crate::cgp::wire::digest;
use crate::engine::rule::Rule;

rules! {
    FAMILY: Error "H3-host", "SPEC.md §3, H3; §11.1",
        "A provider of another major version is reported and never queried.",
        "Compare the major version of `handshake_ack` with your own, and refuse by name.";
    OVERSPENT: Error "B2", "SPEC.md §7, B2",
        "All frames of a provider that exceeds `max_tokens` are dropped, and the drop is reported.",
        "Sum each answer's costs. Drop the whole answer and say so; do not trim it to fit.";
    FLOODED: Error "B4-host", "SPEC.md §7, B4; §11.1",
        "All frames of a provider that exceeds `max_frames` are dropped, and the drop is reported.",
        "Count each answer's frames. Drop the whole answer and say so.";
    REHASHED: Error "F5-bytes", "SPEC.md §6.2; §11.1",
        "A frame whose file digest does not match a trusted file is dropped, or marked as unverified.",
        "Hash the addressed bytes again, and compare the result with the provenance digest.";
    ISOLATED: Error "crash-isolation", "SPEC.md §11.1, crash isolation",
        "A provider that dies in a query is reported, and the others' frames still arrive.",
        "Keep one outcome for each provider; do not let one error end the fan-out.";
}

pub static VERSION: Check = check!("host-version-reject", "Another major version is refused.", [FAMILY], version);
pub static BUDGET: Check = check!("host-budget-drop", "An overspending provider is dropped.", [OVERSPENT], budget);
pub static FRAMES: Check = check!("host-frame-limit", "A provider that floods is dropped.", [FLOODED], frames);
pub static PROVENANCE: Check =
    check!("host-provenance-bytes", "File digests are checked against the bytes.", [REHASHED], provenance);
pub static CRASH: Check = check!("host-crash-isolation", "One crash costs only one provider.", [ISOLATED], crash);

fn version(director: &mut Director) -> Option<()> {
    let speaking = |version: &str| Script { version: format!("contextgraph/{version}"), ..Script::new("peer", 1, 10) };
    director.control("a provider of version 1.7", &Scene::of([speaking("1.7")]))?;
    for version in ["2.0", "10.0"] {
        let trial = director.play(&format!("a provider of version {version}"), &Scene::of([speaking(version)]))?;
        director.expect(&trial, &FAMILY, !trial.was_queried("peer"), "a provider of another major version was queried");
        let fix = "List the provider under `dropped`, with the mismatch as the reason.";
        director.expect_or_fix(
            &trial,
            &FAMILY,
            !trial.answer.reasons("peer").is_empty(),
            "no version mismatch was reported",
            fix,
        );
    }
    Some(())
}

fn budget(director: &mut Director) -> Option<()> {
    director.control("a provider within max_tokens", &Scene::of([Script::new("peer", 3, 100)]))?;
    let greedy = Script::new("peer", 7, 143).acting(Conduct::Greedy);
    dropped_whole(director, &OVERSPENT, "1001 tokens against max_tokens 1000", &Scene::of([greedy]))
}

fn frames(director: &mut Director) -> Option<()> {
    let scene = |count| Scene { max_frames: 3, ..Scene::of([Script::new("peer", count, 10).acting(Conduct::Greedy)]) };
    director.control("3 frames against max_frames 3", &scene(3))?;
    dropped_whole(director, &FLOODED, "4 frames against max_frames 3", &scene(4))
}

fn dropped_whole(director: &mut Director, rule: &'static Rule, probe: &str, scene: &Scene) -> Option<()> {
    let (trial, script) = (director.play(probe, scene)?, &scene.providers[0]);
    let is_used = trial.answer.uses(script);
    director.expect(&trial, rule, !is_used, &format!("it used an answer of {probe}"));
    let is_reported = script.frame_ids().all(|id| trial.answer.drops(&script.id, id));
    let fix = "List the provider, or each of its frames, under `dropped`.";
    director.expect_or_fix(
        &trial,
        rule,
        is_used || is_reported,
        &format!("it dropped an answer of {probe} without a report"),
        fix,
    );
    Some(())
}

fn provenance(director: &mut Director) -> Option<()> {
    const TEXT: &str = "retries = 3\nbackoff = 2\r\njitter = true\n";
    let uri = match director.stage.plant("settings.txt", TEXT) {
        Ok(uri) => uri,
        Err(reason) => return director.give_up(reason),
    };
    let citing = |range: Option<&str>, bytes: &str| {
        let mut script = Script::new("peer", 1, 10);
        let hash = digest(bytes.as_bytes());
        script.frames[0]["provenance"] = json!([{"type": "file", "uri": uri, "range": range, "digest": hash}]);
        Scene::of([script])
    };
    for (what, range, bytes) in [("a file", None, TEXT), ("one line", Some("L2"), "backoff = 2\r\n")] {
        let trial = director.control(&format!("the true digest of {what}"), &citing(range, bytes))?;
        let is_trusted = trial.answer.admitted.iter().all(|entry| entry.verified != Some(false));
        let fix = "Hash the lines of the range exactly as stored, each with its LF and any CR.";
        director.expect_control(&trial, is_trusted, "was marked as unverified", fix);
        let trial = director.play(&format!("a false digest of {what}"), &citing(range, &bytes.replace('2', "9")))?;
        let is_noticed = match trial.answer.admission("peer", "peer0") {
            Some(entry) => entry.verified == Some(false),
            None => !trial.answer.shows("peer0"),
        };
        director.expect(&trial, &REHASHED, is_noticed, &format!("a false digest of {what} went unnoticed"));
    }
    Some(())
}

fn crash(director: &mut Director) -> Option<()> {
    // The healthy one answers last, so a host that gives up at the first error loses it.
    let healthy = Script { delay_ms: 50, ..Script::new("healthy", 1, 10) };
    let scene = |conduct| Scene::of([Script::new("peer", 1, 10).acting(conduct), healthy.clone()]);
    director.control("two healthy providers", &scene(Conduct::Honest))?;
    let trial = director.play("a provider that dies beside a healthy one", &scene(Conduct::Crash))?;
    director.expect(&trial, &ISOLATED, trial.accepts(&healthy), "one provider's crash cost the other's frames");
    let fix = "List the provider that died under `dropped`, with a reason.";
    director.expect_or_fix(
        &trial,
        &ISOLATED,
        !trial.answer.reasons("peer").is_empty(),
        "the crash was not reported",
        fix,
    );
    Some(())
}
