//! The order of the checks, and what one failure does to the others.

use inspect_checks::Status;

use super::*;

#[test]
fn probes_that_may_end_the_process_come_last_and_after_the_generated_ones() {
    let outcome = serving(frames([json!({})]), HONEST).with(|run| run.options.fuzz = 1).judge_among("handshake", &[]);
    let mut order: Vec<_> = outcome.exchanges.iter().map(|exchange| exchange.check.as_str()).collect();
    order.dedup();
    let last =
        ["verify-honesty", "forward-compatibility", "fuzz", "malformed-input-tolerance", "shutdown-clean", "handshake"];
    assert_eq!((&order[..3], &order[8..]), (&["handshake", "frame-validity", "budget-honesty"][..], &last[..]));
}

#[test]
fn a_provider_that_refuses_every_query_is_still_judged_on_the_rest() {
    let refuses = Sent(|out| {
        if out.asks("query") {
            out.refuse("bad_request");
        }
    });
    let report = stdio(refuses).judge_among("handshake", &[]).report;
    assert!(report.check("budget-honesty").unwrap().evidence.starts_with("blocked"));
    assert_eq!(report.check("shutdown-clean").unwrap().status, Status::Pass);
}

#[test]
fn an_unanswered_query_fails_the_check_that_sent_it() {
    let silent = Sent(|out| {
        if out.request["query"]["kinds"] == json!(["graph"])
            || out.asks("query") && out.request.get("future_member").is_some()
        {
            out.reply = Value::Null;
        }
    });
    let outcome =
        stdio(silent).judge_among("kinds-filter", &["kinds-filter", "frame-validity", "forward-compatibility"]);
    let rules: Vec<_> =
        outcome.report.findings().map(|(check, finding)| [check.name.as_str(), &finding.rule]).collect();
    assert_eq!(rules, [["kinds-filter", "R1-query"], ["forward-compatibility", "U1"]]);
}

#[test]
fn a_query_that_is_put_off_for_good_is_listed_and_one_that_gets_through_is_not() {
    let for_good = Sent(|out| {
        if out.request["query"]["kinds"] == json!(["graph"]) {
            out.refuse("unavailable");
        }
    });
    stdio(for_good).judge("kinds-filter").holds("Q1").says("R1-query skipped: query with {\"kinds\":[\"graph\"]");
    let once = Sent(|out| {
        if out.request["query"]["kinds"] == json!(["graph"]) && nth() == 0 {
            out.refuse("unavailable");
        }
    });
    assert!(stdio(once).judge("kinds-filter").check().skips.is_empty());
}
