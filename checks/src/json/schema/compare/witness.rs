//! Values that may show a gap. The validator decides whether one does.

use serde_json::{Map, Value};

use super::effort::Effort;
use super::forms::{Form, Kind, Side};
use super::gap::{Aspect, Gap, Key, Lead};
use super::scalars::MAX_EXAMPLE_SIZE;
use crate::json::Node;
use crate::json::schema::walk::descendants;

const MAX_CANDIDATES: usize = 16;
const MAX_NESTING: usize = 12;
const OTHER_NAMES: [&str; 4] = ["other", "another", "third", "fourth"];

/// Makes values for one schema.
pub struct Maker<'s, 'a> {
    pub side: &'s Side<'a>,
    pub effort: &'s Effort<'a>,
}

impl<'a> Maker<'_, 'a> {
    /// Whole values, each with something at the place of the gap.
    pub fn candidates(&self, gap: &Gap<'a>) -> Vec<Value> {
        let inner = match (&gap.lead, gap.aspect) {
            (Lead::None, _) => Vec::new(),
            (Lead::Value(value), _) => vec![(**value).clone()],
            (Lead::Among(form, _), Aspect::Undeclared(name)) => Vec::from_iter(self.with(form, &[name], 0)),
            (Lead::Among(form, _), Aspect::Closed) => Vec::from_iter(self.with(form, &[other_name(form)], 0)),
            (Lead::Among(form, kind), _) if gap.is_sure => Vec::from_iter(self.plain(form, *kind, 0, 0)),
            (Lead::Among(form, kind), _) => self.assorted(form, *kind),
            (Lead::Sized(form, Kind::Array, size), _) => Vec::from_iter(self.array(form, *size, 0)),
            (Lead::Sized(form, _, size), _) => Vec::from_iter(self.object(form, *size, 0)),
        };
        let wrapped = |inner| gap.path.iter().try_fold(inner, |inner, (key, form)| self.around(inner, *key, form));
        inner.into_iter().take(MAX_CANDIDATES).filter_map(wrapped).collect()
    }

    fn around(&self, inner: Value, key: Key<'a>, form: &Form<'a>) -> Option<Value> {
        let name = match key {
            Key::Member(name) => name,
            Key::OtherMembers => other_name(form),
            Key::Item(index) | Key::ItemsFrom(index) => {
                let mut array = self.array(form, form.least("minItems").max(index + 1), 0)?;
                array[index] = inner;
                return Some(array);
            }
        };
        let mut object = self.plain(form, Kind::Object, 0, 0)?;
        object.as_object_mut()?.insert(name.into(), inner);
        Some(object)
    }

    fn assorted(&self, form: &Form<'a>, kind: Kind) -> Vec<Value> {
        match kind {
            Kind::Object => {
                let names: Vec<_> = form.declared().into_iter().chain([other_name(form)]).collect();
                let chosen = [&[], &names[..names.len() - 1]].into_iter().chain(names.rchunks(1));
                chosen.take(MAX_CANDIDATES).filter_map(|names| self.with(form, names, 0)).collect()
            }
            Kind::Array => (0..3).filter_map(|more| self.array(form, form.least("minItems") + more, 0)).collect(),
            _ => form.listed(kind, false, self.effort).unwrap_or_else(|| form.scalars(kind, &[], self.effort)),
        }
    }

    /// `variant` picks among the values at hand, for items that have to differ.
    fn plain(&self, form: &Form<'a>, kind: Kind, variant: usize, depth: usize) -> Option<Value> {
        let mut values = match (form.listed(kind, false, self.effort), kind) {
            (Some(listed), _) => listed,
            (None, Kind::Object) => return self.object(form, form.least("minProperties"), depth),
            (None, Kind::Array) => return self.array(form, form.least("minItems"), depth),
            (None, _) => form.scalars(kind, &[], self.effort),
        };
        values.dedup();
        let value = values.into_iter().nth(variant)?;
        self.effort.spend(descendants(&value).map(|part| 1 + part.as_str().map_or(0, str::len) / 16).sum()).ok()?;
        Some(value)
    }

    fn fitting(&self, schemas: &[Node<'a>], variant: usize, depth: usize) -> Option<Value> {
        let forms = self.side.forms(schemas, self.effort).ok().filter(|_| depth < MAX_NESTING)?;
        let mut all: Vec<_> = forms.iter().flat_map(|form| form.kinds.iter().map(move |kind| (form, *kind))).collect();
        // What holds nothing ends a cycle.
        all.sort_by_key(|(_, kind)| matches!(kind, Kind::Object | Kind::Array));
        all.into_iter().find_map(|(form, kind)| self.plain(form, kind, variant, depth + 1))
    }

    /// An object with its required members and these.
    fn with(&self, form: &Form<'a>, names: &[&'a str], depth: usize) -> Option<Value> {
        let member = |name: &'a str| Some((name.into(), self.fitting(&form.member(name, self.effort), 0, depth)?));
        let all = form.required().into_iter().chain(names.iter().copied());
        all.map(member).collect::<Option<Map<_, _>>>().map(Value::from)
    }

    fn object(&self, form: &Form<'a>, size: usize, depth: usize) -> Option<Value> {
        let (required, declared) = (form.required(), form.declared());
        let optional = declared.difference(&required).copied().chain(OTHER_NAMES);
        self.with(form, &optional.take(size.saturating_sub(required.len())).collect::<Vec<_>>(), depth)
    }

    fn array(&self, form: &Form<'a>, size: usize, depth: usize) -> Option<Value> {
        let step = usize::from(form.has_unique_items());
        let items = (0..size).map(|index| self.fitting(&form.item(index), index * step, depth));
        (size <= MAX_EXAMPLE_SIZE).then(|| items.collect())?
    }
}

fn other_name(form: &Form) -> &'static str {
    let declared = form.declared();
    OTHER_NAMES.into_iter().find(|name| !declared.contains(name)).unwrap_or_default()
}
