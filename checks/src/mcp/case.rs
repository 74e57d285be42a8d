//! A call that the author of a server wrote down, with what it must give.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Case {
    pub name: String,
    pub uses: Item,
    /// An object. A resource takes none.
    pub arguments: Option<Value>,
    pub expects: Expectation,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Item {
    Tool(String),
    Prompt(String),
    Resource(String),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Expectation {
    /// What it names must match, and other members are free.
    pub result: Option<Value>,
    /// Each is somewhere in the text.
    pub contains: Vec<String>,
    /// The answer is a result with `isError: true`, or an error.
    pub is_error: bool,
}

impl Case {
    pub fn new(name: impl Into<String>, uses: Item) -> Self {
        Self { name: name.into(), uses, arguments: None, expects: Expectation::default() }
    }
}
