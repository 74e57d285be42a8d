use super::*;

const CHECK: &str = "correlation";

#[test]
fn pinned() {
    pin(CHECK);
}

const WITH_BAD_INPUT: [&str; 3] = [CHECK, "malformed-input-tolerance", "verify-honesty"];

#[test]
fn ids_on_errors_and_on_verified_are_evidence_for_their_own_rules() {
    let outcome = stdio(HONEST).judge_among(CHECK, &WITH_BAD_INPUT);
    outcome.holds("H4-unparsed").holds("H4-verify");
    stdio(HONEST).judge(CHECK).leaves_open("H4-unparsed").leaves_open("H4-verify");
}

#[test]
fn a_wrong_id_is_an_error_even_where_none_is_only_a_warning() {
    let on_verified = Sent(|out| {
        if out.is("verified") {
            out.reply["id"] = "other".into();
        }
    });
    stdio(on_verified)
        .judge_among(CHECK, &[CHECK, "verify-honesty"])
        .breaks("H4", "\"verified\" reply carries another id");
    let on_refusal = Sent(|out| {
        if out.request["query"] == "text" {
            out.reply["id"] = "other".into();
        }
    });
    http(on_refusal).judge_among(CHECK, &WITH_BAD_INPUT).breaks("H4", "\"error\" reply carries another id");
}

#[test]
fn a_refusal_that_comes_late_is_not_taken_for_that_of_the_next_input() {
    let is_one_behind = Sent(|out| {
        if out.request["query"] == "text" {
            out.reply = Value::Null;
        } else if out.request.get("query") == Some(&Value::Null) {
            remove(&mut out.reply, "/id");
        }
    });
    stdio(is_one_behind).judge_among(CHECK, &WITH_BAD_INPUT).holds("H4");
    let silent_then_right = Sent(|out| {
        if out.request.is_null() {
            out.reply = Value::Null;
        }
    });
    stdio(silent_then_right).judge_among(CHECK, &WITH_BAD_INPUT).holds("H4-unparsed");
}

#[test]
fn a_provider_that_decodes_leniently_keeps_its_ids() {
    let lenient = Sent(|out| {
        if str::from_utf8(out.line).is_err()
            && let Ok(request) = serde_json::from_str::<Value>(&String::from_utf8_lossy(out.line))
        {
            out.reply = json!({"type": "frames", "id": request["id"], "result": {"frames": [], "truncated": false}});
        }
    });
    stdio(lenient).judge_among(CHECK, &WITH_BAD_INPUT).holds("H4");
}

#[test]
fn the_answer_of_another_query_under_the_right_id_is_a_fault() {
    let crossed = Asked(|request| {
        let limit = request["query"]["max_frames"].as_u64();
        if matches!(limit, Some(2 | 3)) && nth() > 1 {
            set(request, "/query/max_frames", 5 - limit.unwrap());
        }
    });
    stdio(crossed).judge(CHECK).breaks("H4", "the frames of another query in flight");
}

#[test]
fn a_refusal_is_not_the_answer_of_another_query() {
    let refuses = Sent(|out| match out.request["query"]["max_frames"].as_u64() {
        Some(2) => out.refuse("unavailable"),
        Some(3) if nth() > 0 => out.refuse("unavailable"),
        _ => {}
    });
    assert!(stdio(refuses).judge(CHECK).check().findings.is_empty());
}

#[test]
fn an_id_is_tried_on_each_error_that_can_be_drawn_out() {
    let outcome = stdio(HONEST).judge(CHECK);
    let queries: Vec<_> = outcome.probes().map(|exchange| exchange.sent[0].body.json().get("query")).collect();
    assert!(queries.iter().any(|query| query.get("kinds").to_value() == json!(["symbol"])));
    assert!(queries.iter().any(|query| query.get("embedding").items().len() == 17));
}

#[test]
fn a_reply_to_bad_input_may_be_overtaken_by_any_number_of_later_ones() {
    thread_local!(static LAG: std::cell::Cell<u64> = const { std::cell::Cell::new(0) });
    let lags = Sent(|out| {
        let is_sentinel = out.request["id"].is_string() && out.request["query"]["max_frames"] == 1;
        let is_overtaken = out.refuses() || out.asks("query") && !is_sentinel;
        if out.request["query"]["kinds"] == 7 || out.request["query"]["as_of"].is_string() {
            out.reply =
                json!({"type": "frames", "id": out.request["id"], "result": {"frames": [], "truncated": false}});
        }
        out.delay = Duration::from_millis(if is_overtaken { LAG.get() } else { 10 });
    });
    let broken = |lag| {
        LAG.set(lag);
        let report = stdio(lags).judge_among(CHECK, &[CHECK, "malformed-input-tolerance", "wire-framing"]).report;
        std::collections::BTreeSet::from_iter(report.findings().map(|(_, finding)| finding.rule.clone()))
    };
    for lag in [0, 11, 15, 25, 45, 95] {
        assert_eq!(Vec::from_iter(broken(lag)), ["R1-validate"], "{lag} ms");
    }
}
