//! Which tools are called, and what their rows say.

use inspect_checks::{Options, Status};

use super::own_tools::*;
use super::*;

fn mixed() -> Vec<Value> {
    vec![
        annotated("get_local", json!({"readOnlyHint": true, "openWorldHint": false})),
        annotated("get_web", json!({"readOnlyHint": true})),
        annotated("get_rid", json!({"destructiveHint": true})),
        annotated("put", json!({})),
    ]
}

fn choosing(tools: Vec<Value>, choose: impl FnOnce(&mut Options)) -> Judged {
    judged(tools, |_, _| said("done", false), choose)
}

#[test]
fn each_flag_calls_what_it_says_also_when_fuzzing() {
    let called = |choose: fn(&mut Options)| {
        let fuzzing = |options: &mut Options| {
            options.fuzz = 100;
            choose(options);
        };
        choosing(mixed(), fuzzing).called().join(" ")
    };
    assert_eq!(called(|_| {}), "");
    assert_eq!(called(|it| it.mcp.calls.read_only = true), "get_local");
    assert_eq!(called(|it| (it.mcp.calls.read_only, it.mcp.calls.open_world) = (true, true)), "get_local get_web");
    assert_eq!(called(all), "get_local get_web put");
    assert_eq!(called(|it| it.mcp.calls.patterns = vec![("get_*".into(), None)]), "get_local get_web");
    assert_eq!(called(|it| it.mcp.calls.named = vec![("get_rid".into(), None)]), "get_rid");
    let all_but = |it: &mut Options| {
        (it.mcp.calls.all, it.mcp.calls.never) = (true, vec!["get_*".into()]);
        it.mcp.calls.named = vec![("get_rid".into(), None)];
    };
    assert_eq!(called(all_but), "put");
}

#[test]
fn a_star_in_the_whole_name_of_a_tool_is_no_pattern() {
    let tools = [mixed(), vec![annotated("get*", json!({}))]].concat();
    assert_eq!(choosing(tools, |it| it.mcp.calls.patterns = vec![("get*".into(), None)]).called(), ["get*"]);
}

#[test]
fn leaving_a_tool_out_of_the_sample_brings_no_other_in() {
    let harmless = |number| annotated(&format!("t{number}"), json!({"readOnlyHint": true, "openWorldHint": false}));
    let sample = |never: &[&str]| {
        let never = never.iter().map(|name| name.to_string()).collect();
        choosing((0..100).map(harmless).collect(), |it| (it.mcp.calls.read_only, it.mcp.calls.never) = (true, never))
    };
    let (whole, less) = (sample(&[]), sample(&["t0"]));
    assert_eq!((whole.called().len(), &whole.called()[1..]), (40, &less.called()[..]));
    assert_eq!(less.row("t0"), "not called: --no-call names it");
    assert_eq!(less.row("t1"), "not called: --call-read-only takes a sample; pass --call NAME or --open-world");
}

#[test]
fn a_flag_that_matches_nothing_says_so() {
    let read_only = choosing(mixed().split_off(1), |it| it.mcp.calls.read_only = true);
    assert!(read_only.notes().ends_with("--open-world would add 1 tool"), "{}", read_only.notes());
    assert_eq!(read_only.row("get_rid"), "not called: it says that it is destructive; pass --call NAME");
    assert_eq!(choosing(mixed().split_off(1), |it| it.mcp.calls.named = vec![("put".into(), None)]).notes(), "");
    let pattern = |text: &str| choosing(mixed(), |it| it.mcp.calls.patterns = vec![(text.into(), None)]);
    assert_eq!(pattern("x*").report.reason.unwrap(), "--call \"x*\" matches no tool that the server lists");
    assert!(pattern("*rid").notes().contains("matches only destructive tools"));
    assert_eq!(
        choosing(mixed(), |it| it.mcp.calls.never = vec!["pot".into()]).notes(),
        "--no-call \"pot\" matches no tool"
    );
}

#[test]
fn a_tool_error_is_never_a_pass_and_a_finding_only_if_the_tool_is_at_fault() {
    let cases: [(Handler, &str, &[&str]); 12] = [
        (|_, _| said("Error: no key is set", false), "failed: \"Error: no key is set\", without", &["M-tool-fails"]),
        (|_, _| said("Error reading it: 403", false), "failed: \"Error reading it", &["M-tool-fails"]),
        (|_, _| Ok(json!({"content": [{"type": "text"}]})), "failed: its result is malformed at `text`", &[]),
        (|_, _| said("Unknown tool: get", true), "failed: \"Unknown tool", &["M-tool-fails"]),
        (|_, _| Err(error(-32602, "Tool 'get' not found")), "failed: error -32602", &["M-tool-fails"]),
        (|_, _| said("No issue A-1", true), "failed: \"No issue A-1\"", &[]),
        (|_, _| said("Invalid arguments: key", true), "refused our arguments: \"Invalid arguments: key\"", &[]),
        (|_, _| Err(error(-32602, "bad")), "refused our arguments: error -32602, \"bad\"", &[]),
        (|_, _| said("x.map is not a function", true), "failed: \"x.map is not a function\"", &["M-tool-fails"]),
        (|_, _| Err(error(-32603, "oops")), "failed: error -32603, \"oops\"", &["M-tool-fails"]),
        (|_, _| Err(error(-32602, "Invalid tools/call result")), "failed: error -32602", &["M-tool-fails"]),
        (|_, _| Err(error(-32602, "Output validation error")), "failed: error -32602", &["M-output-schema"]),
    ];
    for (handler, row, rules) in cases {
        let run = judged(vec![keyed("get")], handler, all);
        let check = run.report.check("mcp-tool-calls").unwrap();
        assert!(run.row("get").starts_with(row) && check.status != Status::Pass, "{} {check:?}", run.row("get"));
        assert_eq!((&run.rules()[..], run.report.offers[0].worked), (rules, Some(0)));
        let is_valid = |(_, arguments): &(_, Value)| *arguments == json!({"key": "A-1"});
        assert!(run.calls.iter().all(is_valid) || row.contains("malformed"), "{:?}", run.calls);
    }
}

#[test]
fn a_result_that_only_speaks_of_errors_has_worked() {
    let handlers: [Handler; 3] = [
        |_, _| said("Error: disk full\nInfo: retried", false),
        |_, _| said("Errors: 0", false),
        |_, _| said("Error rate: 2%", false),
    ];
    for handler in handlers {
        let run = judged(vec![annotated("get", json!({}))], handler, all);
        assert!(run.row("get").starts_with("worked") && run.rules().is_empty(), "{}", run.row("get"));
    }
}

#[test]
fn given_arguments_are_sent_as_they_are_and_have_to_work() {
    let given = |arguments: Value, handler| {
        let run = judged(vec![keyed("get")], handler, |it| {
            it.mcp.calls.patterns = vec![("g*".into(), Some(arguments.clone()))]
        });
        assert!(run.calls.iter().all(|(_, sent)| *sent == arguments));
        assert_eq!(run.rules(), ["M-tool-fails"]);
        (run.row("get"), run.report.check("mcp-tool-calls").unwrap().findings[0].fix.clone())
    };
    assert_eq!(given(json!({"key": "B-2"}), |_, _| said("No issue", true)).0, "failed: \"No issue\"");
    assert!(given(json!({"key": "B-2"}), |_, _| said("db is not defined", true)).1.starts_with("The handler threw"));
    let (row, fix) = given(json!({"key": 2}), |_, _| said("No issue", true));
    assert!(row.starts_with("refused our arguments") && fix.contains("do not fit the input schema"), "{row} {fix}");
}

#[test]
fn a_failure_on_arguments_that_cannot_be_made_to_fit_is_not_held_against_the_tool() {
    let mut tool = keyed("get");
    tool["inputSchema"]["properties"]["key"]["pattern"] = r"^https://github\.com/".into();
    let run = judged(vec![tool], |_, _| Err(error(-32603, "Cannot read properties of null")), all);
    assert!(run.rules().is_empty() && run.row("get").starts_with("refused our arguments"));
}

#[test]
fn a_tool_that_fails_with_or_without_its_optional_arguments_has_failed() {
    let tool = json!({"name": "find", "inputSchema": {"type": "object", "properties": {"sort": {"type": "string"}}}});
    let handlers: [Handler; 2] = [
        |_, arguments| said("Cannot read properties of undefined", !arguments["sort"].is_string()),
        |_, arguments| said("sort.reverse is not a function", arguments.get("sort").is_some()),
    ];
    for handler in handlers {
        let run = judged(vec![tool.clone()], handler, all);
        assert!(run.row("find").starts_with("failed") && run.rules() == ["M-tool-fails"], "{:?}", run.rules());
    }
}

#[test]
fn an_id_that_a_later_tool_shows_goes_to_a_tool_that_reads_and_to_no_other() {
    let mut tools = vec![keyed("get_issue"), keyed("close_issue"), annotated("search", json!({}))];
    tools[1]["annotations"] = json!({});
    let handler: Handler = |name, arguments| match name {
        "search" => said(r#"{"issues": [{"key": "ENG-7"}]}"#, false),
        _ => said("an answer", arguments["key"] != "ENG-7"),
    };
    let run = judged(tools, handler, all);
    assert_eq!([run.row("get_issue"), run.row("close_issue")], ["worked: ", "failed: \"an answer\""]);
    assert!(run.rules().is_empty() && run.calls.contains(&("get_issue".into(), json!({}))));
    assert!(!run.calls.contains(&("close_issue".into(), json!({"key": "ENG-7"}))));
}

#[test]
fn an_exception_on_invalid_arguments_is_no_refusal() {
    let handler: Handler = |_, arguments| match arguments["key"].is_string() {
        true => said("done", false),
        false => said("Cannot read properties of undefined", true),
    };
    let run = judged(vec![keyed("get")], handler, all);
    let check = run.report.check("mcp-tool-calls").unwrap();
    assert!(check.findings.is_empty() && !check.evidence.contains("M-invalid-arguments"), "{check:?}");
    assert_eq!(run.row("get"), "worked: ");
}
