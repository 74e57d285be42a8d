//! A suite whose inputs and expectations stay JSON text until their case is run: parsed, they take ten times the room.

use std::borrow::Cow;

use serde_json::Value;

use super::case::{Case, Outcome};
use super::suite::Suite;

pub struct Packed {
    /// Its cases have their ids, tags and operations. [`Self::whole`] gives the rest.
    pub outline: Suite,
    /// One for each case, or none if the cases are whole.
    pub(super) texts: Vec<Box<str>>,
}

/// Takes the values out of a case. Whether it has an expectation can still be told.
pub(super) fn pack(case: &mut Case) -> Box<str> {
    let hollow =
        |outcome: &mut Option<Outcome>| outcome.as_mut().map(|it| std::mem::replace(it, Outcome::Value(Value::Null)));
    let values = (case.input.take(), hollow(&mut case.expected), hollow(&mut case.current));
    serde_json::to_string(&values).expect("values can be written").as_str().into()
}

impl Packed {
    /// A case of the outline with its values.
    pub fn whole<'c>(&self, case: &'c Case) -> Cow<'c, Case> {
        let Some(text) = self.outline.cases.element_offset(case).and_then(|place| self.texts.get(place)) else {
            return Cow::Borrowed(case);
        };
        let (input, expected, current) = serde_json::from_str(text).expect("it was deeper in its file");
        Cow::Owned(Case { input, expected, current, ..case.clone() })
    }
}
