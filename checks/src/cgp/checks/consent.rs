use super::egress::STAYS_LOCAL;
use crate::CheckInfo;
use crate::cgp::Check;
use crate::cgp::turn::Turn;
use crate::judge::{Audit, Fault};

rules! {
    NAMED: Error "U3", "SPEC.md §4.1; §13, U3",
        "An egress scope is one of the four base scopes, or `vendor:name`.",
        "Use local-only, org-tenant, third-party-index or third-party-model, or add a prefix and a colon.";
    CONSISTENT: Error "C5", "SPEC.md §4, C5",
        "Any scope but `local-only` comes with `egress: true`.",
        "Declare `egress: true` if content leaves the machine; otherwise drop the scope.";
}

pub static CHECK: Check = Check {
    gate: |survey| {
        let scopes = survey.ack().get("provider").get("data_flow").get("egress_scopes");
        (scopes.items().len() == 0).then(|| "not declared: `egress_scopes`".into())
    },
    ..Check::passive(
        CheckInfo {
            name: "consent-scope",
            summary: "The declared egress scopes are well formed, and they and any watched traffic agree with `egress`.",
            rules: &[&NAMED, &CONSISTENT, &STAYS_LOCAL],
        },
        audit,
    )
};

const BASE_SCOPES: [&str; 4] = ["local-only", "org-tenant", "third-party-index", "third-party-model"];

fn audit(turn: &Turn, audit: &mut Audit) {
    for pair in turn.pairs.iter().filter(|pair| pair.got("handshake_ack")) {
        let flow = pair.reply().get("provider").get("data_flow");
        for scope in flow.get("egress_scopes").items() {
            let name = scope.str().unwrap_or_default();
            let is_namespaced =
                name.split_once(':').is_some_and(|(vendor, rest)| !vendor.is_empty() && !rest.is_empty());
            audit.expect(&NAMED, BASE_SCOPES.contains(&name) || is_namespaced, || {
                Fault::at(scope, format!("the scope {scope} is neither a base scope nor namespaced"))
                    .expected("vendor:name")
            });
            audit.expect(&CONSISTENT, name == "local-only" || flow.get("egress").is_true(), || {
                Fault::at(flow.get("egress"), format!("the off-machine scope {scope} is declared without egress"))
                    .expected(true)
            });
        }
    }
}
