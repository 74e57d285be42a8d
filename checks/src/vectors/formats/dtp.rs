//! The dtp-wot corpus. Each query of a model case, in each of its modes, becomes one case.

use serde_json::{Value, json};

use super::reading::{items, outcome};
use crate::vectors::case::{Case, Outcome};
use crate::vectors::compare::{Comparison, fill_placeholders};
use crate::vectors::rules::{LINT, PIN};
use crate::vectors::script::Script;
use crate::vectors::source::{Document, Folder, Malformed};
use crate::vectors::suite::{Format, Suite};

const MODEL: &str = "dtp-wot/1";
const MODES: [&str; 2] = ["lenient", "strict"];

fn comparison() -> Comparison {
    let by_age = ["distance", "-createdAt", "eventId"];
    let sort = json!({
        "sourceEventIds": [], "reasons": [], "nodes": ["subject"], "edges": ["eventId"], "ratingEdges": ["eventId"],
        "authors": ["pubkey"], "statements": by_age, "claims": by_age,
    });
    let rules = json!({
        "partial": true, "tolerance": 1e-9, "id_member": "eventId", "sort": sort,
        "drop": ["computedAt", "graphVersion"],
    });
    serde_json::from_value(rules).expect("fixed, valid rules")
}

pub fn read(folder: &Folder, name: &str, document: &Document) -> Result<Suite, Malformed> {
    let mut suite = Suite { format: Format::Dtp, id: MODEL.into(), comparison: comparison(), ..Suite::default() };
    if document.value.get("corpus").is_none() {
        return read_file(name, document, &mut suite).map(|()| suite);
    }
    let sessions = document.value.get("sessions").map(|_| items(document, "sessions")).transpose()?;
    let mut listed: Vec<String> = Vec::new();
    for (path, entry) in items(document, "cases")?.chain(sessions.into_iter().flatten()) {
        let name: String = document.typed(&path, entry.get("path").or(entry.get("file")).unwrap_or(entry))?;
        if listed.contains(&name) {
            suite.integrity.push(outcome("manifest", &LINT, Some(format!("{name} is listed twice")), ""));
        } else if folder.path_of(&name)?.exists() {
            read_file(&name, &folder.read(&name)?, &mut suite)?;
        } else {
            suite.integrity.push(outcome(&name, &PIN, Some("the manifest lists it, and it is not there".into()), ""));
            suite.missing.get_or_insert(name.clone());
        }
        listed.push(name);
    }
    let unlisted = ["model", "protocol", "sessions"]
        .into_iter()
        .flat_map(|part| folder.list(part))
        .filter(|name| !listed.contains(name));
    suite
        .integrity
        .extend(unlisted.map(|name| outcome(&name, &LINT, Some("the manifest does not list it".into()), "")));
    Ok(suite)
}

fn read_file(name: &str, document: &Document, suite: &mut Suite) -> Result<(), Malformed> {
    if document.value.get("steps").is_some() {
        suite.integrity.push(outcome(name, &LINT, Script::from_document(document)?.lint(), "a well-formed session"));
        return Ok(());
    }
    let (list, prefix) = document.value.get("cases").map_or((&document.value, "$"), |cases| (cases, "$.cases"));
    let mut problem = None;
    for (index, case) in list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice).iter().enumerate() {
        let path = format!("{prefix}[{index}]");
        let (id, tags): (String, Vec<String>) = (
            document.typed(&format!("{path}.id"), &case["id"])?,
            document.typed(&format!("{path}.tags"), &case["tags"])?,
        );
        problem = problem.or(lint(case, &tags).map(|problem| format!("{id} {problem}")));
        let case = fill_placeholders(case.clone());
        let base = Case { id, tags, ..Case::default() };
        if case.get("event").is_some() {
            let (input, expected) = (
                json!({"event": case["event"], "profile": case["profile"]}),
                case.get("expect").cloned().map(Outcome::Value),
            );
            suite.cases.push(Case { operation: "protocol".into(), input, expected, ..base });
            continue;
        }
        for (place, query) in case["queries"].as_array().into_iter().flatten().enumerate() {
            let at = format!("{path}.queries[{place}]");
            let operation: String = document.typed(&format!("{at}.type"), &query["type"])?;
            document.typed::<serde_json::Map<String, Value>>(&format!("{at}.input"), &query["input"])?;
            let modes: Vec<String> =
                query.get("modes").map_or(Ok(Vec::new()), |modes| document.typed(&format!("{at}.modes"), modes))?;
            let one = Case { id: format!("{}#{place}", base.id), operation, ..base.clone() };
            let each = modes.iter().map(|mode| Some(mode.as_str())).chain(modes.is_empty().then_some(None));
            suite.cases.extend(each.map(|mode| in_mode(&one, &case, query, mode)));
        }
    }
    suite.integrity.push(outcome(name, &LINT, problem, "its cases are well formed"));
    Ok(())
}

fn in_mode(one: &Case, case: &Value, query: &Value, mode: Option<&str>) -> Case {
    let state = ["profile", "records", "claims", "ownEvidence", "ops"]
        .into_iter()
        .filter_map(|member| Some((member, case.get(member)?.clone())));
    let mut one = Case { input: state.chain([("input", query["input"].clone())]).collect(), ..one.clone() };
    if let Some(mode) = mode {
        one.id += &format!("[{mode}]");
        one.input["input"]["bindingMode"] = mode.into();
    }
    let for_mode = |member: &str| {
        let expectation = query.get(member)?;
        let is_per_mode = expectation
            .as_object()
            .is_some_and(|keys| !keys.is_empty() && keys.keys().all(|key| MODES.contains(&key.as_str())));
        if is_per_mode { expectation.get(mode?) } else { Some(expectation) }.cloned().map(Outcome::Value)
    };
    (one.expected, one.current) = (for_mode("expect").or(for_mode("expectModel")), for_mode("expectCurrent"));
    if let Some(pages) = query["pages"].as_array() {
        one.input["input"]["limit"] = query["pages"][0]["limit"].clone();
        let pages =
            pages.iter().map(|page| json!({"items": page["expectItems"], "more": page["expectNextCursor"] == true}));
        (one.expected, one.paged_at) = (Some(Outcome::Value(pages.collect())), Some("/input".into()));
    }
    one
}

fn lint(case: &Value, tags: &[String]) -> Option<&'static str> {
    let has_gap = tags.iter().any(|tag| tag.starts_with("gap:"));
    let of_query = |query: &Value| {
        let [plain, model, current, pages, modes] =
            ["expect", "expectModel", "expectCurrent", "pages", "modes"].map(|member| query.get(member).is_some());
        let problems = [
            (model != current, "has only one of expectModel and expectCurrent"),
            (model && !has_gap, "has expectModel without a gap tag"),
            (model && plain, "has expect beside expectModel"),
            (!plain && !model && !pages, "has a query without an expectation"),
            (!modes && tags.iter().any(|tag| tag == "bind"), "is tagged bind and has a query without modes"),
        ];
        problems.into_iter().find(|(is_there, _)| *is_there).map(|(_, problem)| problem)
    };
    (case["model"] != MODEL)
        .then_some("names another model")
        .or_else(|| case["queries"].as_array()?.iter().find_map(of_query))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_has_what_its_tags_and_its_expectations_call_for() {
        let both = json!({"expectModel": 1, "expectCurrent": 2});
        for (query, tag, problem) in [
            (json!({"expect": 1}), "other", None),
            (json!({"expect": 1, "modes": []}), "bind", None),
            (both.clone(), "gap:G1", None),
            (json!({"expect": 1}), "bind", Some("is tagged bind and has a query without modes")),
            (both, "other", Some("has expectModel without a gap tag")),
            (json!({"expectModel": 1}), "gap:G1", Some("has only one of expectModel and expectCurrent")),
            (json!({}), "other", Some("has a query without an expectation")),
        ] {
            assert_eq!(lint(&json!({"model": MODEL, "queries": [query]}), &[tag.into()]), problem, "{query}");
        }
    }
}
