//! JSON Schemas that a peer supplies. No reference is fetched, and no schema can stall or crash a run.

pub mod generate;

use std::sync::mpsc;
use std::time::{Duration, Instant};

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, PatternOptions, Validator};
use serde_json::Value;

const MAX_VALUES: usize = 20_000;
const TIME_LIMIT: Duration = Duration::from_secs(3);
/// Address space, not memory: a long chain of references recurses deeply.
const STACK_BYTES: usize = 256 << 20;
const MAX_BACKTRACKS: usize = 100_000;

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

/// Runs `work` on a thread that is abandoned if it takes too long.
fn bounded<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || sender.send(work())).ok()?;
    receiver.recv_timeout(TIME_LIMIT).ok()
}

pub fn too_slow() -> Outcome {
    Outcome::Unjudged(format!("the schema takes more than {} s to evaluate", TIME_LIMIT.as_secs()))
}

/// Every value in `root`, itself included.
pub fn descendants(root: &Value) -> impl Iterator<Item = &Value> {
    let mut stack = vec![root];
    std::iter::from_fn(move || {
        let value = stack.pop()?;
        stack.extend(
            value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|o| o.values())),
        );
        Some(value)
    })
}

pub fn remote_reference(schema: &Value) -> Option<&Value> {
    let has_own_id =
        |uri: &str| descendants(schema).any(|part| part["$id"].as_str().is_some_and(|id| uri.starts_with(id)));
    descendants(schema).map(|part| &part["$ref"]).find(|target| {
        target.as_str().is_some_and(|uri| uri.contains(':') && !uri.starts_with('#') && !has_own_id(uri))
    })
}

fn compile(schema: &Value, default: Draft) -> Result<Validator, Outcome> {
    if descendants(schema).nth(MAX_VALUES).is_some() {
        return Err(Outcome::Unjudged(format!("the schema has more than {MAX_VALUES} values")));
    }
    let draft = default.detect(schema);
    if draft == Draft::Unknown {
        return Err(Outcome::Unjudged(format!("the dialect {} is unknown", schema["$schema"])));
    }
    let patterns = PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKS).size_limit(1 << 20);
    let options =
        jsonschema::options().with_draft(draft).offline().should_validate_formats(false).with_pattern_options(patterns);
    options.build(schema).map_err(|error| match error.kind() {
        ValidationErrorKind::Referencing(_) if remote_reference(schema).is_some() => {
            Outcome::Unjudged("the schema refers to another document, which is never fetched".into())
        }
        // Whether a pattern is valid depends on the engine.
        ValidationErrorKind::Format { .. } => {
            Outcome::Unjudged(format!("a pattern or URI in it cannot be compiled: {error}"))
        }
        _ => Outcome::Invalid { pointer: error.instance_path().to_string(), problem: error.to_string() },
    })
}

/// Where no default dialect is specified, draft-07 is as good a reading as 2020-12.
fn compile_either(schema: &Value, has_default: bool) -> Result<Validator, Outcome> {
    compile(schema, Draft::Draft202012)
        .or_else(|outcome| if has_default { Err(outcome) } else { compile(schema, Draft::Draft7) })
}

/// Whether each schema is valid in its dialect.
pub fn check_all(schemas: Vec<Value>, has_default: bool) -> Vec<Outcome> {
    let count = schemas.len();
    let check = move |schema: Value| compile_either(&schema, has_default).err().unwrap_or(Outcome::Valid);
    bounded(move || schemas.into_iter().map(check).collect()).unwrap_or_else(|| vec![too_slow(); count])
}

/// Whether each instance fits the schema.
pub fn validate_all(schema: &Value, instances: Vec<Value>) -> Vec<Outcome> {
    let (schema, count) = (schema.clone(), instances.len());
    let work = move || match compile_either(&schema, false) {
        Ok(validator) => instances.iter().map(|instance| validate(&validator, instance)).collect(),
        Err(Outcome::Invalid { .. }) => vec![Outcome::Unjudged("the schema itself is invalid".into()); count],
        Err(unjudged) => vec![unjudged; count],
    };
    bounded(work).unwrap_or_else(|| vec![too_slow(); count])
}

fn validate(validator: &Validator, instance: &Value) -> Outcome {
    let started = Instant::now();
    if validator.is_valid(instance) {
        return Outcome::Valid;
    }
    // Explaining a failure keeps every branch that was tried, so a costly one goes unexplained.
    if started.elapsed() > TIME_LIMIT / 10 {
        return too_slow();
    }
    match validator.validate(instance) {
        Err(error) if matches!(error.kind(), ValidationErrorKind::BacktrackLimitExceeded { .. }) => {
            Outcome::Unjudged("a pattern in the schema backtracks beyond the limit".into())
        }
        Err(error) => Outcome::Invalid { pointer: error.instance_path().to_string(), problem: error.to_string() },
        Ok(()) => Outcome::Valid,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(schema: Value) -> Outcome {
        check_all(vec![schema], true).remove(0)
    }

    #[test]
    fn a_schema_is_read_in_its_own_dialect() {
        let tuple = json!({"type": "array", "items": [{"type": "string"}]});
        assert!(matches!(check(tuple.clone()), Outcome::Invalid { pointer, .. } if pointer == "/items"));
        assert_eq!(check_all(vec![tuple], false), [Outcome::Valid]);
        assert_eq!(check(json!({"$schema": "http://json-schema.org/draft-07/schema#", "items": [{}]})), Outcome::Valid);
        assert!(matches!(check(json!({"$schema": "https://dialect.invalid/x"})), Outcome::Unjudged(_)));
        assert!(matches!(check(json!({"$ref": "#/$defs/gone"})), Outcome::Invalid { .. }));
    }

    #[test]
    fn a_remote_reference_is_not_fetched() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let outcome = check(json!({"$ref": format!("http://{}/s.json", listener.local_addr().unwrap())}));
        assert!(matches!(outcome, Outcome::Unjudged(why) if why.contains("never fetched")));
        assert!(listener.accept().is_err());
    }

    #[test]
    fn cycles_and_pathological_patterns_end_without_an_accusation() {
        let cycle = json!({"$defs": {"a": {"$ref": "#/$defs/b"}, "b": {"allOf": [{"$ref": "#/$defs/a"}]}}, "$ref": "#/$defs/a"});
        let pattern = json!({"pattern": "^(?=a)(a+)+\\1$"});
        for (schema, instance) in [(cycle, json!({})), (pattern, json!("a".repeat(64) + "!"))] {
            let outcome = validate_all(&schema, vec![instance]).remove(0);
            assert!(!matches!(outcome, Outcome::Invalid { .. }), "{outcome:?}");
        }
    }
}
