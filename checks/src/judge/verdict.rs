//! Derives each check's status, and the verdict, from what was observed.

use serde::{Deserialize, Serialize};

use super::{Breach, Judge};
use crate::clean::counted;
use crate::report::{CheckReport, Report, Skip, Status};
use crate::{CheckInfo, Level, Selection, catalog};

const NOTHING: &str = "nothing to judge";

/// What the user asked of a run, as far as it shapes the report.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Terms {
    pub target: String,
    pub selection: Selection,
    pub deny_warnings: bool,
    /// The command that repeats the run, split where `--only` goes.
    pub command: Option<(String, String)>,
}

impl Judge {
    /// The report on the protocol that the transcript named.
    pub fn report(&self, terms: &Terms) -> Report {
        let suite = self.protocol.map_or("unknown", |protocol| protocol.name());
        self.report_on(suite, &catalog::checks_of(suite), terms)
    }

    pub fn report_on(&self, suite: &str, checks: &[&'static CheckInfo], terms: &Terms) -> Report {
        let reports = checks.iter().map(|check| self.check_report(check, terms)).collect();
        let blocked = self.blocked.first().map(|(check, reason)| format!("{check} was blocked: {reason}"));
        let target = self.cleaner.line(&terms.target, 2000);
        let mut report = Report::new(target, suite, reports, self.no_verdict.clone().or(blocked));
        report.declared = self.declared.clone();
        report.answer = self.answer.clone();
        report
    }

    fn check_report(&self, check: &'static CheckInfo, terms: &Terms) -> CheckReport {
        let reason = |rule: Option<&str>| self.skips.get(&(check.name.into(), rule.map(str::to_owned)));
        let (mut findings, mut skips, mut held, mut observations) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for rule in check.rules {
            let tally = self.tallies.get(&(check.name, rule.id));
            let skip = |reason: &str| Skip { rule: rule.id.into(), reason: reason.into() };
            skips.extend(tally.and_then(|tally| tally.left_out.as_deref()).map(skip));
            match tally {
                _ if !terms.selection.has_rule(check.name, rule.id) => skips.push(skip("deselected")),
                Some(tally) if tally.breaches.is_empty() => {
                    held.extend((tally.held > 0).then_some(rule.id));
                    observations += tally.held;
                }
                Some(tally) => findings.extend(tally.breaches.iter().map(|b| self.finding(check, b, terms))),
                None if !self.revisions.is_empty() && !self.revisions.iter().any(|r| rule.applies_to(r.as_deref())) => {
                    skips.push(skip("other revision"));
                }
                None => skips.push(skip(reason(Some(rule.id)).map_or(NOTHING, String::as_str))),
            }
        }
        findings.sort_by_key(|finding| finding.level);
        let failure = findings.first().filter(|first| first.level == Level::Error || terms.deny_warnings);
        let blocked = self.blocked.iter().find(|(name, _)| name == check.name);
        let (status, evidence) = if let Some(failure) = failure {
            (Status::Fail, failure.message.clone())
        } else if !terms.selection.has_check(check) {
            (Status::Skipped, "deselected".into())
        } else if let Some((_, why)) = blocked {
            (Status::Skipped, format!("blocked by a failure: {why}"))
        } else if !held.is_empty() {
            (Status::Pass, format!("{} held in {}", held.join(", "), counted(observations, "observation")))
        } else if !findings.is_empty() {
            (Status::Pass, "only warnings".into())
        } else {
            let of_a_rule = || check.rules.iter().find_map(|rule| reason(Some(rule.id)));
            let left_out =
                || check.rules.iter().find_map(|rule| self.tallies.get(&(check.name, rule.id))?.left_out.as_ref());
            (Status::Skipped, reason(None).or_else(of_a_rule).or_else(left_out).map_or(NOTHING.into(), String::clone))
        };
        if status == Status::Skipped {
            skips.clear();
        }
        CheckReport { findings, skips, ..CheckReport::new(check.name, status, evidence) }
    }

    fn finding(&self, check: &CheckInfo, breach: &Breach, terms: &Terms) -> crate::Finding {
        let mut finding = breach.finding.clone();
        finding.reproduce = terms.command.as_ref().map(|(before, after)| {
            // The probe that showed it may belong to another check, which then has to run too.
            let prober = catalog::find_check(&breach.shown_by).filter(|other| other.name != check.name);
            let prober = prober.map_or(String::new(), |other| format!(",{}", other.name));
            let revision = finding.revision.as_ref().map_or(String::new(), |r| format!(" --revision {r}"));
            let seed = breach.generated.map_or(String::new(), |(seed, _)| format!(" --fuzz 1 --seed {seed}"));
            self.cleaner
                .line(format!("{before}{revision}{seed} --only {}{prober} {after}", check.name).trim_end(), 4000)
        });
        finding
    }
}
