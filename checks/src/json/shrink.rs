//! Makes a failing input smaller for as long as it still fails.

use serde_json::Value;

const MAX_TRIES: usize = 1000;

pub fn shrink(mut value: Value, still_fails: &mut dyn FnMut(&Value) -> bool) -> Value {
    let mut tries = 0;
    loop {
        let mut candidates = smaller(&value).into_iter().take(MAX_TRIES - tries).inspect(|_| tries += 1);
        match candidates.find(|candidate| still_fails(candidate)) {
            Some(candidate) => value = candidate,
            None => return value,
        }
    }
}

/// Values that are one step simpler, the boldest first.
fn smaller(value: &Value) -> Vec<Value> {
    let edited = |edit: &dyn Fn(&mut Value)| {
        let mut copy = value.clone();
        edit(&mut copy);
        copy
    };
    let mut all: Vec<Value> = Vec::new();
    match value {
        Value::Array(items) => {
            all.extend((0..items.len()).map(|index| [&items[..index], &items[index + 1..]].concat().into()));
            for (index, item) in items.iter().enumerate() {
                all.extend(smaller(item).iter().map(|part| edited(&|copy| copy[index] = part.clone())));
            }
        }
        Value::Object(members) => {
            all.extend(
                members.keys().map(|key| edited(&|copy| drop(copy.as_object_mut().map(|members| members.remove(key))))),
            );
            for (key, member) in members {
                all.extend(smaller(member).iter().map(|part| edited(&|copy| copy[key] = part.clone())));
            }
        }
        Value::String(text) => {
            let count = text.chars().count();
            all.extend(
                [0, count / 2, count.saturating_sub(1)].map(|kept| crate::basics::clean::head(text, kept).into()),
            );
            all.push(text.chars().skip(1).collect::<String>().into());
        }
        Value::Number(number) => {
            let whole = number.as_i64().unwrap_or(number.as_f64().unwrap_or(0.0) as i64);
            all.extend([0, whole / 2, whole - whole / 8, whole - whole.signum(), whole].map(Value::from));
        }
        Value::Bool(_) => all.push(false.into()),
        Value::Null => {}
    }
    all.retain(|candidate| candidate != value);
    all.dedup();
    all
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
}
