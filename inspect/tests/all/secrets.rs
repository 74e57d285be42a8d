//! Secrets are hidden, and nothing else is.

use crate::support::*;

const MCP: &str = "inspect example-provider --protocol mcp --misbehave missing-structured-content";

#[test]
fn a_usage_error_quotes_no_secret() {
    let folder = tempfile::tempdir().unwrap();
    for line in [
        "http -H Authorization: Bearer hush http://127.0.0.1:1/",
        "http http://127.0.0.1:1/ --header=X-Api-Key: hush",
        "http http://127.0.0.1:1/ -H 'Authorization: Bearer' --hush9",
        "stdio --env TOKEN= hush -- true",
        "stdio TOKEN=hush -- true",
        "http://me:hush@127.0.0.1:1/",
        "http --timeout http://127.0.0.1:1/?key=hush",
        "http --bearer-env hush http://127.0.0.1:1/",
        "demo --call 'login=\"hush\"'",
    ] {
        let run = shell(folder.path(), &format!("inspect {line}"));
        assert!(run.code == 2 && !run.stderr.is_empty() && !run.stderr.contains("hush"), "{line}: {}", run.stderr);
    }
    for (line, word) in [("http -H 'A: b' --jsno", "--jsno"), ("demo --protocol MCP", "MCP"), ("stido", "stido")] {
        assert!(shell(folder.path(), &format!("inspect {line}")).stderr.contains(&format!("'{word}'")), "{line}");
    }
}

#[test]
fn a_reproduce_line_names_the_variable_that_holds_a_secret() {
    let url = http_server(|request, stream| {
        let is_let_in = request.contains("authorization: Bearer a'b/9-x7Qz") && request.contains("x-tenant: north");
        respond(stream, if is_let_in { 200 } else { 401 }, "", &ACK.replace("/1.0", "/9.0"))
    });
    let script =
        "test \"$TOKEN$MODE\" = \"$HELD\"production || exit\nexec inspect example-provider --misbehave bad-version";
    let folder = tempfile::tempdir().unwrap();
    let run = |line: &str| shell(folder.path(), &format!("export HELD=\"a'b/9-x7Qz\"; {line}"));
    for line in [
        format!("http --json --protocol cgp -H \"Authorization: Bearer $HELD\" -H 'X-Tenant: north' {url}"),
        format!("stdio --json --env \"TOKEN=$HELD\" --env MODE=production -- sh -c '{script}'"),
        "demo --json --protocol mcp --misbehave missing-structured-content --call add --only mcp-tool-calls".into(),
    ] {
        let first = run(&format!("inspect {line}"));
        let report = first.report();
        let (_, finding) = report.findings().next().unwrap();
        let again = run(finding.reproduce.as_ref().unwrap());
        assert!(again.code == 1 && again.stdout.contains(&finding.message), "{finding:?}: {}", again.stderr);
        assert!(!first.stdout.contains("x7Qz"), "{}", first.stdout);
    }
    let short =
        run(&format!("inspect stdio --json --env PIN_KEY=q7z --call add --only mcp-tool-calls -- {MCP}")).stdout;
    assert!(short.contains("PIN_KEY=[redacted]") && !short.contains("q7z"), "{short}");
}

#[test]
fn a_secret_that_is_echoed_as_a_key_does_not_show_in_the_pointer() {
    let result = serde_json::json!({
        "protocolVersion": "2025-11-25",
        "capabilities": {"experimental": {"hush/x~hush": 1}},
        "serverInfo": {"name": "s", "version": "1"},
    });
    let url = http_server(move |request, stream| {
        let body: serde_json::Value = serde_json::from_str(request.rsplit("\r\n").next().unwrap()).unwrap_or_default();
        let reply = serde_json::json!({"jsonrpc": "2.0", "id": body["id"], "result": result}).to_string();
        match body["method"].as_str() {
            Some("initialize") => respond(stream, 200, "content-type: application/json\r\n", &reply),
            _ => respond(stream, 400, "", ""),
        }
    });
    let run = inspect(&["http", "--json", "--revision", "2025-11-25", "-H", "X-Key: hush/x~hush", &url]);
    assert!(run.stdout.contains("/experimental/[redacted]") && !run.stdout.contains("hush"), "{}", run.stdout);
}

#[test]
fn settings_and_protocol_words_change_neither_the_report_nor_its_replay() {
    let folder = tempfile::tempdir().unwrap();
    let settings = "MODE=resources STEP=initialize DATE=2025-11-25 ACCEPT=application/json STAGE=production \
                    MAX_TOKENS=2025 AUTH=true API_KEY=tools/list SECRET=Schema TOKEN=mcp-tool-calls PASS=json";
    let flags: String = settings.split(' ').map(|setting| format!("--env {setting} ")).collect();
    let judge = |flags: &str| {
        shell(folder.path(), &format!("inspect stdio --json --call add --only mcp-tool-calls {flags} -- {MCP}"))
    };
    let (plain, live) = (judge("").report(), judge(&format!("{flags} --record r")).report());
    assert_eq!(shell(folder.path(), "inspect replay --json r").report(), live);
    assert_eq!((rules(&live), &live.declared), (rules(&plain), &plain.declared));
    let line = live.findings().find_map(|(_, finding)| finding.reproduce.clone()).unwrap();
    for part in ["MODE=resources", "STAGE=production", "API_KEY=[redacted]", "--only mcp-tool-calls"] {
        assert!(line.contains(part), "{line}");
    }
}

#[test]
fn a_password_that_is_typed_or_passes_the_proxy_is_in_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let call = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"arguments":{"password":"hush-2"}}}"#;
    let line = format!(
        "echo 'call add a=1 b=2 password=hush-1' | inspect stdio -i --record a -- {MCP}
         echo '{call}' | inspect proxy --record b --html c -- cat >/dev/null; cat a b c"
    );
    let run = shell(folder.path(), &line);
    let all = run.stdout + &run.stderr;
    assert!(all.matches("[redacted]").count() >= 3 && !all.contains("hush"), "{all}");
}

#[test]
fn a_password_among_the_arguments_of_a_call_is_in_no_output() {
    let folder = tempfile::tempdir().unwrap();
    let arguments =
        r#"{"a": 1, "b": 2, "key": "ENG-1", "token": "USDC", "db": "pg://me:hush1@db", "as": {"pwd": "hush\"2"}}"#;
    let case = format!("[[case]]\nname = 'c'\ntool = 'add'\narguments = '{}'\n", arguments.replace("hush", "hush-"));
    std::fs::write(folder.path().join("case"), case).unwrap();
    let line = format!(
        "inspect stdio --only mcp-tool-calls --call 'add={arguments}' --record a --json -- {MCP}
         inspect init --call 'add={arguments}' -- {MCP}
         (echo 'command = [\"sh\", \"-c\", \"{MCP}\"]'; cat case) >b.toml
         inspect check --file b.toml --only c --record b; cat a b inspect.toml"
    );
    let run = shell(folder.path(), &line);
    let all = run.stdout + &run.stderr;
    assert!(
        !all.contains("hush") && all.contains("ENG-1") && all.contains("USDC") && all.contains("me:${SERVER_TOKEN"),
        "{all}"
    );
}
