use std::time::Duration;

use serde_json::{Value, json};

use crate::CheckInfo;
use crate::jsonrpc::{Caller, Check, Kind, Turn, notification};
use crate::judge::{Audit, Fault};
use crate::session::Step;

rules! {
    SILENT: Error "J-notification", "JSON-RPC 2.0 §4.1",
        "A notification gets no response, not even an error.", "Send nothing for a message without an `id`, whether or not its method is known.";
}

pub static CHECK: Check = Check {
    info: CheckInfo { name: "jsonrpc-notifications", summary: "Notifications are not answered.", rules: &[&SILENT] },
    probe,
    audit,
};

/// A response that comes later still is found in a later exchange.
const GRACE: Duration = Duration::from_millis(5);

fn probe(caller: &mut dyn Caller) -> Step {
    for (method, params) in [("notifications/inspect/unknown", Value::Null), ("inspect/unknown", json!({"a": 1}))] {
        caller.with_sentinel(
            "notification",
            &format!("the notification {method}"),
            (&notification(method, params)).into(),
            GRACE,
        )?;
    }
    Ok(())
}

fn audit(turn: &Turn, audit: &mut Audit) {
    // An HTTP error status is how a transport refuses a notification, and its body may say why.
    let is_refused =
        turn.calls.iter().any(|call| call.kind == Kind::Notification && matches!(turn.status(call), Some(400..)));
    let answers = turn
        .strays
        .iter()
        .filter(|(stray, after_notification)| *after_notification && (!is_refused || !stray.get("error").exists()));
    let faults: Vec<_> = answers.map(|(stray, _)| Fault::at(*stray, "a notification was answered")).collect();
    let is_proven = turn.calls.iter().any(|call| call.kind == Kind::Notification)
        && turn.requests().any(|call| call.reply.exists());
    if is_proven || !faults.is_empty() {
        audit.expect_none(&SILENT, faults);
    }
}
