//! What one implementation has to keep on any input, with no expectation to compare with.

use serde::Deserialize;
use serde_json::Value;

use super::adapter::{Adapter, Unanswered};
use super::{Outcome, PROPERTY, REPLY, Suite, failed, mismatched, passed, skipped};
use crate::CheckReport;
use crate::clean::counted;
use crate::sample::spread;

const MAX_INPUTS: usize = 200;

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

impl Property {
    fn name(&self) -> &'static str {
        match self {
            Self::OrderIndependent(_) => "order_independent",
            Self::Idempotent => "idempotent",
            Self::Pages => "pages",
        }
    }

    /// Two values that have to be alike; none when the property says nothing of this input.
    fn sides(
        &self,
        adapter: &mut Adapter,
        operation: &str,
        input: &Value,
    ) -> Result<Option<(Value, Outcome)>, Unanswered> {
        let mut plain = input.clone();
        if let (Self::Pages, Some(members)) = (self, plain.as_object_mut()) {
            members.retain(|key, _| key != "limit" && key != "cursor");
        }
        let Outcome::Value(first) = adapter.ask(self.name(), operation, &plain)? else { return Ok(None) };
        Ok(match self {
            Self::Idempotent => Some((first.clone(), adapter.ask(self.name(), operation, &first)?)),
            Self::OrderIndependent(pointer) => {
                match plain.pointer_mut(pointer).and_then(Value::as_array_mut).filter(|items| items.len() > 1) {
                    Some(items) => {
                        items.reverse();
                        Some((first, adapter.ask(self.name(), operation, &plain)?))
                    }
                    None => None,
                }
            }
            Self::Pages if !plain.is_object() => None,
            Self::Pages => {
                plain["limit"] = 2.into();
                let joined = |pages: Value| {
                    pages
                        .as_array()
                        .into_iter()
                        .flatten()
                        .filter_map(|page| page["items"].as_array())
                        .flatten()
                        .cloned()
                        .collect()
                };
                let paged = adapter.ask_pages(self.name(), operation, plain, "")?;
                Some((
                    first["items"].clone(),
                    if let Outcome::Value(pages) = paged { Outcome::Value(joined(pages)) } else { paged },
                ))
            }
        })
    }
}

pub fn judge(
    adapter: &mut Adapter,
    suite: &Suite,
    operation: &str,
    property: &Property,
    inputs: &[Value],
) -> CheckReport {
    let (name, cleaner) = (format!("{operation}:{}", property.name()), &adapter.session.options.cleaner);
    let mut held = 0;
    for input in spread(inputs, MAX_INPUTS) {
        match property.sides(adapter, operation, input) {
            Ok(Some((first, second))) => match suite.disagreement(&Outcome::Value(first), &second) {
                Some(mismatch) => return mismatched(&name, &PROPERTY, &mismatch, input, cleaner),
                None => held += 1,
            },
            Ok(None) | Err(Unanswered::Unsupported) => {}
            Err(Unanswered::Broken(problem) | Unanswered::Unreachable(problem)) => {
                return failed(&name, &REPLY, &problem, cleaner);
            }
        }
    }
    if held == 0 {
        skipped(&name, "nothing to judge")
    } else {
        passed(&name, &format!("held on {}", counted(held, "input")))
    }
}
