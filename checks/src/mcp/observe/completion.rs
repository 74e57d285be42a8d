use crate::engine::judge::{Audit, Fault};
use crate::jsonrpc::matching::Matched;
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::revisions::Feature;

rules! {
    pub LIMIT: Warning "M-completion-limit" [!Feature::CompletionLimitInSchema],
        "server/utilities/completion, Completion Results",
        "A completion has at most 100 values. From 2026-07-28 the schema says so.",
        "Cut the list, and set `hasMore`.";
}

const MAX_VALUES: usize = 100;

pub fn observe(_: &Survey, matched: &Matched, audit: &mut Audit) {
    for call in matched.requests().filter(|call| call.method() == "completion/complete" && call.succeeded()) {
        let values = call.result().get("completion").get("values");
        let count = values.items().len();
        audit.expect(&LIMIT, count <= MAX_VALUES, || {
            Fault::at(values, format!("a completion has {count} values")).expected("at most 100").got(count)
        });
    }
}
