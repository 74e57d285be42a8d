//! `init`, `check` and the project file.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

pub const SERVER: &str = r#"command = ["inspect", "example-provider", "--protocol", "mcp"]"#;
const EXAMPLE: &str = "inspect example-provider --protocol mcp";

pub fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

pub fn read(folder: &TempDir, name: &str) -> String {
    String::from_utf8_lossy(&std::fs::read(folder.path().join(name)).unwrap()).into()
}

pub fn run(folder: &TempDir, line: &str, code: i32) -> Run {
    let run = shell(folder.path(), line);
    assert_eq!(run.code, code, "{line}\n{}{}", run.stdout, run.stderr);
    run
}

#[test]
fn init_writes_a_gate_that_passes_and_then_catches_a_change() {
    let folder = folder_with(&[("package.json", "{}"), ("src/serve", &format!("exec {EXAMPLE} $MODE"))]);
    let init = run(&folder, "inspect init -- sh src/serve", 0).stdout;
    assert!(init.contains("0 of 4 tools called") && init.contains("- run: npx inspect-prober check"), "{init}");
    let written = read(&folder, "inspect.toml");
    assert!(written.contains("\nallow-inherited = true\n") && read(&folder, "inspect.contract.json").contains("echo"));
    run(&folder, "cd src && inspect check", 0);
    let changed = run(&folder, "MODE='--misbehave unlisted-sum' inspect check --json", 1);
    assert_eq!(failed(&changed.report()), ["mcp-contract"]);
    assert!(run(&folder, "inspect init -- true", 2).stderr.contains("already here"));
    assert_eq!(read(&folder, "inspect.toml"), written);
}

#[test]
fn init_writes_nothing_without_a_verdict_and_no_contract_but_for_mcp() {
    let folder = folder_with(&[]);
    assert!(run(&folder, "inspect init", 2).stderr.contains("inspect init -- COMMAND"));
    assert!(run(&folder, "inspect init -- false", 3).stderr.contains("nothing was written"));
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
    assert_eq!(run(&folder, "inspect init --json -- inspect example-provider", 0).report().protocol, "cgp");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn init_finds_the_server_or_says_what_to_type() {
    let command_of = |files: &[(&str, &str)], flags: &str| {
        let stand_in = format!("#!/bin/sh\nexec {EXAMPLE}");
        let programs = ["bin/node", "bin/npm", "bin/uv"].map(|name| (name, stand_in.as_str()));
        let folder = folder_with(&[files, &programs].concat());
        run(&folder, &format!("chmod +x bin/*; PATH=$PWD/bin:$PATH inspect init {flags}"), 0);
        read(&folder, "inspect.toml").lines().find_map(|line| line.strip_prefix("command = ")).unwrap().to_owned()
    };
    let two = r#"{"mcpServers": {"a": {"command": "false"}, "b": {"command": "node", "args": ["b.js"]}}}"#;
    assert_eq!(command_of(&[(".mcp.json", two)], "--server b"), r#"["node", "b.js"]"#);
    assert_eq!(command_of(&[("package.json", r#"{"bin": {"x": "dist/x.js"}}"#)], ""), r#"["node", "dist/x.js"]"#);
    let start = r#"{"main": "absent.js", "scripts": {"start": "tsx x.ts"}}"#;
    assert_eq!(command_of(&[("package.json", start)], ""), r#"["npm", "start", "--silent"]"#);
    assert_eq!(command_of(&[("pyproject.toml", "[project.scripts]\nx = 'x:main'")], ""), r#"["uv", "run", "x"]"#);
    let unsure = run(&folder_with(&[(".mcp.json", two)]), "inspect init", 2).stderr;
    assert!(unsure.contains("a (.mcp.json), b (.mcp.json)") && unsure.contains("--server NAME"), "{unsure}");
}

#[test]
fn a_secret_becomes_a_variable_and_is_in_no_output() {
    let script = format!("echo \"$KEY $*\" > got; exec {EXAMPLE} --misbehave pong");
    let words = ["serve", "--token", "first-s3cr3t", "ghp_abcdEFGH1234ijklMNOP", "postgres://me:third-s3cr3t@db/app"];
    let env = json!({"KEY": "fourth-s3cr3t", "LEVEL": "debug"});
    let list = json!({"mcpServers": {"s": {"command": "sh", "args": words, "env": env}}}).to_string();
    let folder = folder_with(&[(".mcp.json", &list), ("serve", &script)]);
    let init = run(&folder, "inspect init", 1);
    let (file, expected) = (read(&folder, "inspect.toml"), format!("fourth-s3cr3t {}\n", words[1..].join(" ")));
    let all = [init.stdout, init.stderr, file.clone(), read(&folder, "inspect.contract.json")].concat();
    assert!(!all.contains("s3cr3t") && !all.contains("ghp_"), "{all}");
    assert!(file.contains(r#"env = { KEY = "${KEY}", LEVEL = "debug" }"#), "{file}");
    assert_eq!(read(&folder, "got"), expected);
    assert!(run(&folder, "inspect check", 2).stderr.contains("inspect.toml:5: `command`: the variable SERVER_TOKEN"));
    let set = "KEY=fourth-s3cr3t SERVER_TOKEN=first-s3cr3t SERVER_TOKEN_2=ghp_abcdEFGH1234ijklMNOP \
               SERVER_TOKEN_3=third-s3cr3t";
    let check = run(&folder, &format!("rm got; {set} inspect check -v"), 1);
    assert!(read(&folder, "got") == expected && !check.stdout.contains("s3cr3t") && !check.stdout.contains("ghp_"));
}

#[test]
fn a_token_in_a_url_or_a_header_stays_out_of_the_file() {
    let folder = folder_with(&[]);
    let url = "'http://127.0.0.1:{port}/mcp?api_key=first-s3cr3t&page=2'";
    let headers = "-H 'Authorization: Bearer second-s3cr3t' -H 'X-Api-Key: third-s3cr3t' -H 'X-Team: red'";
    let line = format!("inspect init {headers} {url} -- {EXAMPLE} --http '127.0.0.1:{{port}}'");
    let init = shell(folder.path(), &line);
    let file = read(&folder, "inspect.toml");
    assert!(![init.stdout, init.stderr, file.clone()].concat().contains("s3cr3t"), "{file}");
    assert!(file.contains(r#"url = "http://127.0.0.1:{port}/mcp?api_key=${SERVER_TOKEN_2}&page=2""#), "{file}");
    assert!(file.contains(r#"Authorization = "Bearer ${SERVER_TOKEN}", X-Api-Key = "${X_API_KEY}", X-Team = "red""#));
}

#[test]
fn a_flag_overrides_its_key_and_the_reproduce_line_works() {
    let file = "command = ['sh', 'serve']\nonly = ['mcp-logging', 'mcp-tools']\ndeny-warnings = true\n\
                junit = 'out.xml'\ntimeout = 7.5\nrevision = 2025-11-25\n[env]\nMODE = 'log-level-internal-error'";
    let serve = format!("exec {EXAMPLE} --misbehave $MODE");
    let folder = folder_with(&[("inspect.toml", file), ("serve", &serve), ("deep/x", "")]);
    assert_eq!(failed(&run(&folder, "cd deep; inspect check --json --html here.html", 1).report()), ["mcp-logging"]);
    assert!(
        read(&folder, "out.xml").contains("mcp-logging") && read(&folder, "deep/here.html").contains("mcp-logging")
    );
    run(&folder, "inspect check --deny-warnings=false", 0);
    run(&folder, "inspect check --only mcp-tools", 0);
    let report = run(&folder, "inspect check --json --env MODE=pong --only mcp-lifecycle", 1).report();
    let line = report.findings().next().unwrap().1.reproduce.clone().unwrap();
    assert_eq!(line, "inspect check --env 'MODE=pong' --revision 2025-11-25 --only mcp-lifecycle");
    assert!(run(&folder, &line, 1).stdout.contains("M-ping"));
    assert!(run(&folder, "inspect check --junit inspect.toml", 2).stderr.contains("the project file"));
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (line, complaint) in [
        ("allow_inheritd = true", "2: `allow_inheritd` is not a key; the nearest is `allow-inherited`"),
        ("timeout = 'soon'", "2: `timeout`: expected a number of seconds"),
        ("deny-warnings = 'yes'", "2: `deny-warnings`: expected true or false"),
        ("protocol = 'grpc'", "2: `protocol`: expected one of auto, cgp, mcp, jsonrpc"),
        ("only = ['mcp-tols']", "2: `only`: no check, rule or case is named `mcp-tols`"),
        ("novelty = 1\nformat = 2", "3: `format`: this inspect reads only `format = 1`"),
        ("url = 'http://me:s3cr3t@", "2: "),
        ("[[case]]\nname = 'a'\ntool = 'add'\ncontain = '3'", "5: `contain` is not a key of a case"),
        ("[[case]]\nname = 'a'", "2: `case`: it needs exactly one of"),
        ("[[case]]\nname = 'a'\ntool = 't'\n[[case]]\nname = 'a'\ntool = 't'", "5: `case`: an earlier case"),
        ("[case]\nname = 'a'", "2: `case`: write [[case]]"),
    ] {
        let said = run(&folder_with(&[("inspect.toml", &format!("{SERVER}\n{line}"))]), "inspect check", 2).stderr;
        assert!(said.contains(&format!("inspect.toml:{complaint}")) && !said.contains("s3cr3t"), "{line}: {said}");
    }
}

#[test]
fn a_file_from_windows_reads_the_same() {
    let file = format!("\u{feff}# Ours\r\n\r\n{SERVER}\r\nonly = 'mcp-tools'\r\n");
    let report = run(&folder_with(&[("inspect.toml", &file)]), "inspect check --json", 0).report();
    assert_eq!(report.count(inspect::Status::Pass), 1);
}

#[test]
fn the_shipped_schema_is_current_and_tells_good_files_from_bad() {
    let shipped = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/project.schema.json");
    let schema: Value = serde_json::from_str(&inspect(&["check", "--schema"]).stdout).unwrap();
    let is_current = schema == serde_json::from_slice::<Value>(&std::fs::read(shipped).unwrap()).unwrap();
    assert!(is_current, "run: inspect check --schema > docs/project.schema.json");
    let case = json!({"name": "adds", "tool": "add", "arguments": {"a": 1}, "contains": "3"});
    let good = json!({"command": ["node"], "works-in": ["claude"], "timeout": 2.5, "env": {"A": "b"}, "case": [case]});
    assert!(jsonschema::is_valid(&schema, &good));
    for (key, value) in [("timout", json!(1)), ("json", json!("yes")), ("case", json!([{"name": "a"}]))] {
        assert!(!jsonschema::is_valid(&schema, &json!({"url": "http://localhost", key: value})), "{key}");
    }
}
