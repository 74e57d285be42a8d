use serde_json::{Value, json};

use super::{ANSWERED, embedding};
use crate::CheckInfo;
use crate::cgp::turn::Turn;
use crate::cgp::{Check, KINDS, Prober};
use crate::judge::{Audit, Fault};
use crate::session::Step;

rules! {
    ECHOED: Error "H4", "SPEC.md §3, H4; §3.2",
        "A request's `id` comes back verbatim on its `frames` or `error`, also with several in flight.",
        "Keep the id as an opaque string with its request, and copy it into whichever reply that request gets.";
    VERIFIED: Warning "H4-verify", "SPEC.md §9",
        "`verified` carries the `id` of its `verify`.", "Echo the id on `verified` too.";
    UNPARSED: Warning "H4-unparsed", "SPEC.md §3, H4",
        "The error for a bad request carries its `id`, if that could be read.", "Read the id before validating the rest of the request.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "correlation",
        summary: "Replies carry the id of their request.",
        rules: &[&ECHOED, &VERIFIED, &UNPARSED, &ANSWERED],
    },
    gate: |survey| survey.unless_declared("correlation"),
    probe,
    audit,
};

fn probe(prober: &mut Prober) -> Step {
    let long = "0123456789abcdef-".repeat(60);
    let ids = [
        "0",
        "007",
        "1e3",
        "123456789012345678901",
        "null",
        "Mixed-CASE",
        " padded ",
        "запрос-é-e\u{301}-😀",
        "a\"b\\c/d\te",
        &long,
    ];
    for id in ids {
        let request = json!({"type": "query", "id": id, "query": prober.query_with(json!({"max_frames": 1}))});
        prober.ask("query", &format!("query with the id {:?}", crate::clean::shorten(id, 30)), request)?;
    }
    for (index, changes) in likely_refused(prober).into_iter().enumerate() {
        for id in [format!("{index}.50"), format!("Ошибка {index}")] {
            let request = json!({"type": "query", "id": id, "query": prober.query_with(changes.clone())});
            prober.ask("query", &format!("query that may be refused, with the id {id:?}"), request)?;
        }
    }
    // Each is first asked alone, which shows whose frames a reply carries.
    let sizes = [3, 1, 0, 2].map(|max_frames| json!({"max_frames": max_frames}));
    for changes in &sizes {
        prober.query(changes.clone())?;
    }
    prober.ready()?;
    let requests = sizes.map(|changes| prober.envelope("query", "query", prober.query_with(changes)));
    let exchange = prober.attempt("in-flight", "four queries in flight", &requests);
    prober.commit(exchange);
    Ok(())
}

/// Well-formed queries that many providers answer with an error.
fn likely_refused(prober: &Prober) -> Vec<Value> {
    let unserved = KINDS.into_iter().find(|kind| prober.survey.kinds().all(|declared| declared != *kind));
    let too_long = embedding::declared_dimensions(&prober.survey).map(|length| embedding::vector(length + 1));
    let mut queries = vec![json!({"max_tokens": 1})];
    queries.extend(unserved.map(|kind| json!({"kinds": [kind]})));
    queries.extend(too_long.map(|vector| json!({"embedding": vector})));
    queries
}

fn audit(turn: &Turn, audit: &mut Audit) {
    for (index, pair) in turn.pairs.iter().enumerate().filter(|(_, pair)| pair.id().exists() && pair.reply().exists()) {
        let (sent, echoed) = (pair.id(), pair.reply().get("id"));
        let is_bad_input = turn.has_bad_input() && index == 0;
        let rule = match pair.reply().get("type").str() {
            _ if !pair.sent.body.is_utf8() => continue,
            // While replies are owed, this may be the late one to other bad input.
            _ if is_bad_input && (!pair.asks("query") || turn.survey.owed > 0 && echoed.value() != sent.value()) => {
                continue;
            }
            _ if is_bad_input && !echoed.is_set() => &UNPARSED,
            Some("verified") if !echoed.is_set() => &VERIFIED,
            _ => &ECHOED,
        };
        let holds = audit.expect(rule, echoed.value() == sent.value(), || {
            let problem = if echoed.is_set() { "another id" } else { "no id" };
            let kind = pair.reply().get("type");
            Fault::at(echoed, format!("the {kind} reply carries {problem}"))
                .expected(sent)
                .variety(format!("{kind}{problem}"))
        });
        if holds && is_bad_input {
            audit.held(&UNPARSED);
        } else if holds && pair.got("verified") {
            audit.held(&VERIFIED);
        }
        if pair.is_crossed {
            audit.broke(
                &ECHOED,
                Fault::at(echoed, format!("the reply with id {echoed} carries the frames of another query in flight")),
            );
        }
    }
}
