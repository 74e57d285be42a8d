//! One file for each check.

pub mod batches;
pub mod errors;
pub mod ids;
pub mod invalid;
pub mod messages;
pub mod notifications;

use super::{Call, Check};
use crate::Rule;
use crate::judge::{Audit, Fault};

/// Bad input comes last: a late reply to it must not be taken for one to a notification.
pub static PLAIN: &[&Check] =
    &[&messages::CHECK, &ids::CHECK, &notifications::CHECK, &errors::CHECK, &batches::CHECK, &invalid::CHECK];

/// Judges that the call, which `what` describes, was refused with one of these codes.
pub fn expect_code(audit: &mut Audit, rule: &'static Rule, call: &Call, what: &str, codes: &[i128]) -> bool {
    audit.expect(rule, call.code().is_some_and(|code| codes.contains(&code)), || {
        let (node, outcome) = call.outcome();
        let wanted: Vec<_> = codes.iter().map(i128::to_string).collect();
        Fault::at(node, format!("{what} got {outcome}")).expected(format!("error {}", wanted.join(" or "))).got(outcome)
    })
}
