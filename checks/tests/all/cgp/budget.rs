use super::*;

const CHECK: &str = "budget-honesty";

#[test]
fn pinned() {
    pin(CHECK);
}

#[test]
fn empty_answers_alone_are_no_evidence() {
    serving(Vec::new(), HONEST).judge(CHECK).leaves_open("B1").says("pass --query");
}

#[test]
fn the_first_answer_is_judged_too() {
    let first_is_dear = Unsigned(|request, reply| {
        if request["type"] == "query" && nth() == 0 {
            let mut frame = reply["result"]["frames"][0].clone();
            frame["id"] = "again".into();
            edit_list(reply, "/result/frames", |frames| frames.resize(65, frame));
        }
    });
    serving(frames([json!({})]), first_is_dear).judge(CHECK).breaks("B4", "65 frames against max_frames 64");
}

#[test]
fn a_provider_that_needs_a_vector_is_probed_with_one() {
    let careless = Asked(|request| {
        let limit = if request["query"]["embedding"].is_array() { 64 } else { 0 };
        set(request, "/query/max_frames", limit);
    });
    stdio(careless).judge(CHECK).breaks("B4", "7 frames against max_frames 1");
}

#[test]
fn only_its_own_probes_are_taken_for_refused_budgets() {
    stdio(HONEST).judge_among(CHECK, &[CHECK, "embedding-fingerprint"]).holds("B1");
    let knows_no_kinds = Sent(|out| {
        if out.request["query"]["kinds"].is_array() {
            out.refuse("unsupported_kind");
        }
    });
    stdio(knows_no_kinds).judge(CHECK).holds("B1");
    let refuses_all = Sent(|out| {
        if out.asks("query") {
            out.refuse("bad_request");
        }
    });
    assert!(stdio(refuses_all).judge(CHECK).check().findings.is_empty());
}

#[test]
fn unanswered_probes_are_no_evidence_about_refusals() {
    let stops_after_the_survey = Sent(|out| {
        if out.asks("query") && nth() >= 4 {
            out.reply = Value::Null;
        }
    });
    let outcome = http(stops_after_the_survey).judge(CHECK);
    assert!(outcome.check().skips.iter().any(|skip| skip.rule == "B-refusal"), "{:?}", outcome.check().skips);
}

#[test]
fn a_budget_that_holds_every_frame_is_not_unsatisfiable() {
    let refuses_one_frame = Sent(|out| {
        if out.request["query"]["max_frames"] == 1 {
            out.refuse("budget_unsatisfiable");
        }
    });
    stdio(refuses_one_frame).judge(CHECK).breaks("B-refusal", "which holds every frame");
    stdio(refuses_one_frame).judge("anchor-relevance").breaks("G4", "refused with code \"budget_unsatisfiable\"");
}
