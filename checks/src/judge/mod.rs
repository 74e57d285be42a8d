//! Collects observations. A check says that a rule held or broke; it never gives a status itself.

mod fault;
mod verdict;

use std::collections::HashMap;

use serde_json::Value;

pub use fault::Fault;
pub use verdict::Terms;

use crate::clean::Cleaner;
use crate::report::{Declared, Finding};
use crate::transcript::{Entry, Exchange};
use crate::{Protocol, Rule, evidence};

/// Different faults under one rule are kept apart up to this number, then counted together.
const MAX_FINDINGS_PER_RULE: usize = 8;
const MAX_PROBES_PER_FINDING: usize = 64;
const MESSAGE_CHARS: usize = 300;

#[derive(Default)]
pub struct Judge {
    cleaner: Cleaner,
    protocol: Option<Protocol>,
    revision: Option<String>,
    /// Every revision that was judged.
    revisions: Vec<Option<String>>,
    /// By check and rule.
    tallies: HashMap<(&'static str, &'static str), Tally>,
    /// By check and, where it is about one, rule.
    skips: HashMap<(String, Option<String>), String>,
    blocked: Vec<(String, String)>,
    no_verdict: Option<String>,
    declared: Vec<Declared>,
    answer: Option<Value>,
}

#[derive(Default)]
struct Tally {
    held: usize,
    /// The first thing that the rule could not be judged on.
    left_out: Option<String>,
    breaches: Vec<Breach>,
}

struct Breach {
    /// Tells faults under one rule apart.
    variety: String,
    /// The check whose probe showed it.
    shown_by: String,
    /// For a generated request: its seed and its length.
    generated: Option<(u64, usize)>,
    finding: Finding,
}

impl Judge {
    pub fn new(cleaner: Cleaner) -> Self {
        Self { cleaner, ..Self::default() }
    }

    /// Takes in what an entry says about the run as a whole.
    pub fn note(&mut self, entry: &Entry) {
        let clean = |text: &str| self.cleaner.line(text, 2 * MESSAGE_CHARS);
        match entry {
            Entry::Begin { protocol, revision, .. } => {
                self.protocol = Some(*protocol);
                self.revision = revision.as_deref().map(clean);
                self.revisions.push(self.revision.clone());
            }
            Entry::Skipped { check, rule, reason } => {
                self.skips.entry((check.clone(), rule.clone())).or_insert_with(|| clean(reason));
            }
            Entry::Blocked { check, reason } => self.blocked.push((clean(check), clean(reason))),
            Entry::NoVerdict { reason } => _ = self.no_verdict.get_or_insert(clean(reason)),
            Entry::Connected | Entry::Exchange(_) | Entry::Rehashed { .. } | Entry::Egress(_) => {}
        }
    }

    /// Keeps what the provider declared, once for each revision.
    pub fn declare(&mut self, name: &str, version: &str, revision: &str, capabilities: &Value) {
        let [name, version, revision] = [name, version, revision].map(|text| self.cleaner.line(text, 100));
        if self.declared.iter().all(|known| known.revision != revision) {
            let capabilities = self.cleaner.value(capabilities, 50);
            self.declared.push(Declared { name, version, revision, capabilities });
        }
    }

    pub fn show_answer(&mut self, answer: &Value) {
        self.answer.get_or_insert_with(|| self.cleaner.value(answer, 100));
    }

    /// Observations on `check`, with `exchange` as their evidence.
    pub fn audit<'a>(&'a mut self, check: &'static str, exchange: &'a Exchange) -> Audit<'a> {
        Audit { judge: self, check, exchange }
    }

    /// Forgets every observation, so that the next ones stand alone.
    pub fn start_over(&mut self) {
        self.tallies.clear();
    }

    pub fn declared(&self) -> &[Declared] {
        &self.declared
    }

    /// How often each rule has been broken.
    pub(crate) fn sightings(&self) -> std::collections::BTreeMap<&'static str, usize> {
        let mut counts = std::collections::BTreeMap::new();
        for ((_, rule), tally) in &self.tallies {
            tally.breaches.iter().for_each(|breach| *counts.entry(*rule).or_default() += breach.finding.count);
        }
        counts
    }

    /// Every finding so far, with its check.
    pub fn findings(&self) -> Vec<(&'static str, &Finding)> {
        let mut all = Vec::new();
        for ((check, _), tally) in &self.tallies {
            all.extend(tally.breaches.iter().map(|breach| (*check, &breach.finding)));
        }
        all.sort_by_key(|(check, finding)| (finding.level, *check, &finding.rule));
        all
    }
}

/// One check's view of the judge while it reads one exchange.
pub struct Audit<'a> {
    judge: &'a mut Judge,
    check: &'static str,
    exchange: &'a Exchange,
}

impl Audit<'_> {
    /// None for a rule of another revision, which is then neither held nor broken.
    fn tally(&mut self, rule: &'static Rule) -> Option<&mut Tally> {
        let applies = rule.applies_to(self.judge.revision.as_deref());
        applies.then(|| self.judge.tallies.entry((self.check, rule.id)).or_default())
    }

    /// Whether this check sent the exchange itself.
    pub fn is_own(&self) -> bool {
        self.exchange.check == self.check
    }

    pub fn held(&mut self, rule: &'static Rule) {
        if let Some(tally) = self.tally(rule) {
            tally.held += 1;
        }
    }

    /// Records a rule as judged, without making that evidence for the check's pass.
    pub fn held_in_passing(&mut self, rule: &'static Rule) {
        self.tally(rule);
    }

    /// Records the rule as held or broken, and passes `holds` on.
    pub fn expect<'f>(&mut self, rule: &'static Rule, holds: bool, fault: impl FnOnce() -> Fault<'f>) -> bool {
        if holds {
            self.held(rule)
        } else {
            self.broke(rule, fault())
        }
        holds
    }

    /// Records the rule as held when there are no faults, else each fault.
    pub fn expect_none<'f>(&mut self, rule: &'static Rule, faults: impl IntoIterator<Item = Fault<'f>>) -> bool {
        let holds = faults.into_iter().map(|fault| self.broke(rule, fault)).count() == 0;
        if holds {
            self.held(rule);
        }
        holds
    }

    /// Says why a rule could not be judged here. It shows only if the rule is never judged.
    pub fn cannot_judge(&mut self, rule: &'static Rule, reason: impl FnOnce() -> String) {
        let Judge { skips, cleaner, .. } = &mut *self.judge;
        let key = (self.check.to_owned(), Some(rule.id.to_owned()));
        skips.entry(key).or_insert_with(|| cleaner.line(&reason(), MESSAGE_CHARS));
    }

    /// Says that a rule was not judged on one thing. It shows even if the rule holds on others.
    pub fn left_out(&mut self, rule: &'static Rule, reason: impl FnOnce() -> String) {
        if self.tally(rule).is_some_and(|tally| tally.left_out.is_none()) {
            let reason = self.judge.cleaner.line(&reason(), MESSAGE_CHARS);
            self.judge.tallies.entry((self.check, rule.id)).or_default().left_out = Some(reason);
        }
    }

    pub fn broke(&mut self, rule: &'static Rule, fault: Fault) {
        if self.tally(rule).is_none() {
            return;
        }
        let Judge { tallies, cleaner, revision, .. } = &mut *self.judge;
        let breaches = &mut tallies.entry((self.check, rule.id)).or_default().breaches;
        let mut same_revision = breaches.iter_mut().filter(|known| known.finding.revision == *revision).enumerate();
        let known =
            same_revision.find(|(index, known)| known.variety == fault.variety || index + 1 == MAX_FINDINGS_PER_RULE);
        let probe = || cleaner.line(&self.exchange.probe, MESSAGE_CHARS);
        let generated = self.exchange.seed.zip(self.exchange.sent.first().map(|sent| sent.body.bytes().len()));
        let is_shrunk =
            |known: &Breach| known.generated.zip(generated).is_some_and(|(old, new)| new.0 == old.0 && new.1 < old.1);
        let breach = |fault: Fault| {
            let clean = |text: String| cleaner.line(&text, MESSAGE_CHARS);
            let actual = fault.actual();
            let mut finding = Finding::new(rule, clean(fault.message));
            finding.revision = revision.clone();
            finding.expected = fault.expected.map(clean);
            finding.actual = actual.map(clean);
            finding.probes.insert(probe());
            evidence::attach(&mut finding, self.exchange, fault.subject, cleaner);
            Breach { variety: fault.variety, shown_by: self.exchange.check.clone(), generated, finding }
        };
        match known {
            None => breaches.push(breach(fault)),
            Some((_, known)) if is_shrunk(known) => {
                let count = known.finding.count + 1;
                *known = breach(fault);
                known.finding.count = count;
            }
            Some((_, Breach { finding, .. })) => {
                finding.count += 1;
                if finding.probes.len() < MAX_PROBES_PER_FINDING && !finding.probes.contains(&self.exchange.probe) {
                    finding.probes.insert(probe());
                }
            }
        }
    }
}
