//! All that the judge has been told in one run.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::apps;
use super::attribution::SdkDetector;
use super::fold::Sighted;
use super::seen::Announced;
use super::subjects::{SubjectCounts, Subjects};
use super::tally::{KnownFault, Tally};
use super::timeline::Timeline;
use crate::basics::clean::Cleaner;
use crate::engine::body::Body;
use crate::engine::conversation::TimedTurn;
use crate::engine::report::{Declared, Finding, Note};
use crate::engine::rule::Rule;
use crate::engine::skip::SkipReason;
use crate::engine::transcript::{Entry, Exchange};

pub(super) const MESSAGE_CHARS: usize = 300;
const MAX_REASON_LINES: usize = 16;
const MAX_NOTES: usize = 100;

#[derive(Default)]
pub struct Judge {
    pub(super) cleaner: Cleaner,
    /// The name of the protocol that the transcript is of.
    pub(crate) suite: Option<&'static str>,
    pub(super) revision: Option<String>,
    /// Every revision that was judged.
    pub(super) revisions: Vec<Option<String>>,
    /// By check and rule.
    pub(super) tallies: HashMap<(&'static str, &'static str), Tally>,
    pub(super) sighted: Vec<Sighted>,
    /// How many findings have a subject.
    pub(super) subject_findings: usize,
    /// By check and, where it is about one, rule.
    pub(super) skips: HashMap<(String, Option<String>), SkipReason>,
    pub(super) blocked: Vec<(String, String)>,
    pub(super) no_verdict: Option<String>,
    pub(super) declared: Vec<Declared>,
    pub(super) counts: SubjectCounts,
    pub(super) detector: Option<Box<dyn SdkDetector>>,
    /// The check that has weighed the provider against some apps, and their names.
    pub(super) weighed: Option<(&'static str, &'static [&'static str])>,
    pub(super) cases: Vec<Announced>,
    pub(super) notes: Vec<Note>,
    pub(super) answer: Option<Value>,
    pub(super) timeline: Timeline,
}

impl Judge {
    pub fn new(cleaner: Cleaner) -> Self {
        Self { cleaner, ..Self::default() }
    }

    pub(crate) fn consult(&mut self, detector: impl SdkDetector + 'static) {
        self.detector = Some(Box::new(detector));
    }

    /// Takes in what an entry says about the run as a whole.
    pub fn note(&mut self, entry: &Entry) {
        self.detector.iter_mut().for_each(|detector| detector.read(entry));
        let clean = |text: &str| self.cleaner.line(text, 2 * MESSAGE_CHARS);
        match entry {
            Entry::Begin { protocol, revision, .. } => {
                self.suite = Some(protocol.name());
                self.enter(revision.as_deref().map(clean).as_deref());
            }
            Entry::Blocked { check, reason } => self.blocked.push((clean(check), clean(reason))),
            Entry::NoVerdict { reason } => {
                // It may end in a stack trace, which keeps its lines.
                let reason = self.cleaner.redact(reason);
                let mut lines: Vec<_> = reason.lines().take(MAX_REASON_LINES).map(clean).collect();
                if let Some(known) = self.detector.as_ref().and_then(|detector| detector.cause_in(&reason)) {
                    lines.push(format!("likely cause: {} {} See {}", known.cause, known.fix, known.source));
                }
                self.no_verdict.get_or_insert(lines.join("\n"));
            }
            Entry::Skipped { check, rule, reason } => self.skip(check, rule.as_deref(), reason.clone()),
            Entry::Spared { kind, names, reason } => self.counts.uses.spare(kind, names, self.cleaned(reason.clone())),
            Entry::Case { name, expects, unmet } => {
                let (name, expects, unmet) = (name.clone(), expects.clone(), unmet.clone());
                self.cases.push(Announced { name, expects, unmet, seen: None });
            }
            Entry::Note(sentence) => {
                let note = Note::new(self.cleaner.line(sentence, 2 * MESSAGE_CHARS));
                if self.notes.len() < MAX_NOTES && !self.notes.contains(&note) {
                    self.notes.push(note);
                }
            }
            Entry::Connected | Entry::Exchange(_) | Entry::Rehashed { .. } | Entry::Egress(_) | Entry::Heard(_) => {}
        }
    }

    /// Of several reasons, as in two revisions, the one that says most stays.
    pub(super) fn skip(&mut self, check: &str, rule: Option<&str>, reason: SkipReason) {
        let key = (check.to_owned(), rule.map(str::to_owned));
        if self.skips.get(&key).is_none_or(|known| reason.kind < known.kind) {
            self.skips.insert(key, self.cleaned(reason));
        }
    }

    fn cleaned(&self, reason: SkipReason) -> SkipReason {
        let flag = reason.flag.map(|flag| crate::basics::clean::escape(&flag));
        SkipReason { text: self.cleaner.line(&reason.text, 2 * MESSAGE_CHARS), flag, ..reason }
    }

    /// What is observed from now on is of this revision, or of none in particular.
    pub(crate) fn turn_to(&mut self, revision: Option<&str>) {
        self.revision = revision.map(str::to_owned);
    }

    /// The same, and the revision counts as judged.
    pub(crate) fn enter(&mut self, revision: Option<&str>) {
        self.turn_to(revision);
        if !self.revisions.contains(&self.revision) {
            revision.into_iter().for_each(|revision| self.counts.tried.add_revision(revision));
            // A login comes before any revision is known.
            self.revisions.retain(Option::is_some);
            self.revisions.push(self.revision.clone());
        }
    }

    pub(crate) fn is_in_force(&self, rule: &Rule) -> bool {
        rule.applies_to(self.revision.as_deref())
    }

    /// Numbers a turn, and puts it on the timeline. `summary` says in a few words what a message is.
    pub(crate) fn hear(&mut self, heard: &mut TimedTurn, summary: fn(&Body) -> String) {
        self.timeline.hear(heard, summary, &self.cleaner);
    }

    /// Counts what an exchange lists and uses.
    pub(crate) fn meet(&mut self, subjects: &Subjects, exchange: &Exchange) {
        self.counts.add(subjects, exchange, &self.cleaner);
    }

    /// Keeps what the provider declared, once for each revision.
    pub fn declare(&mut self, name: &str, version: &str, revision: &str, capabilities: &Value) {
        let [name, version, revision] = [name, version, revision].map(|text| self.cleaner.line(text, 100));
        if self.declared.iter().all(|known| known.revision != revision) {
            let capabilities = self.cleaner.value(capabilities, 50);
            self.declared.push(Declared { name, version, revision, capabilities });
            self.declared.sort_by(|one, other| one.revision.cmp(&other.revision));
        }
    }

    pub fn show_answer(&mut self, answer: &Value) {
        self.answer.get_or_insert_with(|| self.cleaner.value(answer, 100));
    }

    /// Forgets every observation, so that the next ones stand alone.
    pub fn start_over(&mut self) {
        (self.tallies, self.subject_findings) = Default::default();
    }

    pub fn declared(&self) -> &[Declared] {
        &self.declared
    }

    /// How often each rule has been broken.
    pub(crate) fn sightings(&self) -> BTreeMap<&'static str, usize> {
        let mut counts = BTreeMap::new();
        for ((_, rule), tally) in &self.tallies {
            tally.faults.iter().for_each(|known| *counts.entry(*rule).or_default() += known.finding.count);
        }
        counts
    }

    /// The same for all rules together.
    pub(crate) fn faults_seen(&self) -> usize {
        self.tallies.values().flat_map(|tally| &tally.faults).map(|known| known.finding.count).sum()
    }

    /// Whether a fault looks like the quirk of some SDK, and the run has shown none that has it.
    pub(crate) fn doubts_an_sdk(&self) -> bool {
        let Some(detector) = &self.detector else { return false };
        let mut faults = self.tallies.values().flat_map(|tally| &tally.faults);
        faults.any(|known| !known.quirks.is_empty() && !known.quirks.iter().any(|quirk| detector.confirms(quirk)))
    }

    /// Every finding so far, with its check.
    pub fn findings(&self) -> Vec<(&'static str, &Finding)> {
        let mut all = Vec::new();
        for ((check, _), tally) in &self.tallies {
            let is_finding = |known: &&KnownFault| !known.is_note && apps::level(&known.finding, &None).is_some();
            all.extend(tally.faults.iter().filter(is_finding).map(|known| (*check, &known.finding)));
        }
        all.sort_by_key(|(check, finding)| (finding.level, *check, &finding.rule));
        all
    }
}
