use serde_json::json;

use crate::CheckInfo;
use crate::jsonrpc::checks::expect_code;
use crate::jsonrpc::{Caller, INVALID_PARAMS, Turn};
use crate::judge::{Audit, Fault};
use crate::mcp::{Check, META, Prober, Survey};
use crate::session::Step;

rules! {
    BAD_LEVEL: Warning "M-log-level", "server/utilities/logging, Error Handling",
        "A log level that does not exist gets -32602.", "Check the level against the eight that RFC 5424 names.";
    UNREQUESTED: Error "M-log-unrequested" [R5, R5], "server/utilities/logging",
        "Log messages are sent only for a request that sets a log level, and only on its stream.", "Read the level from each request's `_meta`, and keep none between requests.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-logging",
        summary: "Log levels are validated and respected.",
        rules: &[&BAD_LEVEL, &UNREQUESTED],
    },
    gate: |survey| survey.unless_declared("logging"),
    probe,
    audit,
};

fn probe(prober: &mut Prober) -> Step {
    // The most talkative level comes last, and stays.
    let levels = ["emergency", "alert", "critical", "error", "warning", "notice", "info", "debug"];
    for (intent, level) in
        [("unknown-level", "inspect-loud")].into_iter().chain(levels.map(|level| ("set-level", level)))
    {
        let (method, params) = if prober.is_modern() {
            ("server/discover", json!({"_meta": {format!("{META}logLevel"): level}}))
        } else {
            ("logging/setLevel", json!({"level": level}))
        };
        prober.call(intent, &format!("{method} with the level {level}"), method, params)?;
    }
    Ok(())
}

fn audit(survey: &Survey, turn: &Turn, audit: &mut Audit) {
    if let Some(call) = turn.answered("unknown-level") {
        expect_code(audit, &BAD_LEVEL, call, turn.probe(), &[INVALID_PARAMS]);
    }
    let key = format!("{META}logLevel");
    let asking: Vec<_> = turn
        .calls
        .iter()
        .filter(|call| call.params().get("_meta").get(&key).exists())
        .map(|call| call.sent.channel)
        .collect();
    // On stdio, a message for the previous request may trail its response.
    let may_trail = std::mem::replace(&mut survey.notes.borrow_mut().wants_logs, asking.contains(&0));
    let logs = turn.initiatives().filter(|message| {
        message.method() == "notifications/message" && !asking.contains(&message.channel) && !may_trail
    });
    audit.expect_none(
        &UNREQUESTED,
        logs.map(|log| Fault::at(log.node.get("method"), "it logged for a request that set no log level")),
    );
}
