//! The red suite: a check that cannot fail proves nothing, so every broken mode must be caught.

mod adapter;
mod help;
mod subject;

use std::collections::BTreeSet;

use inspect_checks::{CheckReport, Finding, Report, Status, Verdict, catalog};

pub use adapter::VectorAdapter;
pub use help::Mode;
pub use subject::{Provider, Subject, serve};
pub(crate) use subject::{extended, help_of, start};

use crate::parallel;

/// Runs each subject honestly and in every mode. Each mode is one check of the report.
pub fn run(target: String, subjects: &[Box<dyn Subject>], progress: &(dyn Fn(&str, usize) + Sync)) -> Report {
    let (mut rows, mut broken, mut suites) = (Vec::new(), BTreeSet::new(), Vec::new());
    for subject in subjects {
        match run_subject(subject.as_ref(), progress, &mut broken) {
            Ok((suite, mut found)) => {
                // The protocols share some of their modes.
                found
                    .iter_mut()
                    .skip(1)
                    .filter(|_| subjects.len() > 1)
                    .for_each(|row| row.name = format!("{suite}/{}", row.name));
                rows.append(&mut found);
                suites.push((suite, subject.is_bundled()));
            }
            Err(reason) => return Report::new(target, "unknown", rows, Some(reason)),
        }
    }
    rows.extend(suites.iter().filter(|(_, bundled)| *bundled).map(|(suite, _)| coverage(suite, &broken)));
    let names: Vec<_> = suites.into_iter().map(|(suite, _)| suite).collect();
    Report::new(target, &names.join(","), rows, None)
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Honest,
    Variant,
    Broken,
}

/// The name of the subject's suite, and its rows.
fn run_subject(
    subject: &dyn Subject,
    progress: &(dyn Fn(&str, usize) + Sync),
    broken: &mut BTreeSet<(String, String)>,
) -> Result<(String, Vec<CheckReport>), String> {
    let help = subject.help()?;
    let modes = help::modes(&help, "--misbehave");
    if modes.is_empty() {
        return Err("the provider's --help lists no --misbehave modes".into());
    }
    let baseline = subject.run(&[], &Mode::default());
    let Some((_, first)) = baseline.iter().find(|(_, report)| report.verdict != Verdict::Inconclusive) else {
        let reason = baseline.into_iter().find_map(|(_, report)| report.reason).unwrap_or_default();
        return Err(format!("the honest provider got no verdict: {reason}"));
    };
    // Each mode would wait out the same timeouts, and none could show a new finding.
    if let Some(failed) =
        first.checks.iter().find(|check| check.status == Status::Fail && first.count(Status::Pass) == 0)
    {
        return Err(format!("the honest provider passes no check: {}", failed.evidence));
    }
    let suite = first.protocol.clone();
    let variants = if subject.is_bundled() { help::modes(&help, "--variant") } else { Vec::new() };
    let jobs: Vec<_> = variants
        .iter()
        .map(|mode| (Role::Variant, mode))
        .chain(modes.iter().map(|mode| (Role::Broken, mode)))
        .collect();
    let results = parallel::map(&jobs, 2 * parallel::cores(), |(role, mode)| {
        progress(&mode.name, jobs.len());
        if let Some(reason) = subject.obstacle(mode) {
            let name = inspect_checks::clean::escape(&mode.name);
            return (CheckReport::new(name, Status::Skipped, reason), Some(mode.rules.clone()));
        }
        let flag = if *role == Role::Variant { "--variant" } else { "--misbehave" };
        let runs = subject.run(&[flag, &mode.name], mode);
        let row = match role {
            Role::Broken => caught(mode, &runs, &baseline, subject.is_bundled()),
            _ => accepted(&mode.name, &runs, *role, true),
        };
        (row, (*role == Role::Broken).then(|| mode.rules.clone()))
    });
    let mut rows = vec![accepted(&format!("honest-{suite}"), &baseline, Role::Honest, subject.is_bundled())];
    for (row, rules) in results {
        // A mode that this system cannot run still covers its rule; its own row shows the skip.
        let covered = rules.filter(|_| row.status != Status::Fail).and_then(|rules| rules.into_iter().next());
        broken.extend(covered.map(|rule| (suite.clone(), rule)));
        rows.push(row);
    }
    Ok((suite, rows))
}

type Runs = [(&'static str, Report)];

fn row(name: &str, runs: &Runs, outcome: Result<String, String>) -> CheckReport {
    let (status, evidence) = outcome.map_or_else(|why| (Status::Fail, why), |how| (Status::Pass, how));
    let cells = runs.first().map(|(_, report)| report.cells()).unwrap_or_default();
    CheckReport { cells, ..CheckReport::new(inspect_checks::clean::escape(name), status, evidence) }
}

fn transports(runs: &Runs) -> String {
    runs.iter().map(|(transport, _)| *transport).collect::<Vec<_>>().join(" and ")
}

/// A legal provider must get no finding. Someone else's may have some; they then catch no mode.
fn accepted(name: &str, runs: &Runs, role: Role, must_be_clean: bool) -> CheckReport {
    let objection = runs.iter().find_map(|(transport, report)| {
        let finding = report.findings().min_by_key(|(_, finding)| finding.level);
        let finding = finding.map(|(check, finding)| format!("{} {}: {}", check.name, finding.rule, finding.message));
        Some(format!("over {transport}: {}", finding.or(report.reason.clone())?))
    });
    let what = if role == Role::Honest { "conformant" } else { "legal, and accepted" };
    match objection {
        None => row(name, runs, Ok(format!("{what} over {}", transports(runs)))),
        Some(why) if must_be_clean => row(name, runs, Err(format!("accused {why}"))),
        Some(why) => CheckReport {
            status: Status::Skipped,
            ..row(name, runs, Ok(format!("has findings of its own, which catch no mode; {why}")))
        },
    }
}

/// The findings of `report` that a probe shows there and not in the honest run.
fn new_findings<'r>(report: &'r Report, honest: Option<&Report>) -> Vec<(&'r CheckReport, &'r Finding)> {
    let is_new = |(check, finding): &(&CheckReport, &Finding)| {
        let old = honest.into_iter().flat_map(Report::findings);
        let same: Vec<_> =
            old.filter(|(c, f)| c.name == check.name && f.rule == finding.rule).map(|(_, f)| f).collect();
        same.is_empty() || finding.probes.iter().any(|probe| same.iter().all(|old| !old.probes.contains(probe)))
    };
    report.findings().filter(is_new).collect()
}

/// A vector case is a check of its own name, which no mode can know.
fn is_case(check: &CheckReport) -> bool {
    catalog::find_check(&check.name).is_none()
}

fn caught(mode: &Mode, runs: &Runs, baseline: &Runs, strict: bool) -> CheckReport {
    let over = |(transport, report): &(&str, Report)| {
        let honest = baseline.iter().find(|(other, _)| other == transport).map(|(_, report)| report);
        if let Some(reason) = report.reason.as_ref().filter(|_| report.checks.is_empty()) {
            return Err(format!("not caught over {transport}: {reason}"));
        }
        let new = new_findings(report, honest);
        let catches = |(check, finding): &&(&CheckReport, &Finding)| {
            (mode.checks.is_empty() || mode.checks.contains(&check.name.as_str()) || is_case(check))
                && (!strict || mode.rules.first() == Some(&finding.rule))
        };
        let named = if mode.checks.is_empty() { "any check".into() } else { mode.checks.join(" or ") };
        let (check, finding) =
            new.iter().find(catches).ok_or(format!("not caught over {transport}: no new finding on {named}"))?;
        match new.iter().find(|(_, finding)| strict && !mode.rules.contains(&finding.rule)) {
            Some((_, extra)) => {
                Err(format!("over {transport} it also breaks {}, undeclared: {}", extra.rule, extra.message))
            }
            None => Ok(format!("caught by {} {}", check.name, finding.rule)),
        }
    };
    let catches: Result<Vec<_>, String> = runs.iter().map(over).collect();
    let outcome = catches.and_then(|all| all.into_iter().next().ok_or("it was not run".into()));
    row(&mode.name, runs, outcome.map(|how| format!("{how} over {}", transports(runs))))
}

/// Every rule needs a mode that aims at it and was not missed.
fn coverage(suite: &str, broken: &BTreeSet<(String, String)>) -> CheckReport {
    let rules: BTreeSet<_> =
        catalog::checks_of(suite).iter().flat_map(|check| check.rules).map(|rule| rule.id).collect();
    let missing: Vec<_> =
        rules.iter().copied().filter(|rule| !broken.contains(&(suite.into(), (*rule).into()))).collect();
    let outcome = match missing[..] {
        [] => Ok(format!("each of the {} rules has a mode", rules.len())),
        _ => Err(format!("no caught mode aims at {}", missing.join(", "))),
    };
    row(&format!("coverage-{suite}"), &[], outcome)
}
