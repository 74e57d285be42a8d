use super::*;

const CHECK: &str = "handshake";

#[test]
fn pinned() {
    pin(CHECK);
}

fn is_repeated(out: &Outgoing) -> bool {
    out.asks("handshake") && nth() > 0
}

#[test]
fn a_process_need_not_take_a_second_handshake() {
    let ignores = Sent(|out| {
        if is_repeated(out) {
            out.reply = Value::Null;
        }
    });
    let refuses = Sent(|out| {
        if is_repeated(out) {
            out.refuse("incompatible_version");
        }
    });
    for edit in [ignores, refuses] {
        assert_eq!(stdio(edit).judge(CHECK).holds("H3").starts, 2);
    }
}

#[test]
fn a_version_that_is_refused_in_passing_is_tried_on_a_process_of_its_own() {
    let refuses_drafts = Sent(|out| {
        if out.request["protocol_version"] == "contextgraph/1.0-draft" {
            out.refuse("bad_request");
        }
    });
    let outcome = stdio(refuses_drafts).judge(CHECK);
    assert_eq!(outcome.breaks("H1", "refused contextgraph/1.0-draft").starts, 3);

    let acks_only_the_first = Sent(|out| {
        if is_repeated(out) {
            out.refuse("incompatible_version");
        } else if out.is("error") {
            out.reply = json!({"type": "handshake_ack", "protocol_version": "contextgraph/1.0", "capabilities": {"query": {"kinds": []}},
                "provider": {"name": "p", "version": "1", "data_flow": {"reads": true, "writes": false, "egress": false}}});
        }
    });
    assert_eq!(stdio(acks_only_the_first).judge(CHECK).holds("H1").starts, 5);
}

#[test]
fn a_version_has_a_minor_of_digits_and_may_be_a_draft() {
    stdio(Sent(|out| set(&mut out.reply, "/protocol_version", "contextgraph/1.12-draft"))).judge(CHECK).holds("H1");
    let no_minor = Sent(|out| set(&mut out.reply, "/protocol_version", "contextgraph/1."));
    stdio(no_minor).judge(CHECK).breaks("H1", "with version \"contextgraph/1.\"");
}

#[test]
fn a_reply_of_another_type_is_no_ack() {
    let confused = Sent(|out| set(&mut out.reply, "/type", "frames"));
    stdio(confused).judge(CHECK).breaks("H1", "is no handshake_ack");
}
