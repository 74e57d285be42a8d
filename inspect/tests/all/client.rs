//! `inspect client`. That each rule can break is for `inspect red` to show.

use inspect::{Report, Status};
use inspect_checks::engine::report::Side;

use crate::support::*;

fn judged(flags: &[&str], command: &[&str]) -> (i32, Report) {
    let run = inspect(&[&["client", "--json"], flags, &["--"], command].concat());
    (run.code, serde_json::from_str(&run.stdout).unwrap_or_else(|error| panic!("{error}: {}", run.stderr)))
}

fn with(status: Status, report: &Report) -> Vec<&str> {
    let scenes = report.checks.iter().filter(|check| check.status == status);
    scenes.filter_map(|check| check.name.strip_prefix("client/")).collect()
}

#[test]
fn a_scenario_that_the_client_does_not_know_is_skipped_and_listed() {
    let script = r#"[ "$MCP_CONFORMANCE_SCENARIO" = initialize ] && exec "$INSPECT" example-client "$0""#;
    let (code, report) = judged(&[], &["sh", "-c", script]);
    assert_eq!((code, with(Status::Pass, &report)), (0, vec!["initialize", "initialize/unknown-version"]));
    let listed = inspect(&["client", "--", "sh", "-c", script]).stdout;
    assert!(
        listed.contains("skipped, as the client never connected, and exited with status 1: tools_call, "),
        "{listed}"
    );
}

#[test]
fn a_client_that_never_connects_gets_no_verdict() {
    for command in [&["true"][..], &["false"], &["no-such-program"], &["sh", "-c", "sleep 30"]] {
        let (code, report) = judged(&["--timeout", "0.3"], command);
        assert_eq!((code, report.count(Status::Pass), report.count(Status::Fail)), (3, 0, 0), "{command:?}");
    }
}

#[test]
fn a_client_that_does_not_end_fails() {
    let script = r#""$INSPECT" example-client "$0"; sleep 30"#;
    let (code, report) = judged(&["--timeout", "3", "--only", "initialize"], &["sh", "-c", script]);
    let (_, finding) = report.findings().next().unwrap();
    assert_eq!((code, &*finding.rule), (1, "MC-completes"));
    assert!(finding.message.ends_with("was still running after 3 s"), "{}", finding.message);
}

#[test]
fn a_finding_names_its_side_and_its_message_and_can_be_reproduced() {
    let client = ["inspect", "example-client", "--misbehave", "stringifies-id"].join(" ");
    let folder = tempfile::tempdir().unwrap();
    let line = format!("inspect client --json --record talk --only client-replies,tools_call/ping -- {client}");
    let run = shell(folder.path(), &line);
    let report: Report = serde_json::from_str(&run.stdout).unwrap();
    let (_, finding) = report.findings().next().unwrap();
    assert_eq!((run.code, &*finding.rule, finding.side), (1, "J-id", Some(Side::Client)));
    let shown = report.conversation.iter().find(|spoken| finding.messages.contains(&spoken.number)).unwrap();
    assert_eq!((shown.side, &*shown.summary), (Side::Client, "result, id \"3\""));
    assert!(shell(folder.path(), finding.reproduce.as_ref().unwrap()).stdout.contains("error[J-id]"));
    assert_eq!(inspect_in(folder.path(), &["replay", "--json", "talk"]).stdout, run.stdout);
}

#[test]
fn one_scenario_is_still_judged_by_the_checks_of_all() {
    let (code, report) =
        judged(&["--only", "tools_call"], &[INSPECT, "example-client", "--misbehave", "no-session-id"]);
    assert_eq!((code, &*report.findings().next().unwrap().1.rule), (1, "MC-session"));
}

#[test]
fn a_refusal_counts_only_after_a_login_that_worked() {
    let (_, report) =
        judged(&["--only", "initialize,auth/iss-wrong-issuer"], &[INSPECT, "example-client", "--variant", "one-trick"]);
    assert_eq!(report.check("client/auth/iss-wrong-issuer").unwrap().status, Status::Skipped);
}

#[test]
fn a_client_that_dies_with_a_trace_fails_unless_that_declines_the_scenario() {
    for (error, exit) in [("TypeError: boom", 1), ("ValueError: unknown scenario", 0)] {
        let script = format!(
            r#"[ "$MCP_CONFORMANCE_SCENARIO" = initialize ] && exec "$INSPECT" example-client "$0"
            printf 'Traceback (most recent call last):\n{error}\n' >&2; exit 1"#
        );
        let (code, report) = judged(&["--only", "initialize,tools_call"], &["sh", "-c", &script]);
        assert_eq!((code, with(Status::Fail, &report).len()), (exit, exit as usize), "{error}");
        assert!(report.findings().all(|(_, finding)| finding.rule == "MC-completes"));
    }
}

#[test]
fn a_client_that_never_registers_is_judged_where_it_can_log_in() {
    let only = ["--only", "auth/metadata-default,auth/basic-cimd"];
    let (code, report) = judged(&only, &[INSPECT, "example-client", "--variant", "never-registers"]);
    assert_eq!((code, report.findings().count(), with(Status::Pass, &report)), (0, 0, vec!["auth/basic-cimd"]));
}

#[test]
fn on_stdio_the_last_argument_is_a_program_and_nothing_of_it_stays_behind() {
    let folder = tempfile::tempdir().unwrap();
    let named = folder.path().join("named");
    // As with the SDKs, the server gets none of the client's environment.
    let script = r#"echo "$1" > "$0"; printf '#!/bin/sh\nexec env -i %s\n' "$1" > "$1-bare"; chmod +x "$1-bare"
        exec "$INSPECT" example-client "$1-bare""#;
    let only = ["--stdio", "--only", "tools_call/server-dies,tools_call/server-resists,sse-retry"];
    let (code, report) = judged(&only, &["sh", "-c", script, named.to_str().unwrap()]);
    assert_eq!((code, with(Status::Pass, &report)), (0, vec!["tools_call/server-dies", "tools_call/server-resists"]));
    assert_eq!(report.check("client/sse-retry").unwrap().evidence, "other transport");
    assert!(!std::path::Path::new(std::fs::read_to_string(named).unwrap().trim()).exists());
}

#[test]
fn the_bundled_client_gets_to_the_point_of_every_scenario() {
    let folder = tempfile::tempdir().unwrap();
    let report = inspect_in(folder.path(), &["client", "--json", "--record", "talk"]).report();
    let mut others = report.checks.iter().filter(|check| check.status != Status::Pass);
    assert!(others.all(|check| check.evidence == "other transport"), "{:#?}", report.checks);
    let talk = std::fs::read_to_string(folder.path().join("talk")).unwrap();
    let questions = talk.lines().filter(|line| line.contains("input_required"));
    assert!(questions.into_iter().any(|line| !line.contains("requestState")));
}

#[test]
fn a_client_that_connects_and_then_dies_with_a_trace_fails() {
    let script = r#"MCP_CONFORMANCE_SCENARIO=initialize "$INSPECT" example-client "$0"
        printf 'Traceback (most recent call last):\nTypeError: boom\n' >&2; exit 1"#;
    let (code, report) = judged(&["--only", "sse-retry"], &["sh", "-c", script]);
    assert_eq!((code, rules(&report)), (1, vec!["MC-completes"]));
}

#[test]
fn a_recording_of_a_client_that_is_cut_off_gives_no_verdict() {
    let folder = tempfile::tempdir().unwrap();
    let run =
        shell(folder.path(), "inspect client --only tools_call --record talk; sed '$d' talk >cut; inspect replay cut");
    assert!(run.code == 3 && run.stderr.contains("cut off"), "{}", run.stderr);
}
