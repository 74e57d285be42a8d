//! A schema in one order, whichever it came in.

use std::collections::HashSet;

use serde_json::Value;

use super::forms::identity;
use crate::json::Node;
use crate::json::schema::walk::{Address, subschemas};

/// Lists whose order means nothing. Some generators fill them from a hash set.
const SETS: [&str; 3] = ["enum", "required", "type"];

pub fn tidy(schema: &Value) -> Value {
    let lists = subschemas(Node::root(schema)).flat_map(|part| SETS.map(|keyword| part.node.get(keyword)));
    copy(schema, &lists.filter(|list| list.is_array()).map(|list| list.anchor() as Address).collect())
}

fn copy(value: &Value, sets: &HashSet<Address>) -> Value {
    match value {
        Value::Array(items) if sets.contains(&(value as Address)) => {
            let mut items = items.clone();
            items.sort_by_cached_key(|item| (item.is_null() || item == "null", item.as_i64(), identity(item)));
            items.into()
        }
        Value::Array(items) => items.iter().map(|item| copy(item, sets)).collect(),
        Value::Object(members) => members.iter().map(|(key, member)| (key.clone(), copy(member, sets))).collect(),
        scalar => scalar.clone(),
    }
}
