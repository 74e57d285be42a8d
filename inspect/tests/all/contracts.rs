//! `--contract`, `--write-contract` and `diff`.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Run, http_server, inspect_in, respond};

const QUICK: [&str; 3] = ["--json", "--only", "mcp-contract,mcp-pagination"];

fn demo(folder: &Path, flags: &[&str]) -> Run {
    inspect_in(folder, &[&["demo"], &QUICK[..], flags].concat())
}

fn text(folder: &Path, name: &str) -> String {
    std::fs::read_to_string(folder.join(name)).unwrap()
}

fn check(run: &Run) -> Value {
    let report: Value = serde_json::from_str(&run.stdout).expect(&run.stderr);
    report["checks"].as_array().unwrap().iter().find(|check| check["name"] == "mcp-contract").unwrap().clone()
}

#[test]
fn a_harmless_change_is_not_to_be_undone() {
    let folder = tempfile::tempdir().unwrap();
    demo(folder.path(), &["--write-contract", "c"]);
    std::fs::write(folder.path().join("old"), text(folder.path(), "c").replace("Adds two", "Sums two")).unwrap();
    let shown = inspect_in(folder.path(), &["diff", "-v", "old", "c"]).stdout;
    assert!(shown.contains("It breaks no caller") && !shown.contains("Undo"), "{shown}");
}

/// Each finding and note of the contract, after its level.
fn told(run: &Run) -> Vec<String> {
    let (report, check): (Value, _) = (serde_json::from_str(&run.stdout).unwrap(), check(run));
    let all = [&check["findings"], &report["notes"]].into_iter().flat_map(Value::as_array).flatten();
    let own = all.filter(|it| it["rule"].as_str().is_some_and(|rule| rule.starts_with("M-contract")));
    own.map(|it| format!("{}: {}", it["level"].as_str().unwrap_or("note"), it["message"].as_str().unwrap())).collect()
}

/// A server of one revision, whose reply to `tools/list` has what `list` gives for the cursor.
fn serving(revision: &'static str, list: impl Fn(&Value) -> Value + Send + Sync + 'static) -> String {
    http_server(move |request, stream| {
        let body: Value = serde_json::from_str(request.split_once("\r\n\r\n").unwrap().1).unwrap_or_default();
        let info = json!({"name": "s", "version": format!("{:?}", std::time::Instant::now())});
        let mut reply = match body["method"].as_str() {
            _ if body["id"].is_null() => return respond(stream, 202, "", ""),
            Some("initialize") => {
                json!({"result": {"protocolVersion": revision, "capabilities": {"tools": {}}, "serverInfo": info}})
            }
            Some("ping") => json!({"result": {}}),
            Some("tools/list") => list(&body["params"]["cursor"]),
            _ => json!({"error": {"code": -32601, "message": "no"}}),
        };
        (reply["jsonrpc"], reply["id"]) = ("2.0".into(), body["id"].clone());
        respond(stream, 200, "content-type: application/json\r\n", &reply.to_string())
    })
}

fn tool(name: &str) -> Value {
    json!({"name": name, "description": name, "inputSchema": {"type": "object", "required": ["a", "b"]}})
}

fn listing(revision: &'static str, tools: Value) -> String {
    serving(revision, move |_| json!({"result": {"tools": tools}}))
}

fn dial(folder: &Path, url: &str, flags: &[&str]) -> Run {
    inspect_in(folder, &[&["http", url], &QUICK[..], flags].concat())
}

#[test]
fn a_change_fails_live_in_a_replay_and_in_a_diff_until_it_is_accepted() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path();
    assert_eq!(check(&demo(at, &["--write-contract", "c"]))["status"], "skipped");
    let same = demo(at, &["--contract", "c", "--write-contract", "old"]);
    assert_eq!((same.code, &check(&same)["status"], text(at, "old")), (0, &json!("pass"), text(at, "c")));

    let changed = ["--misbehave", "drop-prompt", "--contract", "c"];
    let live = demo(at, &[&changed[..], &["--write-contract", "c", "--record", "r"]].concat());
    assert_eq!((live.code, told(&live)), (1, vec!["error: `review` was removed".into()]));
    assert_eq!(check(&live)["findings"][0]["subject"], "prompt review");
    assert_eq!(check(&inspect_in(at, &["replay", "--json", "r"])), check(&live));
    assert_eq!(inspect_in(at, &["replay", "--contract", "c", "r"]).code, 0);
    assert_eq!(demo(at, &changed).code, 0);
    for (files, code, words) in [
        (["old", "c"], 1, told(&live)),
        (["c", "old"], 0, vec!["note: `review` is new".into()]),
        (["c", "c"], 0, Vec::new()),
    ] {
        let run = inspect_in(at, &[&["diff", "--json"], &files[..]].concat());
        assert_eq!((run.code, told(&run)), (code, words));
    }
    assert!(
        demo(at, &["--contract", "c", "--html", "c"]).stderr.contains("would overwrite a file that is the contract")
    );
}

#[test]
fn a_contract_that_is_lost_is_written_again_and_no_other_file_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let (at, both) = (folder.path(), ["--contract", "c", "--write-contract", "./c"]);
    assert_eq!(demo(at, &both).code, 0);
    let whole = text(at, "c");
    for damaged in [format!("<<<<<<< ours\n{whole}=======\n{whole}>>>>>>> theirs\n"), whole[..60].into(), "\n".into()] {
        std::fs::write(at.join("c"), damaged).unwrap();
        let held = demo(at, &["--contract", "c", "--write-contract", "other"]);
        assert!(held.code == 2 && held.stderr.contains("`--write-contract c` writes it again"), "{}", held.stderr);
        assert_eq!((demo(at, &both).code, &text(at, "c")), (0, &whole));
    }
    for other in ["<<<<<<< ours\nnotes", r#"{"inspect_contract": 9}"#] {
        std::fs::write(at.join("c"), other).unwrap();
        assert_eq!((demo(at, &both).code, &*text(at, "c")), (2, other));
    }
}

#[test]
fn a_known_failure_excuses_no_other_fault_of_its_rule_and_subject() {
    let folder = tempfile::tempdir().unwrap();
    let judge = |before: &[&str], properties: Value, flags: &[&str]| {
        let own = json!({"name": "t", "inputSchema": {"type": "object", "properties": properties}});
        let url = listing("2025-11-25", before.iter().map(|name| tool(name)).chain([own]).collect());
        let run = inspect_in(folder.path(), &[&["http", &url, "--json", "--only"], flags].concat());
        let report: Value = serde_json::from_str(&run.stdout).expect(&run.stderr);
        (run.code, report["baseline"]["new"].as_u64())
    };
    let (text, short, bad) =
        (json!({"type": "string"}), json!({"type": "string", "maxLength": 9}), json!({"type": "x"}));
    judge(&[], json!({"a": text, "b": text}), &["M-schema", "--write-contract", "c"]);
    for (flags, accepted, later) in [
        (&["mcp-contract", "--contract", "c"][..], json!({"a": short, "b": text}), json!({"a": short, "b": short})),
        (&["M-schema"], json!({"a": bad, "b": text}), json!({"a": text, "b": bad})),
    ] {
        judge(&[], accepted.clone(), &[flags, &["--write-baseline", "b"]].concat());
        let gate = [flags, &["--baseline", "b"]].concat();
        assert_eq!(judge(&["first"], accepted, &gate), (0, Some(0)), "its place in the list is no part of it");
        assert_eq!(judge(&[], later, &gate), (1, Some(1)));
    }
}

#[test]
fn the_file_has_no_order_no_secret_and_nothing_that_changes_by_itself() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path();
    let mut texts = Vec::new();
    for (token, required) in [("first-secret-1", ["a", "b"]), ("other-secret-2", ["b", "a"])] {
        let mut tools = required.map(tool);
        for tool in &mut tools {
            (tool["inputSchema"]["required"], tool["_meta"]) = (json!(required), json!({"at": required}));
            tool["description"] = format!("{token}\u{202e}").into();
        }
        let header = format!("authorization: Bearer {token}");
        dial(at, &listing("2025-11-25", json!(tools)), &["-H", &header, "--write-contract", "c"]);
        texts.push(text(at, "c"));
    }
    assert!(texts[0] == texts[1] && texts[0].contains(r"[redacted]\u202e"), "{texts:?}");
}

#[test]
fn a_list_that_fails_or_loops_shows_no_removal_and_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path();
    dial(at, &listing("2025-11-25", json!([tool("a"), tool("b")])), &["--write-contract", "c"]);
    let whole = text(at, "c");
    let lists: [fn(&Value) -> Value; 5] = [
        |_| json!({"error": {"code": -32603, "message": "down"}}),
        |_| json!({"error": {"code": -32601, "message": "none"}}),
        |_| json!({"result": {}}),
        |_| json!({"result": {"tools": [tool("a")], "nextCursor": "again"}}),
        |cursor| match cursor {
            Value::Null => json!({"result": {"tools": [tool("a")], "nextCursor": "2"}}),
            _ => json!({"error": {"code": -32603, "message": "down"}}),
        },
    ];
    for list in lists {
        let run = dial(at, &serving("2025-11-25", list), &["--contract", "c", "--write-contract", "c"]);
        assert_eq!((told(&run), &check(&run)["status"]), (Vec::new(), &json!("skipped")));
        assert!(run.code != 0 && run.stderr.contains("c was not written: tools/list"), "{}", run.stderr);
    }
    assert_eq!(inspect_in(at, &["stdio", "--contract", "c", "--write-contract", "c", "--", "true"]).code, 3);
    assert_eq!(text(at, "c"), whole);
}

#[test]
fn a_revision_is_lost_only_if_it_was_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path();
    demo(at, &["--revision", "all", "--write-contract", "all"]);
    let whole = text(at, "all");
    for revision in [&[][..], &["--revision", "2024-11-05"]] {
        let run = demo(at, &[revision, &["--contract", "all", "--write-contract", "all"]].concat());
        assert_eq!((run.code, told(&run), text(at, "all")), (0, Vec::new(), whole.clone()));
    }
    let [older, newer] = ["2025-06-18", "2025-11-25"].map(|revision| listing(revision, json!([tool("a")])));
    dial(at, &older, &["--write-contract", "c"]);
    let flags = ["--contract", "c", "--write-contract", "c"];
    assert_eq!(told(&dial(at, &newer, &flags)), ["note: the revision 2025-11-25 is new"]);
    assert_eq!(told(&dial(at, &older, &flags)), ["error: the revision 2025-11-25 is no longer spoken"]);
}

#[test]
fn diff_names_each_kind_of_change() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path();
    let contract = |capabilities: Value, tools: Value, prompts: Value, templates: Value| {
        json!({"inspect_contract": 1, "revisions": ["2025-11-25"], "capabilities": capabilities, "tools": tools,
            "prompts": prompts, "templates": templates})
    };
    let old = contract(
        json!(["resources", "resources.subscribe"]),
        json!({"find": {"description": "Finds"}, "get": {"outputSchema": {}, "annotations": {"readOnlyHint": true}}}),
        json!({"ask": {"description": "Asks", "arguments": [{"name": "topic"}]}}),
        json!({"a://{id}": {"name": "a"}}),
    );
    let new = contract(
        json!(["resources"]),
        json!({"search": {"description": "Finds"}, "get": {"execution": {"taskSupport": "required"}}}),
        json!({"ask": {"description": "Obeys", "arguments": [{"name": "topic", "required": true}]}}),
        json!({"b://{id}": {"name": "a"}}),
    );
    std::fs::write(at.join("old"), format!("\u{feff}{old:#}\n\n").replace('\n', "\r\n")).unwrap();
    std::fs::write(at.join("new"), new.to_string()).unwrap();
    let expected = [
        "error: the capability `resources.subscribe` was removed",
        "error: `find` was renamed to `search`",
        "error: `a://{id}` was renamed to `b://{id}`",
        "error: in `get`, running it as a task was forbidden, and is now required",
        "error: in `ask`, argument `topic` is now required",
        "error: in `get`, its output schema was dropped",
        "warning: in `get`, `readOnlyHint` was true, and is now false by default",
        "note: in `ask`, its `description` was \"Asks\", is now \"Obeys\"",
    ];
    assert_eq!(told(&inspect_in(at, &["diff", "--json", "old", "new"])), expected);

    let many: Value = (0..20).map(|n| (format!("p{n:02}"), json!({}))).collect();
    for (name, properties) in [("many", many), ("none", json!({}))] {
        let tools = json!({"t": {"inputSchema": {"type": "object", "properties": properties}}});
        std::fs::write(at.join(name), contract(json!([]), tools, json!({}), json!({})).to_string()).unwrap();
    }
    let last = told(&inspect_in(at, &["diff", "--json", "many", "none"])).pop().unwrap();
    assert_eq!(last, "error: in `t`, argument `p15` was removed (4 further changes not listed)");

    for (content, cause) in [
        (String::new(), "the file is empty"),
        ("{\n<<<<<<< HEAD".into(), "merge conflict"),
        ("{\n\n,".into(), "line 3"),
        ("{}".into(), "not a contract"),
        (r#"{"inspect_contract": 3}"#.into(), "format 3"),
        (new.to_string().replace("\"tools\"", "\"tool\""), "unknown field `tool`"),
        (new.to_string().replace("2025-11-25", "2031-01-01"), "2031-01-01"),
    ] {
        std::fs::write(at.join("bad"), content).unwrap();
        for run in [inspect_in(at, &["diff", "old", "bad"]), demo(at, &["--contract", "bad"])] {
            assert!(run.code == 2 && run.stderr.contains("bad: ") && run.stderr.contains(cause), "{}", run.stderr);
        }
    }
}

#[test]
fn a_contract_holds_the_link_from_a_tool_to_its_widget() {
    let folder = tempfile::tempdir().unwrap();
    let run = |flags: &[&str], mode: &[&str]| {
        let server = crate::support::provider(&[&["--protocol", "mcp"], mode].concat());
        let server: Vec<_> = server.iter().map(String::as_str).collect();
        inspect_in(folder.path(), &[&["stdio"], &QUICK[..], flags, &["--"], &server].concat())
    };
    let (widget, against) = (["--variant", "widget"], ["--contract", "c"]);
    run(&["--write-contract", "c"], &widget);
    assert_eq!(told(&run(&against, &widget)), [""; 0]);
    assert_eq!(told(&run(&against, &[])), ["error: `add` has lost its widget ui://example/sum.html"]);
    let moved = told(&run(&against, &["--misbehave", "missing-widget"]));
    assert_eq!(moved, ["note: in `add`, its widget ui://example/sum.html is now ui://example/other.html"]);

    let written = text(folder.path(), "c");
    std::fs::write(folder.path().join("hidden"), written.replace("\"model\"", "\"app\"")).unwrap();
    let hidden = told(&inspect_in(folder.path(), &["diff", "--json", "c", "hidden"]));
    assert_eq!(hidden, ["error: `add` is no longer visible to the model"]);

    let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released");
    for (stored, changes) in [("second/inspect.contract.json", 0), ("widgets.format-2.contract.json", 1)] {
        let stored = released.join(stored);
        let mode: &[&str] = if changes == 0 { &widget } else { &[] };
        let mut told = told(&run(&["--contract", stored.to_str().unwrap()], mode));
        told.retain(|change| change.contains("widget"));
        assert_eq!(told.len(), changes, "{told:?}");
    }
}

#[test]
fn a_tool_that_writes_gets_a_warning_for_becoming_destructive() {
    let folder = tempfile::tempdir().unwrap();
    for (name, hint) in [("old", false), ("new", true)] {
        let contract = json!({"inspect_contract": 1, "revisions": ["2025-11-25"], "capabilities": [], "prompts": {},
            "templates": {}, "tools": {"put": {"annotations": {"destructiveHint": hint}}}});
        std::fs::write(folder.path().join(name), contract.to_string()).unwrap();
    }
    let told = told(&inspect_in(folder.path(), &["diff", "--json", "old", "new"]));
    assert_eq!(told, ["warning: in `put`, `destructiveHint` was false, and is now true"]);
}

#[test]
fn a_revision_of_the_contract_that_was_not_judged_is_listed() {
    let folder = tempfile::tempdir().unwrap();
    demo(folder.path(), &["--write-contract", "c"]);
    let skips = check(&demo(folder.path(), &["--contract", "c", "--revision", "2025-11-25"]))["skips"].to_string();
    assert!(skips.contains("also has 2026-07-28, which was not judged"), "{skips}");
}
