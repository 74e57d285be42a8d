//! The rule of `consent-scope` that the pipe cannot show.

use crate::cgp::Survey;
use crate::judge::{Fault, Judge};
use crate::transcript::{Exchange, Traffic};

rules! {
    pub STAYS_LOCAL: Error "C3", "SPEC.md §4, C3",
        "A provider that declares `egress: false` does not try to reach another machine.",
        "Declare `egress: true` with its scopes, or remove the call, including telemetry and update checks.";
}

pub fn audit(survey: &Survey, watched: &Result<Traffic, String>, judge: &mut Judge) {
    let check = super::consent::CHECK.info.name;
    let exchange = Exchange::new(check, "egress", "watching its network");
    let mut audit = judge.audit(check, &exchange);
    let traffic = match watched {
        Err(reason) => return audit.cannot_judge(&STAYS_LOCAL, || format!("not watched: {reason}")),
        Ok(_) if !survey.is_acknowledged() => return,
        Ok(_) if survey.ack().get("provider").get("data_flow").get("egress").is_true() => {
            return audit.cannot_judge(&STAYS_LOCAL, || "it declares `egress: true`".into());
        }
        Ok(traffic) => traffic,
    };
    let (local, leaving): (Vec<_>, Vec<_>) = traffic.attempts.iter().partition(|attempt| attempt.is_loopback);
    if leaving.is_empty() && traffic.is_partial {
        return audit.cannot_judge(&STAYS_LOCAL, || "not watched: some of its packets were missed".into());
    }
    if let Some(name) = local.iter().find_map(|attempt| attempt.lookup.as_ref()) {
        audit.left_out(&STAYS_LOCAL, || format!("it asked a resolver on loopback for {name}, and got no address"));
    }
    let faults = leaving.into_iter().map(|attempt| {
        let lookup = attempt.lookup.as_ref().map_or(String::new(), |name| format!(", to look up {name}"));
        let what = format!("{} over {}{lookup}", attempt.destination, attempt.carrier);
        Fault::new(format!("it declares `egress: false` and tried to reach {what}")).variety(what)
    });
    audit.expect_none(&STAYS_LOCAL, faults);
}
