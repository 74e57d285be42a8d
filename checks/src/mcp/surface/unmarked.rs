//! Results that lack `isError`, and yet only report an error. A document that speaks of errors is none of them.

use serde_json::{Map, Value};

use crate::json::Node;

/// A longer text is a log or a file.
const MAX_BYTES: usize = 4000;
const MAX_PROSE_BYTES: usize = 400;

/// What an object that reports an error has beside it. Any other member makes it a record of something.
const ENVELOPE: &str = "error errors success ok status statuscode code errorcode message errormessage msg detail \
    details reason hint suggestion help type errortype kind retryable timestamp requestid traceback stack tool";
/// "Error handling: …" is a heading.
const TOPICS: [&str; 7] = ["handling", "reporting", "logging", "tracking", "monitoring", "checking", "budgeting"];
const OPENINGS: &str = "failed to |could not |couldn't |unable to |an error occurred|an unexpected error|no such |\
    something went wrong|permission denied|access denied|not authenticated|not authorized|unauthorized|forbidden|\
    authentication failed|invalid |missing required |request failed|connect econn|connection refused|\
    getaddrinfo |enoent";
const MISSES: [&str; 6] =
    ["does not exist", "doesn't exist", "not found", "no such file or directory", "is not set", "is not configured"];
const RESULT_MEMBERS: [&str; 5] = ["content", "isError", "_meta", "resultType", "task"];
const MAX_ADVICE_LINES: usize = 5;
const MAX_LABEL_CHARS: usize = 40;

/// How a result shows that it reports an error.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Unmarked {
    /// It says "Error", or has a member that says so.
    Labelled,
    /// It is a sentence of failure about one of the arguments.
    AboutArguments,
    /// It is a sentence of failure, which could also be what the tool had to fetch.
    Worded,
    /// It has no content at all, as when a handler returns its data in place of a result.
    Bare,
}

/// The words of such a result. `given` has the values among the arguments, and `is_exception` knows a runtime's words.
pub fn unmarked_error(result: Node, given: &[String], is_exception: fn(&str) -> bool) -> Option<(String, Unmarked)> {
    let mut blocks = result.get("content").items();
    let text = match blocks.len() {
        0 if !result.get("structuredContent").exists() => {
            let own = result.members().find(|member| !RESULT_MEMBERS.contains(&member.key()))?;
            return result.get("content").is_array().then(|| (format!("`{}`", own.key()), Unmarked::Bare));
        }
        0 => result.get("structuredContent").value()?.to_string(),
        1 => blocks.next()?.get("text").str().filter(|text| text.len() <= MAX_BYTES)?.trim().to_owned(),
        _ => return None,
    };
    let unmarked = match serde_json::from_str(&text) {
        Ok(value) => in_json(&value, given),
        Err(_) if is_caught_exception(&text, is_exception) => Some(Unmarked::Labelled),
        Err(_) => in_prose(&text, given),
    };
    // It may only say back what it was given.
    let is_echo = given.iter().any(|value| *value == text || text.contains(value) && in_prose(value, &[]).is_some());
    unmarked.filter(|_| !is_echo).map(|unmarked| (text, unmarked))
}

/// A short text that ends in a runtime's words, after a heading or a label in any language.
fn is_caught_exception(text: &str, is_exception: fn(&str) -> bool) -> bool {
    let (label, last) = text.rsplit_once('\n').or(text.split_once(": ")).unwrap_or(("", text));
    let says_failure =
        ["error", "wrong", "fail", "oops", "exception"].iter().any(|it| label.to_lowercase().contains(it));
    let is_label = label.is_empty() || says_failure || !label.is_ascii();
    is_label && label.trim().chars().count() <= MAX_LABEL_CHARS && text.len() <= MAX_PROSE_BYTES && is_exception(last)
}

fn in_json(value: &Value, given: &[String]) -> Option<Unmarked> {
    match value {
        // Some SDKs wrap what a handler returns.
        Value::Object(members) if members.len() == 1 && members.contains_key("result") => {
            in_json(&value["result"], given)
        }
        // A tool that takes several things may answer for each under its name.
        Value::Object(members) if members.len() == 1 && members.keys().all(|key| given.contains(key)) => {
            members.values().find_map(|answer| in_json(answer, given).filter(|_| answer.is_object()))
        }
        Value::Object(members) => is_error_object(members, given).then_some(Unmarked::Labelled),
        // It could be a log with one line.
        Value::Array(items) if items.len() == 1 => in_json(&items[0], given).map(|_| Unmarked::Worded),
        Value::String(text) => in_prose(text, given),
        _ => None,
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(is_on) => !is_on,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
    }
}

fn is_http_failure(value: &Value) -> bool {
    matches!(value.as_u64().or_else(|| value.as_str()?.parse().ok()), Some(400..600))
}

fn is_error_object(members: &Map<String, Value>, given: &[String]) -> bool {
    let (mut signs, mut others) = (0, 0);
    for (name, value) in members {
        let name = name.to_lowercase().replace('_', "");
        let spelled = value.to_string();
        let is_given = given.iter().any(|given| value == given.as_str() || spelled == *given);
        match &*name {
            "success" | "ok" if *value == true => return false,
            "success" | "ok" if *value == false => signs += 1,
            "result" if value == "error" => signs += 2,
            "status" if value == "error" => signs += 1,
            "error" | "errormessage" if !is_empty(value) && !value.is_number() => signs += 1,
            "errors" if members.contains_key("data") && value.as_array().is_some_and(|all| !all.is_empty()) => {
                signs += 1
            }
            "status" | "statuscode" | "code" if is_http_failure(value) => signs += 1,
            "detail" | "message" if value.as_str().is_some_and(|text| in_prose(text, given).is_some()) => signs += 1,
            // A validator's answer is that the input is not valid.
            "valid" | "isvalid" => return false,
            _ if ENVELOPE.split(' ').any(|known| known == name) || is_empty(value) || is_given => {}
            _ => others += 1,
        }
    }
    let is_about_given = |error: &str| given.iter().any(|value| value.len() > 2 && error.contains(value));
    signs > others || signs > 1 && members.get("error").and_then(Value::as_str).is_some_and(is_about_given)
}

/// "Error: …", "TypeError: …" or "Error fetching the page: …".
fn is_labelled(line: &str) -> bool {
    let Some((label, _)) = line.split_once(": ") else { return false };
    match label.split(' ').collect::<Vec<_>>()[..] {
        [word] => ["Error", "ERROR", "Exception"].iter().any(|end| word.ends_with(end)) || word == "error",
        ["Error", verb] => verb == "occurred" || verb.ends_with("ing") && !TOPICS.contains(&&*verb.to_lowercase()),
        ["Error", verb, ..] => {
            verb.ends_with("ing") && !TOPICS.contains(&verb) || ["in", "while", "occurred"].contains(&verb)
        }
        [_, "error" | "Error"] => true,
        _ => false,
    }
}

fn in_prose(text: &str, given: &[String]) -> Option<Unmarked> {
    let text = text.trim_start_matches(['❌', '⚠', '\u{fe0f}', ' ']);
    // The frames of a trace are indented, and so is JSON but for its last bracket.
    let lines: Vec<_> =
        text.lines().filter(|line| !line.starts_with([' ', '\t']) && !["]", "}"].contains(&line.trim_end())).collect();
    let line = match lines[..] {
        [line] | ["Traceback (most recent call last):", line] => line,
        // A longer log is a document.
        [first, ..] if first.starts_with("Failed to ") && lines.len() <= MAX_ADVICE_LINES => {
            return Some(Unmarked::Worded);
        }
        _ => return None,
    };
    let is_about_one = line.split_once(": Error - ").is_some_and(|(what, _)| given.iter().any(|value| value == what));
    if is_labelled(line) || is_about_one || line.starts_with("<error>") {
        return Some(Unmarked::Labelled);
    }
    if text.len() > MAX_PROSE_BYTES || text.contains('\n') {
        return None;
    }
    let lower = line.to_lowercase();
    let sentence = lower.split(". ").next().unwrap_or_default().trim_end_matches(['.', '!']);
    let is_about_arguments = given.iter().any(|value| value.len() > 2 && sentence.contains(&value.to_lowercase()));
    // After a colon, such words may be the title of a ticket.
    let lead = sentence.split(": ").next().and_then(|lead| lead.split(" (").next()).unwrap_or_default();
    let is_miss = MISSES.iter().any(|miss| lead.ends_with(miss) || is_about_arguments && lead.contains(miss));
    if !is_miss && !OPENINGS.split('|').any(|opening| lower.starts_with(opening)) {
        return None;
    }
    Some(if is_about_arguments { Unmarked::AboutArguments } else { Unmarked::Worded })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[track_caller]
    fn are(expected: Option<Unmarked>, texts: &[&str]) {
        for text in texts {
            let result = json!({"content": [{"type": "text", "text": text}]});
            let found = unmarked_error(Node::root(&result), &["a.txt".into(), "Error: echo".into()], |it| {
                it.contains("Cannot read")
            });
            assert_eq!(found.map(|(_, unmarked)| unmarked), expected, "{text}");
        }
    }

    #[test]
    fn a_report_of_an_error_is_known_in_each_form() {
        let labelled = [
            "Error: no key is set",
            "Error occurred: Invalid arguments: [\n  {\"path\": \"a\"}\n]",
            r#"{"a.txt": {"result": "error", "reason": "a hash is required"}}"#,
            r#"{"success": false, "table": "t", "schema": "s", "kind": "k", "at": 1, "error": "No table a.txt"}"#,
            "❌ Error reading the page: 403",
            "TypeError: x is null\n    at run (a.js:3:9)",
            "Traceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 'a'",
            "Database error: locked",
            "## Error\n\nCannot read properties of null",
            "查询失败: Cannot read properties of null",
            "<error>No such file</error>",
            r#"{"detail": "Not Found"}"#,
            r#"{"errors": [{"message": "no"}], "data": null}"#,
            r#"{"message": "Bad credentials", "status": "401"}"#,
            r#"{"result": "Error: connection refused"}"#,
            r#"{"error": "gone"}"#,
            r#"{"error": {"code": 404}, "path": "a.txt", "items": []}"#,
            r#"{"success": false, "message": "no such file"}"#,
            r#"{"success": false, "error": "no", "operation": "read"}"#,
            r#"{"result": {"status": "error", "message": "no"}}"#,
        ];
        are(Some(Unmarked::Labelled), &labelled);
        let about =
            ["Document a.txt does not exist", "File not found: a.txt", "'a.txt' was not found in /srv. Try again."];
        are(Some(Unmarked::AboutArguments), &about);
        are(
            Some(Unmarked::Worded),
            &[
                "Ticket not found.",
                "Failed to open the page",
                "Access denied",
                "Invalid API key",
                r#"[{"error": "boom"}]"#,
            ],
        );
    }

    #[test]
    fn what_only_speaks_of_errors_is_none() {
        let texts = [
            "Error: disk full\nInfo: retried",
            "Errors: 0",
            "Error rate: 2%",
            "Error handling: a guide",
            "Error: echo",
            "You said Error: echo",
            "No results for a.txt",
            "T-1: Login page not found",
            "If a page is not found, the server answers 404.",
            "# Errors\n\nFile not found: check the path.",
            r#"{"error": null, "rows": 3}"#,
            r#"{"error": 0.02}"#,
            r#"{"result": 5, "unit": "km"}"#,
            &format!("Invalid input is {}common.", "very ".repeat(MAX_PROSE_BYTES / 5)),
            r#"{"id": 7, "job": "backup", "error": "disk full"}"#,
            r#"{"valid": false, "error": "line 3 has no colon"}"#,
            r#"{"success": true, "error": "one row was skipped"}"#,
            r#"[{"error": "a line of the log"}, {"info": "another"}]"#,
            r#"{"url": "https://example.invalid/", "status": 404}"#,
            "T-2: Cannot read properties of null",
        ];
        are(None, &texts);
    }
}
