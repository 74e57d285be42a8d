use std::io::Write;
use std::process::Stdio;

use crate::support::*;

fn typed(flags: &[&str], commands: &str) -> Run {
    let mut child = command(&[&["demo", "-i"], flags].concat())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(commands.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in its place in:\n{text}")).1
    });
}

#[test]
fn a_cgp_session_survives_typos_and_can_be_saved_and_replayed() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("session.jsonl").display().to_string();
    let commands = format!(
        "qeury\r\nquery freeze --kind fact --as-of 2024-12-24 --tokens 100\nshow 1\nverify 1\nraw [\nwire\nrestart\ncheck B3\nsave {file}\n"
    );
    let run = typed(&[], &commands);
    assert_in_order(
        &run.stdout,
        &[
            "unknown command",
            "Holiday freeze",
            "of 100 tokens",
            "\"valid_to\"",
            "\"valid\"",
            "bad_request",
            "> [",
            "pass  budget-honesty",
            "saved",
        ],
    );
    assert_eq!((run.code, inspect(&["replay", &file]).code), (0, 0));
}

#[test]
fn a_fault_shows_under_its_exchange_and_a_crash_leaves_the_prompt_usable() {
    let run = typed(&["--misbehave", "crash-on-query"], "query a\nstderr\nhelp\nquery b\n");
    assert_in_order(&run.stdout, &["error[W3]", "fatal: unhandled input", "save FILE", "error[W3]"]);
    assert_eq!(run.code, 1);
}

#[test]
fn an_mcp_session_lists_calls_and_shows_progress() {
    let commands = "list\ntools\ncall add {\"a\":1,\"b\":2}\ncall add {\nread example://notes/retries\nprompt explain\nquit\nhelp\n";
    let run = typed(&["--protocol", "mcp", "--misbehave", "missing-structured-content"], commands);
    assert_in_order(
        &run.stdout,
        &[
            "Adds two integers",
            "* notifications/progress",
            "error[M-output-schema]",
            "not JSON",
            "three times",
            "newcomer",
        ],
    );
    assert!(
        !run.stdout.contains("save FILE")
            && run.stdout.matches("error[").count() == 1
            && !run.stdout.contains("warning["),
        "{}",
        run.stdout
    );
}

#[test]
fn a_tool_is_shown_and_called_with_typed_pairs_and_mistakes_are_said_at_the_end() {
    let forbidden = r#"raw {"jsonrpc":"2.0","id":"r","method":"tools/call","params":{"name":"quote"}}"#;
    let commands = format!("tool add\ncall add a=40 b=2\ncal add\ncall echo text=12\ncall quote\n{forbidden}\n");
    let run = typed(&["--protocol", "mcp", "--no-call", "quote"], &commands);
    assert_in_order(&run.stdout, &["\"inputSchema\"", "\"sum\": 42", " ms, ", "unknown command", "\"text\": \"12\""]);
    assert_in_order(&run.stderr, &["3 commands", "line 3: unknown command", "line 5: --no-call", "line 6: --no-call"]);
    assert!(run.code == 0 && !run.stdout.contains("three times"), "{}", run.stdout);
}
