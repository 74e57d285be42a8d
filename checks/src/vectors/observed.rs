//! Outcomes as a trace holds them.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::case::Outcome;

#[derive(Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "UPPERCASE", deny_unknown_fields)]
pub enum Observed {
    Value { value: Value },
    Error { error_code: String },
}

impl From<Observed> for Outcome {
    fn from(observed: Observed) -> Self {
        match observed {
            Observed::Value { value } => Self::Value(value),
            Observed::Error { error_code } => Self::Error(error_code),
        }
    }
}

impl From<Outcome> for Observed {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Value(value) => Self::Value { value },
            Outcome::Error(error_code) | Outcome::Digest(error_code) => Self::Error { error_code },
        }
    }
}

pub struct Trace {
    pub source: Value,
    pub outcomes: HashMap<String, Outcome>,
}
