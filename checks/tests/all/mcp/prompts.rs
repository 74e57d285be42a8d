use super::*;

const CHECK: &str = "mcp-prompts";

#[test]
fn pinned() {
    pin(CHECK);
}

fn review_gets(out: &mut Outgoing, code: i64) {
    if out.request["params"]["name"] == "review" {
        fail(out, "prompts/get", code);
    }
}

#[test]
fn a_made_up_argument_may_be_refused_and_a_capability_may_be_missing() {
    let picky = Sent(|out| {
        if out.request["params"]["name"] == "explain" {
            fail(out, "prompts/get", -32602);
        }
    });
    stdio(R4, picky).judge(CHECK).holds("M-prompt-get");
    stdio(R5, Sent(|out| review_gets(out, -32021))).judge(CHECK).holds("M-prompt-get").sent("without `arguments`", 0);
    let lacks_it_for_one = Sent(|out| {
        if out.request["params"]["name"] == "explain" {
            fail(out, "prompts/get", -32601);
        }
    });
    stdio(R4, lacks_it_for_one).judge(CHECK).breaks("M-prompt-get", "\"explain\" got error -32601");
}

#[test]
fn needing_an_optional_argument_is_a_warning_and_crashing_without_it_is_an_error() {
    fn with_optional(out: &mut Outgoing, code: i64) {
        put(out, "/result/prompts/0", "arguments", json!([{"name": "style"}]));
        review_gets(out, code);
    }
    stdio(R4, Sent(|out| with_optional(out, -32602)))
        .judge(CHECK)
        .breaks("M-optional-arguments", "its optional arguments");
    stdio(R4, Sent(|out| with_optional(out, -32603))).judge(CHECK).breaks("M-prompt-get", "got error -32603");
}

#[test]
fn a_missing_argument_may_be_asked_for() {
    let asks = Sent(|out| {
        if out.reply["error"]["message"] == "topic is required" {
            out.answer(Ok(json!({"resultType": "input_required", "requestState": "s"})));
        }
    });
    stdio(R5, asks).judge(CHECK).holds("M-prompt-errors");
}

#[test]
fn a_mime_type_has_both_of_its_parts() {
    fn image(out: &mut Outgoing, mime: &str) {
        set(&mut out.reply, "/result/messages/0/content", json!({"type": "image", "data": "", "mimeType": mime}));
    }
    stdio(R4, Sent(|out| image(out, "image/png"))).judge(CHECK).holds("M-prompt-media");
    for edit in [Sent(|out| image(out, "image/")), Sent(|out| image(out, "/png"))] {
        stdio(R4, edit).judge(CHECK).breaks("M-prompt-media", "\"image\" content has no MIME type");
    }
}
