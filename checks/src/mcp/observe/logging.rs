use crate::engine::judge::{Audit, Fault};
use crate::jsonrpc::matching::Matched;
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::messages::meta;
use crate::mcp::wire::revisions::Feature;

rules! {
    pub UNREQUESTED: Error "M-log-unrequested" [Feature::Stateless], "server/utilities/logging",
        "Log messages are sent only for a request that sets a log level, and only on its stream.",
        "Read the level from each request's `_meta`, and keep none between requests.";
}

pub fn observe(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    let with_level: Vec<_> = matched
        .calls
        .iter()
        .filter(|call| meta(call.params(), "logLevel").exists())
        .map(|call| call.sent.channel)
        .collect();
    // On stdio, a message for the previous request may trail its response.
    let may_trail = survey.notes.borrow().wants_logs;
    survey.notes.borrow_mut().wants_logs = with_level.contains(&0) || may_trail && matched.calls.is_empty();
    let logs = matched.initiatives().filter(|message| {
        message.method() == "notifications/message" && !with_level.contains(&message.channel) && !may_trail
    });
    audit.expect_none(
        &UNREQUESTED,
        logs.map(|log| Fault::at(log.node.get("method"), "it logged for a request that set no log level")),
    );
}
