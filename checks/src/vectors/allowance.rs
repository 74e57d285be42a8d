//! How much of what an implementation sends is kept.

use serde_json::Value;

use super::case::Outcome;
use crate::json::{MAX_PARSED_BYTES, weight};

/// Memory that runs out, and then stays so.
pub struct Allowance {
    limit: usize,
    spent: usize,
}

impl Allowance {
    /// For all the answers of a run, when they are to be written.
    pub fn for_answers() -> Self {
        Self { limit: 512 << 20, spent: 0 }
    }

    /// For what comes in parts: as much as it could take in one message.
    pub(super) fn for_parts() -> Self {
        Self { limit: MAX_PARSED_BYTES, spent: 0 }
    }

    pub(super) fn admits(&mut self, value: &Value) -> bool {
        self.spend(weight(value))
    }

    pub fn admits_outcome(&mut self, outcome: &Outcome) -> bool {
        match outcome {
            Outcome::Value(value) => self.admits(value),
            Outcome::Error(text) | Outcome::Digest(text) => self.spend(text.len()),
        }
    }

    fn spend(&mut self, bytes: usize) -> bool {
        self.spent = self.spent.saturating_add(bytes);
        !self.is_exceeded()
    }

    pub fn is_exceeded(&self) -> bool {
        self.spent > self.limit
    }

    /// Says that `things`, a plural, were too much.
    pub fn excess(&self, things: &str) -> String {
        format!("{things} take more than {} MiB of memory", self.limit >> 20)
    }
}
