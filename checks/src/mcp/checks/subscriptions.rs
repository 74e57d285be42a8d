use std::time::Duration;

use serde_json::{Value, json};

use super::outcome_fault;
use crate::CheckInfo;
use crate::json::Node;
use crate::jsonrpc::{Caller, Incoming, Turn, notification};
use crate::judge::{Audit, Fault};
use crate::mcp::{Check, META, Prober, R5, Survey};
use crate::session::Step;

rules! {
    ACKNOWLEDGED: Error "M-listen-ack" [R5, R5], "basic/patterns/subscriptions, Acknowledgment",
        "`subscriptions/listen` is acknowledged before anything else is sent on it.", "Send `notifications/subscriptions/acknowledged` first.";
    TAGGED: Error "M-listen-id" [R5, R5], "basic/patterns/subscriptions, Receiving Notifications",
        "Each change notification carries the id of an open listen request as its `subscriptionId`.", "Copy the request's id, with its type, into `_meta`.";
    FILTER: Error "M-listen-filter" [R5, R5], "basic/patterns/subscriptions, Opening a Stream",
        "Only the kinds of notification that were asked for are acknowledged and sent.", "Keep each subscription's filter, and test every notification against it.";
    CLOSES: Warning "M-listen-close" [R5, R5], "basic/patterns/subscriptions, Graceful Closure",
        "A server that ends a subscription sends its final result.", "Answer the listen request before closing its stream.";
    CANCELS: Error "M-server-cancel" [R5, R5], "basic/patterns/cancellation",
        "The server sends `notifications/cancelled` only to end a listen.", "Answer other requests with an error instead.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-subscriptions",
        summary: "Change notifications arrive only on a subscription that asked for them.",
        rules: &[&ACKNOWLEDGED, &TAGGED, &FILTER, &CLOSES, &CANCELS],
    },
    gate: |survey| survey.unless_revision(R5, R5),
    probe,
    audit,
};

const ACK: &str = "notifications/subscriptions/acknowledged";
/// How long a subscription is watched after its acknowledgement.
const WATCH: Duration = Duration::from_millis(30);
const KINDS: [(&str, &str); 3] =
    [("tools", "toolsListChanged"), ("prompts", "promptsListChanged"), ("resources", "resourcesListChanged")];

fn probe(prober: &mut Prober) -> Step {
    let offered = KINDS.iter().filter(|(feature, _)| prober.survey.capability(feature).get("listChanged").is_true());
    let offered: Vec<_> = offered.map(|(_, kind)| *kind).collect();
    if offered.is_empty() {
        prober.session.skip(None, "not declared: `listChanged`");
    }
    // One kind at a time, so that any other is one too many.
    for (index, kind) in offered.into_iter().take(2).enumerate() {
        prober.ready()?;
        let mut request = prober.request("subscriptions/listen", json!({"notifications": {kind: true}}));
        if index == 1 {
            request["id"] = "listen".into();
        }
        let mut exchange = prober.session.exchange("listen", format!("listening for {kind}"));
        let channel = prober.send(&mut exchange, (&request).into());
        let is_over = |turn: &Turn| turn.is_over(&turn.calls[0]);
        prober.wait(&mut exchange, &|turn| is_over(turn) || turn.initiatives().any(|message| message.method() == ACK));
        prober.linger(&mut exchange, WATCH, &is_over);
        prober.commit(exchange);
        if prober.session.is_http() {
            prober.session.link.hang_up(channel);
        } else if prober.session.is_connected() {
            let cancel = notification("notifications/cancelled", json!({"requestId": request["id"]}));
            prober.with_sentinel("notification", "ending the subscription", (&cancel).into(), Duration::ZERO)?;
        }
    }
    Ok(())
}

fn audit(survey: &Survey, turn: &Turn, audit: &mut Audit) {
    let listen = turn.requests().find(|call| call.method() == "subscriptions/listen");
    if let Some(call) = listen {
        let notes = &mut *survey.notes.borrow_mut();
        notes.listens.insert(call.id().to_string(), (call.params().get("notifications").to_value(), false));
        notes.listen_channels.insert(call.sent.channel);
    }
    turn.initiatives().for_each(|message| audit_notification(survey, message, audit));
    let Some(call) = listen.filter(|_| turn.intent() == "listen") else { return };
    let is_acknowledged = turn.initiatives().any(|message| message.method() == ACK);
    audit.expect(&ACKNOWLEDGED, is_acknowledged, || match call.reply.exists() {
        true => outcome_fault(call, turn.probe()).expected("an acknowledgement"),
        false => Fault::new(format!("{} was not acknowledged: {}", turn.probe(), turn.silence(call))),
    });
    if is_acknowledged && turn.is_over(call) {
        let is_cancelled = turn.initiatives().any(|message| message.method() == "notifications/cancelled");
        audit.expect(&CLOSES, call.reply.exists() || is_cancelled, || {
            Fault::new("it ended a subscription without a final result")
        });
    }
}

fn audit_notification(survey: &Survey, message: &Incoming, audit: &mut Audit) {
    let (method, params, listens) =
        (message.method(), message.node.get("params"), &mut survey.notes.borrow_mut().listens);
    if method == "notifications/cancelled" {
        let id = params.get("requestId");
        audit.expect(&CANCELS, listens.contains_key(&id.to_string()), || {
            Fault::at(id, format!("it cancelled {id}, which is no listen request"))
        });
    }
    let changed = KINDS
        .iter()
        .find(|(feature, _)| method == format!("notifications/{feature}/list_changed"))
        .map(|(_, kind)| *kind);
    let kind = changed.or((method == "notifications/resources/updated").then_some("resourceSubscriptions"));
    if kind.is_none() && method != ACK {
        return;
    }
    let key = format!("{META}subscriptionId");
    let id = params.get("_meta").get(&key);
    let Some((filter, is_acknowledged)) = listens.get_mut(&id.to_string()) else {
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
        *is_acknowledged = true;
    }
}
