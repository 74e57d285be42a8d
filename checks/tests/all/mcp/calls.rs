use inspect_checks::intent::Intent;

use super::*;

const CHECK: &str = "mcp-tool-calls";

#[test]
fn pinned() {
    pin(CHECK);
}

fn calling(run: Run, named: &[(&str, Option<Value>)], read_only: bool) -> Run {
    let named = named.iter().map(|(name, arguments)| (name.to_string(), arguments.clone())).collect();
    run.with(|run| run.options.mcp.calls = Calls { named, read_only, ..Calls::default() })
}

#[test]
fn only_tools_that_are_read_only_and_closed_world_are_called_unnamed() {
    let open_world = Sent(|out| tool(out, "annotations", json!({"readOnlyHint": true})));
    let writing = Sent(|out| tool(out, "annotations", json!({"openWorldHint": false})));
    for edit in [open_world, writing] {
        stdio(R4, edit).judge(CHECK).holds("M-tool-call").sent("quote", 0);
    }
}

#[test]
fn a_named_tool_is_called_once_with_its_own_arguments() {
    let outcome = calling(stdio(R4, HONEST), &[("add", Some(json!({"a": 41, "b": 1})))], true).judge(CHECK);
    let calls: Vec<_> = outcome
        .probes()
        .filter(|exchange| [Intent::Call, Intent::GivenCall, Intent::NamelessCall].contains(&exchange.intent))
        .map(|call| call.sent[0].body.json().get("params"))
        .collect();
    let tokens: Vec<_> = calls.iter().map(|call| call.get("_meta").get("progressToken").to_value()).collect();
    assert_eq!(tokens, [json!(0), json!("call-1-0"), json!(2)]);
    assert_eq!(calls[0].get("arguments").get("a").integer(), Some(41));
}

#[test]
fn a_name_that_is_not_listed_gives_no_verdict_unless_only_the_later_era_lacks_it() {
    let code = |run: Run| calling(run, &[("quote", None), ("add", None)], false).judge(CHECK).report.exit_code();
    let renamed = Sent(|out| tool(out, "name", "cite".into()));
    let renamed_later = Sent(|out| {
        if is_stateless(out) {
            tool(out, "name", "cite".into());
        }
    });
    assert_eq!([code(stdio(R4, HONEST)), code(stdio(R4, renamed)), code(server("stateless", renamed))], [0, 3, 3]);
    assert_eq!(code(server("", renamed_later)), 0);
}

#[test]
fn a_call_that_fails_is_no_evidence_and_is_not_spoiled() {
    let outcome = stdio(R4, Sent(|out| fail(out, "tools/call", -32602))).judge(CHECK);
    outcome.has_no_verdict("no tool that was called worked").says("no call worked").sent("without", 0);
}

#[test]
fn a_tool_error_owes_no_structured_content_and_no_second_call() {
    let errs = Sent(|out| {
        if out.asks("tools/call") || out.asks("tasks/result") {
            set(&mut out.reply, "/result", json!({"content": [], "isError": true}));
        }
    });
    stdio(R4, errs).judge(CHECK).has_no_verdict("worked").sent("without `arguments`", 0);
    let errs_without_arguments = Sent(|out| {
        if out.asks("tools/call") && out.request["params"].get("arguments").is_none() {
            set(&mut out.reply, "/result", json!({"content": [], "isError": true}));
        }
    });
    stdio(R4, errs_without_arguments).judge(CHECK).breaks("M-optional-arguments", "without `arguments` failed");
}

#[test]
fn a_request_for_input_is_neither_an_acceptance_nor_an_output() {
    let asks_back = Sent(|out| {
        if out.asks("tools/call") {
            set(&mut out.reply, "/result", json!({"resultType": "input_required", "requestState": "s"}));
        }
    });
    stdio(R5, asks_back).judge(CHECK).has_no_verdict("no final result");
}

#[test]
fn values_outside_an_enum_or_a_range_are_tried() {
    let limits = Sent(|out| {
        let properties = json!({"a": {"enum": ["x"]}, "b": {"minimum": 1}, "c": {"maximum": 9}});
        tool(out, "inputSchema", json!({"type": "object", "properties": properties}));
    });
    stdio(R4, limits).judge(CHECK).says("M-invalid-arguments").sent("out of its range", 3);
}

#[test]
fn the_result_of_a_task_fits_the_schema_of_its_tool() {
    fn with_schema(out: &mut Outgoing) {
        if out.reply["result"]["tools"][1]["name"] == "report" {
            put(out, "/result/tools/1", "outputSchema", json!({"type": "object"}));
        }
    }
    let with_tasks = [CHECK, "mcp-tasks"];
    stdio(R4, Sent(with_schema))
        .judge_among(CHECK, &with_tasks)
        .breaks("M-output-schema", "\"report\" has an outputSchema");
    let errs = Sent(|out| {
        with_schema(out);
        if out.asks("tasks/result") {
            put(out, "/result", "isError", true.into());
        }
    });
    stdio(R4, errs).judge_among(CHECK, &with_tasks).holds("M-output-schema");
}

#[test]
fn calls_of_other_checks_are_not_judged_as_its_own() {
    let outcome = stdio(R4, HONEST).judge_among(CHECK, &[CHECK, "mcp-prompts"]);
    assert_eq!(outcome.text(), stdio(R4, HONEST).judge(CHECK).text());
}

#[test]
fn a_call_that_reports_progress_may_take_several_timeouts() {
    fn slow(rounds: u32) -> Run {
        let run = calling(stdio(R4, HONEST), &[("quote", None)], false);
        run.with(|run| {
            run.link.pace =
                |sent| if sent.body.text().contains("\"quote\"") { Duration::from_secs(9) } else { Duration::ZERO }
        })
        .with(|run| {
            (run.options.timeout, run.options.work_timeout) = (Duration::from_secs(30) / rounds, Duration::ZERO)
        })
    }
    let with_ids = [CHECK, "jsonrpc-ids"];
    slow(3).judge_among("jsonrpc-ids", &with_ids).holds("J-answered");
    slow(4).judge_among("jsonrpc-ids", &with_ids).breaks("J-answered", "nothing came within 7.5 s");
}

#[test]
fn a_call_without_a_response_is_no_evidence() {
    let silent = Sent(|out| {
        if out.asks("tools/call") {
            out.reply = Value::Null;
        }
    });
    let outcome = calling(stdio(R4, silent), &[("add", None)], false).judge(CHECK);
    assert_eq!(outcome.text(), "  skipped: nothing to judge: no call worked\n");
}

#[test]
fn a_wrong_leaf_of_a_deep_union_is_an_error_that_points_at_it() {
    let deep = Sent(|out| {
        tool(out, "outputSchema", crate::schema::trees().remove(0));
        if out.asks("tools/call") && out.request["params"]["name"] == "quote" && out.reply["result"].is_object() {
            put(out, "/result", "structuredContent", crate::schema::tree(json!({"type": "z"}), 10));
        }
    });
    let outcome = stdio(R4, deep).judge(CHECK);
    let finding = outcome.check().findings.iter().find(|finding| finding.rule == "M-output-schema").unwrap();
    assert_eq!(finding.pointer, Some(format!("/result/structuredContent{}/type", "/children/1".repeat(10))));
}

#[test]
fn a_saved_number_becomes_a_text_only_where_the_tool_wants_one() {
    use inspect_checks::options::{Case, Item};

    use super::own_tools::*;

    let mut get = annotated("get", json!({}));
    get["inputSchema"]["properties"] = json!({"id": {"type": "integer"}, "key": {"type": "string"}});
    let [mut saves, mut uses] = ["saves", "uses"].map(|name| Case::new(name, Item::Tool("get".into())));
    saves.expects.save = serde_json::from_value(json!({"n": {"path": "$.content[0].text.n"}})).unwrap();
    uses.arguments = Some(json!({"id": "{{n}}", "key": "{{n}}"}));
    let run = judged(
        vec![get],
        |_, _| said(r#"{"n": 7}"#, false),
        |options| {
            (options.report.selection, options.mcp.cases) = (Default::default(), vec![saves, uses]);
        },
    );
    assert_eq!(run.calls[1].1, json!({"id": 7, "key": "7"}));
}

#[test]
fn a_tool_that_was_slow_with_progress_gets_as_long_without() {
    let run = calling(stdio(R4, HONEST), &[("quote", None)], false).with(|run| {
        run.link.pace = |sent| match sent.body.json().get("params") {
            params if !params.get("name").is("quote") => Duration::ZERO,
            params => Duration::from_secs(if params.get("_meta").get("progressToken").exists() { 9 } else { 15 }),
        };
        run.options.work_timeout = Duration::ZERO;
    });
    run.judge_among("jsonrpc-ids", &[]).holds("J-answered");
}
