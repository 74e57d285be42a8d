//! No verdict on a client depends on how its requests overtake each other. The test plays the client itself.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::*;

const IN_SESSION: &str = "mcp-session-id: scripted-session-1\r\nmcp-protocol-version: 2025-11-25\r\n";

struct Client(url::Url);

impl Client {
    /// It closes its half of the socket once the request is out, as a client may.
    fn send(&self, method: &str, headers: &str, body: &str) -> String {
        let mut stream = TcpStream::connect(self.0.authority()).unwrap();
        let usual = "host: localhost\r\naccept: application/json, text/event-stream\r\ncontent-type: application/json";
        write!(stream, "{method} /mcp HTTP/1.1\r\n{usual}\r\n{headers}content-length: {}\r\n\r\n{body}", body.len())
            .unwrap();
        stream.shutdown(Shutdown::Write).unwrap();
        std::io::read_to_string(stream).unwrap()
    }

    fn post(&self, headers: &str, id: Option<u32>, method: &str, params: Value) -> String {
        let mut message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        id.into_iter().for_each(|id| message["id"] = id.into());
        self.send("POST", headers, &message.to_string())
    }

    fn initialize(&self) {
        let info = json!({"name": "c", "version": "1"});
        let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info});
        assert!(self.post("", Some(0), "initialize", params).contains("scripted-session-"));
    }

    fn initialized(&self) {
        self.post(IN_SESSION, None, "notifications/initialized", json!({}));
    }

    fn call(&self, id: u32) -> String {
        self.post(IN_SESSION, Some(id), "tools/call", json!({"name": "add_numbers", "arguments": {"a": 1, "b": 2}}))
    }
}

/// The rules that break when `scene` is played like this. Its control is played by the bundled client.
fn broken(scene: &str, turn: usize, play: fn(&Client)) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(shell(folder.path(), "mkfifo url done").code, 0);
    let script = format!(
        r#"echo >>turns; [ $(wc -l <turns) = {turn} ] || exec "$INSPECT" example-client "$0"; echo "$0" >url; cat done"#
    );
    let mut run =
        command(&["client", "--json", "--revision", "2025-11-25", "--only", scene, "--", "sh", "-c", &script]);
    let run = run.current_dir(folder.path()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut url = String::new();
    std::fs::File::open(folder.path().join("url")).unwrap().read_to_string(&mut url).unwrap();
    play(&Client(url.trim().parse().unwrap()));
    std::fs::write(folder.path().join("done"), "").unwrap();
    rules(&Run::from(run.wait_with_output().unwrap()).report()).into_iter().map(Into::into).collect()
}

#[test]
fn a_stream_or_a_ping_that_may_have_left_beside_initialize_needs_no_session() {
    let found = broken("initialize", 1, |client| {
        client.initialize();
        client.send("GET", "", "");
        client.post("", Some(1), "ping", json!({}));
        client.initialized();
    });
    assert_eq!(found, [""; 0]);
}

#[test]
fn a_stream_that_follows_the_handshake_needs_its_session() {
    let found = broken("initialize", 1, |client| {
        client.initialize();
        client.initialized();
        client.send("GET", "", "");
    });
    assert_eq!(found, ["MC-session", "MC-version-header"]);
}

#[test]
fn lists_may_overtake_the_notification_that_left_before_them() {
    let found = broken("initialize", 1, |client| {
        client.initialize();
        (1..4).for_each(|id| drop(client.post(IN_SESSION, Some(id), "tools/list", json!({}))));
        client.initialized();
    });
    assert_eq!(found, [""; 0]);
}

#[test]
fn another_request_may_have_been_under_way_when_the_session_expired() {
    let found = broken("tools_call/expired-session", 2, |client| {
        client.initialize();
        client.initialized();
        assert!(client.call(1).starts_with("HTTP/1.1 404"));
        client.post(IN_SESSION, Some(2), "tools/list", json!({}));
        client.initialize();
    });
    assert_eq!(found, [""; 0]);
}

#[test]
fn a_request_that_left_before_the_answer_to_initialize_needs_no_session() {
    let racing: fn(&Client) = |client| {
        std::thread::scope(|scope| {
            scope.spawn(|| client.initialize());
            std::thread::sleep(std::time::Duration::from_millis(20));
            client.post("", Some(1), "tools/list", json!({}));
        });
        client.initialized();
    };
    // The answer is held for only 0.1 s, which a busy machine may miss.
    assert!((0..10).any(|_| !broken("initialize", 1, racing).contains(&"MC-session".into())));
}

#[test]
fn a_request_needs_an_id_and_a_capability_of_the_server() {
    fn asking(client: &Client, id: Option<u32>, method: &str) {
        client.initialize();
        client.initialized();
        client.post(IN_SESSION, id, method, json!({"name": "add_numbers"}));
    }
    assert_eq!(broken("initialize", 1, |client| asking(client, None, "ping")), ["MC-shape"]);
    assert_eq!(broken("initialize", 1, |client| asking(client, None, "tools/call")), ["MC-shape"]);
    assert_eq!(broken("initialize", 1, |client| asking(client, Some(1), "tasks/list")), ["MC-negotiated"]);
}

#[test]
fn a_scenario_that_breaks_a_response_breaks_it() {
    broken("tools_call/no-json", 2, |client| {
        client.initialize();
        client.initialized();
        assert!(!client.post(IN_SESSION, Some(1), "tools/list", json!({})).contains("add_numbers"));
    });
}
