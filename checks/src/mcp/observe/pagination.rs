use crate::basics::fingerprint::fingerprint;
use crate::engine::judge::{Audit, Fault};
use crate::jsonrpc::matching::{Call, Matched};
use crate::mcp::surface::inventory::{List, Listing};
use crate::mcp::surface::survey::Survey;

rules! {
    pub LOOP: Error "M-cursor-loop", "server/utilities/pagination",
        "Following `nextCursor` never leads back to a cursor that was already followed.",
        "Advance the cursor, and leave `nextCursor` out on the last page.";
    pub STABLE: Warning "M-cursor-stable", "server/utilities/pagination, Implementation Guidelines",
        "A cursor gives the same page again, and no item is on two pages.",
        "Make the cursor name a place in a fixed order.";
}

pub fn observe(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    for call in matched.requests().filter(|call| call.succeeded()) {
        let Some(((_, list), earlier)) = List::of(call.method()).zip(survey.earlier_pages(call)) else { continue };
        let next = call.result().get("nextCursor");
        let page = earlier.cursors.len() + 2;
        let fault = || Fault::at(next, format!("{}, page {page} leads back to the cursor {next}", list.method));
        if audit.expect(&LOOP, !leads_back(call, earlier), fault) {
            let keys = call.result().get(list.member).items().map(|item| item.get(list.key));
            let repeated = keys.filter(|key| key.str().is_some_and(|key| earlier.has(key)));
            let fault = |key| Fault::at(key, format!("{key} is on more than one page of {}", list.method));
            audit.expect_none(
                &STABLE,
                repeated.map(|key| fault(key).fix("Start a page after the last item of the one before.")),
            );
        }
    }
}

pub fn leads_back(call: &Call, earlier: &Listing) -> bool {
    let is_followed = |next| call.params().get("cursor").is(next) || earlier.cursors.contains(&fingerprint(next));
    call.result().get("nextCursor").str().is_some_and(is_followed)
}
