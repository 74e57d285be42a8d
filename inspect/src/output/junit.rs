//! The report as JUnit XML. A check, or a row of a matrix, is a test case.
//!
//! Cells are properties and not cases: in `inspect red`, a failed cell is what makes its row pass.

use inspect_checks::clean::escape;
use inspect_checks::{CheckReport, Report, Status, Verdict};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{details, remarks, skips_by_reason};

pub fn render(report: &Report) -> String {
    let mut suite = TestSuite::new(legal(&report.target));
    suite.add_property(("protocol", legal(&report.protocol).as_str()));
    suite.add_property(("verdict", report.verdict.words()));
    // Readers tell cases apart by class and name, also across files.
    let class = legal(&report.target);
    for mut case in report.checks.iter().map(case).chain(verdict_case(report)) {
        case.set_classname(&class);
        suite.add_test_case(case);
    }
    let mut document = quick_junit::Report::new("inspect");
    document.add_test_suite(suite);
    document.to_string().expect("a string takes any write")
}

fn case(check: &CheckReport) -> TestCase {
    let mut status = match check.status {
        Status::Pass => TestCaseStatus::success(),
        Status::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Skipped => TestCaseStatus::skipped(),
    };
    let account = legal(&account(check));
    status.set_message(legal(&check.evidence));
    if check.status == Status::Fail {
        status.set_description(&account);
    }
    let mut case = TestCase::new(legal(&check.name), status);
    if check.status != Status::Fail {
        case.set_system_out(account);
    }
    for cell in &check.cells {
        case.add_property((legal(&cell.check).as_str(), cell.status.name()));
    }
    case
}

/// JUnit has no verdict, so a run that did not pass and has no failed check needs a case to say so.
fn verdict_case(report: &Report) -> Option<TestCase> {
    let kind = match report.verdict {
        Verdict::Inconclusive => NonSuccessKind::Error,
        Verdict::NotConformant if report.count(Status::Fail) == 0 => NonSuccessKind::Failure,
        _ => return None,
    };
    let mut status = TestCaseStatus::non_success(kind);
    status.set_type(report.verdict.words());
    status.set_message(legal(report.reason.as_deref().unwrap_or(report.verdict.words())));
    Some(TestCase::new("verdict", status))
}

fn account(check: &CheckReport) -> String {
    let mut lines = vec![check.evidence.clone()];
    lines.extend(check.cells.iter().map(|cell| format!("{:<7}  {}", cell.status.name(), cell.check)));
    lines.extend(skips_by_reason(check).iter().map(|(rules, reason)| format!("skipped {rules}: {reason}")));
    for finding in &check.findings {
        lines.push(format!("\n{}[{}] {}{}", finding.level.name(), finding.rule, finding.message, remarks(finding)));
        lines.extend(details(finding).iter().map(|(label, text)| format!("  {label:<9}  {text}")));
    }
    lines.join("\n")
}

/// Some characters have no spelling in XML, and a saved report may hold them.
fn legal(text: &str) -> String {
    text.lines().map(escape).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use roxmltree::Document;

    use super::*;
    use crate::output::samples::{HOSTILE, filled_with, inconclusive};

    fn tags(xml: &str) -> Vec<String> {
        let document = Document::parse(xml).unwrap();
        document.descendants().filter(|node| node.is_element()).map(|node| node.tag_name().name().into()).collect()
    }

    #[test]
    fn provider_text_stays_text() {
        for text in [HOSTILE, "\0\x1b[2J\u{ffff}"] {
            assert_eq!(tags(&render(&filled_with(text))), tags(&render(&filled_with("plain"))));
        }
        let xml = render(&filled_with(HOSTILE));
        let document = Document::parse(&xml).unwrap();
        let failure = document.descendants().find(|node| node.has_tag_name("failure")).unwrap();
        assert_eq!(failure.attribute("message"), Some(HOSTILE));
    }

    #[test]
    fn no_verdict_is_an_error() {
        let xml = render(&inconclusive());
        assert_eq!(Document::parse(&xml).unwrap().root_element().attribute("errors"), Some("1"));
        assert!(xml.contains("cut off"));
    }

    #[test]
    fn a_failed_cell_does_not_fail_its_row() {
        let xml = render(&filled_with("plain"));
        assert_eq!(Document::parse(&xml).unwrap().root_element().attribute("failures"), Some("1"));
    }
}
