//! What is said of a schema or a value, and how long that may take.

use std::time::{Duration, Instant};

pub(super) const TIME_LIMIT: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Valid,
    /// With the JSON Pointer of the offending part.
    Invalid {
        pointer: String,
        problem: String,
    },
    /// With the reason.
    Unjudged(String),
}

pub fn too_slow() -> Outcome {
    Outcome::Unjudged(format!("the schema takes more than {} s to evaluate", TIME_LIMIT.as_secs()))
}

pub(super) fn unjudged(reason: impl Into<String>) -> Outcome {
    Outcome::Unjudged(reason.into())
}

#[derive(Clone, Copy)]
pub(super) struct Deadline(Instant);

impl Deadline {
    pub fn start() -> Self {
        Self(Instant::now() + TIME_LIMIT)
    }

    pub fn check(self) -> Result<(), Outcome> {
        if Instant::now() < self.0 { Ok(()) } else { Err(too_slow()) }
    }
}
