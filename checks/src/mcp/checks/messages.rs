use super::{always, is_complete};
use crate::CheckInfo;
use crate::fingerprint::fingerprint;
use crate::json::Node;
use crate::jsonrpc::{Call, Incoming, Kind, Turn};
use crate::judge::{Audit, Fault};
use crate::mcp::{Check, R4, R5, Survey, misfits};

rules! {
    SHAPE: Error "M-shape", "schema",
        "Every result and notification fits the schema of the agreed revision, URI and base64 formats included.",
        "Correct the member that the finding names. Leave an optional member out instead of sending null.";
    META_KEY: Error "M-meta-key" [R3, R5], "basic/index, _meta",
        "A `_meta` key is an optional dotted prefix with a slash, and a name that starts and ends with a letter or digit.",
        "Name it like `com.example/trace-id`.";
    REQUEST_ID: Error "M-request-id" [R1, R4], "basic/index, Requests",
        "The server's own requests have a string or integer id that it has not used before.", "Take ids from a counter.";
    NO_REQUESTS: Error "M-no-requests" [R5, R5], "basic/transports/stdio; basic/transports/streamable-http",
        "The server sends no requests.", "Ask for input with an `input_required` result.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "mcp-messages",
        summary: "Every message has the shape that its revision gives it.",
        rules: &[&SHAPE, &META_KEY, &REQUEST_ID, &NO_REQUESTS],
    },
    gate: always,
    probe: |_| Ok(()),
    audit,
};

/// These have rules of their own.
const JUDGED_ELSEWHERE: [&str; 3] = ["resultType", "ttlMs", "cacheScope"];
const MAX_REMEMBERED_IDS: usize = 100_000;

fn audit(survey: &Survey, turn: &Turn, audit: &mut Audit) {
    // The answer to an impossible version is of another revision.
    let results = turn
        .calls
        .iter()
        .filter(|call| call.kind == Kind::Request && call.succeeded() && !turn.intent().ends_with("-version"));
    for call in results {
        let found = misfits(survey.revision, shape_of(survey, call), call.result());
        audit.expect_none(
            &SHAPE,
            found.into_iter().filter(|m| !JUDGED_ELSEWHERE.contains(&m.node.key())).map(|m| m.fault()),
        );
        audit_meta(call.result(), 4, audit);
    }
    turn.initiatives().for_each(|message| audit_initiative(survey, message, audit));
    if turn.requests().any(|call| call.reply.exists()) {
        let requests = turn.initiatives().filter(|message| message.is_request());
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
        "tools/call" if survey.revision == R4 && call.result().get("task").exists() => "TaskCreated",
        _ if survey.revision == R5 && call.result().get("resultType").is("input_required") => "InputRequired",
        _ if survey.revision == R5 && !is_complete(call) => "Result",
        method => method,
    }
}

fn audit_initiative(survey: &Survey, message: &Incoming, audit: &mut Audit) {
    let (id, params, method) = (message.node.get("id"), message.node.get("params"), message.method());
    audit_meta(params, 1, audit);
    if method.starts_with("notifications/") {
        let needs_params = params.exists() || crate::mcp::SHAPES.find(method).is_some();
        let found = if needs_params { misfits(survey.revision, method, params) } else { Vec::new() };
        let with_id = id.exists().then(|| Fault::at(id, format!("the notification {method} has an id")));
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
            Fault::at(entry, format!("the _meta key {:?} is malformed", entry.key())).variety("")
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

pub fn is_meta_key(key: &str) -> bool {
    let is_word = |word: &str, first: fn(&char) -> bool, inner: &str| {
        word.starts_with(|c| first(&c))
            && word.ends_with(|c: char| c.is_ascii_alphanumeric())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || inner.contains(c))
    };
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(|prefix| prefix.split('.').all(|label| is_word(label, char::is_ascii_alphabetic, "-")))
        && (name.is_empty() || is_word(name, char::is_ascii_alphanumeric, "-_."))
}
