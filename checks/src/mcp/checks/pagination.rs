use serde_json::json;

use crate::CheckInfo;
use crate::fingerprint::fingerprint;
use crate::jsonrpc::checks::expect_code;
use crate::jsonrpc::{Call, Caller, INVALID_PARAMS, Turn};
use crate::judge::{Audit, Fault};
use crate::mcp::inventory::{Listing, PagePrint};
use crate::mcp::{Check, LISTS, List, Prober, Survey};
use crate::session::Step;

rules! {
    LOOP: Error "M-cursor-loop", "server/utilities/pagination",
        "Following `nextCursor` never leads back to a cursor that was already followed.", "Advance the cursor, and leave `nextCursor` out on the last page.";
    ENDS: Warning "M-list-ends", "server/utilities/pagination",
        "A list ends within 2,500 pages, 100,000 items and three timeouts. What lies beyond is not judged.", "Leave `nextCursor` out on the last page.";
    STABLE: Warning "M-cursor-stable", "server/utilities/pagination, Implementation Guidelines",
        "A cursor gives the same page again, and no item is on two pages.", "Make the cursor name a place in a fixed order.";
    BAD_CURSOR: Warning "M-bad-cursor", "server/utilities/pagination, Error Handling",
        "A cursor that the server never gave gets -32602.", "Refuse a cursor that does not decode.";
    ANNOUNCED: Warning "M-list-changed" [R1, R4], "server/tools, resources and prompts: List Changed Notification",
        "With `listChanged` declared, a change of the list is announced.", "Send the `list_changed` notification, or stop declaring `listChanged`.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-pagination",
        summary: "Every page of every list can be reached.",
        rules: &[&LOOP, &ENDS, &STABLE, &BAD_CURSOR, &ANNOUNCED],
    },
    gate: |survey| {
        (!LISTS.iter().any(|list| survey.declares(list.capability))).then(|| "not declared: any list".into())
    },
    probe,
    audit,
};

fn probe(prober: &mut Prober) -> Step {
    for (index, list) in LISTS.iter().enumerate() {
        if prober.survey.lists[index].pages.is_empty() {
            continue;
        }
        let method = list.method;
        if let Some(cursor) = prober.survey.lists[index].second_cursor.clone() {
            prober.call("same-cursor", &format!("{method}, page 2 again"), method, json!({"cursor": cursor}))?;
        }
        prober.call(
            "unknown-cursor",
            &format!("{method} with a cursor that it never gave"),
            method,
            json!({"cursor": "!inspect: no such cursor!"}),
        )?;
        // Over HTTP an announcement may wait for a stream that is not open.
        if !prober.session.is_http()
            && !prober.is_modern()
            && prober.survey.capability(list.capability).get("listChanged").is_true()
        {
            prober.call("relist", &format!("{method} again"), method, json!({}))?;
        }
    }
    Ok(())
}

fn audit(survey: &Survey, turn: &Turn, audit: &mut Audit) {
    let Some(call) = turn.calls.first().filter(|call| call.reply.exists()) else { return };
    let Some((index, list)) = List::of(call.method()) else { return };
    let (listing, items) = (&survey.lists[index], call.result().get(list.member));
    let is_as_before = |page: usize| {
        call.succeeded()
            && listing.pages.get(page).is_none_or(|before| before.set == PagePrint::of(list.keys(call.result())).set)
    };
    let is_announced =
        listing.was_announced || turn.initiatives().any(|message| message.method().ends_with("/list_changed"));
    match turn.intent() {
        "list" | "list-limit" if call.succeeded() => audit_page(turn, call, list, listing, audit),
        "same-cursor" if !is_announced => {
            audit.expect(&STABLE, is_as_before(1), || {
                Fault::at(call.outcome().0, format!("{} differs from the first time", turn.probe()))
            });
        }
        "unknown-cursor" => _ = expect_code(audit, &BAD_CURSOR, call, turn.probe(), &[INVALID_PARAMS]),
        "relist" if call.succeeded() => {
            audit.expect(&ANNOUNCED, is_as_before(0) || is_announced, || {
                Fault::at(items, format!("{} changed without an announcement", list.method))
            });
        }
        _ => {}
    }
}

fn audit_page(turn: &Turn, call: &Call, list: &List, listing: &Listing, audit: &mut Audit) {
    let next = call.result().get("nextCursor");
    let loops = next
        .str()
        .is_some_and(|next| call.params().get("cursor").is(next) || listing.cursors.contains(&fingerprint(next)));
    if !audit.expect(&LOOP, !loops, || Fault::at(next, format!("{} leads back to the cursor {next}", turn.probe()))) {
        return;
    }
    if next.str().is_none() || turn.intent() == "list-limit" {
        audit
            .expect(&ENDS, next.str().is_none(), || Fault::at(next, format!("{} is still not the last", turn.probe())));
    }
    if call.params().get("cursor").exists() {
        let keys = call.result().get(list.member).items().map(|item| item.get(list.key));
        let repeated = keys.filter(|key| key.str().is_some_and(|key| listing.has(key)));
        audit.expect_none(
            &STABLE,
            repeated.map(|key| Fault::at(key, format!("{key} is on more than one page of {}", list.method))),
        );
    }
}
