//! Each way of not answering gets its own fix.

use super::*;

const CHECK: &str = "kinds-filter";

fn mute(out: &mut Outgoing) {
    if out.request["query"]["kinds"] == json!(["graph"]) {
        out.reply = Value::Null;
    }
}

#[test]
fn a_hang_names_the_timeout_and_an_empty_response_its_body() {
    assert!(fix(stdio(Sent(mute)), CHECK).contains("--timeout"));
    assert!(fix(http(Sent(mute)), CHECK).contains("body of the response"));
    assert!(fix(stdio(Sent(|out| out.reply = Value::Null)), "handshake").contains("--start-timeout"));
}

#[test]
fn a_crash_points_to_stderr_only_if_there_is_some() {
    let dies = Sent(|out| {
        mute(out);
        out.exit = out.reply.is_null().then_some(1);
    });
    assert!(fix(stdio(dies), CHECK).starts_with("It wrote nothing to stderr"));
    let with_last_words = stdio(dies).tamper(|_, events| {
        if let Some(Event::Exited { stderr, .. }) = events.last_mut() {
            *stderr = "KeyError: 'graph'".into();
        }
    });
    let outcome = with_last_words.judge(CHECK);
    let finding = &outcome.check().findings[0];
    assert!(finding.fix.starts_with("Read the end of its stderr") && finding.stderr.is_some(), "{finding:?}");
}
