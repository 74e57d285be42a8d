//! `--in-flight`, over real connections.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use crate::project::{folder_with, run};
use crate::support::{ACK, http_server, respond};

#[test]
fn a_recording_replays_to_the_same_report() {
    let folder = folder_with(&[]);
    for (protocol, mode) in [("cgp", "ignore-kinds"), ("mcp", "pong")] {
        let server = format!("inspect example-provider --protocol {protocol} --misbehave {mode}");
        let judge = "inspect http --json --in-flight 8 --record run 'http://127.0.0.1:{port}/mcp'";
        let judge = if protocol == "cgp" { judge.replace("/mcp", "/") } else { judge.into() };
        let live = run(&folder, &format!("{judge} -- {server} --http '127.0.0.1:{{port}}'"), 1).report();
        assert_eq!(run(&folder, "inspect replay --json run", 1).report().checks, live.checks);
        assert!(live.findings().all(|(_, finding)| finding.reproduce.as_ref().unwrap().contains("--in-flight 8")));
    }
}

#[test]
fn a_project_and_a_fleet_can_ask_for_one_at_a_time() {
    let (open, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let seen = most.clone();
    let url = http_server(move |request, stream| {
        seen.fetch_max(open.fetch_add(1, SeqCst) + 1, SeqCst);
        // Slow enough to count as far away.
        std::thread::sleep(Duration::from_millis(40));
        open.fetch_sub(1, SeqCst);
        let nothing = r#"{"type":"frames","result":{"frames":[],"truncated":false}}"#;
        respond(stream, 200, "", if request.contains("handshake") { ACK } else { nothing })
    });
    let project = format!("url = '{url}'\nonly = ['handshake']\n");
    let folder = folder_with(&[
        ("inspect.toml", &project),
        ("alone/inspect.toml", &format!("{project}in-flight = 1\n")),
        ("fleet.json", &format!(r#"{{"mcpServers": {{"far": {{"url": "{url}"}}}}}}"#)),
    ]);
    let is_together = |line: &str| {
        run(&folder, line, 0);
        most.swap(0, SeqCst) > 1
    };
    let fleet = "inspect fleet --only handshake fleet.json";
    assert!(is_together("inspect check") && is_together(fleet));
    assert!(!is_together("cd alone; inspect check") && !is_together(&format!("{fleet} --in-flight 1")));
}
