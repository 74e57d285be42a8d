use crate::CheckInfo;
use crate::json::Node;
use crate::jsonrpc::{Check, Dialect, Incoming, Turn};
use crate::judge::{Audit, Fault};
use crate::transcript::{Body, Ending, Event};

rules! {
    FRAMING: Error "J-framing", "JSON-RPC 2.0 §2; MCP basic/transports",
        "Everything on stdout, and each HTTP reply or event, is one JSON message in UTF-8.",
        "Send logs and banners to stderr, and write each message compactly with its delimiter.";
    ENVELOPE: Error "J-envelope", "JSON-RPC 2.0 §4, §5",
        "A message has `jsonrpc: \"2.0\"`, and is a request, a notification, or a response with an id and either a result or an error.",
        "Write `jsonrpc` on every message, and leave out whichever of `result` and `error` does not apply, even as null.";
    ERROR_OBJECT: Error "J-error-object", "JSON-RPC 2.0 §5.1",
        "An error has an integer code and a string message.", "Send `{\"code\": <integer>, \"message\": <string>}`; anything else goes in `data`.";
    UNIQUE_KEYS: Warning "J-unique-keys", "RFC 8259 §4",
        "No object has the same member twice.", "Write each member once: parsers disagree on which one counts.";
}

pub static CHECK: Check = Check {
    info: CheckInfo {
        name: "jsonrpc-messages",
        summary: "All output is JSON-RPC 2.0.",
        rules: &[&FRAMING, &ENVELOPE, &ERROR_OBJECT, &UNIQUE_KEYS],
    },
    probe: |_| Ok(()),
    audit,
};

fn audit(turn: &Turn, audit: &mut Audit) {
    for event in &turn.exchange.events {
        if let Event::Unframed { problem, .. } = event {
            audit.broke(&FRAMING, Fault::new(problem).variety("unframed"));
        }
    }
    if turn.exchange.ending == Ending::Flooded {
        audit.broke(&FRAMING, Fault::new("it floods its output with messages that answer nothing").variety("flood"));
    }
    turn.bodies.iter().for_each(|(_, body)| audit_body(turn.dialect, body, audit));
    turn.incoming.iter().for_each(|message| audit_envelope(turn.dialect, message, audit));
}

fn audit_body(dialect: Dialect, body: &Body, audit: &mut Audit) {
    // JSON-RPC alone says nothing of lines, so nothing of empty ones.
    if body.is_blank() && dialect == Dialect::Plain {
        return;
    }
    audit.expect_none(&FRAMING, Fault::unless_json(body));
    let Ok(parsed) = body.parsed() else { return };
    audit.expect_none(
        &UNIQUE_KEYS,
        parsed.repeated_key.iter().map(|key| Fault::of(body, format!("an object has the member {key:?} twice"))),
    );
    let is_batch = body.json().items().len() > 0 && dialect != Dialect::Mcp { batches: false };
    if !body.json().is_object() && !is_batch {
        audit.broke(&ENVELOPE, Fault::of(body, "it wrote JSON that is no message").variety("outline"));
    }
}

fn audit_envelope(dialect: Dialect, message: &Incoming, audit: &mut Audit) {
    let node = message.node;
    let [version, id, method, params, result, error] =
        ["jsonrpc", "id", "method", "params", "result", "error"].map(|m| node.get(m));
    let mut faults = Vec::new();
    let mut require = |holds: bool, node, message: &str| faults.extend((!holds).then(|| Fault::at(node, message)));
    require(version.is("2.0"), version, "a message lacks `jsonrpc: \"2.0\"`");
    if method.exists() {
        require(method.str().is_some(), method, "a method is not a string");
        require(
            !params.exists() || params.is_object() || params.is_array(),
            params,
            "`params` is neither an object nor an array",
        );
    } else if version.exists() || message.is_response() {
        require(result.exists() || error.exists(), result, "a response has neither a result nor an error");
        require(!result.exists() || !error.exists(), error, "a response has both a result and an error");
        // MCP lets the error for an unreadable request go without an id.
        require(id.exists() || error.exists() && dialect != Dialect::Plain, id, "a response has no id");
    }
    audit.expect_none(&ENVELOPE, faults);
    if error.is_set() {
        audit.expect_none(&ERROR_OBJECT, error_faults(error));
    }
}

fn error_faults(error: Node<'_>) -> impl Iterator<Item = Fault<'_>> {
    let (code, message) = (error.get("code"), error.get("message"));
    let code = code.integer().is_none().then(|| Fault::at(code, "an error has no integer code").expected("an integer"));
    code.into_iter()
        .chain(message.str().is_none().then(|| Fault::at(message, "an error has no message").expected("a string")))
}
