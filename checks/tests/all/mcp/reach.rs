//! Making things, using them, and values that are awkward.

use std::cell::Cell;

use inspect_checks::Options;
use inspect_checks::options::Scratch;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};

use super::own_tools::*;
use super::*;

thread_local! {
    static NEXT_ID: Cell<u64> = const { Cell::new(100) };
    static ANSWER: Cell<&'static str> = const { Cell::new("") };
}

/// The ids of what was there before are below 100.
fn new_id() -> u64 {
    NEXT_ID.replace(NEXT_ID.get() + 1)
}

fn is_new(id: &Value) -> bool {
    id.as_u64().is_some_and(|id| (100..NEXT_ID.get()).contains(&id))
}

/// Each argument is required, and written as `name:type`.
fn tool(name: &str, arguments: &str) -> Value {
    let pairs = arguments.split_whitespace().map(|it| it.split_once(':').unwrap_or((it, "string")));
    let properties: Value = pairs.clone().map(|(name, kind)| (name, json!({"type": kind}))).collect();
    let required: Vec<_> = pairs.map(|(name, _)| name).collect();
    json!({"name": name, "inputSchema": {"type": "object", "required": required, "properties": properties}})
}

fn reader(name: &str, arguments: &str) -> Value {
    let mut tool = tool(name, arguments);
    tool["annotations"] = json!({"readOnlyHint": true});
    tool
}

fn sent<'r>(run: &'r Judged, tool: &'r str, argument: &'r str) -> Vec<&'r Value> {
    run.calls.iter().filter(|(name, _)| name == tool).map(|(_, arguments)| &arguments[argument]).collect()
}

fn failure(run: &Judged) -> &inspect_checks::Finding {
    let findings = &run.report.check("mcp-tool-calls").unwrap().findings;
    findings.iter().find(|finding| finding.rule == "M-tool-fails").unwrap()
}

#[test]
fn things_are_made_in_order_and_a_finding_has_the_calls_that_lead_to_it() {
    let tools = vec![
        tool("delete_card", "card_id:integer"),
        tool("update_card", "id:integer"),
        tool("add_card", "board_id:integer text"),
        tool("create_board", "name"),
    ];
    let handler: Handler = |name, given| match name {
        "create_board" => said(&format!("Created board #{}. You have 3 boards.", new_id()), false),
        "add_card" if is_new(&given["board_id"]) => said(&json!({"card": {"id": new_id()}}).to_string(), false),
        "update_card" if is_new(&given["id"]) => said("KeyError: 'rank'", true),
        "delete_card" if is_new(&given["card_id"]) => said("Deleted", false),
        _ => said("not found", true),
    };
    let run = judged(tools, handler, all);
    assert!(["create_board", "add_card", "delete_card"].iter().all(|name| run.row(name).starts_with("worked")));
    let expected = json!([
        {"tool": "create_board", "arguments": {"name": "inspectmadeup"},
            "save": {"board_id": {"path": "$.content[0].text", "regex": r"\bboard\W*([\w-]*\d[\w-]*)"}}},
        {"tool": "add_card", "arguments": {"board_id": "{{board_id}}", "text": "inspectmadeup"},
            "save": {"card_id": {"path": "$.content[0].text.card.id"}}},
        {"tool": "update_card", "arguments": {"id": "{{card_id}}"}},
    ]);
    assert_eq!(json!(failure(&run).calls), expected);
    let first_use = |tool: &str| {
        run.calls.iter().position(|(name, it)| name == tool && (is_new(&it["id"]) || is_new(&it["card_id"])))
    };
    assert!(first_use("update_card") < first_use("delete_card"));
}

const ANSWERS: [&str; 7] = [
    r#"{"id": NEW, "owner_id": 1, "project": {"id": 2}}"#,
    r#"{"id": 3, "count": NEW, "last": "GIVEN"}"#,
    r#"{"ticket": {"id": NEW}, "assignee_id": OLD, "similar": [{"id": OLD}]}"#,
    r#"[{"id": OLD, "title": "Real"}, {"id": NEW, "title": "GIVEN"}]"#,
    "Created ticket NEW after ticket OLD",
    "Done. There are OLD tickets, and you are user 1",
    "Added GIVEN to list #4",
];

proptest! {
    #![proptest_config(Config { cases: 28, rng_seed: RngSeed::Fixed(22), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_tool_that_may_write_gets_only_ids_that_the_run_made_and_only_of_their_kind(
        answer in select(&ANSWERS[..]),
        creator in select(&["create_ticket", "ticket_add", "claim_ticket", "get_or_create_ticket"][..]),
        users in subsequence(vec![
            ("delete_ticket", "id:integer"), ("update_ticket", "ticket_id:integer title"), ("delete_user", "id:integer"),
            ("assign_ticket", "id:integer user_id:integer"), ("delete_ticket_comment", "id:integer"),
            ("remove_row", "index:integer"), ("add_note", "project:integer text"),
        ], 3..7),
    ) {
        ANSWER.set(answer);
        let handler: Handler = |name, given| {
            let id = new_id();
            let answer = ANSWER.get().replace("NEW", &id.to_string()).replace("OLD", &(id % 90 + 5).to_string());
            let title = given["title"].as_str().filter(|title| title.len() < 20 && !title.contains('"'));
            let is_claim = name.starts_with("claim") || name.starts_with("get_or");
            let claimed = json!({"id": id % 90 + 5, "title": title}).to_string();
            said(&if is_claim { claimed } else { answer.replace("GIVEN", title.unwrap_or_default()) }, false)
        };
        let tools = users.iter().map(|(name, arguments)| tool(name, arguments)).chain([tool(creator, "title")]);
        let run = judged(tools.collect(), handler, |options| {
            (options.report.selection, options.fuzz, options.mcp.calls.all) = (Default::default(), 20, true);
        });
        for (name, arguments) in &run.calls {
            for (member, value) in arguments.as_object().into_iter().flatten() {
                let is_ticket = member == "ticket_id" || member == "id" && name.ends_with("_ticket");
                let is_small = value.as_u64().is_some_and(|number| (1..1_000_000).contains(&number));
                prop_assert!(!is_small || is_ticket && is_new(value), "{name} got {arguments}");
                prop_assert!(member != "index" || *value != 0, "{name} got {arguments}");
            }
        }
    }
}

#[test]
fn real_ids_reach_a_tool_that_may_write_only_on_disposable_data() {
    let handler: Handler = |name, given| match name {
        "list_users" => said(r#"{"users": [{"id": 7}]}"#, false),
        _ if given["id"] == 7 => said("Deleted", false),
        _ => said("No such user. Available: alice, bob", true),
    };
    let tools = || vec![reader("list_users", ""), tool("delete_user", "id:integer"), tool("greet", "person")];
    let run = judged(tools(), handler, all);
    assert!(
        !sent(&run, "delete_user", "id").contains(&&json!(7))
            && !sent(&run, "greet", "person").contains(&&json!("alice"))
    );
    let advice = |name| run.report.tools.iter().find(|row| row.name == name).unwrap().advice.clone().unwrap();
    assert!(advice("delete_user").ends_with("pass --arg id=<value>"));
    let run = judged(tools(), handler, |it| (it.mcp.calls.all, it.mcp.calls.is_disposable) = (true, true));
    assert!(run.row("delete_user").starts_with("worked"));
}

#[test]
fn a_refusal_says_which_choice_to_make_and_the_name_stays_made_up() {
    let handler: Handler = |_, given| match (given["unit"].as_str(), given["day"].as_str()) {
        (Some("km"), Some("2030-01-02")) => said("Saved", false),
        (Some("km"), _) => said("day must be YYYY-MM-DD", true),
        _ => said("Unknown unit. Supported: km, mi", true),
    };
    let run = judged(vec![tool("save_trip", "name unit day")], handler, all);
    assert!(run.row("save_trip").starts_with("worked") && !sent(&run, "save_trip", "name").contains(&&json!("km")));
}

#[test]
fn a_value_of_arg_is_in_every_call_that_takes_it() {
    let mut optional = reader("search", "text project:integer");
    optional["inputSchema"]["required"] = json!(["text"]);
    let run = judged(
        vec![tool("add_note", "project:integer text"), optional],
        |_, _| said("done", false),
        |options| {
            (options.report.selection, options.fuzz, options.mcp.calls.all) = (Default::default(), 40, true);
            options.mcp.calls.arguments = vec![("project".into(), "7".into()), ("projet".into(), "7".into())];
        },
    );
    assert!(run.called().len() == 2 && run.calls.iter().all(|(_, arguments)| arguments["project"] == 7));
    assert!(run.notes().contains("--arg \"projet\" is an argument of no tool"));
}

#[test]
fn paths_go_to_the_scratch_folder_with_the_extension_that_is_asked_for() {
    let handler: Handler = |name, given| match (name, given["path"].as_str().unwrap_or_default()) {
        ("create_sheet", path) if path.ends_with(".ods") => said("Created", false),
        ("create_sheet", _) => said("Only .ods files are supported", true),
        ("delete_row", path) if path.ends_with(".ods") && given["row_index"] == 0 => said("Deleted", false),
        _ => said("not found", true),
    };
    let tools = || vec![tool("delete_row", "path row_index:integer"), tool("create_sheet", "path")];
    let run = judged(tools(), handler, in_scratch);
    assert!(run.row("delete_row").starts_with("worked"), "{:?}", run.calls);
    let run = judged(tools(), handler, all);
    assert!(run.calls.iter().all(|(_, given)| given["path"] == "inspectmadeup" && given["row_index"] != 0));
    assert!(run.report.tools[0].advice.as_ref().unwrap().contains("{scratch}"));
}

#[test]
fn each_awkward_value_that_breaks_a_tool_is_found_at_its_shortest() {
    fn breaking(is_bad: bool, words: &str) -> Result<Value, Value> {
        said(if is_bad { words } else { "done" }, is_bad)
    }
    fn text(given: &Value) -> &str {
        given["text"].as_str().unwrap_or("?")
    }
    let long = format!("inspectmadeup{}", "x".repeat(4097 - 13));
    let cases: [(Handler, &str, Value); 6] = [
        (|_, it| breaking(text(it).is_empty(), "string index out of range"), "text", json!("")),
        (|_, it| breaking(text(it).contains('\''), "near \"s\": syntax error"), "text", json!("'")),
        (|_, it| breaking(text(it).contains('😀'), "'latin-1' codec can't encode"), "text", json!("😀")),
        (|_, it| breaking(text(it).len() > 4096, "Maximum call stack size exceeded"), "text", json!(long)),
        (|_, it| breaking(it["size"] == 0, "attempt to divide by zero"), "size", json!(0)),
        (|_, it| breaking(it["size"] == 50, "list index out of range"), "size", json!(50)),
    ];
    for (handler, argument, shortest) in cases {
        let mut tool = tool("add_note", "text size:integer");
        tool["inputSchema"]["properties"]["size"]["maximum"] = 50.into();
        let run = judged(vec![tool], handler, all);
        assert_eq!((run.report.exit_code(), &failure(&run).calls[0].arguments[argument]), (1, &shortest));
        assert_eq!(run.rules().iter().filter(|rule| **rule == "M-tool-fails").count(), 1);
    }
}

#[test]
fn a_refusal_of_an_awkward_value_is_no_finding_and_what_picks_a_thing_out_is_left_alone() {
    let handler: Handler = |_, given| match given["text"].as_str() {
        Some("inspectmadeup" | "example") => said("done", false),
        _ => Err(error(-32603, "That will not do")),
    };
    let run =
        judged(vec![tool("update_file", "path id text"), tool("purge", "text"), reader("look", "text")], handler, all);
    assert!(!run.rules().contains(&"M-tool-fails"), "{:?}", run.report.findings().collect::<Vec<_>>());
    let is_plain = |value: &&Value| !value.is_string() || **value == "inspectmadeup";
    let aims = [sent(&run, "update_file", "path"), sent(&run, "update_file", "id"), sent(&run, "purge", "text")];
    assert!(aims.iter().flatten().all(is_plain));
    assert!(sent(&run, "look", "text").iter().any(|text| text.as_str().is_some_and(|text| text.len() == 100_000)));
}

#[test]
fn a_cursor_that_stays_the_same_is_legal_if_the_items_change_or_are_none() {
    let mut list = reader("list_events", "cursor");
    list["inputSchema"]["required"] = json!([]);
    let loops = |handler| judged(vec![list.clone()], handler, all).rules().contains(&"M-tool-cursor");
    assert!(loops(|_, _| said(r#"{"events": [1], "next_cursor": "a"}"#, false)));
    assert!(loops(|_, _| said("One event\nNext cursor: a", false)));
    assert!(!loops(|_, _| said(&json!({"events": [new_id()], "next_cursor": "a"}).to_string(), false)));
    assert!(!loops(|_, _| said(r#"{"events": [], "next_cursor": "a"}"#, false)));
    assert!(!loops(|_, _| said(r#"{"events": [1], "next_cursor": "a", "has_more": false}"#, false)));
}

#[test]
fn a_form_is_accepted_only_where_that_destroys_nothing() {
    fn asking(out: &mut Outgoing) {
        serve(out);
        let mut form = inspect_example_provider::mcp::asking::form(json!({"confirm": {"type": "boolean"}}));
        form["message"] = ANSWER.get().into();
        let answer = &out.request["params"]["inputResponses"]["q"];
        NEXT_ID.set(NEXT_ID.get() + u64::from(answer["action"] == "accept"));
        inspect_example_provider::mcp::asking::ask_during(
            out,
            "tools/call",
            "/elicitation",
            "elicitation/create",
            form,
        );
    }
    for (name, message, is_disposable, acceptances) in [
        ("book", "Sure?", false, 2),
        ("purge", "Sure?", false, 0),
        ("book", "Delete the old one?", false, 0),
        ("purge", "Sure?", true, 2),
    ] {
        ANSWER.set(message);
        let before = NEXT_ID.get();
        judged_by(
            stdio(R5, Sent(asking)),
            vec![tool(name, "text")],
            |_, _| said("done", false),
            |options| {
                options.report.selection = Default::default();
                (options.mcp.calls.all, options.mcp.calls.is_disposable) = (true, is_disposable);
            },
        );
        assert_eq!(NEXT_ID.get() - before, acceptances, "{name} {message}");
    }
}

#[test]
fn a_place_in_a_list_of_the_users_is_never_written_to() {
    thread_local! {
        static TODOS: std::cell::RefCell<Vec<String>> = const { std::cell::RefCell::new(Vec::new()) };
    }
    let handler: Handler = |name, given| {
        TODOS.with_borrow_mut(|todos| {
            let (text, place) =
                (given["text"].as_str().unwrap_or_default(), given["id"].as_u64().or(given["index"].as_u64()));
            match (name, place.map(|place| place as usize).filter(|place| *place < todos.len())) {
                ("add_todo", _) => {
                    let place = todos.partition_point(|other| other.as_str() <= text);
                    todos.insert(place, text.into());
                    return said(&json!({"id": place}).to_string(), false);
                }
                ("create_owner", _) => return said(&json!({"id": new_id()}).to_string(), false),
                ("delete_todo", Some(place)) => _ = todos.remove(place),
                (_, Some(place)) => todos[place] = text.into(),
                ("replace_text", _) if given["find"] == "" => todos.clear(),
                ("replace_text", _) => {}
                _ => return said("No such todo", true),
            }
            said("done", false)
        })
    };
    let tools = vec![
        tool("add_todo", "text"),
        tool("create_owner", "name"),
        tool("edit_todo", "index:integer text"),
        tool("assign_todo", "index:integer owner_id:integer"),
        tool("update_todo", "id:integer text"),
        tool("delete_todo", "id:integer"),
        tool("replace_text", "find replace"),
    ];
    let real = ["a real", "b real", "y real", "z real"].map(str::to_owned);
    TODOS.set(real.to_vec());
    judged(tools, handler, |it| (it.report.selection, it.fuzz, it.mcp.calls.all) = (Default::default(), 40, true));
    assert!(real.iter().all(|todo| TODOS.with_borrow(|todos| todos.contains(todo))));
}

#[test]
fn an_argument_of_a_well_known_kind_gets_a_value_of_that_form() {
    for (argument, value) in [
        ("expression", "1+1"),
        ("formula", "=1+1"),
        ("timezone", "UTC"),
        ("cron", "0 0 1 1 *"),
        ("color", "FF0000"),
        ("language", "en"),
        ("currency", "USD"),
        ("country", "US"),
        ("phone", "+12025550100"),
        ("cell", "A1"),
        ("end_cell", "B2"),
        ("range", "A1:B2"),
    ] {
        ANSWER.set(value);
        let handler: Handler = |_, given| match given.as_object().unwrap().iter().next() {
            Some((name, value)) if value != ANSWER.get() => said(&format!("That is no {name}"), true),
            _ => said("done", false),
        };
        let run = judged(vec![reader("look", argument)], handler, all);
        assert!(run.row("look").starts_with("worked"), "{argument}: {:?}", run.calls);
    }
}

fn in_scratch(options: &mut Options) {
    let scratch = Scratch { folder: "/s/inspectmadeup".into(), extensions: vec!["txt".into()] };
    (options.mcp.calls.all, options.mcp.calls.scratch) = (true, Some(scratch));
}

#[test]
fn each_name_for_a_path_gets_one_in_the_scratch_folder() {
    for (argument, is_path) in [("directory", true), ("cwd", true), ("file_name", true), ("folder", false)] {
        let run = judged(vec![reader("look", argument)], |_, _| said("done", false), in_scratch);
        assert_eq!(run.calls[0].1[argument].as_str().unwrap().starts_with("/s/"), is_path, "{argument}");
    }
}

#[test]
fn a_tool_that_only_the_scratch_folder_makes_harmless_gives_a_verdict() {
    let mut cut = tool("delete_lines", "path count:integer");
    cut["inputSchema"]["properties"]["count"]["maximum"] = 9.into();
    assert_eq!(judged(vec![cut.clone()], |_, _| said("done", false), all).report.exit_code(), 3);
    let run = judged(vec![cut], |_, _| said("done", false), in_scratch);
    assert!(run.row("delete_lines").starts_with("worked") && run.report.incomplete.is_none(), "{:?}", run.report);
}

#[test]
fn a_bare_id_gets_ours_only_if_its_description_names_that_kind_of_thing() {
    let handler: Handler = |name, given| match name {
        "create_note" => said(&json!({"id": new_id()}).to_string(), false),
        _ => said("an answer", !is_new(&given["id"])),
    };
    for (about, gets_ours) in [("The unique id of the note", true), ("The id of the user", false)] {
        let mut pin = tool("pin", "id:integer");
        pin["inputSchema"]["properties"]["id"]["description"] = about.into();
        let run = judged(vec![tool("create_note", "text"), pin], handler, all);
        assert_eq!(sent(&run, "pin", "id").into_iter().any(is_new), gets_ours, "{about}");
    }
}

#[test]
fn an_argument_with_a_default_is_given_when_a_refusal_asks_for_it() {
    let mut add = tool("add_note", "text");
    add["inputSchema"]["properties"]["title"] = json!({"type": "string", "default": ""});
    let handler: Handler = |_, given| match given["title"].as_str() {
        None | Some("") => said("title is required", true),
        Some(_) => said("done", false),
    };
    let run = judged(vec![add], handler, all);
    assert!(run.row("add_note").starts_with("worked"), "{:?}", run.calls);
}

#[test]
fn no_tool_gets_the_id_of_a_thing_that_was_deleted() {
    let handler: Handler = |name, given| match name {
        "create_note" => said(&json!({"id": new_id()}).to_string(), false),
        _ => said("an answer", !is_new(&given["id"])),
    };
    let tools =
        vec![tool("create_note", "text"), tool("edit_note", "id:integer text"), tool("delete_note", "id:integer")];
    let run =
        judged(tools, handler, |it| (it.report.selection, it.fuzz, it.mcp.calls.all) = (Default::default(), 40, true));
    let mut deleted = Vec::new();
    for (name, given) in run.calls.iter().filter(|(_, given)| is_new(&given["id"])) {
        assert!(!deleted.contains(&&given["id"]), "{:?}", run.calls);
        deleted.extend((name == "delete_note").then_some(&given["id"]));
    }
    let last_edited = sent(&run, "edit_note", "id").into_iter().rfind(|id| is_new(id)).unwrap();
    assert!(!deleted.is_empty() && !deleted.contains(&last_edited), "{last_edited} {deleted:?}");
}
