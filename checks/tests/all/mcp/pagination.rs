use super::*;

const CHECK: &str = "mcp-pagination";

#[test]
fn pinned() {
    pin(CHECK);
}

fn is_second_page_of_tools(out: &Outgoing) -> bool {
    out.asks("tools/list") && out.request["params"]["cursor"] == "from-2"
}

#[test]
fn a_loop_through_several_cursors_is_found() {
    let circles = Sent(|out| {
        if is_second_page_of_tools(out) {
            put(out, "/result", "nextCursor", "from-0".into());
        }
    });
    stdio(R4, circles).judge(CHECK).says("page 3 leads back to the cursor \"from-2\"");
}

#[test]
fn a_page_may_differ_the_second_time_only_after_an_announcement() {
    fn differ(out: &mut Outgoing, announcement: Option<Value>) {
        if is_second_page_of_tools(out) && nth() > 0 {
            edit_list(&mut out.reply, "/result/tools", Vec::clear);
            out.before.extend(announcement);
        }
    }
    stdio(R4, Sent(|out| differ(out, None))).judge(CHECK).breaks("M-cursor-stable", "differs from the first time");
    let announced = Sent(|out| differ(out, Some(notification("notifications/tools/list_changed", json!({})))));
    stdio(R4, announced).judge(CHECK).is_clean();
    let expires = Sent(|out| {
        if is_second_page_of_tools(out) && nth() > 0 {
            fail(out, "tools/list", -32602);
        }
    });
    stdio(R4, expires).judge(CHECK).breaks("M-cursor-stable", "page 2 again got error -32602");
}

#[test]
fn a_list_may_change_once_that_is_announced() {
    let edit = Sent(|out| {
        if is_second_page_of_tools(out) {
            out.before.push(notification("notifications/tools/list_changed", json!({})));
        } else if out.asks("tools/list") && nth() > 0 {
            set(&mut out.reply, "/result/tools/0/name", "plus");
        }
    });
    stdio(R4, edit).judge(CHECK).holds("M-list-changed");
}

#[test]
fn a_page_that_fails_is_no_evidence() {
    let fails = Sent(|out| {
        for method in ["tools/list", "resources/list", "resources/templates/list", "prompts/list"] {
            fail(out, method, -32603);
        }
    });
    stdio(R4, fails).judge(CHECK).leaves_open("M-cursor-loop");
    let fails_later = Sent(|out| {
        if out.asks("tools/list") && out.request["params"] == json!({}) {
            fail(out, "tools/list", -32603);
        }
    });
    stdio(R4, fails_later).judge(CHECK).leaves_open("M-list-changed");
}
