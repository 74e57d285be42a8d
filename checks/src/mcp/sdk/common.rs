//! Signs that more than one table uses.

use super::sign::{ANYTHING, Sign, sign};

pub const UNKNOWN_METHOD: &[&str] = &[r#""method":"inspect/no-such-method""#, r#""method":"inspectNoSuchMethod""#];
pub const TOOL_CALL: &[&str] = &[r#""method":"tools/call""#];
pub const TOOL_LIST: &[&str] = &[r#""method":"tools/list""#];
pub const RESOURCE_READ: &[&str] = &[r#""method":"resources/read""#];
pub const PROMPT_GET: &[&str] = &[r#""method":"prompts/get""#];
pub const POST: &[&str] = &["^POST"];
pub const BATCH: &[&str] = &["^[", "^POST*\n["];

/// The request that follows the batch is answered, so the server lives.
pub const BATCH_DROPPED: Sign = sign(&["^["], &[r#""result":{}"#]);
pub const ID_ROUNDED: Sign = sign(&[r#""id":9007199254740993"#], &[r#""id":9007199254740992"#]);
pub const STREAM: Sign = sign(ANYTHING, &["^HTTP 200*text/event-stream"]);
pub const ORIGIN_ADMITTED: Sign = sign(&[" origin: "], &["^HTTP 2"]);
/// A server that refuses one foreign origin has a check of its own, and so the gaps in it are its own.
pub const ORIGIN_REFUSED: Sign = sign(&["^POST* origin: "], &["^HTTP 4", "^HTTP 5"]);

/// A list that is asked for with a cursor that the server never gave.
pub const fn whole_list(asked: &'static [&'static str]) -> Sign {
    sign(asked, &[r#""result":{"#])
}

pub const ANY_LIST: Sign = whole_list(&[r#"/list""#]);
