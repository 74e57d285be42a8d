use super::*;

const CHECK: &str = "shutdown-clean";

#[test]
fn pinned() {
    pin(CHECK);
}

#[test]
fn a_server_accepts_shutdown_and_serves_on() {
    let fails = Sent(|out| out.http_status = out.asks("shutdown").then_some(500));
    http(fails).judge(CHECK).breaks("R2", "`shutdown` was not accepted");
    let stops = Sent(|out| {
        if out.asks("handshake") && nth() > 0 {
            out.refuse("bad_request");
        }
    });
    http(stops).judge(CHECK).breaks("R2", "stopped it from serving the next");
}
