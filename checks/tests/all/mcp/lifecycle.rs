use super::*;

const CHECK: &str = "mcp-lifecycle";

#[test]
fn pinned() {
    pin(CHECK);
}

fn is_impossible(out: &Outgoing) -> bool {
    out.request["params"]["protocolVersion"] == "2099-01-01"
}

fn refuse_impossible(out: &mut Outgoing) {
    if is_impossible(out) {
        out.answer(Err(error(-32602, "unsupported")));
    }
}

#[test]
fn refusing_a_version_is_a_warning_if_it_names_the_supported_ones() {
    for run in [stdio(R4, Sent(refuse_impossible)), http(R4, Sent(refuse_impossible))] {
        run.judge(CHECK).breaks("M-version", "got error -32602");
    }
    let names_them = Sent(|out| {
        refuse_impossible(out);
        put(out, "/error", "data", json!({"supported": ["2025-11-25"]}));
    });
    stdio(R4, names_them).judge(CHECK).breaks("M-version-fallback", "got error -32602");
}

#[test]
fn silence_on_an_impossible_version_is_left_to_the_rule_on_responses() {
    let silent = Sent(|out| {
        if is_impossible(out) {
            out.reply = Value::Null;
        }
    });
    let outcome = stdio(R4, silent).judge_among(CHECK, &[CHECK, "jsonrpc-ids"]);
    assert_eq!(outcome.report.findings().map(|(_, finding)| &finding.rule).collect::<Vec<_>>(), ["J-answered"]);
}

#[test]
fn a_server_with_one_session_to_give_is_not_accused() {
    let once = Sent(|out| {
        if out.asks("initialize") && nth() > 0 {
            out.answer(Err(error(-32600, "already initialized")));
        }
    });
    http(R4, once).judge(CHECK).leaves_open("M-version").says("no second session");
}

#[test]
fn the_impossible_version_is_tried_once_for_all_revisions() {
    server("all", HONEST).judge(CHECK).holds("M-version").sent("2099-01-01", 1);
}

#[test]
fn a_refused_initialize_is_shown_with_its_code() {
    let refuses = Sent(|out| fail(out, "initialize", -32603));
    server("handshake", refuses).judge(CHECK).breaks("M-initialize", "got error -32603");
}

#[test]
fn a_ping_gets_an_empty_result_which_may_have_meta() {
    let with_meta = Sent(|out| {
        if out.asks("ping") {
            put(out, "/result", "_meta", json!({}));
        }
    });
    stdio(R4, with_meta).judge(CHECK).holds("M-ping");
    stdio(R4, Sent(|out| fail(out, "ping", -32601))).judge(CHECK).breaks("M-ping", "ping got error -32601");
}

#[test]
fn what_answers_something_else_or_nothing_is_not_judged_as_a_ping() {
    let edit = Sent(|out| match out.request["id"].as_i64() {
        Some(0) => out.reply = Value::Null,
        Some(-7) => out.reply = json!({"jsonrpc": "2.0", "id": null, "error": error(-32600, "bad id")}),
        _ => {}
    });
    assert!(stdio(R4, edit).judge_among(CHECK, &[CHECK, "jsonrpc-ids"]).check().findings.is_empty());
}

#[test]
fn a_ping_and_a_log_may_come_early_and_any_request_later() {
    let chatty = Sent(|out| {
        ask_client(out, "initialize", 1.into(), "ping");
        precede(out, "initialize", log());
        ask_client(out, "ping", nth().into(), "roots/list");
    });
    stdio(R4, chatty).judge(CHECK).holds("M-early-request");
}

#[test]
fn an_unanswered_initialize_is_one_finding() {
    let mute = Sent(|out| out.reply = if out.asks("initialize") { Value::Null } else { out.reply.take() });
    let report = server("stdio handshake 2025-11-25", mute).judge_among(CHECK, &[]).report;
    assert_eq!(Vec::from_iter(report.findings().map(|(_, finding)| &*finding.rule)), ["M-initialize"]);
}

#[test]
fn a_named_revision_that_is_refused_is_not_followed_by_older_ones() {
    let refuses = Sent(|out| fail(out, "initialize", -32602));
    let starts = |needs| server(needs, refuses).judge(CHECK).starts;
    assert_eq!(starts("handshake 2025-11-25"), starts("handshake 2024-11-05"));
}
