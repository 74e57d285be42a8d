//! JouleClaw's Hydra client vectors.

use serde_json::{Value, json};

use super::reading::{items, outcome};
use crate::vectors::canonical::in_utf8_order;
use crate::vectors::case::{Case, Outcome};
use crate::vectors::compare::Comparison;
use crate::vectors::rules::RECOMPUTED;
use crate::vectors::source::{Document, Malformed};
use crate::vectors::suite::{Format, Suite};

pub fn read(document: &Document) -> Result<Suite, Malformed> {
    let comparison = Comparison { drop: vec!["touch".into()], ..Comparison::default() };
    let mut suite = Suite { format: Format::Hydra, id: "hydra-client/1".into(), comparison, ..Suite::default() };
    for (list, operation, member) in
        [("call_reports", "call", "expected"), ("validation_reports", "validate", "expected_conforms")]
    {
        for (path, vector) in items(document, list)? {
            let id: String = document.typed(&format!("{path}.label"), &vector["label"])?;
            let expected =
                vector.get(member).ok_or_else(|| document.malformed(&path, format!("{member} is missing")))?;
            if operation == "call" {
                let differs = |(name, value): &(&str, &Value)| {
                    expected[name] != blake3::hash(in_utf8_order(value).as_bytes()).to_hex().as_str()
                };
                let wrong =
                    [("input_hash", &vector["input"]), ("output_hash", &expected["body"])].into_iter().find(differs);
                suite.integrity.push(outcome(
                    &id,
                    &RECOMPUTED,
                    wrong.map(|(name, _)| format!("{name} is not the BLAKE3 of its value")),
                    "both hashes recomputed",
                ));
            }
            let input =
                json!({"api": document.value["api"], "operation": vector["operation"], "input": vector["input"]});
            let (tags, expected) = (vec![operation.into()], Some(Outcome::Value(expected.clone())));
            suite.cases.push(Case { id, tags, operation: operation.into(), input, expected, ..Case::default() });
        }
    }
    Ok(suite)
}
