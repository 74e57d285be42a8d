//! The agenttool economic conformance suite: its pins, its limits on values, and its own report.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::reading::{items, pin};
use crate::vectors::canonical::{Algorithm, Hashing, KeyOrder};
use crate::vectors::case::{Case, Outcome};
use crate::vectors::observed::{Observed, Trace};
use crate::vectors::source::{Document, Folder, Malformed};
use crate::vectors::suite::{Format, Suite};

const HASHING: Hashing = Hashing { order: KeyOrder::Utf8, algorithm: Algorithm::Sha256 };
const MANIFEST_PIN: &str = "sha256:905479c1ff530892c4930b59b03af586846b43c9f7043b58e0706a8764e25fc7";
const VECTORS_PIN: &str = "sha256:2c13fd9f341210657de0f1fc223c22c82472ca6377a9af3dce28c9db035ae47b";
const SEMANTIC_PIN: &str = "sha256:4ab116811eded993e0a1156970dac917515e039a1b651fe408f832c008e7ee43";
pub const TRACE_SCHEMA: &str = "agenttool.economic-conformance-trace/1";
pub const REVISION: &str = "1";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    case_id: String,
    family: String,
    #[serde(rename = "description")]
    _description: String,
    operation: String,
    input: Value,
    expected: Observed,
}

pub fn read(folder: &Folder, first: Document) -> Result<Suite, Malformed> {
    let mut suite = Suite { format: Format::Economic, hashing: HASHING, ..Suite::default() };
    let mismatch = |name: &str, pinned, found: &str| pin(&format!("{name} (VECTOR_INTEGRITY)"), pinned, found);
    let vectors = match first.value["vector_path"].as_str() {
        Some(name) => {
            suite.integrity.push(mismatch("manifest", MANIFEST_PIN, &first.digest));
            folder.read(name)?
        }
        None => first,
    };
    if vectors.value["schema"] != "agenttool.economic-conformance-suite/1" {
        return Err(vectors.malformed("$.schema", "UNSUPPORTED_SCHEMA"));
    }
    check_values(&vectors)?;
    suite.integrity.extend([
        mismatch("vectors", VECTORS_PIN, &vectors.digest),
        mismatch("semantics", SEMANTIC_PIN, &HASHING.digest(&vectors.value)),
    ]);
    suite.id = vectors.typed("$.suite_id", &vectors.value["suite_id"])?;
    for (path, case) in items(&vectors, "cases")? {
        let Written { case_id, family, operation, input, expected, .. } = vectors.typed(&path, case)?;
        suite.cases.push(Case {
            id: case_id,
            tags: vec![family],
            operation,
            input,
            expected: Some(expected.into()),
            ..Case::default()
        });
    }
    Ok(suite)
}

fn check_values(document: &Document) -> Result<(), Malformed> {
    let mut stack = vec![(String::from("$"), &document.value, 0)];
    let mut count = 0;
    while let Some((path, value, depth)) = stack.pop() {
        let members = value.as_object().into_iter().flatten().map(|(key, member)| (format!(".{key}"), member));
        let inner: Vec<_> = value
            .as_array()
            .into_iter()
            .flatten()
            .enumerate()
            .map(|(index, item)| (format!("[{index}]"), item))
            .chain(members)
            .collect();
        count += 1;
        if depth > 20 || count > 16_384 || inner.len() > 1024 || document.length > 1 << 20 {
            return Err(document.malformed(&path, "LIMIT_EXCEEDED"));
        }
        let is_safe = |number: f64| {
            number.fract() == 0.0 && number.abs() < 2_f64.powi(53) && (number != 0.0 || number.is_sign_positive())
        };
        if !value.as_f64().is_none_or(is_safe)
            || path.contains('\0')
            || value.as_str().is_some_and(|text| text.contains('\0'))
        {
            return Err(document.malformed(&path, "INVALID_SHAPE: numbers are safe integers, and text has no U+0000"));
        }
        stack.extend(inner.into_iter().map(|(step, part)| (format!("{path}{step}"), part, depth + 1)));
    }
    Ok(())
}

pub fn is_identifier(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.len() <= 192
        && text.contains(':')
        && text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|c| is_plain(c) || "._:/-".contains(c))
}

/// What the format asks of a trace beyond the order of its entries.
pub fn check_trace(suite: &Suite, document: &Document) -> Result<(), Malformed> {
    let trace = &document.value;
    if trace["schema"] != TRACE_SCHEMA {
        return Err(document.malformed("$.schema", "UNSUPPORTED_SCHEMA"));
    }
    check_values(document)?;
    if trace["entries"].as_array().is_some_and(|entries| entries.len() > suite.cases.len()) {
        return Err(document.malformed("$.entries", "LIMIT_EXCEEDED: more entries than cases"));
    }
    let is_token = |text: &str| {
        text.len() <= 192
            && text.starts_with(|c: char| c.is_ascii_uppercase())
            && text.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
    };
    let bad_code = items(document, "entries")?
        .find(|(_, entry)| entry["observed"]["error_code"].as_str().is_some_and(|code| !is_token(code)));
    let requirements = [
        (trace.as_object().is_some_and(|members| members.len() == 5), "$".into()),
        (trace["suite_id"] == suite.id, "$.suite_id".into()),
        (trace["suite_revision"] == REVISION, "$.suite_revision".into()),
        (trace["producer_declared_ref"].as_str().is_some_and(is_identifier), "$.producer_declared_ref".into()),
        (bad_code.is_none(), bad_code.map_or(String::new(), |(path, _)| format!("{path}.observed.error_code"))),
    ];
    requirements
        .into_iter()
        .find(|(holds, _)| !holds)
        .map_or(Ok(()), |(_, path)| Err(document.malformed(&path, "INVALID_SHAPE")))
}

fn tally<'c>(cases: impl Iterator<Item = &'c Value> + Clone) -> (&'static str, Value) {
    let [pass, fail, inconclusive] =
        ["PASS", "FAIL", "INCONCLUSIVE"].map(|status| cases.clone().filter(|case| case["status"] == status).count());
    let status = if fail > 0 {
        "FAIL"
    } else if inconclusive > 0 {
        "INCONCLUSIVE"
    } else {
        "PASS"
    };
    (status, json!({"total": cases.count(), "pass": pass, "fail": fail, "inconclusive": inconclusive}))
}

/// The report in that project's own format: digests only, no values and no score.
pub fn own_report(suite: &Suite, trace: &Trace) -> Value {
    let digest =
        |outcome: Option<&Outcome>| outcome.map(|outcome| HASHING.digest(&json!(Observed::from(outcome.clone()))));
    let judge = |case: &Case| {
        let (expected, observed) = (digest(case.expected.as_ref()), digest(trace.outcomes.get(&case.id)));
        let (status, reason) = match &observed {
            None => ("INCONCLUSIVE", "OBSERVATION_MISSING"),
            Some(_) if observed == expected => ("PASS", "EXACT_MATCH"),
            Some(_) => ("FAIL", "OBSERVATION_MISMATCH"),
        };
        json!({
            "case_id": case.id, "family": case.tags[0], "status": status, "reason_code": reason,
            "expected_observation_semantic_sha256": expected, "observed_observation_semantic_sha256": observed,
        })
    };
    let cases: Vec<_> = suite.cases.iter().map(judge).collect();
    let families: BTreeMap<_, _> = suite
        .cases
        .iter()
        .map(|case| (&case.tags[0], tally(cases.iter().filter(|judged| judged["family"] == case.tags[0]))))
        .collect();
    let families = families.into_iter().map(|(family, (status, mut counts))| {
        (counts["family"], counts["status"]) = (family.as_str().into(), status.into());
        counts
    });
    let (status, counts) = tally(cases.iter());
    json!({
        "schema": "agenttool.economic-conformance-report/1", "suite_id": suite.id, "suite_revision": REVISION,
        "suite_semantic_sha256": SEMANTIC_PIN, "official_vector_manifest_raw_sha256": MANIFEST_PIN,
        "trace_semantic_sha256": HASHING.digest(&trace.source),
        "producer_declared_ref": trace.source["producer_declared_ref"],
        "status": status, "scalar_score": null, "counts": counts, "families": families.collect::<Vec<_>>(),
        "cases": cases,
        "boundaries": {
            "comparator_execution_only": true, "offline_fixture_match_only": true, "official_suite_pinned": true,
            "external_finality_proven": false, "host_durability_proven": false, "adapter_truthfulness_proven": false,
            "future_behavior_proven": false, "producer_authenticated": false, "xenia_certification": false,
            "comparator_network_requests": 0, "comparator_external_payments": 0, "comparator_business_effects": 0,
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_code_of_a_trace_has_only_capitals_digits_and_underscores() {
        let suite = Suite { id: "s".into(), cases: vec![Case::default()], ..Suite::default() };
        for (code, is_fine) in [("NO_FUNDS_2", true), ("NO-FUNDS", false), ("No", false), ("_A", false)] {
            let entries = json!([{"case_id": "a", "observed": {"outcome": "ERROR", "error_code": code}}]);
            let value = json!({"schema": TRACE_SCHEMA, "suite_id": "s", "suite_revision": REVISION,
                "producer_declared_ref": "adapter:mine", "entries": entries});
            let trace = Document { path: "trace".into(), length: 0, digest: String::new(), value };
            assert_eq!(check_trace(&suite, &trace).is_ok(), is_fine, "{code}");
        }
    }
}
