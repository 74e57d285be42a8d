//! The Python SDK, and FastMCP, which is built on it and so has its quirks too.

use super::common::*;
use super::sign::{ANYTHING, Said, Sign, sign};
use super::table::{Row, Sdk, row};

const INVALID_PARAMETERS: &str = r#""code":-32602,"message":"Invalid request parameters","data":"""#;
const TOOL_ERROR: Sign = sign(TOOL_CALL, &[r#""isError":true"#]);
const WRAPPED: Sign = Sign { asked: &[TOOL_CALL[0], r#""method":"tasks/"#], said: Said::Wrapped };
const UNWRAP: &str = "Let the tool return a Pydantic model in place of a string, a number or a list.";
const PRIME: &str = "Pass an `event_store` where you make the server or its HTTP app.";

const HTTP_1: Sign = sign(ANYTHING, &[r#""id":"server-error","error":"#]);
const REFUSED_1: Sign = sign(POST, &[r#""id":"server-error"*"Validation error: *for JSONRPCMessage"#]);
const UNKNOWN_METHOD_1: Sign = sign(UNKNOWN_METHOD, &[INVALID_PARAMETERS]);
/// The decorators name the schema that they make from a function.
const DECORATED_1: Sign = sign(TOOL_LIST, &[r#"Arguments","type":"object"}"#]);
/// Such a version checks the origin of a local server by itself.
const RECENT_1: Sign = sign(ANYTHING, &[r#""protocolVersion":"2025-11-25""#, "Supported versions: *2025-11-25"]);
const PROMPT_ERROR_1: Sign = sign(
    PROMPT_GET,
    &[r#""code":0,"message":"Unknown prompt: "#, r#""code":0,"message":"*Missing required arguments: {"#],
);
const MISSING_1: Sign = sign(RESOURCE_READ, &[r#""code":0,"message":"Unknown resource: "#]);
const LOGGED_1: Sign = sign(ANYTHING, &[r#""logger":"mcp.server.exception_handler""#]);
const ID_PARSED: Sign = sign(&[r#""id":"0""#, r#""id":"9000"#], &[r#""id":0,"#, r#""id":9000"#]);
const GUARD_1: &str = "Upgrade to 1.30.0, and give the session manager `security_settings` if you make it yourself.";
const KEEP_IDS: &str = "Upgrade to 1.13.1 or later.";

pub const ONE: Sdk = Sdk {
    name: "Python SDK 1.x",
    source: "PyPI `mcp` 1.9.4, 1.13.1, 1.21.2 and 1.30.0",
    signs: &[
        UNKNOWN_METHOD_1,
        sign(
            ANYTHING,
            &[r#""capabilities":{"experimental":{"#, r#""id":"server-error""#, "mcp.server.exception_handler"],
        ),
    ],
    rows: &[
        row("J-answered", ID_PARSED).advice(KEEP_IDS),
        row("J-batch", BATCH_DROPPED),
        row("J-batch", REFUSED_1),
        row("J-id", HTTP_1),
        row("J-id", ID_PARSED).advice(KEEP_IDS),
        row("J-invalid-code", REFUSED_1),
        row("J-once", ID_PARSED).advice(KEEP_IDS),
        row("J-survives", sign(&["^\u{fffd}"], &["^exited*UnicodeDecodeError"])).advice("Upgrade to 1.30.0."),
        row("J-unknown-method", UNKNOWN_METHOD_1),
        row("M-bad-cursor", ANY_LIST).given(&[DECORATED_1]),
        // The one handler of the low-level server that cannot ask for its request.
        row("M-bad-cursor", whole_list(&[r#""resources/templates/list""#])),
        // A batch is legal in one revision, and is logged like any other line that it cannot read.
        row("M-declared", Sign { asked: BATCH, ..LOGGED_1 }),
        row("M-declared-bad-input", LOGGED_1),
        row("M-missing-resource-early", MISSING_1).given(&[DECORATED_1]),
        unguarded_1("M-origin").unless(&[ORIGIN_REFUSED, DECORATED_1, FASTMCP_META]),
        unguarded_1("M-origin").unless(&[ORIGIN_REFUSED, RECENT_1, FASTMCP_META]),
        unguarded_1("M-origin-gaps").unless(&[ORIGIN_REFUSED, DECORATED_1, FASTMCP_META]),
        unguarded_1("M-origin-gaps").unless(&[ORIGIN_REFUSED, RECENT_1, FASTMCP_META]),
        row("M-output-text", WRAPPED).given(&[DECORATED_1]).advice(UNWRAP),
        row("M-prompt-errors", PROMPT_ERROR_1).given(&[DECORATED_1]),
        row("M-stream-primed", STREAM).given(&[HTTP_1]).advice(PRIME),
        // Whatever the author's handler raises becomes a result.
        row("M-unknown-tool", TOOL_ERROR),
    ],
};

const fn unguarded_1(rule: &'static str) -> Row {
    row(rule, ORIGIN_ADMITTED).given(&[HTTP_1]).guard(GUARD_1)
}

const HTTP_2: Sign = sign(POST, &[r#""code":-32600,"message":"Body must be a single JSON-RPC "#]);
const BATCH_REFUSED_2: Sign = Sign { asked: BATCH, ..HTTP_2 };
const UNKNOWN_TOOL_2: Sign = sign(TOOL_CALL, &[r#"[{"text":"Unknown tool: inspect_no_such_tool","type":"text"}]"#]);
const MISSING_2: Sign = sign(RESOURCE_READ, &[r#""code":-32602,"message":"Unknown resource: *","data":{"uri":"#]);
const PROMPTS_2: Sign = sign(PROMPT_GET, &[r#""code":-32602,"message":"Unknown prompt: inspect_no_such_prompt""#]);
/// `MCPServer` has its own words for each kind, names the schemas that it makes, and lists even a kind that is empty.
const DECORATED_2: &[Sign] = &[
    PROMPTS_2,
    sign(
        ANYTHING,
        &[
            r#"[{"text":"Unknown tool: inspect_no_such_tool","type":"text"}]"#,
            r#""code":-32602,"message":"Unknown resource: *","data":{"uri":"#,
            r#""inputSchema":{*"title":"*Arguments""#,
            r#""prompts":[]"#,
            r#""resourceTemplates":[]"#,
        ],
    ),
];

pub const TWO: Sdk = Sdk {
    name: "Python SDK 2.x",
    source: "PyPI `mcp` 2.4.1",
    signs: &[
        sign(UNKNOWN_METHOD, &[r#""message":"Method not found","data":"inspect/no-such-method""#]),
        sign(
            ANYTHING,
            &[INVALID_PARAMETERS, "params._meta is missing the required", "Body must be a single JSON-RPC "],
        ),
    ],
    rows: &[
        row("J-batch", BATCH_DROPPED),
        row("J-batch", BATCH_REFUSED_2),
        row("J-id", BATCH_REFUSED_2),
        row("M-bad-cursor", ANY_LIST).given(DECORATED_2),
        row("M-header-mismatch", sign(POST, &[r#""code":-32600,"message":"Bad Request: Missing session ID""#])),
        // The same without sessions: the header alone decides which era answers.
        row(
            "M-header-mismatch",
            sign(POST, &[r#""code":-32601,"message":"Method not found","data":"server/discover""#]),
        ),
        // An author may have replaced the handler of tool calls alone.
        row("M-missing-resource-early", MISSING_2).given(&[PROMPTS_2]),
        row("M-output-text", WRAPPED).given(DECORATED_2).advice(UNWRAP),
        row("M-stream-primed", STREAM).given(&[HTTP_2]).advice(PRIME),
        row("M-unknown-tool", UNKNOWN_TOOL_2).given(DECORATED_2),
    ],
};

const FASTMCP_META: Sign = sign(&[r#"/list""#], &[r#""fastmcp":{"tags":["#, r#""_fastmcp":{"tags":["#]);
const NOT_FOUND: Sign = sign(RESOURCE_READ, &["Unknown resource: '", "Resource not found: '"]);
const EITHER_HTTP: Sign = sign(POST, &[r#""id":"server-error","error":"#, "Body must be a single JSON-RPC "]);
const GUARD: &str = "Upgrade to 4.2.11, and pass `host_origin_protection=True` to `http_app`.";
const LEAVE_2: &str = "Upgrade to 3.4.17 or later.";

pub const FASTMCP: Sdk = Sdk {
    name: "FastMCP",
    source: "PyPI `fastmcp` 2.14.7, 3.4.17 and 4.2.11",
    signs: &[FASTMCP_META, sign(PROMPT_GET, &["Unknown prompt: *inspect_no_such_prompt"])],
    rows: &[
        row("M-bad-cursor", ANY_LIST).advice("Pass `list_page_size` to `FastMCP`, in 4.2.11 or later."),
        row("M-meta-key", Sign { asked: ANYTHING, said: Said::Member("_fastmcp") }).advice(LEAVE_2),
        row("M-missing-resource-early", NOT_FOUND),
        row("M-origin", ORIGIN_ADMITTED).given(&[EITHER_HTTP]).unless(&[ORIGIN_REFUSED]).guard(GUARD),
        row("M-origin-gaps", ORIGIN_ADMITTED).given(&[EITHER_HTTP]).unless(&[ORIGIN_REFUSED]).guard(GUARD),
        row("M-output-text", WRAPPED).advice(UNWRAP),
        row("M-prompt-errors", PROMPT_ERROR_1).advice("Upgrade to 4.2.11."),
        row("M-task-forbidden", sign(TOOL_CALL, &["does not support task-augmented execution"])).advice(LEAVE_2),
        row("M-task-unknown", sign(&[r#""tasks/list""#], &[r#""result":{"tasks":[]}"#])).advice(LEAVE_2),
        row("M-unknown-tool", sign(TOOL_CALL, &["Unknown tool: 'inspect_no_such_tool'"])),
    ],
};

pub const OTHER_ERA: &str = "connection is serving the 2026-07-28 protocol; the initialize handshake is not accepted";
