use crate::engine::judge::{Audit, Fault};
use crate::jsonrpc::matching::{Kind, Matched};

rules! {
    pub SILENT: Error "J-notification", "JSON-RPC 2.0 §4.1",
        "A notification gets no response, not even an error.",
        "Send nothing for a message without an `id`, whether or not its method is known.";
}

pub fn observe(matched: &Matched, audit: &mut Audit) {
    // An HTTP error status is how a transport refuses a notification, and its body may say why.
    let is_refused =
        matched.calls.iter().any(|call| call.kind == Kind::Notification && matches!(matched.status(call), Some(400..)));
    let answers = matched
        .strays
        .iter()
        .filter(|(stray, after_notification)| *after_notification && (!is_refused || !stray.get("error").exists()));
    let faults: Vec<_> = answers.map(|(stray, _)| Fault::at(*stray, "a notification was answered")).collect();
    let is_proven = matched.calls.iter().any(|call| call.kind == Kind::Notification)
        && matched.requests().any(|call| call.reply.exists());
    if is_proven || !faults.is_empty() {
        audit.expect_none(&SILENT, faults);
    }
}
