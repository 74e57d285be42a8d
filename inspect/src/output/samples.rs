//! Reports for the tests of the writers.

use inspect_checks::report::{Cell, Declared, Excerpt, Skip};
use inspect_checks::{CheckReport, Finding, Report, Status};
use serde_json::json;

/// Markup of every format at once.
pub const HOSTILE: &str =
    r#"`"'><script>x()</script> ]]> &amp; a|b \| ``` [l](http://x.invalid) ![i](y) *e* </details><!-- \"#;

/// A failing matrix with `text` wherever a provider or a saved report could put it.
pub fn filled_with(text: &str) -> Report {
    let text = || text.to_owned();
    let finding: Finding = serde_json::from_value(json!({
        "rule": text(), "level": "error", "message": text(), "revision": text(), "expected": text(),
        "actual": text(), "pointer": text(), "count": 2, "request": text(),
        "reply": Excerpt { before: text(), marked: text(), after: text() },
        "stderr": format!("{0}\n```\n\n# {0}", text()), "citation": text(), "fix": text(), "reproduce": text(),
    }))
    .unwrap();
    let failed = CheckReport {
        findings: vec![finding],
        skips: vec![Skip { rule: text(), reason: text() }],
        cells: vec![Cell { check: text(), status: Status::Fail, warned: false }],
        ..CheckReport::new(text(), Status::Fail, text())
    };
    let passed = CheckReport { cells: failed.cells.clone(), ..CheckReport::new("fine", Status::Pass, text()) };
    let declared =
        Declared { name: text(), version: text(), revision: text(), capabilities: json!({ text(): text() }) };
    let report = Report::new(text(), &text(), vec![passed, failed], None);
    Report { declared: vec![declared], reason: Some(text()), ..report }
}

pub fn inconclusive() -> Report {
    Report::new("p".into(), "cgp", vec![CheckReport::new("handshake", Status::Pass, "held")], Some("cut off".into()))
}
