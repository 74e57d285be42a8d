//! The rows of tools, from the command line.

use inspect::FullReport;

use crate::support::*;

const DEMO: [&str; 3] = ["demo", "--protocol", "mcp"];

fn full(run: &Run) -> FullReport {
    serde_json::from_str(&run.stdout).unwrap_or_else(|error| panic!("{error}: {}", run.stderr))
}

fn outcomes(report: &FullReport) -> Vec<String> {
    report.tools.iter().map(|tool| format!("{} {}", tool.name, tool.outcome.words())).collect()
}

#[test]
fn every_format_has_the_rows_and_a_replay_gives_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let flags = "--misbehave tool-throws --call-all --no-call quo* --json --record r --html h --markdown m --junit j";
    let live = full(&inspect_in(folder.path(), &[&DEMO[..], &flags.split(' ').collect::<Vec<_>>()].concat()));
    assert_eq!(outcomes(&live), ["add worked", "echo failed", "quote not called", "report worked"]);
    assert!(live.tools[0].milliseconds.is_some() && live.tools[0].bytes > Some(50) && live.tools[0].calls > 2);
    assert_eq!(full(&inspect_in(folder.path(), &["replay", "r", "--json"])).tools, live.tools);
    let (_, finding) = live.findings().next().unwrap();
    assert!(finding.reproduce.as_ref().unwrap().contains("--no-call 'quo*' --call-all"), "{:?}", finding.reproduce);
    for file in ["h", "m", "j"] {
        assert!(std::fs::read_to_string(folder.path().join(file)).unwrap().contains("--no-call names it"), "{file}");
    }
    let shown = |flags: &[&str]| inspect_in(folder.path(), &[&["replay", "r"], flags].concat()).stdout;
    let short = shown(&[]);
    let rows: Vec<_> = short.lines().filter(|line| line.starts_with("tool ")).collect();
    assert!(rows.len() == 3 && rows[0].starts_with("tool failed  echo") && rows[0].contains("Cannot read"), "{short}");
    assert!(short.contains("3 of 4 tools called, 2 worked") && shown(&["-v"]).contains("tool not called"), "{short}");
}

#[test]
fn the_verdict_line_says_that_no_call_worked() {
    let run =
        inspect(&[&DEMO[..], &["--misbehave", "no-call-handler", "--revision", "2025-06-18", "--call", "*"]].concat());
    assert!(run.stdout.contains("4 of 4 tools called, 0 worked"), "{}", run.stdout);
}

#[test]
fn a_fleet_and_a_merge_keep_each_row_with_its_server() {
    let folder = tempfile::tempdir().unwrap();
    let server = serde_json::json!({"command": INSPECT, "args": ["example-provider", "--protocol", "mcp"]});
    let config = serde_json::json!({"mcpServers": {"one": server, "two": server}});
    std::fs::write(folder.path().join("c"), config.to_string()).unwrap();
    let fleet = inspect_in(folder.path(), &["fleet", "c", "--json", "--call", "e*", "--only", "mcp-tool-calls"]);
    std::fs::write(folder.path().join("f"), &fleet.stdout).unwrap();
    let merged = full(&inspect_in(folder.path(), &["merge", "f", "--json"]));
    let called = merged.tools.iter().filter(|tool| tool.calls > 0).map(|tool| (tool.server.as_deref(), &*tool.name));
    assert_eq!(called.collect::<Vec<_>>(), [(Some("one"), "echo"), (Some("two"), "echo")]);
    assert_eq!(merged.tools, full(&fleet).tools);
}

#[test]
fn the_help_warns_and_open_world_alone_is_a_usage_error() {
    assert!(inspect(&["stdio", "--help"]).stdout.contains("called several times, also with wrong arguments"));
    assert_eq!(inspect(&[&DEMO[..], &["--open-world"]].concat()).code, 2);
}
