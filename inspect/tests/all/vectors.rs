use std::fs;
use std::path::Path;

use futures_util::{SinkExt, StreamExt};
use inspect::Status;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

const ADAPTER: [&str; 5] = ["--", INSPECT, "example-provider", "--protocol", "vectors"];

fn copy_of(source: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for file in Path::new(env!("CARGO_MANIFEST_DIR")).join(source).read_dir().unwrap().flatten() {
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    folder
}

fn sample() -> TempDir {
    copy_of("sample")
}

fn vectors(folder: &TempDir, arguments: &[&[&str]]) -> Run {
    inspect_in(
        folder.path(),
        &[&["vectors", arguments[0][0], "--json"], &arguments[0][1..], &arguments[1..].concat()].concat(),
    )
}

fn edit(folder: &TempDir, name: &str, change: impl FnOnce(&mut Value)) {
    let mut value = serde_json::from_slice(&fs::read(folder.path().join(name)).unwrap()).unwrap();
    change(&mut value);
    fs::write(folder.path().join(name), value.to_string()).unwrap();
}

#[test]
fn every_adapter_mode_is_caught() {
    let run = inspect(&["red", "--protocol", "vectors"]);
    assert_eq!(run.code, 0, "{}", run.stdout);
}

#[test]
fn a_suite_runs_over_http_and_fails_closed() {
    let folder = sample();
    let (_server, url) = inspect::internals::serve(&provider(&["--protocol", "vectors"])).unwrap();
    let report = vectors(&folder, &[&["run", ".", "--url", &url]]).report();
    assert!(report.is_conformant() && report.suite.unwrap().hash.starts_with("sha256:"));
    for (status, body, expected) in [
        (200, r#"{"id":"refused","unsupported":true}"#, Status::Skipped),
        (404, r#"{"id":"refused","unsupported":true}"#, Status::Fail),
        (200, r#"{"id":"refused","unsupported":"yes"}"#, Status::Fail),
        (200, "<html>", Status::Fail),
    ] {
        let url = http_server(move |request, stream| {
            respond(stream, status, "", if request.contains("NOT_INTEGERS") { "" } else { body })
        });
        assert_eq!(
            vectors(&folder, &[&["run", ".", "--only", "refused", "--url", &url]]).report().checks[0].status,
            expected,
            "{body}"
        );
    }
    assert_eq!(vectors(&folder, &[&["run", ".", "--", "/no/such/program"]]).code, 3);
    assert_eq!(vectors(&folder, &[&["run", ".", "--tag", "none"], &ADAPTER]).code, 2);
}

#[test]
fn a_changed_file_breaks_its_pin_and_a_malformed_one_is_located() {
    let folder = sample();
    edit(&folder, "cases.json", |file| file["cases"][1]["tags"] = json!([]));
    assert_eq!(failed(&vectors(&folder, &[&["verify", "."]]).report()), ["cases.json"]);
    assert_eq!(vectors(&folder, &[&["run", "."], &ADAPTER]).code, 2);
    edit(&folder, "cases.json", |file| file["cases"][1]["tags"] = json!([7]));
    assert!(vectors(&folder, &[&["verify", "."]]).stderr.contains("cases.json: at $.cases[1].tags[0]"));
    fs::write(folder.path().join("cases.json"), r#"{"cases":[],"cases":[]}"#).unwrap();
    assert!(vectors(&folder, &[&["verify", "."]]).stderr.contains("DUPLICATE_JSON_KEY"));
    edit(&folder, "suite.json", |manifest| manifest["files"] = json!({"../x.json": ""}));
    assert!(vectors(&folder, &[&["verify", "."]]).stderr.contains("outside the folder"));
}

#[test]
fn recording_restores_expectations_or_writes_nothing() {
    let folder = sample();
    let read = || fs::read_to_string(folder.path().join("cases.json")).unwrap();
    let original = read();
    edit(&folder, "cases.json", |file| file["cases"][1]["expect"] = Value::Null);
    let bare = read();
    assert_eq!((vectors(&folder, &[&["record", ".", "--", "true"]]).code, read()), (3, bare));
    assert_eq!((vectors(&folder, &[&["record", "."], &ADAPTER]).code, read()), (0, original));
}

#[test]
fn a_known_gap_is_held_to_the_chosen_expectation() {
    let folder = sample();
    edit(&folder, "cases.json", |file| {
        (file["cases"][5]["tags"], file["cases"][5]["current"]) = (json!(["gap:1"]), json!({"error": "not_integers"}))
    });
    vectors(&folder, &[&["record", "."], &ADAPTER]);
    let judged = |expect, mode: &[&str]| {
        vectors(&folder, &[&["run", ".", "--only", "refused", "--expect", expect], &ADAPTER, mode])
            .report()
            .checks
            .remove(0)
    };
    assert_eq!(judged("model", &[]).evidence, "gap fixed");
    assert_eq!(judged("current", &["--misbehave", "wrong-error-code"]).status, Status::Pass);
    assert_eq!(judged("current", &[]).status, Status::Fail);
}

#[test]
fn a_trace_gives_each_verdict_offline() {
    let folder = sample();
    vectors(&folder, &[&["run", ".", "--trace", "t"], &ADAPTER]);
    let after = |change: fn(&mut Vec<Value>)| {
        edit(&folder, "t", |trace| change(trace["entries"].as_array_mut().unwrap()));
        vectors(&folder, &[&["compare", ".", "t"]]).code
    };
    assert_eq!(after(|_| {}), 0);
    assert_eq!(after(|entries| drop(entries.pop())), 3);
    assert_eq!(after(|entries| entries[0]["observed"]["value"] = json!(1)), 1);
    assert_eq!(after(|entries| entries.swap(0, 1)), 2);
}

#[test]
fn a_planted_disagreement_is_shrunk_and_saved() {
    let folder = sample();
    let honest = ADAPTER[1..].join(" ");
    let run = vectors(
        &folder,
        &[&[
            "diff",
            ".",
            "--seeds",
            "200",
            "--left",
            &honest,
            "--right",
            &format!("{honest} --misbehave drop-large-items"),
        ]],
    );
    assert_eq!(run.report().check("distinct").unwrap().findings[0].request.as_deref(), Some(r#"{"items":[700]}"#));
    assert_eq!(vectors(&folder, &[&["run", ".", "--tag", "regression"], &ADAPTER]).code, 0);
    assert_eq!(
        vectors(&folder, &[&["run", ".", "--tag", "regression"], &ADAPTER, &["--misbehave", "drop-large-items"]]).code,
        1
    );
}

#[test]
fn a_suite_and_a_trace_of_the_first_release_open_whole() {
    let folder = copy_of("tests/released/vectors");
    let passed = |arguments: &[&[&str]]| {
        let report = vectors(&folder, arguments).report();
        assert_eq!((report.count(Status::Pass), report.exit_code()), (report.checks.len(), 0), "{report:#?}");
        report.checks.into_iter().map(|check| check.name).collect::<Vec<_>>()
    };
    assert_eq!(passed(&[&["verify", "."]]), ["cases.json", "regressions.json", "cases"]);
    let cases = ["twice", "refused", "paged", "orders[rfc8785]", "orders[utf8]", "distinct-a0c65d56"];
    assert_eq!(passed(&[&["compare", ".", "trace.json"]]), cases);
    assert_eq!(passed(&[&["run", "."], &ADAPTER]), [&cases[..], &["distinct:idempotent"]].concat());
}

#[test]
fn pages_without_end_fail_their_case_at_a_stated_size() {
    let page = json!({"id": "paged", "value": {"items": vec![json!({"a": 1}); 10_000], "nextCursor": "more"}});
    let url = http_server(move |_, stream| respond(stream, 200, "", &page.to_string()));
    let report = vectors(&copy_of("tests/released/vectors"), &[&["run", ".", "--only", "paged", "--url", &url]]);
    assert_eq!(report.report().checks[0].evidence, "the pages take more than 56 MiB of memory");
}

#[test]
fn frames_beyond_what_is_kept_are_left_over_and_are_not_compared() {
    let folder = tempfile::tempdir().unwrap();
    let steps = vec![json!({"send": 1, "expect": [{}]}); 5];
    fs::write(folder.path().join("s"), json!({"inspect_script": 1, "id": "s", "steps": steps}).to_string()).unwrap();
    let large = json!({"items": vec![json!({"a": 1}); 20_000]});
    let urls = [1, 2].map(|frames| scripted_peer(json!(vec![vec![&large; frames]; 5])));
    let report = inspect_in(folder.path(), &["session", "--json", "s", "--url", &urls[0], "--url", &urls[1]]).report();
    assert_eq!(failed(&report), ["s#end (server 2)"]);
    let compared = report.check("s#transcripts").unwrap();
    assert_eq!(compared.status, Status::Skipped);
    assert!(compared.evidence.ends_with("more than 56 MiB of memory"));
}

#[test]
fn a_finding_has_its_case_as_subject_and_a_skip_has_a_kind() {
    let folder = sample();
    let first = |run: Run| serde_json::from_str::<Value>(&run.stdout).unwrap()["checks"][0].take();
    let subject = |run: Run| first(run)["findings"][0]["subject"].take();
    let refused = ["run", ".", "--only", "refused"];
    assert_eq!(subject(vectors(&folder, &[&refused, &ADAPTER, &["--misbehave", "wrong-error-code"]])), "case refused");
    let url = http_server(|_, stream| respond(stream, 200, "", r#"{"id":"refused","unsupported":true}"#));
    assert_eq!(first(vectors(&folder, &[&refused, &["--url", &url]]))["skipped"], "unsupported");
    let session = [&["session", "--json", "."][..], &ADAPTER, &["--misbehave", "hide-a-feature"]].concat();
    assert_eq!(subject(inspect_in(folder.path(), &session)), "case sample#0");
    edit(&folder, "cases.json", |file| file["cases"][1]["tags"] = json!([]));
    assert_eq!(subject(vectors(&folder, &[&["verify", "."]])), "case cases.json");
}

/// A WebSocket peer that answers the nth frame with the nth list.
fn scripted_peer(answers: Value) -> String {
    let runtime = &*inspect::internals::RUNTIME;
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("ws://{}/", listener.local_addr().unwrap());
    runtime.spawn(async move {
        let mut socket = tokio_tungstenite::accept_async(listener.accept().await.unwrap().0).await.unwrap();
        for frames in answers.as_array().unwrap() {
            socket.next().await;
            for frame in frames.as_array().unwrap() {
                socket.send(frame.to_string().into()).await.unwrap();
            }
        }
        socket.next().await;
    });
    url
}

#[test]
fn a_dtp_session_gates_reorders_ignores_pushes_and_compares_two_servers() {
    let folder = tempfile::tempdir().unwrap();
    let script = json!({"id": "s", "api": "v1", "steps": [
        {"send": ["A"], "expect": [["X", 0.0000015], ["Y", {"$any": true}]], "unordered": true},
        {"send": ["B"], "requires": ["fixed:G1"], "expect": [["NEVER"]]},
        {"send": ["C"], "requires": ["graph.field"], "expect": [["NEVER"]], "otherwise": [["ERR", {}]]},
    ]});
    fs::write(folder.path().join("s.json"), script.to_string()).unwrap();
    let info = json!([["AUTH", "x"], ["DTP-OK", "$features", {"capabilities": [], "gaps": ["G1"]}]]);
    let peer =
        |stamp: u8, last: Value| scripted_peer(json!([info, [["Y", stamp], ["DTP-PUSH", 1], ["X", 1.5e-6]], last]));
    let play = |urls: &[String]| {
        let flags = urls.iter().flat_map(|url| ["--url", url.as_str()]);
        inspect_in(folder.path(), &["session", "--json", "."].into_iter().chain(flags).collect::<Vec<_>>()).report()
    };
    let right = play(&[peer(1, json!([["ERR", {}]])), peer(2, json!([["ERR", {"graphVersion": 4}]]))]);
    assert_eq!((right.is_conformant(), right.count(Status::Skipped)), (true, 2), "{right:#?}");
    assert_eq!(failed(&play(&[peer(1, json!([["OK", {}], ["MORE"]]))])), ["s#2", "s#end"]);
    assert_eq!(
        failed(&play(&[peer(1, json!([["ERR", {"a": 1}]])), peer(1, json!([["ERR", {"a": 2}]]))])),
        ["s#transcripts"]
    );
}

#[test]
fn a_step_waits_for_each_frame_that_it_expects() {
    let folder = tempfile::tempdir().unwrap();
    let script = json!({"inspect_script": 1, "id": "s", "steps": [{"send": 0, "expect": [1, 2, 3]}]});
    fs::write(folder.path().join("s"), script.to_string()).unwrap();
    let server = "read frame; for answer in 1 2 3; do echo $answer; sleep 0.1; done; cat";
    assert_eq!(inspect_in(folder.path(), &["session", "s", "--", "sh", "-c", server]).code, 0);
}
