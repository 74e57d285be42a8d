use super::*;

const CHECK: &str = "mcp-messages";

#[test]
fn pinned() {
    pin(CHECK);
}

fn announce(out: &mut Outgoing, message: Value) {
    precede(out, "prompts/list", message);
}

#[test]
fn a_meta_key_follows_its_grammar() {
    thread_local!(static KEY: std::cell::Cell<&'static str> = const { std::cell::Cell::new("") });
    let judge = |key| {
        KEY.set(key);
        stdio(R4, Sent(|out| put(out, "/result/prompts/0", "_meta", json!({KEY.get(): 1})))).judge(CHECK)
    };
    for legal in ["a", "1a_b.c-d2", "com.example-2/name", "com.example/", ""] {
        judge(legal).holds("M-meta-key");
    }
    for malformed in ["-a", "a-", "a b", "1com/a", "com_x/a", "com./a", "/a", "a/b/c"] {
        judge(malformed).breaks("M-meta-key", "is malformed");
    }
}

#[test]
fn meta_is_looked_for_down_to_an_embedded_resource_and_not_inside_data() {
    let among = [CHECK, "mcp-prompts"];
    let deep = Sent(|out| put(out, "/result/messages/0/content/resource", "_meta", json!({"a b": 1})));
    stdio(R4, deep).judge_among(CHECK, &among).breaks("M-meta-key", "\"a b\"");
    let deeper = Sent(|out| put(out, "/result/messages/0/content/resource", "content", json!({"_meta": {"a b": 1}})));
    stdio(R4, deeper).judge_among(CHECK, &among).is_clean();
    let in_params =
        Sent(|out| announce(out, notification("notifications/other", json!({"content": {"_meta": {"a b": 1}}}))));
    stdio(R4, in_params).judge(CHECK).is_clean();
}

#[test]
fn a_notification_has_the_params_of_its_method_and_no_id() {
    let bare = Sent(|out| announce(out, json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})));
    stdio(R4, bare).judge(CHECK).holds("M-shape");
    let bare_log = Sent(|out| announce(out, json!({"jsonrpc": "2.0", "method": "notifications/message"})));
    stdio(R4, bare_log).judge(CHECK).breaks("M-shape", "`params` is missing");
    let as_list = Sent(|out| announce(out, notification("notifications/tools/list_changed", json!([]))));
    stdio(R4, as_list).judge(CHECK).breaks("M-shape", "`params` has the wrong type");
    let with_id = Sent(|out| ask_client(out, "prompts/list", 1.into(), "notifications/tools/list_changed"));
    stdio(R4, with_id).judge(CHECK).breaks("M-shape", "has an id");
}

#[test]
fn the_id_of_its_own_request_is_a_string_or_an_integer() {
    stdio(R4, Sent(|out| ask_client(out, "prompts/list", 7.into(), "ping"))).judge(CHECK).holds("M-request-id");
    stdio(R4, Sent(|out| ask_client(out, "prompts/list", Value::Null, "ping")))
        .judge(CHECK)
        .breaks("M-request-id", "the id null");
}

#[test]
fn a_task_and_its_result_have_shapes_of_their_own_only_in_their_revision() {
    let among = [CHECK, "mcp-tasks", "mcp-tool-calls"];
    stdio(R4, HONEST).judge_among(CHECK, &among).holds("M-shape");
    let empty_result = Sent(|out| {
        if out.asks("tasks/result") {
            remove(&mut out.reply, "/result/content");
        }
    });
    stdio(R4, empty_result).judge_among(CHECK, &among).breaks("M-shape", "`content` is missing");
    let with_task_member = Sent(|out| {
        if out.asks("tools/call") {
            put(out, "/result", "task", "of another sort".into());
        }
    });
    stdio(R3, with_task_member).judge_among(CHECK, &among).holds("M-shape");
}

#[test]
fn a_result_type_picks_the_shape_only_in_the_stateless_era() {
    fn typed(out: &mut Outgoing, result: Value) {
        if out.asks("prompts/list") {
            set(&mut out.reply, "/result", result);
        }
    }
    let asks_badly = Sent(|out| typed(out, json!({"resultType": "input_required", "requestState": 7})));
    stdio(R5, asks_badly).judge(CHECK).breaks("M-shape", "`requestState`");
    stdio(R4, asks_badly).judge(CHECK).breaks("M-shape", "`prompts` is missing");
    let extended = Sent(|out| typed(out, json!({"resultType": "com.example/other", "requestState": 7})));
    stdio(R5, extended).judge(CHECK).holds("M-shape");
    stdio(R5, Sent(|out| typed(out, json!({"resultType": "complete"}))))
        .judge(CHECK)
        .breaks("M-shape", "`prompts` is missing");
}

#[test]
fn trace_context_has_the_formats_of_the_w3c() {
    const PARENT: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    fn traced(out: &mut Outgoing, key: &str, value: &str) {
        put(out, "/result/prompts/0", "_meta", json!({key: value}));
    }
    for legal in [Sent(|out| traced(out, "traceparent", PARENT)), Sent(|out| traced(out, "tracestate", "a@b=1, c=2"))] {
        stdio(R5, legal).judge(CHECK).holds("M-meta-key");
    }
    let capitals = Sent(|out| traced(out, "traceparent", &PARENT.to_uppercase()));
    stdio(R5, capitals).judge(CHECK).breaks("M-meta-key", "`traceparent` is malformed");
    stdio(R4, capitals).judge(CHECK).holds("M-meta-key");
    stdio(R5, Sent(|out| traced(out, "baggage", "user"))).judge(CHECK).breaks("M-meta-key", "`baggage` is malformed");
}

#[test]
fn an_empty_batch_is_no_message_even_where_there_are_batches() {
    stdio(R2, Sent(|out| announce(out, json!([])))).judge("jsonrpc-messages").breaks("J-envelope", "");
}

#[test]
fn a_request_of_another_version_of_json_rpc_may_get_a_parse_error() {
    let cannot_parse = Sent(|out| {
        if out.request["jsonrpc"] == "1.0" {
            out.answer(Err(error(-32700, "Parse error")));
        }
    });
    stdio(R4, cannot_parse).judge("mcp-invalid-input").sent("version 1.0", 1).is_clean();
}
