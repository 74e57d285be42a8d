//! What tells the alternatives of a union apart.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

use super::effort::{Bounded, Effort};
use super::forms::{Form, Kind, Side, identity};
use crate::json::Node;

/// The members of an object that can have only listed values, with those values and whether they are required.
pub struct Tags<'a>(BTreeMap<&'a str, (BTreeSet<String>, bool)>);

impl<'a> Tags<'a> {
    pub fn of(form: &Form<'a>, side: &Side<'a>, effort: &Effort<'a>) -> Bounded<Self> {
        let (mut tags, required) = (BTreeMap::new(), form.required());
        for name in form.declared() {
            effort.spend(1)?;
            let schemas = form.member(name, effort);
            let is_listed = |schema: Node| schema.get("const").exists() || schema.get("enum").exists();
            if schemas.iter().any(|schema| is_listed(side.resolved(*schema))) {
                let forms = side.forms(&schemas, effort)?;
                let values = forms.iter().flat_map(|form| form.values.iter().flatten()).map(|(id, _)| id.clone());
                tags.insert(name, (values.collect(), required.contains(name)));
            }
        }
        Ok(Self(tags))
    }

    pub fn of_each(forms: &[Rc<Form<'a>>], side: &Side<'a>, effort: &Effort<'a>) -> Bounded<Vec<Self>> {
        forms.iter().map(|form| Self::of(form, side, effort)).collect()
    }

    fn partings<'t>(&'t self, other: &'t Self) -> impl Iterator<Item = (&'a str, &'t BTreeSet<String>, bool)> {
        self.0.iter().filter_map(|(name, (values, is_required))| {
            let (theirs, is_theirs_required) = other.0.get(name)?;
            values.is_disjoint(theirs).then_some((*name, values, *is_required || *is_theirs_required))
        })
    }

    /// In words, a member that has none of its values in the other.
    pub fn parting(&self, other: &Self) -> Option<String> {
        self.partings(other).find_map(|(name, values, _)| Some(format!("{{{name:?}: {}, …}}", values.first()?)))
    }
}

/// Whether no value can fit two branches of the `oneOf` in `holder`, so that it means what `anyOf` does.
pub fn is_exclusive<'a>(holder: Node<'a>, side: &Side<'a>, effort: &Effort<'a>) -> Bounded<bool> {
    let branches = holder.get("oneOf").items();
    let constants = branches.clone().filter_map(|branch| branch.get("const").value());
    if constants.map(identity).collect::<HashSet<_>>().len() == branches.len() {
        return Ok(true);
    }
    let mut earlier: Vec<(Rc<Form>, Tags)> = Vec::new();
    for branch in branches {
        let forms = side.forms(&[branch], effort)?;
        let tags = Tags::of_each(&forms, side, effort)?;
        for (form, tags) in forms.iter().zip(&tags) {
            for (other, other_tags) in &earlier {
                effort.spend(1 + tags.0.len())?;
                let refuses_all = |a: &Form<'a>, b: &Form<'a>, kind| {
                    let is_refused = |value| b.takes(&value, effort) == Some(false);
                    a.listed(kind, false, effort).is_some_and(|values| values.into_iter().all(is_refused))
                        || kind == Kind::Object
                            && b.is_closed()
                            && b.patterned().next().is_none()
                            && !a.required().is_subset(&b.declared())
                };
                let is_apart = |kind: &Kind| {
                    !other.kinds.contains(kind)
                        || *kind == Kind::Object && tags.partings(other_tags).any(|(.., is_required)| is_required)
                        || refuses_all(form, other, *kind)
                        || refuses_all(other, form, *kind)
                };
                if !form.kinds.iter().all(is_apart) {
                    return Ok(false);
                }
            }
        }
        earlier.extend(forms.into_iter().zip(tags));
    }
    Ok(true)
}
