//! The report for a person at a terminal. The stream that it goes to decides whether colour stays.

use std::io::{Result, Write};

use anstyle::{AnsiColor, Style};
use inspect_checks::clean::shorten;
use inspect_checks::json::Node;
use inspect_checks::report::Declared;
use inspect_checks::{CheckReport, Finding, Level, Report, Status, Verdict};

use super::{details, findings_by_weight, remarks, skips_by_reason, tables, tally};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Red.on_default().bold();
const DOUBT: Style = AnsiColor::Yellow.on_default().bold();
const MARK: Style = BAD.underline();

pub fn report(out: &mut dyn Write, report: &Report) -> Result<()> {
    writeln!(out, "{BOLD}{}{BOLD:#}", report.target)?;
    report.suite.iter().try_for_each(|suite| writeln!(out, "suite {} {}", suite.id, suite.hash))?;
    report.declared.iter().try_for_each(|each| declared(out, each))?;
    if let Some(answer) = &report.answer {
        writeln!(out)?;
        frames(out, Node::root(answer))?;
    }
    for rows in tables(report) {
        writeln!(out)?;
        table(out, rows)?;
    }
    for (check, each) in findings_by_weight(report) {
        writeln!(out)?;
        finding(out, &check.name, each)?;
    }
    let style = match report.verdict {
        Verdict::Conformant => GOOD,
        Verdict::NotConformant => BAD,
        Verdict::Inconclusive => DOUBT,
    };
    writeln!(out, "\n{style}{}{style:#}: {}", report.verdict.words(), tally(report))
}

pub fn declared(out: &mut dyn Write, declared: &Declared) -> Result<()> {
    writeln!(out, "{} {} speaks {}", declared.name, declared.version, declared.revision)?;
    for member in Node::root(&declared.capabilities).members() {
        writeln!(out, "  {DIM}{}{DIM:#} {}", member.key(), shorten(&member.to_string(), 160))?;
    }
    Ok(())
}

/// The frames of a CGP result whose strings are already clean.
pub fn frames(out: &mut dyn Write, result: Node) -> Result<()> {
    writeln!(out, "{DIM}  #  score  tokens  kind      title{DIM:#}")?;
    for (index, frame) in result.get("frames").items().enumerate() {
        let text = |member| shorten(frame.get(member).str().unwrap_or("?"), 60);
        let (score, cost) =
            (frame.get("score").number().unwrap_or(f64::NAN), frame.get("token_cost").integer().unwrap_or(0));
        writeln!(
            out,
            "{:>3}  {score:>5.2}  {cost:>6}  {:<8}  {}  {DIM}{}{DIM:#}",
            index + 1,
            text("kind"),
            text("title"),
            text("citation_label")
        )?;
    }
    Ok(())
}

/// Rows with cells get numbered columns and a legend.
fn table(out: &mut dyn Write, rows: &[CheckReport]) -> Result<()> {
    let width = rows.iter().map(|row| row.name.chars().count()).max().unwrap_or(0).min(44);
    let columns = rows.first().map_or(&[][..], |row| &row.cells);
    if !columns.is_empty() {
        let legend: Vec<_> =
            columns.iter().enumerate().map(|(index, cell)| format!("{:>2} {:<31}", index + 1, cell.check)).collect();
        legend.chunks(3).try_for_each(|line| writeln!(out, "{DIM}{}{DIM:#}", line.concat().trim_end()))?;
        let numbers: String = (1..=columns.len()).map(|number| format!("{number:>3}")).collect();
        writeln!(out, "{:<indent$}{DIM}{numbers}   . pass  ! warn  X fail  - skipped{DIM:#}", "", indent = width + 6)?;
    }
    for row in rows {
        let (style, word) = match row.status {
            Status::Pass if row.findings.is_empty() => (GOOD, "pass"),
            Status::Pass => (DOUBT, "warn"),
            Status::Fail => (BAD, "FAIL"),
            Status::Skipped => (DIM, "skip"),
        };
        write!(out, "{style}{word}{style:#}  {:<width$}", row.name)?;
        for cell in &row.cells {
            match cell.status {
                Status::Pass if cell.warned => write!(out, "  {DOUBT}!{DOUBT:#}")?,
                Status::Pass => write!(out, "  .")?,
                Status::Fail => write!(out, "  {BAD}X{BAD:#}")?,
                Status::Skipped => write!(out, "  {DIM}-{DIM:#}")?,
            }
        }
        writeln!(out, "  {}", row.evidence)?;
        for (rules, reason) in skips_by_reason(row) {
            writeln!(out, "{:<indent$}{DIM}skipped {rules}: {reason}{DIM:#}", "", indent = width + 8)?;
        }
    }
    Ok(())
}

pub fn finding(out: &mut dyn Write, check: &str, finding: &Finding) -> Result<()> {
    let style = if finding.level == Level::Error { BAD } else { DOUBT };
    let (level, rule) = (finding.level.name(), &finding.rule);
    writeln!(out, "{style}{level}[{rule}]{style:#} {check}: {BOLD}{}{BOLD:#}{}", finding.message, remarks(finding))?;
    for (label, text) in details(finding) {
        let text = match &finding.reply {
            Some(reply) if label == "reply" => format!("{}{MARK}{}{MARK:#}{}", reply.before, reply.marked, reply.after),
            _ => text,
        };
        writeln!(out, "  {DIM}{label:<9}{DIM:#}  {}", text.replace('\n', "\n             "))?;
    }
    Ok(())
}
