//! Makes a failing input smaller for as long as it still fails.

use serde_json::Value;

const MAX_TRIES: usize = 1000;

pub fn shrink(mut value: Value, still_fails: &mut dyn FnMut(&Value) -> bool) -> Value {
    let mut tries = 0;
    loop {
        let found = smaller(&value).take(MAX_TRIES - tries).inspect(|_| tries += 1).find(|it| still_fails(it));
        match found {
            Some(candidate) => value = candidate,
            None => return value,
        }
    }
}

/// Values that are one step simpler, the boldest first. Each is a whole copy, so it is made only when it is tried.
fn smaller(value: &Value) -> Box<dyn Iterator<Item = Value> + '_> {
    let edited = move |edit: &mut dyn FnMut(&mut Value)| {
        let mut copy = value.clone();
        edit(&mut copy);
        copy
    };
    let mut all: Vec<Value> = match value {
        Value::Array(items) => {
            // Without any one of a run of equal items, it is the same array.
            let places = (0..items.len()).filter(|index| *index == 0 || items[index - 1] != items[*index]);
            let shorter = places.map(|index| [&items[..index], &items[index + 1..]].concat().into());
            return Box::new(shorter.chain(items.iter().enumerate().flat_map(move |(index, item)| {
                smaller(item).map(move |mut part| edited(&mut |copy| copy[index] = part.take()))
            })));
        }
        Value::Object(members) => {
            let without = move |key| edited(&mut |copy| drop(copy.as_object_mut().map(|members| members.remove(key))));
            return Box::new(members.keys().map(without).chain(members.iter().flat_map(move |(key, member)| {
                smaller(member).map(move |mut part| edited(&mut |copy| copy[key] = part.take()))
            })));
        }
        Value::String(text) => {
            let count = text.chars().count();
            let heads = [0, count / 2, count.saturating_sub(1)].map(|kept| crate::basics::clean::head(text, kept));
            heads.map(Value::from).into_iter().chain([text.chars().skip(1).collect::<String>().into()]).collect()
        }
        Value::Number(number) => {
            let whole = number.as_i64().unwrap_or(number.as_f64().unwrap_or(0.0) as i64);
            [0, whole / 2, whole - whole / 8, whole - whole.signum(), whole].map(Value::from).into()
        }
        Value::Bool(_) => vec![false.into()],
        Value::Null => Vec::new(),
    };
    all.retain(|candidate| candidate != value);
    all.dedup();
    Box::new(all.into_iter())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_causes_the_failure_is_left() {
        let fails = &mut |value: &Value| {
            value["list"].as_array().is_some_and(|list| list.iter().any(|n| n.as_f64() >= Some(100.0)))
        };
        assert_eq!(shrink(json!({"name": "abc", "list": [3, 940.5, -2]}), fails), json!({"list": [100]}));
    }

    /// All its candidates at once would take hundreds of gigabytes.
    #[test]
    fn a_large_value_is_copied_only_for_the_candidates_that_are_tried() {
        let large = json!({"list": Vec::from_iter(0..100_000)});
        assert_eq!(shrink(large, &mut |_| true), json!({}));
    }
}
