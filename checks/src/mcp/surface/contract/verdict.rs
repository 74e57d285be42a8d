//! Holds what a server offers against its contract, revision by revision.

use std::collections::HashMap;

use super::changes::{self, Change};
use super::collect::Collector;
use super::definitions::Told;
use super::model::{Contract, SECTIONS, share_an_era};
use super::rules::{CHECK, OFFER};
use crate::basics::clean::shorten;
use crate::engine::judge::{Fault, Judge, Reporting};
use crate::engine::report::FullReport;
use crate::engine::skip::SkipReason;
use crate::engine::transcript::Exchange;
use crate::json::schema::compare::Comparer;
use crate::mcp::surface::subjects::KINDS;
use crate::settings::{Revision, Revisions};

/// The report on the way from one contract to another.
pub fn diff(old: &Contract, new: &Contract, asked: &Reporting) -> FullReport {
    let mut judge = Judge::default();
    audit(old, new, &mut judge);
    judge.conclude("mcp", &[&CHECK], asked)
}

impl Collector {
    pub(crate) fn hold_to(self, contract: &Contract, judge: &mut Judge) {
        audit(contract, &self.seen().0, judge);
    }
}

/// The revision that stands for `revision` of the contract: itself, or the one that callers now get in its place.
fn counterpart(revision: Revision, old: &Contract, new: &Contract) -> Option<Revision> {
    if new.offerings.contains_key(&revision) {
        return Some(revision);
    }
    let in_era = |contract: &Contract| -> Vec<Revision> {
        contract.offerings.keys().copied().filter(|other| share_an_era(*other, revision)).collect()
    };
    // An older revision may lack members that the contract has, and no server is to blame for that.
    let later = in_era(new).into_iter().find(|other| *other > revision);
    later.filter(|_| in_era(old).last() == Some(&revision))
}

fn of_revisions<'c>(old: &Contract, new: &Contract) -> Vec<Change<'c>> {
    let gone = old.offerings.keys().filter(|revision| new.lacks(**revision));
    let gone = gone.map(|revision| Told::fault(&OFFER, format!("the revision {revision} is no longer spoken")));
    let come = new.offerings.keys().filter(|revision| old.lacks(**revision));
    let come = come.map(|revision| Told::note(&OFFER, format!("the revision {revision} is new")));
    gone.chain(come).map(|told| (None, told)).collect()
}

fn audit(old: &Contract, new: &Contract, judge: &mut Judge) {
    let exchange = Exchange::new(CHECK.name, "contract", "the comparison with the contract");
    let mut pairs: Vec<_> = old.offerings.keys().filter_map(|was| Some((*was, counterpart(*was, old, new)?))).collect();
    let lost = old.offerings.keys().rfind(|revision| new.lacks(**revision));
    // Callers of a lost revision move to one that is left, and should hear what else they will find there.
    if pairs.is_empty() {
        pairs.extend(lost.zip(new.offerings.keys().next_back()).map(|(was, is)| (*was, *is)));
    }
    judge.turn_to(None);
    let (mut comparer, mut all, mut places) = (Comparer::default(), Vec::new(), HashMap::new());
    let mut audit = judge.audit(CHECK.name, &exchange);
    if pairs.is_empty() {
        let dates: Vec<_> = old.offerings.keys().map(|revision| revision.date()).collect();
        let why = format!("the contract is of {}, and that was not seen", dates.join(" and "));
        return CHECK.rules.iter().for_each(|rule| audit.pass_over(rule, SkipReason::nothing_to_judge(&why)));
    }
    for (was, is) in &pairs {
        let (before, after) = (&old.offerings[was], &new.offerings[is]);
        let mut changes = if share_an_era(*was, *is) { changes::of_capabilities(before, after) } else { Vec::new() };
        changes.extend(changes::of_items(before, after, &mut comparer));
        for (about, told) in changes {
            let place = *places.entry((about, told.words.clone())).or_insert(all.len());
            all.extend((place == all.len()).then(|| ((about, told), Vec::new())));
            all[place].1.push(*is);
        }
        let gaps = after.gaps.iter().zip(&before.items).filter(|(_, items)| !items.is_empty());
        let gaps: Vec<_> = gaps.filter_map(|(gap, _)| gap.as_ref()).collect();
        for gap in &gaps {
            audit.left_out_each(&OFFER, &format!("{} in {is}, so not all of the contract was compared", gap.why));
        }
        CHECK.rules.iter().filter(|_| gaps.is_empty()).for_each(|rule| audit.held(rule));
    }
    let is_unpaired = |revision: &&Revision| !new.lacks(**revision) && pairs.iter().all(|(was, _)| was != *revision);
    for revision in old.offerings.keys().filter(is_unpaired).filter(|_| new.asked != Some(Revisions::All)) {
        audit.left_out_each(&OFFER, &format!("the contract also has {revision}, which was not judged"));
    }
    of_revisions(old, new).into_iter().for_each(|change| tell(change, &exchange, judge));
    // What gates comes first, since a report has room for only so many subjects.
    all.sort_by_key(|((_, told), _)| told.is_note);
    for (change, revisions) in all {
        // What holds in every revision is said once.
        let each: Vec<_> = revisions.iter().map(|revision| Some(revision.date())).collect();
        for revision in if each.len() == pairs.len() { vec![None] } else { each } {
            judge.turn_to(revision);
            tell((change.0, change.1.clone()), &exchange, judge);
        }
    }
}

fn tell((about, told): Change, exchange: &Exchange, judge: &mut Judge) {
    let subject = about.map(|(section, name)| KINDS[SECTIONS[section].list].named(name));
    let name = subject.as_ref().map(|subject| format!("`{}`", shorten(&subject.name, 80)));
    let message = match (name, told.words.strip_prefix("it ")) {
        (Some(name), Some(rest)) => format!("{name} {rest}"),
        (Some(name), None) => format!("in {name}, {}", told.words),
        (None, _) => told.words.clone(),
    };
    let mut fault = Fault::new(message).cause(told.words);
    if let Some(subject) = subject {
        fault = fault.about(subject);
    }
    if let Some((promise, witness)) = told.proof {
        fault = fault.expected(promise).got(witness);
    }
    judge.audit(CHECK.name, exchange).broke(told.rule, if told.is_note { fault.as_note() } else { fault });
}
