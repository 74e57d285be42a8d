//! The report as one self-contained page. The template escapes every value.

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use inspect_checks::json::Node;
use inspect_checks::report::{Cell, Declared};
use inspect_checks::{CheckReport, Finding, Level, Report, Status, Verdict};
use sha2::{Digest, Sha256};

use super::{details, findings_by_weight, remarks, rows_by_weight, skips_by_reason, standing, tables, tally};

const STYLE: &str = include_str!("../../templates/report.css");
const SCRIPT: &str = include_str!("../../templates/report.js");

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report,
    tone: &'static str,
    tally: String,
    findings: Vec<Card<'a>>,
    tables: Vec<Table<'a>>,
    style: &'static str,
    script: String,
    /// Lets the page's policy allow this script and no other.
    script_hash: String,
}

struct Card<'a> {
    check: &'a str,
    finding: &'a Finding,
    standing: &'static str,
    remarks: String,
    details: Vec<(&'static str, String)>,
}

struct Table<'a> {
    columns: &'a [Cell],
    rows: Vec<Row<'a>>,
}

struct Row<'a> {
    check: &'a CheckReport,
    standing: &'static str,
    skips: Vec<(String, &'a str)>,
}

pub fn render(report: &Report) -> String {
    // A browser hashes the script after it has normalised line ends, and a checkout may have CRLF.
    let script = SCRIPT.replace('\r', "");
    let page = Page {
        report,
        tone: match report.verdict {
            Verdict::Conformant => "pass",
            Verdict::NotConformant => "fail",
            Verdict::Inconclusive => "warn",
        },
        tally: tally(report),
        findings: findings_by_weight(report).into_iter().map(card).collect(),
        tables: tables(report).map(table).collect(),
        style: STYLE,
        script_hash: BASE64_STANDARD.encode(Sha256::digest(&script)),
        script,
    };
    page.render().expect("a string takes any write")
}

fn card<'a>((check, finding): (&'a CheckReport, &'a Finding)) -> Card<'a> {
    let standing = if finding.level == Level::Error { "fail" } else { "warn" };
    Card { check: &check.name, finding, standing, remarks: remarks(finding), details: details(finding) }
}

fn table(rows: &[CheckReport]) -> Table<'_> {
    let row = |check| Row { check, standing: standing(check), skips: skips_by_reason(check) };
    Table {
        columns: rows.first().map_or(&[], |row| &row.cells),
        rows: rows_by_weight(rows).into_iter().map(row).collect(),
    }
}

impl Page<'_> {
    fn capabilities(&self, declared: &Declared) -> Vec<(String, String)> {
        let members = Node::root(&declared.capabilities).members();
        members.map(|member| (member.key().to_string(), member.to_string())).collect()
    }

    fn sign(&self, cell: &Cell) -> &'static str {
        match cell.status {
            Status::Pass if cell.warned => "!",
            Status::Pass => "✓",
            Status::Fail => "✗",
            Status::Skipped => "–",
        }
    }

    fn tone(&self, cell: &Cell) -> &'static str {
        if cell.warned { "warn" } else { cell.status.name() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::samples::{HOSTILE, filled_with, inconclusive};

    #[test]
    fn provider_text_adds_no_markup() {
        let markup = |text| render(&filled_with(text)).matches(['<', '>', '"', '\'']).collect::<String>();
        assert_eq!(markup(HOSTILE), markup("plain"));
    }

    #[test]
    fn the_offending_part_is_marked_and_failures_come_first() {
        let page = render(&filled_with("x"));
        assert!(page.contains("x<mark>x</mark>x"));
        assert!(page.find(r#"<tr data-status="fail""#).unwrap() < page.find(r#"<tr data-status="pass""#).unwrap());
    }

    #[test]
    fn no_verdict_says_why() {
        let page = render(&inconclusive());
        assert!(page.contains("no verdict") && page.contains("cut off"));
    }
}
