use super::*;

const CHECK: &str = "mcp-resources";

#[test]
fn pinned() {
    pin(CHECK);
}

const BYTES: &str = "example://data/bytes";

fn reads(out: &Outgoing, uri: &str) -> bool {
    out.asks("resources/read") && out.request["params"]["uri"] == uri
}

fn announce(out: &mut Outgoing) {
    out.before.push(notification("notifications/resources/list_changed", json!({})));
}

fn templates(out: &mut Outgoing, templates: &[&str]) {
    let listed: Vec<_> = templates.iter().map(|template| json!({"name": "t", "uriTemplate": template})).collect();
    set(&mut out.reply, "/result/resourceTemplates", listed);
}

#[test]
fn what_is_on_the_web_or_too_large_is_not_read_and_the_report_says_so() {
    let edit = Sent(|out| {
        if out.request.get("params").is_none() {
            set(&mut out.reply, "/result/resources/0/uri", "https://example.invalid/a");
            put(out, "/result/resources/1", "size", (8 << 20).into());
        } else {
            put(out, "/result/resources/0", "size", ((8 << 20) - 1).into());
        }
    });
    stdio(R4, edit).judge(CHECK).holds("M-resource-read").says("1 of the 3 listed resources were read").sent(BYTES, 1);
}

#[test]
fn a_resource_may_be_gone_once_a_change_is_announced_but_not_while_it_is_listed() {
    let removed = Sent(|out| {
        if reads(out, BYTES) {
            fail(out, "resources/read", -32002);
            announce(out);
        } else if out.reply["result"]["resources"][0]["uri"] == BYTES && nth() > 0 {
            edit_list(&mut out.reply, "/result/resources", Vec::clear);
        }
    });
    stdio(R4, removed).judge(CHECK).holds("M-resource-read");
    let still_listed = Sent(|out| {
        if out.asks("resources/read") {
            fail(out, "resources/read", -32002);
            announce(out);
        }
    });
    stdio(R4, still_listed).judge(CHECK).breaks("M-resource-read", "got error -32002");
    let announces_in_vain = Sent(|out| {
        if out.asks("resources/read") {
            announce(out);
        }
    });
    stdio(R4, announces_in_vain).judge(CHECK).holds("M-resource-read").sent("resources/list", 0);
}

#[test]
fn a_list_that_keeps_changing_is_walked_three_times_at_most() {
    let churns = Sent(|out| {
        if out.asks("resources/list") {
            let fresh: Vec<_> = (0..5).map(|_| json!({"name": "r", "uri": format!("example://{}", nth())})).collect();
            out.answer(Ok(json!({"resources": fresh})));
        } else if out.asks("resources/read") {
            announce(out);
        }
    });
    stdio(R4, churns).judge(CHECK).leaves_open("M-resource-read").sent("resources/list", 3);
    let announces_once = Sent(|out| {
        if out.asks("resources/list") {
            let fresh: Vec<_> = (0..2).map(|_| json!({"name": "r", "uri": format!("example://{}", nth())})).collect();
            out.answer(Ok(json!({"resources": fresh})));
        } else if reads(out, "example://0") {
            announce(out);
        }
    });
    stdio(R4, announces_once).judge(CHECK).leaves_open("M-resource-read").sent("resources/list", 1);
}

#[test]
fn a_missing_capability_and_a_passing_failure_are_not_unreadable_resources() {
    stdio(R5, Sent(|out| fail(out, "resources/read", -32021))).judge(CHECK).leaves_open("M-resource-read");
    let recovers = Sent(|out| {
        if out.asks("resources/read") && nth() < 3 {
            fail(out, "resources/read", -32603);
        }
    });
    stdio(R4, recovers).judge(CHECK).breaks("M-resource-fails", "got error -32603");
}

#[test]
fn each_template_is_expanded_and_read() {
    let edit = Sent(|out| templates(out, &["a://{x}/b{/y}{.z}{?q,r}", "https://example.invalid/{x}"]));
    stdio(R4, edit).judge(CHECK).sent("reading a://1/b/1.1", 1).sent("1.11", 0).sent("https", 0);
    let matches_anything = Sent(|out| templates(out, &["{uri}"]));
    stdio(R4, matches_anything).judge(CHECK).leaves_open("M-resource-uri");
}

#[test]
fn an_unlisted_uri_of_its_own_scheme_is_judged_as_far_as_no_template_may_match() {
    fn sibling_gets(out: &mut Outgoing, answer: Result<Value, Value>) {
        if out.request["params"]["uri"].as_str().is_some_and(|uri| uri.ends_with("-inspect-missing")) {
            out.answer(answer);
        }
    }
    stdio(R4, Sent(|out| sibling_gets(out, Err(error(-32603, "bad id"))))).judge(CHECK).is_clean();
    let without_templates = Sent(|out| {
        templates(out, &[]);
        sibling_gets(out, Err(error(-32603, "no such file")));
    });
    stdio(R4, without_templates).judge(CHECK).breaks("M-missing-resource-early", "its own scheme got error -32603");
    let serves_it = Sent(|out| {
        templates(out, &[]);
        sibling_gets(out, Ok(json!({"contents": [{"uri": "a:b", "text": ""}]})));
    });
    stdio(R4, serves_it).judge(CHECK).is_clean();
}

#[test]
fn a_missing_resource_may_be_asked_about_but_not_served() {
    fn missing_gets(out: &mut Outgoing, kind: &str) {
        if out.code().is_some() && out.asks("resources/read") {
            out.answer(Ok(json!({"resultType": kind, "contents": []})));
        }
    }
    stdio(R5, Sent(|out| missing_gets(out, "input_required"))).judge(CHECK).leaves_open("M-missing-resource");
    let outcome = stdio(R5, Sent(|out| missing_gets(out, "complete"))).judge(CHECK);
    outcome.breaks("M-missing-resource", "a resource that does not exist got a result");
}

#[test]
fn the_only_resource_may_fail_with_a_warning() {
    let edit = Sent(|out| {
        if out.asks("resources/list") {
            out.answer(Ok(json!({"resources": [{"name": "bytes", "uri": BYTES}]})));
        }
        fail(out, "resources/read", -32603);
    });
    assert!(stdio(R4, edit).judge(CHECK).breaks("M-resource-fails", "-32603, \"failed\"").report.is_conformant());
}
