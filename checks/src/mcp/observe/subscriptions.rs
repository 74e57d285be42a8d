use serde_json::Value;

use crate::basics::fingerprint::fingerprint;
use crate::engine::judge::{Audit, Fault};
use crate::json::Node;
use crate::jsonrpc::matching::{Incoming, Matched};
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::messages::META;
use crate::mcp::wire::revisions::Feature;

rules! {
    pub ACKNOWLEDGED: Error "M-listen-ack" [Feature::Listening], "basic/patterns/subscriptions, Acknowledgment",
        "`subscriptions/listen` is acknowledged before anything else is sent on it.",
        "Send `notifications/subscriptions/acknowledged` first.";
    pub TAGGED: Error "M-listen-id" [Feature::Listening], "basic/patterns/subscriptions, Receiving Notifications",
        "Each change notification carries the id of an open listen request as its `subscriptionId`.",
        "Copy the request's id, with its type, into `_meta`.";
    pub FILTER: Error "M-listen-filter" [Feature::Listening], "basic/patterns/subscriptions, Opening a Stream",
        "Only the kinds of notification that were asked for are acknowledged and sent.",
        "Keep each subscription's filter, and test every notification against it.";
    pub CANCELS: Error "M-server-cancel" [Feature::Listening], "basic/patterns/cancellation",
        "The server sends `notifications/cancelled` only to end a listen.",
        "Answer other requests with an error instead.";
}

pub const ACK: &str = "notifications/subscriptions/acknowledged";
pub const RESOURCES: &str = "resourceSubscriptions";
pub const KINDS: [(&str, &str); 3] =
    [("tools", "toolsListChanged"), ("prompts", "promptsListChanged"), ("resources", "resourcesListChanged")];

pub fn observe(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    for call in matched.requests().filter(|call| call.method() == "subscriptions/listen") {
        let filter = call.params().get("notifications").to_value();
        survey.notes.borrow_mut().listens.insert(fingerprint(call.id().value()), (filter, false));
    }
    matched.initiatives().for_each(|message| audit_notification(survey, message, audit));
}

fn audit_notification(survey: &Survey, message: &Incoming, audit: &mut Audit) {
    let (method, params, listens) =
        (message.method(), message.node.get("params"), &mut survey.notes.borrow_mut().listens);
    if method == "notifications/cancelled" {
        let id = params.get("requestId");
        audit.expect(&CANCELS, listens.has(&fingerprint(id.value())), || {
            Fault::at(id, format!("it cancelled {id}, which is no listen request"))
        });
    }
    let changed = KINDS
        .iter()
        .find(|(feature, _)| method == format!("notifications/{feature}/list_changed"))
        .map(|(_, kind)| *kind);
    let kind = changed.or((method == "notifications/resources/updated").then_some(RESOURCES));
    if kind.is_none() && method != ACK {
        return;
    }
    let key = format!("{META}subscriptionId");
    let id = params.get("_meta").get(&key);
    let Some((filter, is_acknowledged)) = listens.get_mut(&fingerprint(id.value())) else {
        return audit.broke(
            &TAGGED,
            Fault::at(id, format!("{method} names no open subscription")).expected("the id of the listen request"),
        );
    };
    audit.held(&TAGGED);
    let is_wanted = |kind: &str| !matches!(filter[kind], Value::Null | Value::Bool(false));
    if let Some(kind) = kind {
        audit.expect(&ACKNOWLEDGED, *is_acknowledged, || {
            Fault::at(message.node.get("method"), format!("{method} came before the acknowledgement"))
        });
        audit.expect(&FILTER, is_wanted(kind), || {
            Fault::at(message.node.get("method"), format!("{method} was not asked for"))
        });
    } else {
        let is_granted = |entry: &Node| entry.is_true() || entry.items().len() > 0;
        let extra = params.get("notifications").members().filter(|entry| is_granted(entry) && !is_wanted(entry.key()));
        audit.expect_none(
            &FILTER,
            extra.map(|entry| Fault::at(entry, format!("it acknowledged {}, which was not asked for", entry.key()))),
        );
        let is_other = |uri: &Node| filter[RESOURCES].as_array().is_some_and(|asked| !asked.contains(uri.anchor()));
        for uri in params.get("notifications").get(RESOURCES).items().filter(is_other) {
            audit.broke(&FILTER, Fault::at(uri, format!("it acknowledged {uri}, which was not asked for")));
        }
        *is_acknowledged = true;
    }
}
