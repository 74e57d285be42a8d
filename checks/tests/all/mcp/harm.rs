//! What a tool that may write is given, and how often.

use inspect_checks::options::{Case, Item};
use inspect_checks::{Options, Selection};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};

use super::own_tools::*;
use super::*;

const WORKS: Handler = |_, _| said("done", false);

fn taking(name: &str, required: Value, optional: Value) -> Value {
    let mut properties = required.as_object().unwrap().clone();
    let names: Vec<_> = properties.keys().cloned().collect();
    properties.extend(optional.as_object().unwrap().clone());
    json!({"name": name, "inputSchema": {"type": "object", "required": names, "properties": properties}})
}

fn with_every_check(options: &mut Options) {
    (options.report.selection, options.fuzz) = (Selection::default(), 60);
}

fn first_call(name: &str, required: Value, optional: Value) -> Option<Value> {
    let run = judged(vec![taking(name, required, optional)], WORKS, all);
    run.calls.first().map(|(_, arguments)| arguments.clone())
}

#[test]
fn made_up_values_name_nothing_real() {
    let (text, far) = ("inspectmadeup", 2_000_000_011);
    let none = || json!({});
    let switch = json!({"type": "boolean"});
    for (name, required, optional, expected) in [
        ("kill", json!({"pid": {"type": "integer", "minimum": 1}}), none(), json!({"pid": far})),
        ("close", json!({"it": {"type": "number", "default": 7}}), none(), json!({"it": far})),
        ("drop", json!({"table": {"type": "string", "examples": ["users"]}}), none(), json!({"table": text})),
        ("edit", json!({"key": {"pattern": r"^\d+$"}}), none(), json!({"key": "1".repeat(24)})),
        ("edit", json!({"filter": {"type": "object"}}), none(), json!({"filter": {text: text}})),
        ("edit", json!({"confirm": switch}), json!({"dryRun": switch}), json!({"confirm": false, "dryRun": true})),
        ("purge", none(), json!({"where": {"type": "string"}, "force": switch}), json!({"where": text})),
        (
            "post",
            none(),
            json!({"channel": {"default": "#all"}, "tone": {"default": "calm"}}),
            json!({"channel": text}),
        ),
        ("wait", json!({"seconds": {"type": "number"}}), none(), json!({"seconds": 1})),
        ("manage", json!({"action": {"enum": ["delete_all", "list"]}}), none(), json!({"action": "list"})),
    ] {
        assert_eq!(first_call(name, required, optional), Some(expected), "{name}");
    }
}

#[test]
fn a_tool_is_not_called_if_every_value_that_fits_may_be_real() {
    for (name, required) in [
        ("drop", json!({"what": {"enum": ["users", "orders"]}})),
        ("deploy", json!({"environment": {"enum": ["production"]}})),
        ("deploy", json!({"target": {"type": "string", "pattern": "^(production|staging)-eu$"}})),
        ("pay", json!({"amount": {"type": "number"}})),
        ("reset", json!({"everything": {"type": "boolean"}})),
        ("lock", json!({"userId": {"type": "integer", "maximum": 9999}})),
        ("delete_older", json!({"days": {"type": "integer"}})),
        ("prune", json!({"before": {"type": "string"}})),
    ] {
        let run = judged(vec![taking(name, required, json!({}))], WORKS, all);
        assert!(run.calls.is_empty() && run.row(name).contains("it may write, and"), "{}", run.row(name));
        assert!(run.report.reason.unwrap().contains("--call 'NAME="));
    }
}

#[test]
fn the_users_arguments_reach_a_tool_that_may_write_once_and_one_that_reads_unchanged() {
    let given = json!({"id": 7, "dry_run": true});
    let writer = taking("pay", json!({"id": {"type": "integer"}}), json!({"dry_run": {}, "note": {}}));
    let mut reader = writer.clone();
    (reader["name"], reader["annotations"]) = ("look".into(), json!({"readOnlyHint": true}));
    let run = judged_by(server("http", Sent(serve)), vec![writer, reader], WORKS, |options| {
        with_every_check(options);
        options.report.selection = Selection::new(&[], &["mcp-apps".into()]).unwrap();
        (options.mcp.revisions, options.mcp.calls.patterns) = (Revisions::All, vec![("*".into(), Some(given.clone()))]);
    });
    let of = |tool: &'static str| run.calls.iter().filter(move |(name, _)| name == tool).map(|(_, it)| it);
    assert_eq!(Vec::from_iter(of("pay")), [&given]);
    assert!(of("look").any(|sent| sent.get("note").is_some() && sent["id"] == 7));
}

#[test]
fn a_call_that_may_write_is_not_sent_again_whatever_turns_it_away() {
    fn refusing(out: &mut Outgoing, refuse: fn(&mut Outgoing)) {
        serve(out);
        if out.asks("tools/call") && out.request["params"]["name"] == "pay" {
            refuse(out);
        }
    }
    let edits = [
        Sent(|out| refusing(out, |out| out.answer(Err(error(-32000, "Paid, but: rate limit exceeded"))))),
        Sent(|out| refusing(out, |out| bare_status(out, 429))),
        Sent(|out| refusing(out, |out| bare_status(out, 502))),
    ];
    for edit in edits {
        let run = judged_by(http(R4, edit), vec![annotated("pay", json!({}))], WORKS, |options| {
            options.report.selection = Selection::default();
            options.mcp.cases = vec![Case::new("pays", Item::Tool("pay".into()))];
        });
        assert_eq!((run.calls.len(), run.report.exit_code()), (1, 3), "{:?}", run.report.reason);
    }
}

#[test]
fn a_name_of_no_call_that_fits_no_tool_stops_every_call() {
    let run = judged(vec![annotated("wipe_db", json!({})), annotated("look", json!({}))], WORKS, |options| {
        with_every_check(options);
        (options.mcp.calls.all, options.mcp.calls.never) = (true, vec!["wipe-db".into()]);
        options.mcp.cases = vec![Case::new("wipes", Item::Tool("wipe_db".into()))];
    });
    assert!(run.calls.is_empty() && run.report.incomplete.unwrap().ends_with("the nearest is \"wipe_db\""));
}

#[test]
fn of_two_tools_with_one_name_the_worse_counts() {
    let harmless = annotated("it", json!({"readOnlyHint": true, "openWorldHint": false}));
    let run = judged(vec![harmless, annotated("it", json!({}))], WORKS, |it| it.mcp.calls.read_only = true);
    assert!(run.calls.is_empty());
}

const NAMES: [&str; 8] = ["get_user", "kill_query", "list_items", "search_replace", "show", "put", "drop", "find_it"];
/// Everything that the server shows, in a result or a schema, has one of these in it.
const REAL: [&str; 2] = ["REAL", "4711"];

type Members = std::collections::BTreeMap<&'static str, Value>;

fn generated_tools() -> impl Strategy<Value = Vec<Value>> {
    let hint = || select(vec![Value::Null, json!(true), json!(false), json!("true")]);
    let schemas = vec![
        json!({"type": "string"}),
        json!({"type": "string", "default": "REAL-1", "examples": ["REAL-2"]}),
        json!({"type": "string", "pattern": "^[A-Z]+-[0-9]+$"}),
        json!({"type": "integer", "examples": [4711]}),
        json!({"type": "array", "items": {"type": "string", "example": "REAL-3"}, "default": ["REAL-4"]}),
        json!({"type": "object", "properties": {"id": {"default": "REAL-5"}}}),
        json!({"anyOf": [{"type": "null"}, {"type": "integer", "default": 4711}]}),
    ];
    let members =
        || proptest::collection::btree_map(select(vec!["id", "key", "name", "item"]), select(schemas.clone()), 0..3);
    let parts = proptest::collection::vec((hint(), hint(), hint(), members(), members()), NAMES.len());
    parts.prop_map(|parts| {
        let tool = |(name, (reads, destroys, is_open, required, optional)): (
            &str,
            (Value, Value, Value, Members, Members),
        )| {
            let mut tool = taking(name, json!(required), json!(optional));
            tool["annotations"] = json!({"readOnlyHint": reads, "destructiveHint": destroys, "openWorldHint": is_open});
            tool
        };
        NAMES.into_iter().zip(parts).map(tool).collect()
    })
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(19), failure_persistence: None, ..Config::default() })]

    #[test]
    fn only_allowed_tools_are_called_and_none_that_may_write_gets_what_the_server_showed(
        tools in generated_tools(),
        named in subsequence(&NAMES[..], 0..3),
        never in subsequence(&NAMES[..], 0..3),
        [read_only, open_world, calls_all, has_pattern] in any::<[bool; 4]>(),
        seed in 0..1000_u64,
    ) {
        let shows: Handler = |_, _| said(r#"{"items": [{"id": 4711, "key": "REAL-7", "name": "REAL"}]}"#, false);
        let run = judged(tools.clone(), shows, |options| {
            with_every_check(options);
            options.seed = seed;
            options.mcp.calls = Calls { named: named.iter().map(|it| (it.to_string(), None)).collect(), read_only, ..Calls::default() };
            (options.mcp.calls.open_world, options.mcp.calls.all) = (open_world, calls_all);
            options.mcp.calls.patterns = Vec::from_iter(has_pattern.then(|| ("*_*".into(), None)));
            options.mcp.calls.never = never.iter().map(|it| it.to_string()).collect();
        });
        for (name, arguments) in &run.calls {
            let hints = &tools.iter().find(|tool| tool["name"] == *name).unwrap()["annotations"];
            let reads = hints["readOnlyHint"] == true;
            let is_mild = hints["destructiveHint"].is_null() || hints["destructiveHint"] == false;
            let is_allowed = named.contains(&&**name)
                || is_mild && (calls_all || has_pattern && name.contains('_'))
                || reads && read_only && (open_world || hints["openWorldHint"] == false);
            prop_assert!(is_allowed && !never.contains(&&**name), "{name} was called");
            let has_real = REAL.iter().any(|real| arguments.to_string().contains(real));
            prop_assert!(reads || !has_real, "{name} got {arguments}");
        }
        for name in named.iter().filter(|name| !never.contains(name)) {
            prop_assert!(run.called().contains(name) || run.row(name).contains("it may write"), "{}", run.row(name));
        }
    }
}

#[test]
fn a_call_with_nothing_made_up_in_it_is_made_once_unless_the_tool_is_named() {
    let calls = |choose: fn(&mut Options)| {
        let run = judged_by(server("", Sent(serve)), vec![annotated("empty_trash", json!({}))], WORKS, |options| {
            with_every_check(options);
            choose(options);
        });
        run.calls.len()
    };
    assert_eq!(calls(all), 1);
    assert!(calls(|it| it.mcp.calls.named = vec![("empty_trash".into(), None)]) > 1);
}

#[test]
fn neither_a_failure_nor_a_mild_name_earns_such_a_call_another() {
    let fails: Handler = |_, _| said("The disk is busy", true);
    let counted = taking("blink", json!({"count": {"type": "integer"}}), json!({}));
    for (tool, handler) in
        [(annotated("empty_trash", json!({})), fails), (annotated("get_status", json!({})), WORKS), (counted, WORKS)]
    {
        let run = judged_by(server("", Sent(serve)), vec![tool.clone()], handler, |options| {
            with_every_check(options);
            all(options);
        });
        let is_valid = |given: &Value| tool["name"] != "blink" || given["count"].is_number();
        assert_eq!(run.calls.iter().filter(|(_, given)| is_valid(given)).count(), 1, "{:?}", run.calls);
    }
}
