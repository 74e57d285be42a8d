use super::*;

const CHECK: &str = "mcp-capabilities";

#[test]
fn pinned() {
    pin(CHECK);
}

fn undeclare(out: &mut Outgoing, name: &str) {
    remove(&mut out.reply, &format!("/result/capabilities/{name}"));
}

#[test]
fn completions_need_a_capability_only_where_there_is_one() {
    let edit = Sent(|out| undeclare(out, "completions"));
    stdio(R2, edit).judge(CHECK).breaks("M-declared", "completion/complete works");
    stdio(R1, edit).judge_among(CHECK, &[CHECK, "mcp-completion"]).holds("M-declared");
    let lacks = Sent(|out| fail(out, "completion/complete", -32601));
    let always_fails = Sent(|out| fail(out, "completion/complete", -32603));
    for edit in [lacks, always_fails] {
        stdio(R1, edit).judge_among(CHECK, &[CHECK, "mcp-completion"]).holds("M-declared-works");
    }
    stdio(R2, lacks).judge_among(CHECK, &[CHECK, "mcp-completion"]).breaks("M-declared-works", "got error -32601");
}

#[test]
fn a_completion_that_fails_only_at_first_works() {
    let recovers = Sent(|out| {
        if out.asks("completion/complete") && nth() < 2 {
            fail(out, "completion/complete", -32603);
        }
    });
    stdio(R4, recovers).judge_among(CHECK, &[CHECK, "mcp-completion"]).holds("M-declared-works");
}

#[test]
fn templates_are_optional_and_nothing_else_is() {
    stdio(R4, Sent(|out| fail(out, "resources/templates/list", -32601))).judge(CHECK).holds("M-declared-works");
    stdio(R4, Sent(|out| fail(out, "resources/templates/list", -32603)))
        .judge(CHECK)
        .breaks("M-declared-works", "-32603");
    stdio(R4, Sent(|out| fail(out, "resources/list", -32601))).judge(CHECK).breaks("M-declared-works", "-32601");
}

#[test]
fn a_subscription_may_be_refused_but_its_method_must_exist() {
    let among = [CHECK, "mcp-resources"];
    stdio(R4, Sent(|out| fail(out, "resources/subscribe", -32602)))
        .judge_among(CHECK, &among)
        .holds("M-declared-works");
    let lacks = Sent(|out| fail(out, "resources/unsubscribe", -32601));
    stdio(R4, lacks).judge_among(CHECK, &among).breaks("M-declared-works", "resources/unsubscribe got error -32601");
}

#[test]
fn a_change_is_announced_only_under_its_capability() {
    fn announce(out: &mut Outgoing, method: &str) {
        precede(out, "prompts/list", notification(method, json!({"uri": "a:b"})));
    }
    stdio(R4, Sent(|out| announce(out, "notifications/tools/list_changed"))).judge(CHECK).holds("M-negotiated");
    stdio(R4, Sent(|out| announce(out, "notifications/prompts/list_changed")))
        .judge(CHECK)
        .breaks("M-negotiated", "prompts");
    stdio(R4, Sent(|out| announce(out, "notifications/resources/updated"))).judge(CHECK).holds("M-negotiated");
    let unsubscribable = Sent(|out| {
        undeclare(out, "resources/subscribe");
        announce(out, "notifications/resources/updated");
    });
    stdio(R4, unsubscribable).judge(CHECK).breaks("M-negotiated", "resources/updated");
}

#[test]
fn an_undeclared_log_is_only_a_warning_if_invalid_input_caused_it() {
    let trails = Sent(|out| {
        undeclare(out, "logging");
        out.after.extend(matches!(out.code(), Some(-32700 | -32600)).then(log));
    });
    let outcome = stdio(R4, trails).judge_among(CHECK, &[]);
    assert!(outcome.breaks("M-declared-bad-input", "after invalid input").report.is_conformant());
}
