//! Why a tool call failed. An SDK reports a bug in a handler as it does an honest no, so only the words tell.

use serde_json::Value;

use crate::basics::clean::{head, on_one_line};
use crate::json::Node;
use crate::json::schema::descendants;
use crate::jsonrpc::matching::Call;
use crate::jsonrpc::wire::{INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND};

const MAX_CHARS: usize = 4000;

/// What the SDKs of TypeScript, Python, Go and Java say of a result that does not fit the output schema.
const BROKEN_OUTPUT: [&str; 8] = [
    "Output validation error",
    "Invalid structured content",
    "has an output schema but",
    "does not match the tool's output schema",
    "validating tool output",
    "output schema validation failed",
    "missing structured content which is expected",
    "does not match tool outputSchema",
];
/// What they say, or run into, when a handler returns nothing or something that is no result.
const NO_RESULT: [&str; 6] = [
    "Invalid tools/call result",
    "Cannot use 'in' operator to search for 'content' in",
    "of undefined (reading 'resultType')",
    "of undefined (reading 'isError')",
    "of undefined (reading 'structuredContent')",
    "Unexpected return type from tool",
];
const REFUSED_ARGUMENTS: [&str; 7] = [
    "input validation",
    "invalid arguments",
    "invalid params",
    "invalid parameters",
    "validating \"arguments\"",
    "failed to deserialize parameters",
    "do not fit the input schema",
];
/// What a language's runtime says of a mistake in a program.
const EXCEPTIONS: &[&[&str]] = &[
    // JavaScript
    &["Cannot read propert", "Cannot set propert", "Cannot destructure", "Cannot use 'in' operator"],
    &[" is not a constructor", " is not iterable", "Cannot convert undefined or null", "Assignment to constant"],
    &["' before initialization", "Maximum call stack size", "Converting circular structure", "serialize a BigInt"],
    &["is not an object (evaluating", "Reduce of empty array", ". Received undefined", "[object Object]"],
    // Python
    &["' has no attribute '", "object has no attribute", "object is not subscriptable", "object is not callable"],
    &["unsupported operand type", "cannot access local variable", "referenced before assignment"],
    &["list index out of range", "tuple index out of range", "string index out of range", "assignment index out of"],
    &["required positional argument", "() got an unexpected keyword", "is not JSON serializable", "' has no len()"],
    &["can only concatenate", "not supported between instances", "maximum recursion depth", "values to unpack"],
    &["in 'await' expression", "from a running event loop", "indices must be integers", "not 'NoneType'"],
    &["does not support item assignment", "Unable to serialize unknown type", "unhashable type: "],
    // Go and Rust
    &["runtime error: ", "nil pointer dereference", "panic recovered", "interface conversion: ", "entry in nil map"],
    &["panicked at ", "::unwrap()` on a", "index out of bounds: the len", " with overflow", "attempt to divide by"],
    // Java and .NET
    &["NullPointerException", "Cannot invoke \"", "cannot be cast to class", "out of bounds for length", "/ by zero"],
    &["Object reference not set", "Index was outside the", "Index was out of range", "Unable to cast object"],
    &["Sequence contains no ", "was not present in the dictionary", "Value cannot be null. (Parameter"],
];
/// The same, unless it is about an argument: a tool that runs code reports these of the code that it is given.
const EXCEPTIONS_OR_ANSWERS: [&str; 12] = [
    "Traceback (most recent call last)",
    " is not a function",
    "No module named ",
    "Cannot find module ",
    "TypeError: ",
    "ReferenceError: ",
    "AttributeError: ",
    "KeyError: ",
    "ZeroDivisionError: ",
    "panic: ",
    "java.lang.",
    "Unhandled exception",
];
/// These come as a `TypeError` too, and are what an address that we made up leads to.
const UNREACHABLE: [&str; 3] = ["fetch failed", "Invalid URL", "Failed to parse URL"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cause {
    /// The SDK found that the result does not fit the output schema.
    Output,
    NoResult,
    Exception,
    /// An exception whose words the SDK keeps to itself.
    Masked,
    /// Error -32603 in other words.
    Internal,
    /// It does not know a tool that it lists.
    Unlisted,
    Arguments,
    /// Anything else, such as "not found".
    Declined,
}

pub struct Failure {
    pub cause: Cause,
    /// The server's own, on one line. They are cut only once they are redacted.
    pub words: String,
}

impl Failure {
    /// None unless the call got an error, or a result with `isError`.
    pub fn of(tool: &Value, call: &Call) -> Option<Self> {
        let (error, result) = (call.reply.get("error"), call.result());
        if !call.is_error() && !result.get("isError").is_true() {
            return None;
        }
        let blocks = result.get("content").items().map(|block| block.get("text"));
        let texts = [error.get("message"), error.get("data")].into_iter().chain(blocks).filter_map(|text| text.str());
        let texts: Vec<_> = texts.take(8).collect();
        let text = texts.iter().map(|text| head(text, MAX_CHARS)).collect::<Vec<_>>().join("\n");
        let arguments = call.params().get("arguments").value().into_iter().flat_map(descendants);
        let sent: Vec<_> = arguments.filter_map(Value::as_str).filter(|sent| !sent.is_empty()).take(64).collect();
        // -32601 has a rule of its own.
        let is_new = |cause: &Cause| *cause != Cause::Unlisted || call.code() != Some(METHOD_NOT_FOUND);
        let cause = cause_in(&text, tool, &sent).filter(is_new).unwrap_or(match call.code() {
            Some(INVALID_PARAMS) => Cause::Arguments,
            Some(INTERNAL_ERROR) => Cause::Internal,
            _ => Cause::Declined,
        });
        let words = on_one_line(texts);
        let words = match call.is_error() {
            true if words.is_empty() => call.outcome().1,
            true => format!("{}, \"{words}\"", call.outcome().1),
            false if words.is_empty() => "`isError` and no text".into(),
            false => format!("\"{words}\""),
        };
        Some(Self { cause, words })
    }
}

/// The text of a result without `isError` that is nothing but an error message. A log or a file has more lines.
pub fn unmarked_error<'e>(call: &Call<'e>) -> Option<Node<'e>> {
    let mut blocks = call.result().get("content").items();
    let text = blocks.next().filter(|_| blocks.len() == 0)?.get("text");
    let words = text.str().map(str::trim).filter(|words| words.len() <= MAX_CHARS && !words.contains('\n'))?;
    // "Error: …", or "Error fetching the page: …".
    let doing = words.strip_prefix("Error")?.split_once(": ")?.0;
    let is_error = doing.is_empty() || doing.split(' ').nth(1).is_some_and(|verb| verb.ends_with("ing"));
    let arguments = call.params().get("arguments").value().into_iter().flat_map(descendants);
    let is_echo = arguments.filter_map(Value::as_str).any(|sent| sent.contains("Error"));
    (is_error && !is_echo).then_some(text)
}

/// `sent` has the strings among the arguments.
fn cause_in(text: &str, tool: &Value, sent: &[&str]) -> Option<Cause> {
    let has = |signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
    let name = tool["name"].as_str().unwrap_or_default();
    // How Python's SDK, FastMCP and the SDK of .NET begin to tell of an exception.
    let openings =
        [format!("Error executing tool {name}"), format!("Error calling tool '{name}'"), format!("invoking '{name}'")];
    let raised = openings.iter().find_map(|opening| text.split_once(opening));
    let raised = raised.map(|(_, rest)| rest.trim_start_matches([':', '.']).trim());
    let is_about_arguments = sent.iter().any(|sent| {
        [format!("'{sent}'"), format!("\"{sent}\""), format!("{sent} is not ")].iter().any(|it| text.contains(it))
    });
    let is_key = |said: &str| said.len() > 2 && said.starts_with('\'') && said[1..].find('\'') == Some(said.len() - 2);
    let is_undefined = |said: &str| {
        let what = said.rsplit(": ").next().unwrap_or(said).trim().strip_suffix(" is not defined");
        // A name in capitals is a setting that the server misses.
        what.is_some_and(|what| what.starts_with("name '") || !what.contains(' ') && what != what.to_uppercase())
    };
    let is_frame =
        |line: &str| line.starts_with([' ', '\t']) && line.trim_start().starts_with("at ") && line.contains(':');
    let is_trace = has(&EXCEPTIONS_OR_ANSWERS) || is_undefined(text) || text.lines().any(is_frame) && !is_miss(text);
    let plain = text.replace(['\'', '"', '`'], "").to_lowercase();
    let unknown =
        [format!("unknown tool: {name}"), format!("tool {name} not found"), format!("tool not found: {name}")];
    Some(match pydantic_model(text) {
        _ if unknown.iter().any(|words| plain.trim_end_matches('.').ends_with(&words.to_lowercase())) => {
            Cause::Unlisted
        }
        _ if has(&BROKEN_OUTPUT) => Cause::Output,
        Some(model) if model.ends_with("Arguments") || model.starts_with("call[") || is_about_arguments => {
            Cause::Arguments
        }
        Some(model) if tool["outputSchema"]["title"] == model => Cause::Output,
        _ if has(&NO_RESULT) => Cause::NoResult,
        _ if raised == Some("") => Cause::Masked,
        _ if EXCEPTIONS.iter().any(|signs| has(signs)) => Cause::Exception,
        _ if REFUSED_ARGUMENTS.iter().any(|sign| text.to_lowercase().contains(sign)) => Cause::Arguments,
        _ if raised.is_some_and(|said| is_key(said) || said.ends_with("division by zero")) => Cause::Exception,
        _ if is_trace && !is_about_arguments && !has(&UNREACHABLE) => Cause::Exception,
        _ => return None,
    })
}

/// What pydantic says that it was validating.
fn pydantic_model(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once(" validation error for ").or(text.split_once(" validation errors for "))?;
    rest.lines().next().map(str::trim)
}

/// Whether the words say that what was asked for is not there.
pub fn is_miss(text: &str) -> bool {
    let text = text.to_lowercase();
    text.starts_with("no ")
        || ["not found", "no such", "does not exist", "doesn't exist", "unknown "].iter().any(|it| text.contains(it))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[track_caller]
    fn are(cause: Option<Cause>, texts: &[&str]) {
        let tool = json!({"name": "look", "outputSchema": {"title": "Page"}});
        texts.iter().for_each(|text| assert_eq!(cause_in(text, &tool, &["example"]), cause, "{text}"));
    }

    #[test]
    fn an_exception_is_known_in_each_language() {
        let texts = [
            "Search for \"example\" failed: Cannot read properties of null (reading 'id')",
            "rows.mapp is not a function",
            "client is not defined",
            "Error: boom\n    at run (file:///srv/a.js:3:9)",
            "Error executing tool look: 'NoneType' object has no attribute 'strip'",
            "Error executing tool look: name 'db' is not defined",
            "Error executing tool look: division by zero",
            "Error calling tool 'look': 'items'",
            "Traceback (most recent call last):\n  File \"a.py\", line 1\nOSError: 5",
            "runtime error: invalid memory address or nil pointer dereference",
            "called `Option::unwrap()` on a `None` value",
            "Cannot invoke \"String.length()\" because \"s\" is null",
            "Object reference not set to an instance of an object.",
        ];
        are(Some(Cause::Exception), &texts);
        let masked = ["Error executing tool look", "Error calling tool 'look'", "An error occurred invoking 'look'."];
        are(Some(Cause::Masked), &masked);
    }

    #[test]
    fn an_honest_answer_is_no_exception() {
        let texts = [
            "No issue ABC-1",
            "ENOENT: no such file or directory, open 'example'",
            "Error executing tool look: [Errno 2] No such file or directory: 'example'",
            "Error executing tool look: 'example' is not a city that we know, try 'Oslo'",
            "An error occurred invoking 'look': Unknown city",
            "Error: Issue not found\n    at run (file:///srv/a.js:3:9)",
            "TypeError: fetch failed",
            "API_KEY is not defined",
            "The column total is not defined",
            "ReferenceError: example is not defined",
            "Traceback (most recent call last):\nNameError: name 'example' is not defined",
            "Cannot divide: division by zero",
            "Page index out of range: the document has 3 pages",
            "Unknown tool: look_up",
        ];
        are(None, &texts);
    }

    #[test]
    fn a_failed_validation_is_of_the_arguments_or_of_the_output() {
        let arguments = [
            "MCP error -32602: Input validation error: Invalid arguments for tool look: Required at q",
            "Error executing tool look: 1 validation error for lookArguments\nq\n  Field required",
            "2 validation errors for call[look]\nq",
            "Error executing tool look: 1 validation error for Page\nurl\n  Bad [input_value='example']",
        ];
        are(Some(Cause::Arguments), &arguments);
        let output = [
            "Output validation error: 3 is not of type 'string'",
            "Error executing tool look: 1 validation error for Page\nsize\n  Bad [input_value='big']",
        ];
        are(Some(Cause::Output), &output);
    }
}
