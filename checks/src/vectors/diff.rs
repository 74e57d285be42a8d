//! Gives seeded inputs to two implementations, and shrinks the first on which they disagree.

use serde_json::{Value, json};

use super::adapter::{Adapter, Unanswered};
use super::compare::Mismatch;
use super::{AGREEMENT, Outcome, REPLY, Suite, failed, mismatched, passed, properties, skipped};
use crate::CheckReport;
use crate::clean::counted;
use crate::random::Random;
use crate::schema::{self, generate};
use crate::shrink::shrink;

/// Inputs are made and validated this many at a time.
const BATCH: u64 = 200;

impl Suite {
    /// How two outcomes differ, neither of which is a pattern.
    pub fn disagreement(&self, left: &Outcome, right: &Outcome) -> Option<Mismatch> {
        match (left, right) {
            (Outcome::Value(left), Outcome::Value(right)) => self.comparison.between_equals().difference(left, right),
            _ => self.difference(left, right),
        }
    }
}

pub struct Pair<'p, 's, 'a> {
    pub suite: &'s Suite,
    pub sides: [&'p mut Adapter<'s, 'a>; 2],
    /// A case for each disagreement, which expects the left side's answer.
    pub regressions: Vec<Value>,
}

fn valid_inputs(schema: &Value, seeds: std::ops::Range<u64>) -> Vec<(u64, Value)> {
    let inputs: Vec<_> = seeds.clone().map(|seed| generate::arbitrary(schema, &mut Random::new(seed))).collect();
    let outcomes = schema::validate_all(schema, inputs.clone());
    seeds
        .zip(inputs)
        .zip(outcomes)
        .filter(|(_, outcome)| *outcome == schema::Outcome::Valid)
        .map(|(input, _)| input)
        .collect()
}

impl Pair<'_, '_, '_> {
    fn compare(&mut self, operation: &str, input: &Value) -> Result<Option<(Outcome, Mismatch)>, Unanswered> {
        let (left, right) =
            (self.sides[0].ask("diff", operation, input)?, self.sides[1].ask("diff", operation, input)?);
        Ok(self.suite.disagreement(&left, &right).map(|mismatch| (left, mismatch)))
    }

    /// Fails only if a side is not there at all.
    pub fn run(&mut self, seeds: std::ops::Range<u64>) -> Result<Vec<CheckReport>, String> {
        let (suite, mut checks) = (self.suite, Vec::new());
        for (name, operation) in &suite.operations {
            let Some(schema) = &operation.input_schema else { continue };
            checks.push(self.run_operation(name, schema, seeds.clone())?);
            let inputs: Vec<_> = valid_inputs(schema, seeds.start..seeds.end.min(seeds.start + BATCH))
                .into_iter()
                .map(|(_, input)| input)
                .collect();
            for (side, adapter) in ["left", "right"].into_iter().zip(&mut self.sides) {
                let judged = operation
                    .properties
                    .iter()
                    .map(|property| properties::judge(adapter, suite, name, property, &inputs));
                checks.extend(judged.map(|check| CheckReport { name: format!("{} ({side})", check.name), ..check }));
            }
        }
        Ok(checks)
    }

    fn run_operation(
        &mut self,
        name: &str,
        schema: &Value,
        seeds: std::ops::Range<u64>,
    ) -> Result<CheckReport, String> {
        let (cleaner, mut agreed) = (&self.sides[0].session.options.cleaner, 0);
        let batches = seeds.clone().step_by(BATCH as usize).map(|start| start..seeds.end.min(start + BATCH));
        for (seed, input) in batches.flat_map(|batch| valid_inputs(schema, batch)) {
            let first = match self.compare(name, &input) {
                Ok(Some(found)) => found,
                Ok(None) => {
                    agreed += 1;
                    continue;
                }
                Err(Unanswered::Unsupported) => return Ok(skipped(name, "unsupported")),
                Err(Unanswered::Broken(problem)) => {
                    return Ok(failed(name, &REPLY, &format!("{problem}, at seed {seed}: {input}"), cleaner));
                }
                Err(Unanswered::Unreachable(reason)) => return Err(cleaner.line(&reason, 600)),
            };
            let is_valid =
                |input: &Value| schema::validate_all(schema, vec![input.clone()]) == [schema::Outcome::Valid];
            let input =
                shrink(input, &mut |smaller| is_valid(smaller) && matches!(self.compare(name, smaller), Ok(Some(_))));
            let (left, mismatch) = self.compare(name, &input).ok().flatten().unwrap_or(first);
            let id = format!("{name}-{}", &self.suite.hashing.digest(&input)[7..15]);
            self.regressions.push(json!({"id": id, "description": format!("seed {seed}"), "tags": ["regression"], "operation": name, "input": input, "expect": left}));
            let mut check = mismatched(name, &AGREEMENT, &mismatch, &input, cleaner);
            check.evidence = format!("seed {seed}, {}", check.evidence);
            return Ok(check);
        }
        Ok(if agreed == 0 {
            skipped(name, "nothing to judge: no generated input fits the schema")
        } else {
            passed(name, &format!("they agree on {}", counted(agreed, "input")))
        })
    }
}
