//! No output destroys a file, and none fails in silence.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Stdio;

use crate::support::*;

const QUICK: &str = "demo --only handshake";

fn contents(folder: &Path) -> Vec<(std::path::PathBuf, Option<Vec<u8>>)> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: std::path::PathBuf| match path.is_dir() {
        true => contents(&path),
        false => vec![(path.clone(), fs::read(path).ok())],
    };
    let mut all: Vec<_> = paths.flat_map(read).collect();
    all.sort();
    all
}

fn with_sample_suite() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(shell(folder.path(), concat!("cp -r '", env!("CARGO_MANIFEST_DIR"), "/sample' suite")).code, 0);
    folder
}

#[test]
fn an_output_that_is_an_input_or_another_output_is_refused_before_the_run() {
    let folder = with_sample_suite();
    let setup = format!(
        "inspect {QUICK} --record r --write-baseline b --json > report; inspect fixtures generate set; ln r hard; \
         echo 'touch started' > server.sh; echo A=1 > vars; touch ca.pem; mkdir sub; cp server.sh sub/inner.sh"
    );
    assert_eq!(shell(folder.path(), &setup).code, 0);
    fs::write(folder.path().join("mcp.json"), r#"{"servers": {"a": {"command": "sh", "args": ["server.sh"]}}}"#)
        .unwrap();
    symlink("r", folder.path().join("soft")).unwrap();
    symlink("new", folder.path().join("dangling")).unwrap();
    let before = contents(folder.path());
    for line in [
        "replay r --html r",
        "replay r --junit sub/../r",
        "replay soft --markdown r",
        "replay r --html soft",
        "replay r --write-baseline hard",
        "merge report --html report",
        "fleet mcp.json --html mcp.json",
        "fleet mcp.json --html server.sh",
        "stdio --record server.sh -- sh server.sh",
        "stdio --record server.sh -- sh -c 'sh ./server.sh --stdio'",
        "stdio --html sub/inner.sh --cwd sub -- sh inner.sh",
        "stdio --html vars -- sh server.sh --settings=vars",
        "stdio --html vars --env SETTINGS=vars -- sh server.sh",
        "http --ca-cert ca.pem --record ca.pem https://127.0.0.1:1/",
        "host --html server.sh -- sh server.sh",
        "red --html server.sh -- sh server.sh",
        "demo --baseline b --html b",
        "demo --html new --junit ./new",
        "demo --html new --record dangling",
        "demo --html r --write-baseline hard",
        "demo --json --html r >> r",
        "demo -i --record server.sh < server.sh",
        "fixtures verify set --html set/manifest.json",
        "vectors verify suite --html suite/cases.json",
        "vectors run suite/suite.json --trace suite/cases.json -- sh server.sh",
        "vectors run suite --trace new --html new -- sh server.sh",
        "vectors run suite --trace server.sh --adapter 'sh server.sh'",
        "vectors compare suite report --html report",
        "vectors compare suite report --economic-report suite/suite.json",
        "vectors record suite --html suite/suite.json -- sh server.sh",
        "vectors diff suite --left 'sh server.sh' --right cat --html suite/regressions.json",
        "session suite --html suite/script.json -- sh server.sh",
    ] {
        let run = shell(folder.path(), &format!("inspect {line}"));
        let is_named = run.stderr.contains("would overwrite") || run.stderr.contains("are the same file");
        assert!(run.code == 2 && is_named, "{line}: {}", run.stderr);
        assert!(contents(folder.path()) == before, "{line}");
    }
}

#[test]
fn a_baseline_may_replace_itself_and_a_stream_takes_any_number_of_reports() {
    let folder = tempfile::tempdir().unwrap();
    let line = format!(
        "inspect {QUICK} --write-baseline b && inspect {QUICK} --baseline b --write-baseline ./b && echo first > log \
         && inspect {QUICK} --html /dev/null --record /dev/null --junit /dev/stdout >> log"
    );
    assert_eq!(shell(folder.path(), &line).code, 0);
    let log = fs::read_to_string(folder.path().join("log")).unwrap();
    assert!(log.starts_with("first\n") && log.contains("<testsuites"), "{log}");
}

#[test]
fn the_prompt_does_not_save_over_the_provider() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("p.sh"), "exec inspect example-provider").unwrap();
    let run = shell(folder.path(), r"printf 'save ./p.sh\nsave s\nsave s\n' | inspect stdio -i -- sh p.sh");
    assert!(run.stdout.contains("would overwrite") && run.stdout.matches("saved s").count() == 2, "{}", run.stdout);
    assert_eq!(fs::read_to_string(folder.path().join("p.sh")).unwrap(), "exec inspect example-provider");
}

#[test]
fn a_replaced_file_keeps_its_mode() {
    let folder = tempfile::tempdir().unwrap();
    let line = format!("touch a b; chmod 600 a; chmod 664 b; ln -s b link; inspect {QUICK} --record a --html link");
    assert_eq!(shell(folder.path(), &line).code, 0);
    for (name, mode) in [("a", 0o600), ("b", 0o664)] {
        let file = folder.path().join(name).metadata().unwrap();
        assert_eq!((file.permissions().mode() & 0o777, file.len() > 0), (mode, true));
    }
}

#[test]
fn a_set_of_files_is_written_whole_or_not_at_all() {
    let folder = with_sample_suite();
    let deep = format!("{}{}", "[".repeat(125), "]".repeat(125));
    let answer_deeply = format!(r#"exec sed -uE 's/.*"id":("[^"]*"|[0-9]+).*/{{"id":\1,"value":{deep}}}/'"#);
    fs::write(folder.path().join("deep.sh"), answer_deeply).unwrap();
    assert_eq!(shell(folder.path(), "inspect fixtures generate set; for f in set/*; do echo old > $f; done").code, 0);
    let before = contents(folder.path());
    let oracle = "inspect example-provider --protocol vectors";
    for (line, cause) in [
        (format!("ulimit -f 1; inspect vectors record suite --overwrite -- {oracle}"), "too large"),
        ("ulimit -f 2; inspect fixtures generate set".into(), "too large"),
        ("inspect vectors record suite --overwrite -- sh deep.sh".into(), "nothing was written"),
    ] {
        let run = shell(folder.path(), &line);
        assert!(run.code >= 2 && run.stderr.contains(cause), "{line}: {} {}", run.code, run.stderr);
        assert!(contents(folder.path()) == before, "{line}");
    }
}

#[test]
fn regressions_are_not_saved_over_a_file_that_the_suite_does_not_list() {
    let folder = with_sample_suite();
    let run =
        shell(folder.path(), "echo mine > suite/regressions.json; inspect vectors diff suite --left cat --right cat");
    assert!(run.code == 2 && run.stderr.contains("does not list it"), "{}", run.stderr);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_stdout_is_exit_2_and_the_files_are_still_written() {
    let folder = tempfile::tempdir().unwrap();
    let lines = [format!("{QUICK} --json --record r"), QUICK.into(), "demo -i".into(), "replay r".into()];
    for line in
        lines.iter().map(String::as_str).chain(["explain", "completions bash", "--help", "example-provider --help"])
    {
        let run = shell(folder.path(), &format!("inspect {line} > /dev/full"));
        assert!(run.code == 2 && run.stderr.contains("stdout cannot be written: No space"), "{line}: {}", run.stderr);
    }
}

#[test]
fn what_a_ci_runner_would_obey_stays_text() {
    let commands = ["::error::a", " \u{a0}::stop-commands::b", "c ##[error]d", "e ###vso[task.complete]f"];
    let assert_inert = |run: &Run| {
        let shown = format!("{}{}", run.stdout, run.stderr);
        let is_command =
            |line: &str| line.trim_start().starts_with("::") || line.contains("##[") || line.contains("##vso[");
        assert!(shown.contains("stop-commands") && !shown.lines().any(is_command), "{shown}");
    };
    let folder = tempfile::tempdir().unwrap();
    let dying = format!("printf '%s\\n' first '{}' >&2; exit 1", commands.join("' '"));
    let late = format!(r#"read l; echo "$ACK"; read l; {dying}"#);
    for flags in [&[][..], &["--json"], &["--markdown", "/dev/stdout"]] {
        for script in [&dying, &late] {
            assert_inert(&inspect_in(folder.path(), &[&["stdio"], flags, &["--", "sh", "-c", script]].concat()));
        }
    }
    let report = judge_script(&[], &late).report();
    let stderr = report.findings().find_map(|(_, finding)| finding.stderr.clone()).unwrap();
    assert!(stderr.ends_with(&commands.join("\n")), "{stderr}");

    let mut prompt = command(&["stdio", "-i", "--", "sh", "-c", &late]);
    let mut prompt = prompt.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    prompt.stdin.take().unwrap().write_all(b"query a\nstderr\n").unwrap();
    assert_inert(&prompt.wait_with_output().unwrap().into());
}
