use std::time::Duration;

use serde_json::json;

use crate::CheckInfo;
use crate::jsonrpc::{Caller, Turn, notification};
use crate::judge::{Audit, Fault};
use crate::mcp::{Check, Prober, R5, Survey};
use crate::session::Step;

rules! {
    IGNORED: Warning "M-cancel-unknown", "basic/utilities/cancellation, Error Handling",
        "A cancellation of an unknown or finished request, or a malformed one, is ignored.", "Look the request up, and do nothing if it is not running.";
}

pub static CHECK: Check = Check {
    info: CheckInfo { name: "mcp-cancellation", summary: "Pointless cancellations do no harm.", rules: &[&IGNORED] },
    // There, closing the stream is the cancellation.
    gate: |survey| {
        (survey.revision == R5 && survey.unless_streamable_http().is_none()).then(|| "other transport".into())
    },
    probe,
    audit,
};

fn probe(prober: &mut Prober) -> Step {
    for (intent, what, params) in [
        ("cancel", "cancelling an unknown request", json!({"requestId": "inspect-never-sent"})),
        ("cancel", "cancelling a finished request", json!({"requestId": 2, "reason": "too late"})),
        ("bad-cancel", "a malformed cancellation", json!({"requestId": {"not": "an id"}})),
    ] {
        if prober
            .with_sentinel(intent, what, (&notification("notifications/cancelled", params)).into(), Duration::ZERO)?
            .is_broken()
        {
            break;
        }
    }
    Ok(())
}

fn audit(_: &Survey, turn: &Turn, audit: &mut Audit) {
    let Some(last) = turn.calls.last().filter(|_| ["cancel", "bad-cancel"].contains(&turn.intent())) else { return };
    let is_answered = turn.calls[0].reply.exists() && !turn.calls[0].is_posted();
    audit.expect(
        &IGNORED,
        turn.requests().any(|sentinel| sentinel.reply.exists()) && !is_answered,
        || match is_answered {
            true => Fault::at(turn.calls[0].reply, format!("{} was answered", turn.probe())),
            false => Fault::new(format!("no answer after {}: {}", turn.probe(), turn.silence(last))),
        },
    );
}
