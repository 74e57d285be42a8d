//! A schema as a list of alternatives, each without references and choices at its top.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

use jsonschema::Draft;
use serde_json::Value;

use super::effort::{Bounded, Effort};
use crate::json::schema::references::{References, is_only_reference};
use crate::json::schema::walk::{Address, address};
use crate::json::{Node, canonical, integer};

/// Keywords that are not taken apart, each with the only kind of value that it is about, if there is one.
const OPAQUE: [(&str, Option<Kind>); 9] = [
    ("$dynamicRef", None),
    ("$recursiveRef", None),
    ("not", None),
    ("if", None),
    ("contains", Some(Kind::Array)),
    ("dependencies", Some(Kind::Object)),
    ("dependentRequired", Some(Kind::Object)),
    ("dependentSchemas", Some(Kind::Object)),
    ("propertyNames", Some(Kind::Object)),
];
const WORDING: [&str; 9] = [
    "contentEncoding",
    "contentMediaType",
    "default",
    "deprecated",
    "description",
    "examples",
    "readOnly",
    "title",
    "writeOnly",
];
const SPELLING: [&str; 8] = ["$anchor", "$comment", "$defs", "$id", "$schema", "definitions", "discriminator", "id"];

/// Every value is of exactly one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    String,
    Integer,
    Fraction,
    Boolean,
    Object,
    Array,
    Null,
}

impl Kind {
    const ALL: [Self; 7] =
        [Self::String, Self::Integer, Self::Fraction, Self::Boolean, Self::Object, Self::Array, Self::Null];

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(_) if integer(value).is_some() => Self::Integer,
            Value::Number(_) => Self::Fraction,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }

    fn name(self) -> &'static str {
        ["string", "integer", "number", "boolean", "object", "array", "null"][self as usize]
    }

    fn is_allowed_by(self, schema: Node) -> bool {
        let types = schema.get("type");
        let is_named = |name| name == self.name() || name == "number" && self == Self::Integer;
        !types.exists()
            || types.strings().chain(types.str()).any(is_named)
            || self == Self::Null && schema.get("nullable").is_true()
    }
}

pub fn kinds_of(forms: &[Rc<Form>]) -> BTreeSet<Kind> {
    forms.iter().flat_map(|form| form.kinds.iter().copied()).collect()
}

pub fn in_words(kinds: &BTreeSet<Kind>) -> String {
    let shown = kinds.iter().filter(|kind| **kind != Kind::Integer || !kinds.contains(&Kind::Fraction));
    match kinds.len() {
        0 => "nothing".into(),
        all if all == Kind::ALL.len() => "anything".into(),
        _ => shown.map(|kind| kind.name()).collect::<Vec<_>>().join(" or "),
    }
}

/// The same text for equal values, such as `1` and `1.0`.
pub fn identity(value: &Value) -> String {
    value.as_number().and_then(|number| number.as_i128()).map_or_else(|| canonical::rfc8785(value), |n| n.to_string())
}

pub fn is_wording(keyword: &str) -> bool {
    WORDING.contains(&keyword) || keyword.starts_with("x-")
}

/// The members of a schema that may bear on what it takes.
pub fn constraints(schema: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    schema.members().filter(|member| !is_wording(member.key()) && !SPELLING.contains(&member.key()))
}

pub fn takes_anything(schema: Node) -> bool {
    !takes_nothing(schema) && constraints(schema).next().is_none()
}

pub fn takes_nothing(schema: Node) -> bool {
    schema.value() == Some(&Value::Bool(false)) || schema.get("not").exists() && takes_anything(schema.get("not"))
}

/// One alternative. A value fits it by fitting the plain keywords of all its parts.
pub struct Form<'a> {
    pub parts: Vec<Node<'a>>,
    pub kinds: Vec<Kind>,
    /// What its `enum` and `const` leave, by [`identity`].
    pub values: Option<BTreeMap<String, &'a Value>>,
    /// The parts with a reference that leads nowhere in the document.
    dangling: Vec<Node<'a>>,
}

impl<'a> Form<'a> {
    fn new(Unfinished { parts, dangling, .. }: Unfinished<'a>, effort: &Effort) -> Bounded<Self> {
        let mut kinds = Kind::ALL.to_vec();
        kinds.retain(|kind| parts.iter().all(|part| kind.is_allowed_by(*part)));
        let mut values: Option<BTreeMap<_, _>> = None;
        for list in parts.iter().flat_map(|part| [part.get("enum"), part.get("const")]).filter(|list| list.exists()) {
            let listed: Vec<_> = if list.key() == "enum" { list.items().collect() } else { vec![list] };
            effort.spend(listed.len())?;
            let own = listed.iter().map(|value| (identity(value.anchor()), value.anchor()));
            let is_left = |id: &String| values.as_ref().is_none_or(|values| values.contains_key(id));
            values = Some(own.filter(|(id, value)| is_left(id) && kinds.contains(&Kind::of(value))).collect());
        }
        kinds.retain(|kind| values.as_ref().is_none_or(|all| all.values().any(|value| Kind::of(value) == *kind)));
        Ok(Self { parts, kinds, values, dangling })
    }

    /// The value of a keyword in each part that has it.
    pub fn each(&self, keyword: &'a str) -> impl Iterator<Item = Node<'a>> {
        self.parts.iter().map(move |part| part.get(keyword)).filter(|value| value.exists())
    }

    /// The keywords that bear on values of this kind and are not taken apart, each with its part.
    pub fn opaque(&self, kind: Kind) -> Vec<(&'static str, Node<'a>)> {
        let keywords = OPAQUE.iter().filter(|(_, only)| only.is_none_or(|only| only == kind));
        let used = keywords.flat_map(|(keyword, _)| self.parts.iter().map(|part| (*keyword, *part)));
        // Every name is a string.
        let is_idle = |value: Node| {
            value.key() == "propertyNames"
                && constraints(value).all(|member| member.key() == "type" && member.is("string"))
                && !takes_nothing(value)
        };
        let used = used.filter(|(keyword, part)| part.get(keyword).exists() && !is_idle(part.get(keyword)));
        used.chain(self.dangling.iter().map(|part| ("$ref", *part))).collect()
    }
}

/// A form that is still being put together.
#[derive(Clone, Default)]
struct Unfinished<'a> {
    parts: Vec<Node<'a>>,
    dangling: Vec<Node<'a>>,
    seen: HashSet<Address>,
    ahead: Vec<Node<'a>>,
    choices: Vec<Node<'a>>,
}

/// One of the two schemas.
pub struct Side<'a> {
    pub root: Node<'a>,
    draft: Draft,
    references: References<'a>,
}

impl<'a> Side<'a> {
    pub fn new(schema: &'a Value) -> Self {
        let root = Node::root(schema);
        Self { root, draft: Draft::Draft202012.detect(schema), references: References::of(root) }
    }

    pub fn follow(&self, schema: Node) -> Option<Node<'a>> {
        self.references.follow(schema)
    }

    /// What a schema stands for when it only refers to another, or only wraps it.
    pub fn resolved(&self, schema: Node<'a>) -> Node<'a> {
        let inner = |schema: &Node<'a>| match constraints(*schema).take(2).collect::<Vec<_>>()[..] {
            _ if is_only_reference(*schema, self.draft) => self.follow(*schema),
            [only] if only.key() == "$ref" => self.follow(*schema),
            [only] if only.key() == "allOf" && only.items().len() == 1 => only.items().next(),
            _ => None,
        };
        std::iter::successors(Some(schema), inner).take(super::effort::MAX_DEPTH).last().unwrap_or(schema)
    }

    /// The alternatives of a value that has to fit all of `schemas`. A `oneOf` is read as an `anyOf`.
    pub fn forms(&self, schemas: &[Node<'a>], effort: &Effort) -> Bounded<Vec<Rc<Form<'a>>>> {
        let (mut forms, mut open) = (Vec::new(), vec![Unfinished { ahead: schemas.to_vec(), ..Default::default() }]);
        while let Some(mut next) = open.pop() {
            effort.spend(1)?;
            if let Some(schema) = next.ahead.pop() {
                if !takes_nothing(schema) {
                    self.take_in(schema, &mut next);
                    open.push(next);
                }
            } else if let Some(choice) = next.choices.pop() {
                effort.spend(choice.items().len() * (1 + next.seen.len() + next.choices.len()))?;
                let branches: Vec<_> = choice.items().collect();
                open.extend(branches.iter().rev().map(|branch| Unfinished { ahead: vec![*branch], ..next.clone() }));
            } else {
                forms.extend(Some(Rc::new(Form::new(next, effort)?)).filter(|form| !form.kinds.is_empty()));
            }
        }
        Ok(forms)
    }

    fn take_in(&self, schema: Node<'a>, form: &mut Unfinished<'a>) {
        if !schema.is_object() || !form.seen.insert(address(schema)) {
            return;
        }
        match self.follow(schema) {
            Some(target) => form.ahead.push(target),
            None => form.dangling.extend(schema.get("$ref").exists().then_some(schema)),
        }
        if !is_only_reference(schema, self.draft) {
            form.parts.push(schema);
            form.ahead.extend(schema.get("allOf").items());
            form.choices.extend([schema.get("anyOf"), schema.get("oneOf")].into_iter().filter(|list| list.is_array()));
        }
    }

    /// What is said of a value, by keyword, wherever among its references and choices that is written.
    pub fn wording(&self, schemas: &[Node<'a>], effort: &Effort) -> Bounded<BTreeMap<&'a str, BTreeSet<String>>> {
        let (mut said, mut seen, mut ahead) = (BTreeMap::<_, BTreeSet<_>>::new(), HashSet::new(), schemas.to_vec());
        let mut is_referred = false;
        while let Some(schema) = ahead.pop() {
            if !seen.insert(address(schema)) {
                continue;
            }
            effort.spend(1 + schema.members().count())?;
            for member in schema.members().filter(|member| is_wording(member.key()) && member.is_set()) {
                let text = member.str().map_or_else(|| identity(member.anchor()), str::to_owned);
                effort.spend(text.len() / 256)?;
                said.entry(member.key()).or_default().insert(text);
            }
            is_referred |= schema.get("$ref").exists();
            ahead.extend(["allOf", "anyOf", "oneOf"].into_iter().flat_map(|keyword| schema.get(keyword).items()));
            ahead.extend(self.follow(schema));
        }
        // Generators repeat the name of a definition as its title, and that name is only spelling.
        if is_referred {
            said.insert("title", BTreeSet::new());
        }
        Ok(said)
    }
}
