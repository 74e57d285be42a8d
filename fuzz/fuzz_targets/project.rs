//! The project file. It is only read: nothing is started or dialled, and no file that it names is opened.
#![no_main]

use inspect::internals::{Document, Project, inline_toml};
use serde_json::Value;

fn document(text: &str) -> Document<'_> {
    Document { path: "inspect.toml".as_ref(), text }
}

/// The settings and the number of cases of each target.
fn read(text: &str) -> Result<Vec<String>, inspect::Error> {
    let mut found = Vec::new();
    for target in document(text).targets(&[])? {
        let members = document(text).members_for(target.as_deref(), &[])?;
        let project = Project::parse(document(text), &members, |_| false, &Default::default())?;
        found.extend(project.settings.iter().map(|setting| format!("{} {:?}", setting.name, setting.values)));
        found.push(project.cases.len().to_string());
    }
    Ok(found)
}

/// What `init` and `save` write is read back the same.
fn write_and_read(value: &Value) {
    let line = format!("key = {}", inline_toml(value).unwrap());
    match document(&line).members() {
        Ok(members) => assert_eq!(members[0].json().unwrap(), *value),
        Err(error) => assert!(error.0.contains("recurs"), "{error}"),
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let outcome = read(text);
    if let Err(error) = &outcome {
        assert!(error.0.starts_with("inspect.toml"), "{error}");
    }
    // A string of several lines keeps the line ends that it has.
    if !text.contains('\r') && !text.contains("\"\"\"") && !text.contains("'''") {
        assert_eq!(read(&text.replace('\n', "\r\n")).ok(), outcome.ok());
    }
    for member in document(text).members().unwrap_or_default() {
        member.json().iter().for_each(write_and_read);
    }
});
