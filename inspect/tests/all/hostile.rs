//! Providers that try to stall, swamp or outlive the run.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::Write;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

/// Far above what a run needs: only one that waits for each probe in turn reaches it.
const TIME_CAP: Duration = Duration::from_secs(60);
const MEMORY_CAP_KIB: u64 = 128 << 10;
const LIMITS: [&str; 4] = ["--timeout", "1", "--start-timeout", "5"];
const GREET: &str = r#"read line; echo "$ACK";"#;

/// Starts a run whose every descendant carries a mark in its environment.
fn start(arguments: &[&str]) -> (Child, tempfile::NamedTempFile) {
    let output = tempfile::NamedTempFile::new().unwrap();
    let mut command = command(arguments);
    (command.env("MARK", output.path()).stdout(output.reopen().unwrap()).stderr(Stdio::null()).spawn().unwrap(), output)
}

fn marked_processes(mark: &tempfile::NamedTempFile) -> usize {
    let environments =
        fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| fs::read(entry.path().join("environ")).ok());
    environments
        .filter(|environment| {
            String::from_utf8_lossy(environment).contains(&format!("MARK={}\0", mark.path().display()))
        })
        .count()
}

/// The exit status and the output of a run that kept within the caps and left nothing behind.
fn finish(mut child: Child, output: tempfile::NamedTempFile) -> (i32, String) {
    let deadline = Instant::now() + TIME_CAP;
    let status = loop {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let peak = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok())
            .unwrap_or(0);
        if peak > MEMORY_CAP_KIB || Instant::now() > deadline {
            child.kill().unwrap();
            panic!("over a cap, at {peak} KiB: {:?}", child.wait());
        }
        match child.try_wait().unwrap() {
            Some(status) => break status,
            None => std::thread::sleep(Duration::from_millis(10)),
        }
    };
    assert_eq!(marked_processes(&output), 0);
    (status.code().unwrap(), fs::read_to_string(output.path()).unwrap())
}

fn assert_fails(script: &str, evidence: &str) {
    let (child, output) = start(&[&["stdio"], &LIMITS[..], &["--", "sh", "-c", &format!("{GREET} {script}")]].concat());
    let (code, text) = finish(child, output);
    assert!(code == 1 && text.contains(evidence), "{script}: {code} {text}");
}

#[test]
fn a_mute_provider() {
    assert_fails("cat >/dev/null", "nothing came within");
    let (child, output) = start(&[&["stdio"], &LIMITS[..], &["--", "sleep", "600"]].concat());
    assert_eq!(finish(child, output).0, 3);
}

#[test]
fn a_byte_at_a_time() {
    assert_fails("while :; do printf x; sleep 0.1; done", "never ended the message");
}

#[test]
fn an_endless_line() {
    assert_fails("exec cat /dev/zero", "longer than the limit of 16 MiB");
}

#[test]
fn endless_lines() {
    assert_fails(r#"exec yes '{"type":"tick"}'"#, "W3");
}

#[test]
fn endless_stderr() {
    assert_fails("exec yes >&2", "nothing came within");
}

#[test]
fn deep_nesting_and_a_huge_tree() {
    assert_fails("yes [ | head -n 200000 | tr -d '\\n'; echo", "recursion limit");
    assert_fails(r#"printf '['; yes '{"a":0},' | head -n 1000000 | tr -d '\n'; echo '0]'"#, "more values than fit");
}

#[test]
fn never_reading_ignoring_term_and_leaving_grandchildren() {
    assert_fails("trap '' TERM INT; sleep 600 & setsid sleep 600 & wait", "nothing came within");
}

#[test]
fn a_signal_and_a_closed_stdout_leave_nothing_running() {
    let script = format!("{GREET} trap '' TERM INT; sleep 600 & setsid sleep 600 & wait");
    for signal in [Signal::INT, Signal::QUIT, Signal::USR1, Signal::ALARM] {
        let (child, output) = start(&["stdio", "--", "sh", "-c", &script]);
        let deadline = Instant::now() + TIME_CAP;
        while marked_processes(&output) < 4 && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(20));
        }
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(finish(child, output).0, 128 + signal.as_raw());
    }

    let mark = tempfile::NamedTempFile::new().unwrap();
    let mut child =
        command(&["demo", "--only", "handshake"]).env("MARK", mark.path()).stdout(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    assert_eq!(finish(child, mark).0, 0);
}

fn judge_url(protocol: &str, url: &str) -> (i32, String) {
    let (child, output) = start(&[&["http", "--protocol", protocol], &LIMITS[..], &[url]].concat());
    finish(child, output)
}

#[test]
fn a_redirect_loop_and_a_compression_bomb_are_cut_short() {
    let redirecting = http_server(|_, stream| respond(stream, 307, "location: /\r\n", ""));
    let (child, output) = start(&[&["http", "--protocol", "cgp", "--json"], &LIMITS[..], &[&redirecting]].concat());
    let (code, text) = finish(child, output);
    assert!(code == 3 && text.contains("(HTTP 307) to /; the redirects do not end"), "{text}");
    let spelt_out = http_server(|_, stream| {
        let location = format!("location: http://{}/\r\n", stream.local_addr()?);
        respond(stream, 308, &location, "")
    });
    let (child, output) = start(&[&["http", "--protocol", "cgp", "--json"], &LIMITS[..], &[&spelt_out]].concat());
    assert!(finish(child, output).1.contains("the redirects do not end"));

    let compressed = http_server(|_, stream| {
        // One deflate block of matches that each repeat 258 bytes; about a gigabyte once inflated.
        let bomb =
            [&b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xec\xc1\x01\x01\0\0\0\x80\x90\xfe\xaf\xee\x08\x0a"[..], &vec![0; 1 << 20]]
                .concat();
        write!(stream, "HTTP/1.1 200 X\r\ncontent-encoding: gzip\r\ncontent-length: {}\r\n\r\n", bomb.len())?;
        stream.write_all(&bomb)
    });
    let (code, text) = judge_url("cgp", &compressed);
    assert!(code == 1 && text.contains("longer than the limit of 16 MiB"), "{text}");
}

#[test]
fn an_event_stream_that_never_ends() {
    let url = http_server(|_, stream| {
        stream.write_all(b"HTTP/1.1 200 X\r\ncontent-type: text/event-stream\r\n\r\n")?;
        (0..1_000_000).try_for_each(|_| stream.write_all(b"data: {\"jsonrpc\":\"2.0\",\"method\":\"tick\"}\n\n"))
    });
    let (code, text) = judge_url("mcp", &url);
    assert!(code == 1 && text.contains("M-initialize"), "{text}");
}
