//! What must hold on Windows too. The tests in `all` need a Unix shell.

use std::io::{ErrorKind, Read};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Duration;

const INSPECT: &str = env!("CARGO_BIN_EXE_inspect");

/// A folder with the command `server`, which is a script, as `npx` is.
fn folder_with_server(unix: &str, windows: &str) -> tempfile::TempDir {
    let folder = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
    // Node has both side by side, and Windows cannot run the first.
    std::fs::write(folder.path().join("server"), format!("#!/bin/sh\n{unix}\n")).unwrap();
    std::fs::write(folder.path().join("server.cmd"), format!("@echo off\n{windows}\n").replace('\n', "\r\n")).unwrap();
    #[cfg(unix)]
    std::fs::set_permissions(folder.path().join("server"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    folder
}

#[test]
fn a_script_is_found_on_the_path_and_what_it_starts_is_ended() {
    // The child dials this and waits for an answer, so the connection lasts as long as the child.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let child = format!("http --protocol jsonrpc --timeout 600 http://{}/", listener.local_addr().unwrap());
    let folder = folder_with_server(
        &format!("\"$INSPECT\" {child} >/dev/null 2>&1 &\nexec \"$INSPECT\" \"$@\""),
        &format!("start \"\" /b \"%INSPECT%\" {child} <nul >nul 2>nul\n\"%INSPECT%\" %*"),
    );
    let mut prompt = Command::new(INSPECT)
        .args(["stdio", "-i", "--protocol", "cgp", "--env", &format!("PATH={}", folder.path().display())])
        .args(["--", "server", "example-provider"])
        .env("INSPECT", INSPECT)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let (accepted, connection) = std::sync::mpsc::channel();
    std::thread::spawn(move || accepted.send(listener.accept().unwrap().0));
    let connection = connection.recv_timeout(Duration::from_secs(60));
    // This closes its stdin.
    assert!(prompt.wait().unwrap().success());
    let mut connection = connection.unwrap();
    connection.set_read_timeout(Some(Duration::from_secs(10))).unwrap();
    let ending = connection.read_to_end(&mut Vec::new()).map_err(|error| error.kind());
    assert!(matches!(ending, Ok(_) | Err(ErrorKind::ConnectionReset)), "the child still runs: {ending:?}");
}

#[test]
fn both_commands_give_the_verdict_as_their_exit_status() {
    for program in [INSPECT, env!("CARGO_BIN_EXE_inspect-prober")] {
        for (line, code) in [
            ("demo --protocol mcp", 0),
            ("demo --misbehave count-characters --only budget-honesty", 1),
            ("demo --no-such-flag", 2),
            ("stdio -- no-such-server", 3),
        ] {
            let output = Command::new(program).args(line.split(' ')).output().unwrap();
            assert_eq!(output.status.code(), Some(code), "{program} {line}: {output:?}");
        }
    }
}
