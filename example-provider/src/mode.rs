//! A mode is one named edit to an honest provider.

use std::cell::Cell;

use clap::builder::{PossibleValue, PossibleValuesParser};
use serde_json::Value;

pub struct Mode<Edit> {
    pub name: &'static str,
    /// The check that it trips and the rules that it breaks, its aim first. Empty for a legal variant.
    /// The aim is an error, unless this ends in ` (warning)`.
    pub trips: &'static str,
    /// The transport or the flags without which it does not show.
    pub needs: &'static str,
    pub about: &'static str,
    pub edit: Edit,
}

/// A table of `"name", "check RULE…", "about" [needs] => edit;` rows.
macro_rules! modes {
    ($($name:literal, $trips:literal, $about:literal $([$needs:literal])? => $edit:expr;)*) => {
        &[$($crate::mode::Mode {
            name: $name, trips: $trips, needs: concat!($($needs)?), about: $about, edit: $edit,
        }),*]
    };
}

const WARNING: &str = " (warning)";

impl<Edit> Mode<Edit> {
    /// How much the rule that it aims at weighs: `error` or `warning`.
    pub fn level(&self) -> &'static str {
        if self.trips.ends_with(WARNING) { "warning" } else { "error" }
    }

    fn listing(&self) -> PossibleValue {
        let mut help = self.about.to_owned();
        if let Some((check, rules)) = self.trips.trim_end_matches(WARNING).split_once(' ') {
            help += &format!(" (trips `{check}` §{}) [level {}]", rules.replace(' ', " §"), self.level());
        }
        if !self.needs.is_empty() {
            help += &format!(" [needs {}]", self.needs);
        }
        PossibleValue::new(self.name).help(help)
    }
}

/// The values of `--misbehave` and of `--variant`.
pub(crate) fn listings<Edit: 'static>(
    modes: impl Iterator<Item = &'static Mode<Edit>>,
) -> (PossibleValuesParser, PossibleValuesParser) {
    let (variants, faults): (Vec<_>, Vec<_>) = modes.partition(|mode| mode.trips.is_empty());
    let parser = |modes: Vec<&Mode<Edit>>| PossibleValuesParser::new(modes.into_iter().map(Mode::listing));
    (parser(faults), parser(variants))
}

thread_local! {
    static COUNT: Cell<usize> = const { Cell::new(0) };
}

/// Counts its calls. A thread serves one provider in one mode, so one counter serves them all.
pub fn nth() -> usize {
    COUNT.replace(COUNT.get() + 1)
}

pub(crate) fn count_afresh() {
    COUNT.set(0);
}

/// Removes the member at a JSON Pointer, if it is there.
pub fn remove(value: &mut Value, pointer: &str) {
    let (parent, key) = pointer.rsplit_once('/').expect("pointers in the tables start with a slash");
    if let Some(object) = value.pointer_mut(parent).and_then(|parent| parent.as_object_mut()) {
        object.remove(&key.replace("~1", "/"));
    }
}

/// Replaces the value at a JSON Pointer, if it is there.
pub fn set(value: &mut Value, pointer: &str, new: impl Into<Value>) {
    if let Some(old) = value.pointer_mut(pointer) {
        *old = new.into();
    }
}

/// Edits the string at a JSON Pointer, if it is there.
pub fn rewrite(value: &mut Value, pointer: &str, edit: impl Fn(&str) -> String) {
    if let Some(Value::String(text)) = value.pointer_mut(pointer) {
        *text = edit(text);
    }
}

/// The items of the array at a JSON Pointer; none if it is not there.
pub fn items<'v>(value: &'v mut Value, pointer: &str) -> impl Iterator<Item = &'v mut Value> + use<'v> {
    value.pointer_mut(pointer).and_then(|list| list.as_array_mut()).into_iter().flatten()
}

/// Edits the array at a JSON Pointer, if it is there.
pub fn edit_list(value: &mut Value, pointer: &str, edit: impl FnOnce(&mut Vec<Value>)) {
    if let Some(Value::Array(list)) = value.pointer_mut(pointer) {
        edit(list);
    }
}
