use super::*;

const CHECK: &str = "mcp-stateless";

#[test]
fn pinned() {
    pin(CHECK);
}

#[test]
fn over_http_a_missing_version_may_be_a_mismatch_and_missing_capabilities_may_not() {
    fn as_mismatch(out: &mut Outgoing, member: &str) {
        if out.request["params"]["_meta"].get(format!("io.modelcontextprotocol/{member}")).is_none() {
            recode(out, "_meta is incomplete", -32020);
        }
    }
    server("http stateless", Sent(|out| as_mismatch(out, "protocolVersion"))).judge(CHECK).holds("M-required-meta");
    let outcome = server("http stateless", Sent(|out| as_mismatch(out, "clientCapabilities"))).judge(CHECK);
    outcome.breaks("M-required-meta", "without clientCapabilities got error -32020");
    let wrong_code = Sent(|out| {
        if !is_stateless(out) {
            recode(out, "_meta is incomplete", -32600);
        }
    });
    server("stateless", wrong_code).judge(CHECK).breaks("M-required-meta", "without protocolVersion got error -32600");
}

#[test]
fn a_version_error_names_what_was_asked_and_what_is_supported() {
    let edits = [
        Sent(|out| remove(&mut out.reply, "/error/data/requested")),
        Sent(|out| set(&mut out.reply, "/error/data/supported", json!([]))),
    ];
    for edit in edits {
        stdio(R5, edit).judge(CHECK).breaks("M-unsupported-version", "lacks its data");
    }
}

#[test]
fn another_result_type_needs_an_extension_whose_id_is_well_formed() {
    fn extended(out: &mut Outgoing, id: Option<&str>, kind: Value) {
        put(out, "/result/capabilities", "extensions", id.map(|id| (id, json!({}))).into_iter().collect());
        if out.asks("prompts/list") {
            put(out, "/result", "resultType", kind);
        }
    }
    stdio(R5, Sent(|out| extended(out, Some("com.example/a"), "complete".into()))).judge(CHECK).holds("M-extension-id");
    stdio(R5, Sent(|out| extended(out, None, "other".into()))).judge(CHECK).breaks("M-result-type", "prompts/list");
    stdio(R5, Sent(|out| extended(out, Some("com.example/a"), 7.into())))
        .judge(CHECK)
        .breaks("M-result-type", "prompts/list");
    stdio(R5, Sent(|out| extended(out, Some("1/a"), "complete".into())))
        .judge(CHECK)
        .breaks("M-extension-id", "\"1/a\"");
}

#[test]
fn input_is_required_only_where_it_may_be_and_only_of_what_the_client_has() {
    fn requiring(out: &mut Outgoing, method: &str, member: &str, value: Value) {
        if out.asks(method) {
            put(out, "/result", "resultType", "input_required".into());
            put(out, "/result", member, value);
        }
    }
    let judge = |edit| stdio(R5, edit).judge_among(CHECK, &[CHECK, "mcp-prompts"]);
    judge(Sent(|out| requiring(out, "prompts/get", "requestState", "s".into()))).holds("M-input-required");
    judge(Sent(|out| requiring(out, "prompts/get", "inputRequests", json!({})))).holds("M-input-required");
    judge(Sent(|out| requiring(out, "prompts/get", "inputRequests", json!({"a": {"method": "roots/list"}}))))
        .breaks("M-input-required", "did not declare `roots`");
    judge(Sent(|out| requiring(out, "prompts/list", "requestState", "s".into())))
        .breaks("M-input-required", "may not require");
}

#[test]
fn the_reserved_codes_end_where_the_defined_ones_begin() {
    thread_local!(static CODE: std::cell::Cell<i64> = const { std::cell::Cell::new(0) });
    let judge = |code| {
        CODE.set(code);
        stdio(R5, Sent(|out| fail(out, "prompts/list", CODE.get()))).judge(CHECK)
    };
    for reserved in [-32002, -32023, -32099] {
        judge(reserved).breaks("M-reserved-code", "which is reserved");
    }
    judge(-32019).breaks("M-legacy-code", "legacy range");
    judge(-32021).breaks("M-reserved-code", "without data.requiredCapabilities");
    for free in [-32100, -31999, 32002, 32010, 32050] {
        judge(free).holds("M-reserved-code");
    }
    let lists_them = Sent(|out| {
        fail(out, "prompts/list", -32021);
        if out.code() == Some(-32021) {
            put(out, "/error", "data", json!({"requiredCapabilities": {"roots": {}}}));
        }
    });
    stdio(R5, lists_them).judge(CHECK).holds("M-reserved-code");
}

#[test]
fn a_list_that_changes_for_good_or_fails_is_not_compared() {
    let changes = Sent(|out| {
        if out.reply["result"]["tools"][0]["name"] == "add" && nth() > 1 {
            edit_list(&mut out.reply, "/result/tools", |tools| tools.truncate(1));
        }
    });
    stdio(R5, changes).judge(CHECK).leaves_open("M-same-lists");
    let fails_for_others = Sent(|out| {
        if out.request["params"]["_meta"]["io.modelcontextprotocol/clientInfo"]["name"] == "another-client" {
            fail(out, "tools/list", -32603);
        }
    });
    stdio(R5, fails_for_others).judge(CHECK).is_clean();
    let empty_then_fails = Sent(|out| {
        set(&mut out.reply, "/result/tools", json!([]));
        if out.reply["result"]["tools"].is_array() && nth() > 2 {
            fail(out, "tools/list", -32603);
        }
    });
    stdio(R5, empty_then_fails).judge(CHECK).leaves_open("M-same-lists");
}

#[test]
fn the_order_of_tools_is_that_of_the_first_listing() {
    let reversed_later = Sent(|out| {
        if out.reply["result"]["tools"][0]["name"] == "add" && nth() > 0 {
            edit_list(&mut out.reply, "/result/tools", |tools| tools.reverse());
        }
    });
    stdio(R5, reversed_later).judge(CHECK).breaks("M-tool-order", "the order of the tools changed");
}

#[test]
fn a_list_that_differs_by_client_is_a_warning() {
    let by_client = Sent(|out| {
        if out.request["params"]["_meta"]["io.modelcontextprotocol/clientInfo"]["name"] == "another-client" {
            out.answer(Ok(json!({"resultType": "complete", "tools": [], "_meta": out.reply["result"]["_meta"]})));
        }
    });
    assert!(stdio(R5, by_client).judge(CHECK).breaks("M-same-lists", "other tools").report.is_conformant());
}

#[test]
fn a_reserved_code_is_sent_only_for_what_it_means() {
    fn requiring(out: &mut Outgoing, capabilities: Value) {
        recode(out, "no such tool", -32021);
        if out.code() == Some(-32021) {
            put(out, "/error", "data", json!({"requiredCapabilities": capabilities}));
        }
    }
    let judge = |edit| stdio(R5, edit).judge_among(CHECK, &[CHECK, "mcp-tools"]);
    judge(Sent(|out| requiring(out, json!({"sampling": {}})))).holds("M-reserved-code");
    judge(Sent(|out| requiring(out, json!({})))).breaks("M-reserved-code", "names none that is missing");
    judge(Sent(|out| recode(out, "no such tool", -32022))).breaks("M-reserved-code", "serves this one");
    let misses_the_name = Sent(|out| {
        if out.asks("tools/call") && out.request["params"]["name"].is_null() {
            fail(out, "tools/call", -32020);
        }
    });
    http(R5, misses_the_name).judge_among(CHECK, &[CHECK, "mcp-tools"]).holds("M-reserved-code");
}
