//! One thin reader for each suite format. The format is recognised from the content.

pub mod delegus;
pub mod dtp;
pub mod economic;
mod hydra;
pub mod native;
mod reading;

use std::collections::HashSet;
use std::path::Path;

use super::case::Case;
use super::packed::{Packed, pack};
use super::rules::LINT;
use super::source::{Folder, Malformed};
use super::suite::Suite;
use crate::basics::clean::counted;
use reading::outcome;

pub fn load(path: &Path) -> Result<Suite, Malformed> {
    load_with(path, &mut |_| {})
}

/// The same in little memory, if the suite is of the native format. Those of the others are small.
pub fn load_packed(path: &Path) -> Result<Packed, Malformed> {
    let mut texts = Vec::new();
    let outline = load_with(path, &mut |case| texts.push(pack(case)))?;
    Ok(Packed { outline, texts })
}

fn load_with(path: &Path, edit: &mut dyn FnMut(&mut Case)) -> Result<Suite, Malformed> {
    let (folder, mut suite) = if path.is_dir() {
        let folder = Folder::new(path);
        let suite = match main_file(&folder) {
            Some(name) => from_file(&folder, &name, edit)?,
            None => delegus::read(&folder, [folder.list("cases"), folder.list("sets")].concat())?,
        };
        (folder, suite)
    } else {
        let folder = Folder::new(path.parent().unwrap_or(path));
        let suite = from_file(&folder, &path.file_name().unwrap_or_default().to_string_lossy(), edit)?;
        (folder, suite)
    };
    if suite.cases.is_empty() && suite.integrity.is_empty() {
        return Err(Malformed(format!("{}: no suite of a known format is there", path.display())));
    }
    let mut ids = HashSet::new();
    let repeated =
        suite.cases.iter().find(|case| !ids.insert(&case.id)).map(|case| format!("two cases have the id {}", case.id));
    let bare = || {
        suite.cases.iter().find(|case| case.expected.is_none()).map(|case| format!("{} has no expectation", case.id))
    };
    let lint = outcome(
        "cases",
        &LINT,
        repeated.or_else(bare),
        &format!("{}, each with an id of its own and an expectation", counted(suite.cases.len(), "case")),
    );
    suite.integrity.extend((!suite.cases.is_empty()).then_some(lint));
    suite.hash = folder.hash();
    Ok(suite)
}

/// The manifest of a folder, or its only file.
pub fn main_file(folder: &Folder) -> Option<String> {
    let names = folder.list("");
    let named = [native::MANIFEST, "manifest.json"].into_iter().find(|wanted| names.iter().any(|name| name == wanted));
    named.map(str::to_owned).or(names.first().filter(|_| names.len() == 1 && folder.list("cases").is_empty()).cloned())
}

fn from_file(folder: &Folder, name: &str, edit: &mut dyn FnMut(&mut Case)) -> Result<Suite, Malformed> {
    let document = folder.read(name)?;
    let (value, has) = (&document.value, |member| document.value.get(member).is_some());
    let schema = value["schema"].as_str().unwrap_or_default();
    if has("inspect_suite") {
        native::read_with(folder, &document, edit)
    } else if schema.starts_with("agenttool.") {
        economic::read(folder, document)
    } else if schema.starts_with("hydra-client/") {
        hydra::read(&document)
    } else if has("vector") || delegus::is_set(value) {
        delegus::read(folder, vec![name.into()])
    } else if has("corpus")
        || has("steps")
        || has("model")
        || value["cases"][0].get("model").is_some()
        || value[0].get("model").is_some()
    {
        dtp::read(folder, name, &document)
    } else {
        Err(document.malformed("$", "this is no suite of a known format"))
    }
}
