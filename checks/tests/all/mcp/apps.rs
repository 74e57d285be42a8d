use inspect_checks::{Level, Report, ReportOptions, Selection};

use super::*;

const CHECK: &str = "mcp-apps";

#[test]
fn pinned() {
    crate::outcome::pin(CHECK, modes(), |mode| match mode {
        None => vec![("stdio", server("apps", HONEST))],
        Some(mode) => vec![("", server(mode.needs, mode.edit))],
    });
}

thread_local!(static EDIT: std::cell::RefCell<Value> = Default::default());

fn assess(mut run: Run, works_in: Option<&[&str]>) -> Report {
    let mut reporting = ReportOptions::default();
    let only =
        [CHECK, "M-schema-portable", "M-header-annotation", "M-output-schema", "A-output-value"].map(str::to_owned);
    reporting.selection = Selection::new(&only, &[]).unwrap();
    reporting.works_in = works_in.map(|apps| apps.iter().map(|app| app.to_string()).collect());
    run.options.report.selection = reporting.selection.clone();
    inspect_checks::run::probe(&mut run.link, &run.options, &mut ()).report(&reporting)
}

/// A server whose tool `quote` has these members, and is not called.
fn defining(members: Value) -> Run {
    EDIT.set(members);
    let edit = Sent(|out| {
        tool(out, "annotations", json!({}));
        EDIT.with_borrow(|members| {
            members.as_object().unwrap().iter().rev().for_each(|(k, v)| tool(out, k, v.clone()))
        });
    });
    server("apps", edit)
}

fn refusing(report: &Report) -> String {
    assert_eq!(report.works_in.len(), inspect_checks::mcp::APPS.len());
    report.works_in.iter().filter(|(_, works)| !**works).map(|(app, _)| &**app).collect::<Vec<_>>().join(" ")
}

fn input(properties: Value) -> Value {
    json!({"inputSchema": {"type": "object", "properties": properties}})
}

fn output(property: Value) -> Value {
    json!({"outputSchema": {"type": "object", "properties": {"a": property}}})
}

fn at_the_top(member: &str, keyword: &str, value: Value) -> Value {
    json!({member: {"type": "object", "properties": {}, keyword: value}})
}

#[test]
fn each_hazard_is_refused_by_its_apps_and_by_no_other() {
    let draft_07 = "http://json-schema.org/draft-07/schema#";
    let tuple = json!({"$schema": draft_07, "type": "object", "properties": {"a": {"type": "array", "items": [{}]}}});
    for (members, apps) in [
        (json!({"name": "a.b"}), "bedrock claude openai"),
        (json!({"name": "a".repeat(59)}), "cursor"),
        (json!({"name": "a".repeat(65)}), "bedrock claude cursor openai"),
        (json!({"description": ""}), "bedrock"),
        (json!({"inputSchema": {"type": "object"}}), "openai"),
        (json!({"inputSchema": {"properties": {}}}), "gemini typescript-sdk"),
        (json!({"inputSchema": tuple}), "claude"),
        (at_the_top("inputSchema", "allOf", json!([{}])), "claude openai"),
        (at_the_top("inputSchema", "not", json!({"required": ["a"]})), "openai"),
        (at_the_top("inputSchema", "$defs", json!({"a": {"type": "array"}})), "openai"),
        (at_the_top("inputSchema", "additionalItems", json!(1)), "vscode"),
        (input(json!({"a": {"anyOf": [{"type": "array"}]}})), "openai vscode"),
        (input(json!({"a": {"type": ["array", "null"]}})), "openai vscode"),
        (input(json!({"a": {"type": "array", "prefixItems": [{}]}})), "vscode"),
        (input(json!({"a": {"type": "array", "prefixItems": [{}], "items": false}})), "vscode"),
        (input(json!({"$top": {}})), "claude"),
        (input(json!({"a".repeat(65): {}})), "claude"),
        (input(json!({"a": true})), "gemini typescript-sdk"),
        (input(json!({"a": {"type": "number", "x-mcp-header": "A"}})), "typescript-sdk"),
        (json!({"outputSchema": {"type": "array", "items": {}}}), "gemini typescript-sdk"),
        (input(json!({"a": {"type": "str"}})), "claude vscode"),
        (output(json!({"type": "str"})), "typescript-sdk"),
        (output(json!({"nullable": true, "allOf": [{}]})), "typescript-sdk"),
        (output(json!({"pattern": "^a\\-b$"})), "typescript-sdk"),
        (output(json!({"pattern": "^[\\w-.]$"})), "typescript-sdk"),
        (output(json!({"patternProperties": {"(?P<a>b)": {}}})), "typescript-sdk"),
        (at_the_top("outputSchema", "$ref", json!("#/$defs/gone")), "typescript-sdk"),
        (at_the_top("outputSchema", "$schema", json!("https://example.invalid/own")), "typescript-sdk"),
    ] {
        let report = assess(defining(members.clone()), None);
        assert_eq!(refusing(&report), apps, "{members}");
        assert!(
            report.findings().count() > 0 && report.findings().all(|(_, each)| each.subject.is_some()),
            "{members}"
        );
    }
}

#[test]
fn what_is_lossy_old_or_only_looks_like_a_hazard_is_no_finding() {
    let tree = json!({"type": "object", "properties": {"a": {"$ref": "#"}}});
    for (members, noted) in [
        (json!({"name": "a".repeat(58)}), Some("58 characters")),
        (json!({"description": "a".repeat(1025)}), Some("1025 characters")),
        (json!({"inputSchema": tree}), Some("leads back")),
        (output(json!({"type": "string", "nullable": true, "pattern": "^(?!\\.)[\\]\\-a-]\\/\\\\-\\p{L}$"})), None),
        (output(json!({"properties": {"id": {}, "nullable": {}, "required": {}, "type": {}}})), None),
        (input(json!({"a": {"type": "string", "pattern": "a"}})), Some("`pattern`")),
        (input(json!({"a": {"type": ["string", "null"]}})), Some("a list of types")),
        (input(json!({"a": {"type": "string", "description": "a".repeat(5000)}})), Some("bytes")),
        (at_the_top("inputSchema", "if", json!({})), Some("`if` at the top")),
        (at_the_top("outputSchema", "$schema", json!("http://json-schema.org/draft-07/schema#")), Some("draft-07")),
        (at_the_top("outputSchema", "$defs", json!({"unused": {"$ref": "#/gone"}})), None),
        (at_the_top("inputSchema", "examples", json!([{"type": "array", "required": ["a"], "oneOf": []}])), None),
        (input(json!({"a": {"type": "object", "properties": {"$b": {"type": "string"}}}})), None),
        (input(json!({"oneOf": {"type": "string"}, "items": {"type": "array", "items": {"type": "string"}}})), None),
    ] {
        let report = assess(defining(members.clone()), Some(&inspect_checks::mcp::APPS));
        assert!(report.findings().next().is_none() && refusing(&report).is_empty(), "{members}: {report:#?}");
        let notes: Vec<_> = report.notes.iter().map(|note| &note.message).collect();
        assert!(noted.map_or(notes.is_empty(), |words| notes.iter().any(|note| note.contains(words))), "{notes:?}");
    }
}

#[test]
fn the_chosen_apps_decide_the_level() {
    let weighed = |works_in| {
        let report = assess(defining(json!({"name": "a.b"})), works_in);
        (report.findings().map(|(_, finding)| finding.level).next(), report.notes.len(), report.exit_code())
    };
    assert_eq!(weighed(None), (Some(Level::Warning), 0, 0));
    assert_eq!(weighed(Some(&["cursor", "claude"])), (Some(Level::Error), 0, 1));
    assert_eq!([weighed(Some(&["vscode"])), weighed(Some(&[]))], [(None, 1, 0); 2]);
    assert_eq!(refusing(&assess(defining(json!({"name": "a.b"})), Some(&[]))), "bedrock claude openai");
}

#[test]
fn nothing_is_said_of_apps_when_the_tools_were_not_seen() {
    assert!(assess(server("apps", Sent(|out| fail(out, "tools/list", -32603))), None).works_in.is_empty());
}

#[test]
fn a_required_name_may_be_described_elsewhere() {
    let broken = |schema: Value| {
        assess(defining(json!({"inputSchema": schema})), None).findings().any(|(_, each)| each.rule == "A-required")
    };
    let nested = json!({"type": "object", "properties": {"b": {}}, "required": ["c"]});
    assert!(broken(json!({"type": "object", "properties": {"a": nested}})));
    assert!(!broken(json!({"type": "object", "required": ["a"], "allOf": [{"properties": {"a": {}}}]})));
    assert!(!broken(json!({"type": "object", "properties": {"a": {}}, "anyOf": [{"required": ["a"]}]})));
    assert!(!broken(json!({"type": "object", "required": ["a"], "properties": {}, "additionalProperties": {}})));
}

#[test]
fn a_large_result_is_a_warning_unless_the_tool_has_raised_the_limit() {
    fn returning(text: String, limit: u32) -> Option<String> {
        EDIT.set(json!([text, limit]));
        let edit = Sent(|out| {
            let [text, limit] = EDIT.with_borrow(|edit| [edit[0].clone(), edit[1].clone()]);
            tool(out, "_meta", json!({"anthropic/maxResultSizeChars": limit}));
            if out.request["params"]["name"] == "quote" {
                set(&mut out.reply, "/result/content", json!([{"type": "text", "text": text}]));
            }
        });
        assess(server("apps", edit), Some(&["claude"])).findings().next().map(|(_, finding)| {
            assert_eq!((finding.level, finding.subject.as_deref()), (Level::Warning, Some("tool quote")));
            finding.fix.clone()
        })
    }
    assert_eq!([returning("a ".repeat(25_000), 0), returning("a ".repeat(60_000), 120_000)], [None, None]);
    assert!(returning("a ".repeat(25_001), 0).unwrap().contains("one page at a time"));
    assert!(returning("iVBORw0K".repeat(20_000), 0).unwrap().contains("`image`"));
}

#[test]
fn the_typescript_clients_refuse_a_result_that_breaks_a_format_which_they_know() {
    fn returning(format: &str, text: &str) -> String {
        EDIT.set(json!([format, text]));
        let edit = Sent(|out| {
            let [format, text] = EDIT.with_borrow(|edit| [edit[0].clone(), edit[1].clone()]);
            tool(
                out,
                "outputSchema",
                json!({"type": "object", "properties": {"a": {"format": "iri"}, "at": {"format": format}}}),
            );
            if out.request["params"]["name"] == "quote" && out.reply["result"].is_object() {
                out.reply["result"]["structuredContent"] = json!({"a": "a b", "at": text});
            }
        });
        refusing(&assess(server("apps", edit), None))
    }
    for (format, text) in [
        ("date-time", "2026-01-02T03:04:05"),
        ("uri", "/a"),
        ("uuid", "7"),
        ("time", "10:00:00"),
        ("hostname", "a_b"),
        ("email", "a@b"),
    ] {
        assert_eq!(returning(format, text), "typescript-sdk", "{text}");
    }
    for (format, text) in [
        ("date-time", "2026-01-02 03:04:05+0100"),
        ("duration", "P1Y3D"),
        ("colour", "x"),
        ("hostname", "a.example."),
        ("email", "a@b.example"),
    ] {
        assert_eq!(returning(format, text), "", "{text}");
    }
}

#[test]
fn a_start_is_slow_from_ten_seconds_and_refused_from_thirty() {
    let starting = |pace| assess(server("apps 2025-11-25", HONEST).with(|run| run.link.pace = pace), None);
    fn after<const SECONDS: u64>(sent: &transcript::Sent) -> Duration {
        Duration::from_secs(if sent.body.text().contains("\"initialize\"") { SECONDS } else { 0 })
    }
    assert_eq!(starting(after::<10>).findings().count(), 0);
    let slow = starting(after::<14>);
    assert_eq!((&*slow.findings().next().unwrap().1.message, &*refusing(&slow)), ("the first answer took 14 s", ""));
    assert_eq!(refusing(&starting(after::<31>)), "claude openai");
}

#[test]
fn what_no_draft_allows_is_one_finding() {
    let report = assess(defining(input(json!({"a": {"required": true}}))), None);
    let messages: std::collections::BTreeSet<_> = report.findings().map(|(_, each)| &each.message).collect();
    assert_eq!(messages.len(), 1, "{messages:?}");
}
