//! What changed between two offerings.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use super::definitions::{self, Told};
use super::model::{Items, Offering, SECTIONS, parsed};
use super::rules::OFFER;
use crate::json::schema::compare::Comparer;

/// A change, with the section and the name of what it is about.
pub type Change<'c> = (Option<(usize, &'c str)>, Told);

/// What two definitions may share if one is the other renamed, the most telling first.
const LIKENESSES: [fn(&str, &Value) -> Option<String>; 5] = [
    |name, _| Some(name.to_lowercase().replace(['_', '-', '.'], "")),
    |_, it| Some(it.to_string()).filter(|_| it.get("description").is_some() || has_arguments(it)),
    |_, it| it["description"].as_str().filter(|text| !text.is_empty()).map(str::to_owned),
    |_, it| it["name"].as_str().map(str::to_owned),
    |_, it| has_arguments(it).then(|| format!("{} {}", it["inputSchema"], it["arguments"])),
];

fn has_arguments(definition: &Value) -> bool {
    let has_properties = definition["inputSchema"]["properties"].as_object().is_some_and(|all| !all.is_empty());
    has_properties || definition["arguments"].get(0).is_some()
}

/// For each name that went, the one like it that came, where neither has a second match.
fn renames<'c>(old: &'c Items, new: &'c Items) -> BTreeMap<&'c str, &'c str> {
    let only = |own: &'c Items, other: &Items| -> BTreeMap<&'c str, &'c str> {
        own.iter().filter(|(name, _)| !other.contains_key(*name)).map(|(name, it)| (&**name, &**it)).collect()
    };
    let (mut sides, mut renames) = ([only(old, new), only(new, old)], BTreeMap::new());
    for likeness in LIKENESSES {
        if sides.iter().any(BTreeMap::is_empty) {
            break;
        }
        let mut groups = HashMap::<_, [Vec<&str>; 2]>::new();
        for (side, items) in sides.iter().enumerate() {
            let marked = items.iter().filter_map(|(name, it)| Some((likeness(name, &parsed(it))?, *name)));
            marked.for_each(|(mark, name)| groups.entry(mark).or_default()[side].push(name));
        }
        for [gone, come] in groups.values() {
            if let ([gone], [come]) = (&gone[..], &come[..]) {
                sides[0].remove(gone);
                sides[1].remove(come);
                renames.insert(*gone, *come);
            }
        }
    }
    renames
}

pub fn of_capabilities<'c>(old: &'c Offering, new: &'c Offering) -> Vec<Change<'c>> {
    let only = |own: &'c Offering, other: &'c Offering| {
        let is_own = |name: &str| own.capabilities.contains(name) && !other.capabilities.contains(name);
        let is_outermost = move |name: &&String| !name.match_indices('.').any(|(end, _)| is_own(&name[..end]));
        own.capabilities.difference(&other.capabilities).filter(is_outermost)
    };
    let gone = only(old, new).map(|name| Told::fault(&OFFER, format!("the capability `{name}` was removed")));
    let come = only(new, old).map(|name| Told::note(&OFFER, format!("the capability `{name}` is new")));
    gone.chain(come).map(|told| (None, told)).collect()
}

pub fn of_items<'c>(old: &'c Offering, new: &'c Offering, comparer: &mut Comparer) -> Vec<Change<'c>> {
    let mut changes = Vec::new();
    for section in 0..SECTIONS.len() {
        let (was, is, is_whole) = (&old.items[section], &new.items[section], new.gaps[section].is_none());
        let renames = if is_whole { renames(was, is) } else { BTreeMap::new() };
        for (name, definition) in was {
            let (renamed, mut told) = (renames.get(name.as_str()), Vec::new());
            told.extend(renamed.map(|renamed| Told::fault(&OFFER, format!("it was renamed to `{renamed}`"))));
            match is.get(renamed.copied().unwrap_or(name)) {
                None => told.extend(is_whole.then(|| Told::fault(&OFFER, "it was removed"))),
                Some(same) if same == definition => {}
                Some(other) => {
                    told.extend(definitions::compare(section, &parsed(definition), &parsed(other), comparer))
                }
            }
            changes.extend(told.into_iter().map(|told| (Some((section, name.as_str())), told)));
        }
        let renamed: HashSet<_> = renames.into_values().collect();
        let added = is.keys().filter(|name| !was.contains_key(*name) && !renamed.contains(name.as_str()));
        changes.extend(added.map(|name| (Some((section, name.as_str())), Told::note(&OFFER, "it is new"))));
    }
    changes
}
