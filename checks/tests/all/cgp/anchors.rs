use super::*;

const CHECK: &str = "anchor-relevance";

#[test]
fn pinned() {
    pin(CHECK);
}

fn ignoring_anchors(request: &mut Value) {
    remove(request, "/query/anchors");
}

#[test]
fn an_anchored_frame_is_due_only_where_there_is_room_for_it() {
    let cramped = stdio(HONEST).judge_among(CHECK, &[CHECK, "budget-honesty", "kinds-filter", "as-of-temporal"]);
    cramped.holds("G4");
    let keeps_a_margin = Asked(|request| {
        let budget = request["query"]["max_tokens"].as_u64().unwrap_or(0);
        set(request, "/query/max_tokens", budget - budget / 5);
    });
    stdio(keeps_a_margin).judge_among(CHECK, &[CHECK, "budget-honesty"]).holds("G4");
}

#[test]
fn a_small_budget_may_be_unsatisfiable_but_may_not_lose_the_anchor() {
    let refuses = Sent(|out| {
        if out.request["query"]["max_tokens"].as_u64().is_some_and(|budget| budget < 64) {
            out.refuse("budget_unsatisfiable");
        }
    });
    stdio(refuses).judge(CHECK).holds("G4");
    let loses = Asked(|request| {
        if request["query"]["max_tokens"].as_u64() < Some(64) {
            ignoring_anchors(request);
        }
    });
    stdio(loses).judge(CHECK).breaks("G4", "no frame is anchored");
}

#[test]
fn refusing_anchors_is_a_fault_and_being_busy_is_not() {
    let refuses = Sent(|out| {
        if out.request["query"]["anchors"].is_array() {
            out.refuse("bad_request");
        }
    });
    stdio(refuses).judge(CHECK).breaks("G4", "no frame is anchored");
    let is_busy = Sent(|out| {
        if out.request["query"]["anchors"].is_array() {
            out.refuse("unavailable");
        }
    });
    stdio(is_busy).judge(CHECK).leaves_open("G4").says("was put off with \"unavailable\"");
}

#[test]
fn a_lone_frame_is_anchored_too() {
    let lone = frames([json!({"uri": "a:0"})]);
    serving(lone, HONEST).judge(CHECK).holds("G4");
}

#[test]
fn an_anchor_that_an_expired_frame_shares_is_tried_under_a_pin() {
    let edge = json!([{"rel": "doc.documents", "target_uri": "a:shared", "display_name": "d"}]);
    let corpus = frames([
        json!({"relations": edge, "valid_from": "2020-01-01T00:00:00Z", "valid_to": "2021-01-01T00:00:00Z"}),
        json!({"relations": edge, "valid_from": "2021-01-01T00:00:00Z"}),
        json!({"uri": "a:2"}),
    ]);
    let outcome = serving(corpus, HONEST).judge(CHECK);
    outcome.holds("G4").sent(r#"{"anchors":["a:shared"],"max_frames":1}, under a pin"#, 1);
    outcome.sent(r#"{"anchors":["a:shared"],"max_frames":1}, with a vector"#, 0);
}
