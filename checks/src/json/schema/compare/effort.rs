//! How much one comparison may cost.

use std::cell::{Cell, RefCell};
use std::time::Instant;

use serde_json::Value;

use crate::json::schema::assertions::Patterns;
use crate::json::schema::walk::descendants;

const BASE_STEPS: usize = 20_000;
const STEPS_PER_VALUE: usize = 100;
const MAX_STEPS: usize = 4_000_000;
pub const MAX_DEPTH: usize = 64;

/// The schemas are too large or too tangled to go on.
pub struct Spent;

pub type Bounded<T> = Result<T, Spent>;

pub struct Effort<'a> {
    steps: Cell<usize>,
    deadline: Instant,
    patterns: RefCell<Patterns<'a>>,
}

impl<'a> Effort<'a> {
    /// In proportion to the schemas, so that many of them take linear time.
    pub fn for_schemas(schemas: [&Value; 2], deadline: Instant) -> Self {
        let values = schemas.into_iter().flat_map(descendants).count();
        let steps = MAX_STEPS.min(BASE_STEPS + STEPS_PER_VALUE * values).into();
        Self { steps, deadline, patterns: RefCell::default() }
    }

    pub fn spend(&self, steps: usize) -> Bounded<()> {
        let left = self.steps.get().checked_sub(steps).filter(|_| Instant::now() < self.deadline);
        self.steps.set(left.unwrap_or(0));
        left.map(drop).ok_or(Spent)
    }

    /// None where the pattern cannot be run.
    pub fn matches(&self, pattern: &'a str, text: &str) -> Option<bool> {
        self.spend(1 + text.len() / 64).ok()?;
        self.patterns.borrow_mut().matches(pattern, &text.into()).ok()
    }
}
