//! The Delegus v0.2 vectors: cases with committed receipts, and three normalisation sets.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use super::reading::{items, outcome};
use crate::cgp::{attest, digest};
use crate::json::rfc8785;
use crate::vectors::case::{Case, Outcome};
use crate::vectors::compare::Comparison;
use crate::vectors::rules::RECOMPUTED;
use crate::vectors::source::{Document, Folder, Malformed};
use crate::vectors::suite::{Format, Suite};

pub const EVALUATE: &str = "evaluate";

pub fn is_set(value: &Value) -> bool {
    value.get("normalize").is_some() || value.get("valid").is_some() || value["cases"][0].get("action_hash").is_some()
}

pub fn read(folder: &Folder, names: Vec<String>) -> Result<Suite, Malformed> {
    let comparison = Comparison { partial: true, ..Comparison::default() };
    let mut suite = Suite { format: Format::Delegus, id: "delegus-conformance".into(), comparison, ..Suite::default() };
    for name in names {
        let document = folder.read(&name)?;
        if is_set(&document.value) { read_set(&document, &mut suite)? } else { read_case(&document, &mut suite)? }
    }
    Ok(suite)
}

fn read_case(document: &Document, suite: &mut Suite) -> Result<(), Malformed> {
    let vector = &document.value;
    let id: String = document.typed("$.vector", &vector["vector"])?;
    let mut expected: serde_json::Map<_, _> = document.typed("$.expected", &vector["expected"])?;
    expected
        .insert("receipt".into(), document.typed::<String>("$.receipt.receipt", &vector["receipt"]["receipt"])?.into());
    suite.integrity.push(outcome(
        &id,
        &RECOMPUTED,
        check_receipt(vector).err(),
        "the receipt's signature and hashes recomputed",
    ));
    let (tags, input, expected) = (vec!["case".into()], vector["input"].clone(), Some(Outcome::Value(expected.into())));
    suite.cases.push(Case { id, tags, operation: EVALUATE.into(), input, expected, ..Case::default() });
    Ok(())
}

fn check_receipt(vector: &Value) -> Result<(), String> {
    let (input, receipt) = (&vector["input"], &vector["receipt"]);
    let decoded = |text: Option<&str>| {
        text.and_then(|text| URL_SAFE_NO_PAD.decode(text).ok()).ok_or("the receipt or its key is not base64url")
    };
    let (signed, signature) =
        receipt["receipt"].as_str().and_then(|jws| jws.rsplit_once('.')).ok_or("the receipt is no JWS")?;
    let (header, payload) = signed.split_once('.').ok_or("the receipt is no JWS")?;
    let header: Value =
        serde_json::from_slice(&decoded(Some(header))?).map_err(|_| "the receipt's header is not JSON")?;
    let key = decoded(input["service"]["receipt_keys"][header["kid"].as_str().unwrap_or_default()].as_str())?;
    let signature = ed25519_dalek::Signature::from_slice(&decoded(Some(signature))?).ok();
    let verifies = attest::public_key(&hex::encode(key))
        .zip(signature)
        .is_some_and(|(key, signature)| key.verify_strict(signed.as_bytes(), &signature).is_ok());
    let mut body = receipt.clone();
    body.as_object_mut().map(|members| members.remove("receipt"));
    let hashed = |claimed: &Value, text: Option<&str>| {
        claimed.is_null() || text.is_some_and(|text| *claimed == digest(text.as_bytes()))
    };
    let requirements = [
        (verifies, "the receipt's signature does not verify"),
        (decoded(Some(payload))? == rfc8785(&body).as_bytes(), "the receipt differs from what was signed"),
        (
            ["decision", "reason"].iter().all(|member| receipt[member] == vector["expected"][member]),
            "the receipt contradicts the expectation",
        ),
        (hashed(&receipt["grant_hash"], input["grant"].as_str()), "grant_hash is not that of the grant"),
        (hashed(&receipt["proof_hash"], input["proof"].as_str()), "proof_hash is not that of the proof"),
        (hashed(&receipt["request_hash"], Some(&rfc8785(&input["action"]))), "request_hash is not that of the action"),
    ];
    requirements.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, problem)| Err(problem.into()))
}

/// A set is one case for each operation, whose input and result are lists.
fn read_set(document: &Document, suite: &mut Suite) -> Result<(), Malformed> {
    let members = |list, input: &'static str, result: &'static str| {
        Ok(items(document, list)?.map(|(_, item)| (item[input].clone(), item[result].clone())).collect())
    };
    let all =
        |list, result: Value| Ok(items(document, list)?.map(|(_, item)| (item.clone(), result.clone())).collect());
    let mut add = |id: &str, operation: &str, parts: Vec<Result<Vec<(Value, Value)>, Malformed>>| {
        let (inputs, results): (Vec<_>, Vec<_>) =
            parts.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().unzip();
        let (tags, expected) = (vec!["set".into()], Some(Outcome::Value(json!({"results": results}))));
        suite.cases.push(Case {
            id: id.into(),
            tags,
            operation: operation.into(),
            input: inputs.into(),
            expected,
            ..Case::default()
        });
        Ok(())
    };
    if document.value.get("normalize").is_some() {
        return add(
            "htu",
            "normalizeHtu",
            vec![members("normalize", "input", "canonical"), all("malformed", Value::Null)],
        );
    } else if document.value.get("valid").is_some() {
        return add("jti", "isJti", vec![all("valid", true.into()), all("invalid", false.into())]);
    }
    add("jcs#canonicalize", "canonicalize", vec![members("cases", "input", "canonical")])?;
    add("jcs#sha256", "sha256", vec![members("cases", "canonical", "action_hash")])?;
    let is_wrong = |(_, case): &(String, &Value)| {
        let canonical =
            case["input"].as_str().and_then(|text| serde_json::from_str(text).ok()).map(|value| rfc8785(&value));
        canonical.is_none_or(|text| case["canonical"] != text || case["action_hash"] != digest(text.as_bytes()))
    };
    let wrong =
        items(document, "cases")?.find(is_wrong).map(|(path, _)| format!("{path} has a wrong canonical form or hash"));
    suite.integrity.push(outcome("jcs", &RECOMPUTED, wrong, "each canonical form and hash recomputed"));
    Ok(())
}
