use super::*;

const CHECK: &str = "mcp-subscriptions";

#[test]
fn pinned() {
    pin(CHECK);
}

fn is_listen(out: &Outgoing) -> bool {
    out.asks("subscriptions/listen")
}

#[test]
fn what_was_asked_for_may_follow_the_acknowledgement() {
    let edit = Sent(|out| {
        let is_for_tools = out.request["params"]["notifications"]["toolsListChanged"] == true;
        let method = if is_for_tools { "notifications/tools/list_changed" } else { "notifications/resources/updated" };
        on_listen(out, method);
    });
    stdio(R5, edit).judge(CHECK).holds("M-listen-filter");
    let updated = Sent(|out| on_listen(out, "notifications/resources/updated"));
    stdio(R5, updated).judge(CHECK).breaks("M-listen-filter", "resources/updated was not asked for");
    stdio(R5, Sent(|out| on_listen(out, "notifications/other"))).judge(CHECK).holds("M-listen-filter");
}

#[test]
fn only_what_was_asked_for_is_granted() {
    fn grant(out: &mut Outgoing, kind: &str, value: Value) {
        if is_listen(out) {
            out.before[0]["params"]["notifications"][kind] = value;
        }
    }
    stdio(R5, Sent(|out| grant(out, "promptsListChanged", false.into()))).judge(CHECK).holds("M-listen-filter");
    stdio(R5, Sent(|out| grant(out, "resourceSubscriptions", json!([])))).judge(CHECK).holds("M-listen-filter");
    for edit in [
        Sent(|out| grant(out, "promptsListChanged", true.into())),
        Sent(|out| grant(out, "resourceSubscriptions", json!(["a:b"]))),
    ] {
        stdio(R5, edit).judge(CHECK).breaks("M-listen-filter", "which was not asked for");
    }
}

#[test]
fn a_listen_is_acknowledged_and_not_refused_or_ignored() {
    let refuses = Sent(|out| {
        if is_listen(out) {
            out.before.clear();
            out.answer(Err(error(-32601, "Method not found")));
        }
    });
    let outcome = stdio(R5, refuses).judge(CHECK);
    assert!(outcome.breaks("M-listen-ack", "got error -32601").waited < Duration::from_secs(1));
    let only_logs = Sent(|out| {
        if is_listen(out) {
            out.before = vec![log()];
        }
    });
    stdio(R5, only_logs).judge(CHECK).breaks("M-listen-ack", "nothing came within 10 s");
}

#[test]
fn a_subscription_ends_with_a_result_or_a_cancellation() {
    let with_result = Sent(|out| {
        if is_listen(out) {
            out.answer(Ok(json!({"resultType": "complete"})));
        }
    });
    stdio(R5, with_result).judge(CHECK).holds("M-listen-close");
    let with_cancellation = Sent(|out| {
        if is_listen(out) {
            out.before.push(notification("notifications/cancelled", json!({"requestId": out.request["id"]})));
            out.stream.stays_open = false;
        }
    });
    http(R5, with_cancellation).judge(CHECK).holds("M-listen-close").holds("M-server-cancel");
}

#[test]
fn ids_of_both_types_are_tried_and_nothing_without_the_capability() {
    let two_kinds = Sent(|out| set(&mut out.reply, "/result/capabilities/prompts", json!({"listChanged": true})));
    let outcome = http(R5, two_kinds).judge(CHECK);
    let is_text: Vec<_> =
        outcome.probes().map(|exchange| exchange.sent[0].body.json().get("id").str().is_some()).collect();
    assert_eq!(is_text, [false, true, false]);
    let none = Sent(|out| set(&mut out.reply, "/result/capabilities", json!({"tools": {}, "resources": {}})));
    stdio(R5, none).judge(CHECK).says("not declared: `listChanged`");
}

#[test]
fn a_resource_may_be_refused_and_no_other_is_granted() {
    fn is_for_resource(out: &Outgoing) -> bool {
        out.request["params"]["notifications"]["resourceSubscriptions"].is_array()
    }
    let refuses = Sent(|out| {
        if is_for_resource(out) {
            out.before.clear();
            out.answer(Err(error(-32602, "it never changes")));
        }
    });
    stdio(R5, refuses).judge(CHECK).holds("M-listen-ack").sent("resourceSubscriptions", 1);
    let other = Sent(|out| {
        if is_for_resource(out) {
            set(&mut out.before[0], "/params/notifications/resourceSubscriptions/0", "a:b");
        }
    });
    stdio(R5, other).judge(CHECK).breaks("M-listen-filter", "\"a:b\", which was not asked for");
}
