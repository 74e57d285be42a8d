use super::*;

const CHECK: &str = "forward-compatibility";
const WITH_BAD_INPUT: [&str; 2] = [CHECK, "malformed-input-tolerance"];

fn refusing_with(out: &mut Outgoing, code: &str, version: &str) {
    set(&mut out.reply, "/protocol_version", version);
    if out.request["type"] == "future_request" {
        out.refuse(code);
    }
}

#[test]
fn a_code_of_its_own_needs_both_sides_of_its_colon() {
    let judged = |edit| stdio(Sent(edit)).judge_among(CHECK, &WITH_BAD_INPUT);
    judged(|out| refusing_with(out, "acme:no", "contextgraph/1.0")).holds("U1");
    judged(|out| refusing_with(out, "no_such_type", "contextgraph/1.0-draft")).breaks("U3", "no_such_type");
    judged(|out| refusing_with(out, "acme:", "contextgraph/1.2")).breaks("U3", "acme:");
    judged(|out| refusing_with(out, "BAD_REQUEST", "contextgraph/1.0")).breaks("U3", "BAD_REQUEST");
}

#[test]
fn a_later_minor_may_have_more_codes_unless_it_is_only_an_echo() {
    let judged = |edit| stdio(Sent(edit)).judge_among(CHECK, &WITH_BAD_INPUT);
    judged(|out| refusing_with(out, "too_new", "contextgraph/1.2")).holds("U1").says("later minor version");
    judged(|out| refusing_with(out, "too_new", "contextgraph/1.7")).breaks("U3", "too_new");
}

#[test]
fn a_relation_may_have_its_namespace_before_a_colon_or_a_dot() {
    let related = |rel: &str| {
        let relations = json!([{"rel": rel, "target_uri": "a:b", "display_name": "d"}]);
        serving(frames([json!({"relations": relations})]), HONEST).judge(CHECK)
    };
    ["code.calls", "acme:owns", "myindex.owns"].into_iter().for_each(|rel| _ = related(rel).holds("U1"));
    for rel in ["calls", ".calls", "acme.x:", ""] {
        related(rel).breaks("U3-relation", "has no namespace");
    }
}
