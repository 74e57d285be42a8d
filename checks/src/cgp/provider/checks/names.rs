//! The open vocabularies: names without a namespace belong to the protocol.

use crate::cgp::provider::matching::Matched;
use crate::cgp::provider::opening::LATER_MINOR;
use crate::cgp::provider::survey::Survey;
use crate::cgp::wire::VERSION;
use crate::engine::judge::{Audit, Fault};

rules! {
    pub NAMESPACED: Error "U3", "SPEC.md §4.1; §10; §13, U3",
        "An egress scope or an error code is one of the protocol's own, or `vendor:name`.",
        "Use one of the protocol's names, or add a prefix and a colon.";
    pub RELATION: Warning "U3-relation", "SPEC.md §8.1; §13, U3",
        "A relation's `rel` has a namespace.",
        "Use a published name such as `code.calls`, or one of your own such as `acme:owns`.";
}

const CODES: [&str; 8] = [
    "bad_request",
    "unsupported_kind",
    "unsupported_representation",
    "incompatible_version",
    "budget_unsatisfiable",
    "unavailable",
    "shutting_down",
    "internal",
];

pub fn is_namespaced(name: &str) -> bool {
    name.split_once(':').is_some_and(|(vendor, rest)| !vendor.is_empty() && !rest.is_empty())
}

/// A later minor may add codes. A provider that only echoes the host's version does not speak one.
fn speaks_later_minor(survey: &Survey) -> bool {
    let version = survey.ack().get("protocol_version").str();
    version.is_some_and(|version| ![VERSION, LATER_MINOR].contains(&version.trim_end_matches("-draft")))
}

pub fn observe_codes(matched: &Matched, audit: &mut Audit) {
    let errors = matched.exchange.messages().map(|(_, body)| body.json()).filter(|reply| reply.get("type").is("error"));
    for code in errors.map(|error| error.get("code")) {
        let Some(name) = code.str() else { continue };
        if CODES.contains(&name) || is_namespaced(name) {
            audit.held_in_passing(&NAMESPACED);
        } else if !name.contains(':') && speaks_later_minor(matched.survey) {
            audit.left_out(&NAMESPACED, || format!("the error code {code} may be one of its later minor version"));
        } else {
            let fault = Fault::at(code, format!("the error code {code} is neither the protocol's nor namespaced"));
            let fix = format!("Use {}, or add a prefix and a colon.", CODES.join(", "));
            audit.broke(&NAMESPACED, fault.expected("vendor:name").cause(name).fix(fix));
        }
    }
}

pub fn observe_relations(matched: &Matched, audit: &mut Audit) {
    for rel in matched.frames().flat_map(|frame| frame.get("relations").items()).map(|relation| relation.get("rel")) {
        let Some(name) = rel.str() else { continue };
        // §8.1 itself writes a provider's own relation with a dot.
        if is_namespaced(name) || !name.contains(':') && is_namespaced(&name.replacen('.', ":", 1)) {
            audit.held_in_passing(&RELATION);
        } else {
            let fault = Fault::at(rel, format!("the relation {rel} has no namespace")).expected("vendor:name");
            audit.broke(&RELATION, fault.cause(name).of_the_provider());
        }
    }
}
