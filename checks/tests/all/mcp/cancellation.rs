use super::*;

const CHECK: &str = "mcp-cancellation";

#[test]
fn pinned() {
    pin(CHECK);
}

#[test]
fn a_cancellation_may_not_end_the_server() {
    let exits = Sent(|out| out.exit = out.asks("notifications/cancelled").then_some(1));
    stdio(R4, exits).judge(CHECK).breaks("M-cancel-unknown", "no answer after cancelling an unknown request");
}

#[test]
fn over_http_a_malformed_cancellation_may_be_refused_with_an_error() {
    let refuses = Sent(|out| {
        if out.request["params"]["requestId"].is_object() {
            out.answer(Err(error(-32602, "no such request")));
            out.status = 400;
        }
    });
    http(R4, refuses).judge(CHECK).holds("M-cancel-unknown");
}
