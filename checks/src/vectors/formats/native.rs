//! The suite format of this project.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::reading::pin;
use crate::vectors::canonical::Hashing;
use crate::vectors::case::{Case, Operation, Outcome};
use crate::vectors::compare::{Comparison, fill_placeholders};
use crate::vectors::source::{Document, Folder, Malformed, typed};
use crate::vectors::suite::Suite;

pub const MANIFEST: &str = "suite.json";
const FORMAT: u64 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    #[serde(rename = "inspect_suite")]
    _format: u64,
    id: String,
    #[serde(default, rename = "description")]
    _description: String,
    files: BTreeMap<String, String>,
    #[serde(default)]
    comparison: Comparison,
    #[serde(default)]
    hashing: Hashing,
    #[serde(default)]
    placeholders: bool,
    #[serde(default)]
    operations: BTreeMap<String, Operation>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    id: String,
    #[serde(default, rename = "description")]
    _description: String,
    #[serde(default)]
    tags: Vec<String>,
    operation: String,
    input: Value,
    expect: Option<Outcome>,
    current: Option<Outcome>,
    /// By the value that the input's `mode` gets.
    #[serde(default)]
    modes: BTreeMap<String, Option<Outcome>>,
    #[serde(default)]
    paged: bool,
}

pub fn read(folder: &Folder, document: &Document) -> Result<Suite, Malformed> {
    read_with(folder, document, &mut |_| {})
}

/// `edit` gets each case as soon as it is read, so that a large file is never held parsed.
pub(super) fn read_with(
    folder: &Folder,
    document: &Document,
    edit: &mut dyn FnMut(&mut Case),
) -> Result<Suite, Malformed> {
    if document.value["inspect_suite"] != FORMAT {
        return Err(document.malformed("$.inspect_suite", format!("this inspect reads format {FORMAT}")));
    }
    let Manifest { id, files, comparison, hashing, placeholders, operations, .. } =
        document.typed("$", &document.value)?;
    let mut suite = Suite { id, comparison, hashing, operations, ..Suite::default() };
    for (name, pinned) in &files {
        let (mut index, mut flaw) = (0, None);
        let mut take = |case: Value| {
            match written(&format!("$.cases[{index}]"), &case) {
                Ok(written) => suite.cases.extend(expand(written, placeholders).into_iter().map(|mut case| {
                    edit(&mut case);
                    case
                })),
                Err(found) => _ = flaw.get_or_insert(found),
            }
            index += 1;
        };
        let file = folder.read_draining(name, Some(("cases", &mut take)))?;
        suite.integrity.push(pin(name, pinned, &file.digest));
        if !file.value["cases"].is_array() {
            return Err(file.malformed("$.cases", "expected an array"));
        }
        if let Some((path, cause)) = flaw {
            return Err(file.malformed(&path, cause));
        }
    }
    Ok(suite)
}

fn written(path: &str, case: &Value) -> Result<Written, (String, String)> {
    let written: Written = typed(path, case)?;
    if written.current.is_some() != written.tags.iter().any(|tag| tag.starts_with("gap:")) {
        return Err((path.into(), "`current` and a `gap:` tag come together".into()));
    }
    if (written.paged || !written.modes.is_empty()) && !written.input.is_object() {
        return Err((path.into(), "with `modes` or `paged`, the input is an object".into()));
    }
    Ok(written)
}

fn expand(written: Written, placeholders: bool) -> Vec<Case> {
    let fill = |value| if placeholders { fill_placeholders(value) } else { value };
    let fill_outcome = |outcome| match outcome {
        Outcome::Value(value) => Outcome::Value(fill(value)),
        other => other,
    };
    let Written { id, tags, operation, input, expect, current, modes, paged, .. } = written;
    let (expected, current) = (expect.map(fill_outcome), current.map(fill_outcome));
    let case = Case { id, tags, operation, input: fill(input), expected, current, paged_at: paged.then(String::new) };
    if modes.is_empty() {
        return vec![case];
    }
    let in_mode = |(mode, expected): (String, Option<Outcome>)| {
        let mut one = Case { id: format!("{}[{mode}]", case.id), expected: expected.map(fill_outcome), ..case.clone() };
        one.input["mode"] = mode.into();
        one
    };
    modes.into_iter().map(in_mode).collect()
}

/// A suite's files, to be changed and pinned again.
pub struct Draft {
    folder: Folder,
    manifest: Document,
    files: BTreeMap<String, Value>,
    changed: std::collections::BTreeSet<String>,
}

impl Draft {
    pub fn open(path: &std::path::Path) -> Result<Self, Malformed> {
        let manifest = Document::read(&if path.is_dir() { path.join(MANIFEST) } else { path.into() })?;
        let folder = Folder::new(manifest.path.parent().unwrap_or(path));
        let names = manifest.value["files"].as_object().into_iter().flat_map(|files| files.keys());
        let files = names.map(|name| Ok((name.clone(), folder.read(name)?.value))).collect::<Result<_, _>>()?;
        Ok(Self { folder, manifest, files, changed: Default::default() })
    }

    /// Sets the expectations of the cases with these ids.
    pub fn expect(&mut self, outcomes: &BTreeMap<&str, Outcome>) {
        for (name, file) in &mut self.files {
            for case in file["cases"].as_array_mut().into_iter().flatten() {
                let id = case["id"].as_str().unwrap_or_default().to_owned();
                let modes: Vec<_> =
                    case["modes"].as_object().into_iter().flat_map(|modes| modes.keys().cloned()).collect();
                for mode in modes.iter().map(Some).chain([None]) {
                    let Some(outcome) = outcomes.get(mode.map_or(id.clone(), |mode| format!("{id}[{mode}]")).as_str())
                    else {
                        continue;
                    };
                    match mode {
                        Some(mode) => case["modes"][mode] = json!(outcome),
                        None => case["expect"] = json!(outcome),
                    }
                    self.changed.insert(name.clone());
                }
            }
        }
    }

    /// Adds a case to a file, unless its id is there already.
    pub fn add(&mut self, name: &str, case: Value) {
        let file = self.files.entry(name.into()).or_insert(json!({"cases": []}));
        if let Some(cases) =
            file["cases"].as_array_mut().filter(|cases| cases.iter().all(|known| known["id"] != case["id"]))
        {
            cases.push(case);
            self.changed.insert(name.into());
        }
    }

    /// The files to write, with the manifest last.
    pub fn finish(mut self) -> Result<Vec<(std::path::PathBuf, String)>, Malformed> {
        let mut texts = Vec::new();
        for (name, file) in &self.files {
            let text = self.changed.contains(name).then(|| format!("{file:#}\n"));
            self.manifest.value["files"][name] = match &text {
                Some(text) => crate::cgp::digest(text.as_bytes()),
                None => self.folder.read(name)?.digest,
            }
            .into();
            texts.extend(text.map(|text| (self.folder.root.join(name), text)));
        }
        texts.push((self.manifest.path, format!("{:#}\n", self.manifest.value)));
        Ok(texts)
    }
}
