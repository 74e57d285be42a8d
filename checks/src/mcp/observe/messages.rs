use crate::basics::fingerprint::fingerprint;
use crate::engine::judge::{Audit, Fault};
use crate::json::Node;
use crate::jsonrpc::matching::{Call, Incoming, Matched};
use crate::mcp::surface::survey::Survey;
use crate::mcp::wire::messages::{is_complete, is_meta_key};
use crate::mcp::wire::revisions::Feature;
use crate::mcp::wire::shapes::{SHAPES, misfits};

rules! {
    pub SHAPE: Error "M-shape", "schema",
        "Every result and notification fits the schema of the agreed revision, URI and base64 formats included.",
        "Correct the member that the finding names. Leave an optional member out instead of sending null.";
    pub META_KEY: Error "M-meta-key" [Feature::MetaKeys], "basic/index, _meta",
        "A `_meta` key is an optional dotted prefix with a slash, and a name that starts and ends with a letter or \
         digit.",
        "Name it like `com.example/trace-id`.";
    pub REQUEST_ID: Error "M-request-id" [Feature::ServerRequests], "basic/index, Requests",
        "The server's own requests have a string or integer id that it has not used before.",
        "Take ids from a counter.";
    pub NO_REQUESTS: Error "M-no-requests" [!Feature::ServerRequests],
        "basic/transports/stdio; basic/transports/streamable-http",
        "The server sends no requests.",
        "Ask for input with an `input_required` result.";
}

/// These have rules of their own.
const JUDGED_ELSEWHERE: [&str; 3] = ["resultType", "ttlMs", "cacheScope"];
const MAX_REMEMBERED_IDS: usize = 100_000;

pub fn observe(survey: &Survey, matched: &Matched, audit: &mut Audit) {
    for call in matched.requests().filter(|call| call.succeeded() && survey.is_in_revision(call)) {
        let found = misfits(survey.revision, shape_of(survey, call), call.result());
        audit.expect_none(
            &SHAPE,
            found.into_iter().filter(|m| !JUDGED_ELSEWHERE.contains(&m.node.key())).map(|m| m.fault()),
        );
        audit_meta(call.result(), 4, audit);
    }
    matched.initiatives().for_each(|message| audit_initiative(survey, message, audit));
    if matched.requests().any(|call| call.reply.exists()) {
        let requests = matched.initiatives().filter(|message| message.is_request());
        audit.expect_none(
            &NO_REQUESTS,
            requests.map(|request| {
                Fault::at(request.node.get("method"), format!("it sent the request {}", request.method()))
            }),
        );
    }
}

fn shape_of<'e>(survey: &Survey, call: &Call<'e>) -> &'e str {
    match call.method() {
        "tasks/result" => "tools/call",
        "tools/call" if survey.has(Feature::Tasks) && call.result().get("task").exists() => "TaskCreated",
        _ if survey.has(Feature::ResultTypes) && call.result().get("resultType").is("input_required") => {
            "InputRequired"
        }
        _ if survey.has(Feature::ResultTypes) && !is_complete(call) => "Result",
        method => method,
    }
}

fn audit_initiative(survey: &Survey, message: &Incoming, audit: &mut Audit) {
    let (id, params, method) = (message.node.get("id"), message.node.get("params"), message.method());
    audit_meta(params, 1, audit);
    if method.starts_with("notifications/") {
        let needs_params = params.exists() || SHAPES.find(method).is_some();
        let found = if needs_params { misfits(survey.revision, method, params) } else { Vec::new() };
        let with_id = id.exists().then(|| {
            Fault::at(id, format!("the notification {method} has an id")).fix("Leave `id` off a notification.")
        });
        audit.expect_none(&SHAPE, found.into_iter().map(|misfit| misfit.fault()).chain(with_id));
    } else if message.is_request() {
        let ids = &mut survey.notes.borrow_mut().request_ids;
        let is_new = ids.len() >= MAX_REMEMBERED_IDS || ids.insert(fingerprint(id.value()));
        audit.expect(&REQUEST_ID, is_new && (id.str().is_some() || id.integer().is_some()), || {
            Fault::at(id, format!("its request {method} has {} id {id}", if is_new { "the" } else { "the used" }))
        });
    }
}

/// Looks for `_meta` where the protocol puts it, and not inside schemas or data.
fn audit_meta(node: Node, depth: usize, audit: &mut Audit) {
    for entry in node.get("_meta").members() {
        audit.expect(&META_KEY, is_meta_key(entry.key()), || {
            Fault::at(entry, format!("the _meta key {:?} is malformed", entry.key())).cause("")
        });
    }
    if depth > 1 {
        let parts =
            ["tools", "resources", "resourceTemplates", "prompts", "contents", "messages", "content", "resource"]
                .map(|m| node.get(m));
        for part in parts.into_iter().filter(|part| part.exists()) {
            part.items().chain([part]).for_each(|inner| audit_meta(inner, depth - 1, audit));
        }
    }
}
