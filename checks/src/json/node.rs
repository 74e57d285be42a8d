//! A cursor into a message that keeps "absent" and `null` apart.

use std::fmt;

use serde_json::Value;

/// A place in a JSON value, which may be empty.
#[derive(Debug, Clone, Copy)]
pub struct Node<'a> {
    value: Option<&'a Value>,
    /// The value itself or, when it is absent, its nearest ancestor: what a finding points at.
    anchor: &'a Value,
    key: &'a str,
}

impl<'a> Node<'a> {
    pub fn root(value: &'a Value) -> Self {
        Self { value: Some(value), anchor: value, key: "" }
    }

    /// A place in no message.
    pub fn absent() -> Self {
        Self { value: None, anchor: &Value::Null, key: "" }
    }

    pub fn get(self, key: &'a str) -> Self {
        let value = self.value.and_then(|value| value.as_object()?.get(key));
        Self { value, anchor: value.unwrap_or(self.anchor), key }
    }

    /// The part at a JSON Pointer, or this one if there is none.
    pub fn at(self, pointer: &str) -> Self {
        let part = self.value.and_then(|value| value.pointer(pointer));
        part.map_or(self, |part| Self { value: Some(part), anchor: part, key: self.key })
    }

    /// The items of an array; none for anything else.
    pub fn items(self) -> impl ExactSizeIterator<Item = Node<'a>> + Clone {
        let items = self.value.and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        items.iter().map(move |item| Self { value: Some(item), anchor: item, key: self.key })
    }

    /// The members of an object; none for anything else.
    pub fn members(self) -> impl Iterator<Item = Node<'a>> {
        let members = self.value.and_then(Value::as_object).into_iter().flatten();
        members.map(|(key, value)| Self { value: Some(value), anchor: value, key })
    }

    /// The strings in an array.
    pub fn strings(self) -> impl Iterator<Item = &'a str> + Clone {
        self.items().filter_map(Node::str)
    }

    pub fn value(self) -> Option<&'a Value> {
        self.value
    }

    pub fn anchor(self) -> &'a Value {
        self.anchor
    }

    /// The member name that leads here; an array's items share the array's.
    pub fn key(self) -> &'a str {
        self.key
    }

    pub fn exists(self) -> bool {
        self.value.is_some()
    }

    /// Present and not `null`.
    pub fn is_set(self) -> bool {
        self.value.is_some_and(|value| !value.is_null())
    }

    pub fn is_object(self) -> bool {
        self.value.is_some_and(Value::is_object)
    }

    pub fn is_array(self) -> bool {
        self.value.is_some_and(Value::is_array)
    }

    pub fn is_true(self) -> bool {
        self.value == Some(&Value::Bool(true))
    }

    pub fn is(self, text: &str) -> bool {
        self.str() == Some(text)
    }

    /// A string with more than white space in it.
    pub fn has_text(self) -> bool {
        self.str().is_some_and(|text| !text.trim().is_empty())
    }

    pub fn str(self) -> Option<&'a str> {
        self.value?.as_str()
    }

    pub fn number(self) -> Option<f64> {
        self.value?.as_f64()
    }

    pub fn integer(self) -> Option<i128> {
        integer(self.value?)
    }

    /// A copy of the value; `null` when it is absent.
    pub fn to_value(self) -> Value {
        self.value.cloned().unwrap_or_default()
    }
}

impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.value {
            Some(value) => value.fmt(f),
            None => f.write_str("absent"),
        }
    }
}

/// A whole number by value, as JSON Schema counts them: `2.0` is one.
pub fn integer(value: &Value) -> Option<i128> {
    let number = value.as_number()?;
    let whole = || number.as_f64().filter(|n| n.fract() == 0.0).map(|n| n as i128);
    number.as_i128().or_else(whole)
}

pub fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// Equality with numbers compared by value.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(x), Value::Number(y)) => {
            x.as_i128().zip(y.as_i128()).map_or(x.as_f64() == y.as_f64(), |(x, y)| x == y)
        }
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}
