use super::is_complete;
use crate::CheckInfo;
use crate::jsonrpc::Turn;
use crate::judge::{Audit, Fault};
use crate::mcp::{Check, List, R5, Survey};

rules! {
    FIELDS: Error "M-cache-fields" [R5, R5], "server/utilities/caching",
        "Discovery, the four lists and `resources/read` carry `ttlMs` of 0 or more and a `cacheScope` of public or private.",
        "Add both members; `ttlMs: 0` and `private` are always safe.";
    SCOPE: Error "M-cache-scope" [R5, R5], "server/utilities/caching, Interaction with Pagination",
        "Every page of a list has the same `cacheScope`.", "Choose the scope for the list, not for the page.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-caching",
        summary: "Cacheable results say how they may be cached.",
        rules: &[&FIELDS, &SCOPE],
    },
    gate: |survey| survey.unless_revision(R5, R5),
    probe: |_| Ok(()),
    audit,
};

fn audit(survey: &Survey, turn: &Turn, audit: &mut Audit) {
    for call in turn.requests().filter(|call| is_complete(call) && turn.intent() != "unsupported-version") {
        let (method, list) = (call.method(), List::of(call.method()));
        if list.is_none() && !["server/discover", "resources/read"].contains(&method) {
            continue;
        }
        let (ttl, scope) = (call.result().get("ttlMs"), call.result().get("cacheScope"));
        audit.expect(&FIELDS, ttl.integer().is_some_and(|ttl| ttl >= 0), || {
            Fault::at(ttl, format!("{method} has no usable ttlMs")).expected("an integer, 0 or more")
        });
        let is_known = scope.is("public") || scope.is("private");
        audit.expect(&FIELDS, is_known, || {
            Fault::at(scope, format!("{method} has no usable cacheScope")).expected("public or private")
        });
        let first = list.and_then(|(index, _)| survey.lists[index].cache_scope.as_deref());
        if let Some(first) = first.filter(|_| is_known && turn.intent() == "list") {
            audit.expect(&SCOPE, scope.is(first), || {
                Fault::at(scope, format!("{} has another cacheScope than page 1", turn.probe())).expected(first)
            });
        }
    }
}
