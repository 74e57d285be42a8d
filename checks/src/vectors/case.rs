//! What is asked of an implementation.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Operation {
    pub input_schema: Option<Value>,
    #[serde(default)]
    pub properties: Vec<Property>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Property {
    /// Reordering the array at this JSON Pointer changes nothing.
    OrderIndependent(String),
    /// Given its own result, the operation returns it unchanged.
    Idempotent,
    /// The `items` of all pages are those of the answer without a `limit`.
    Pages,
}

#[derive(Debug, Clone, Default)]
pub struct Case {
    pub id: String,
    pub tags: Vec<String>,
    pub operation: String,
    pub input: Value,
    pub expected: Option<Outcome>,
    /// For a known gap, what today's implementation gives.
    pub current: Option<Outcome>,
    /// The JSON Pointer of the object in the input that takes `cursor`. The outcome is then that of all pages.
    pub paged_at: Option<String>,
}

/// What an operation gives, or is expected to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Value(Value),
    Error(String),
    /// The hash of the value's canonical form. Only an expectation can be this.
    Digest(String),
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Outcome::Value(value) => value.fmt(f),
            Outcome::Error(code) => write!(f, "the error {code}"),
            Outcome::Digest(digest) => write!(f, "a value that hashes to {digest}"),
        }
    }
}
