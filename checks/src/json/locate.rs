//! From a part of a parsed message back to its JSON Pointer and its bytes.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;
use serde_json::value::RawValue;

/// The pointer of `part`, which is found by address: only findings pay for a path.
pub fn pointer_to(root: &Value, part: &Value) -> Option<String> {
    if std::ptr::eq(root, part) {
        return Some(String::new());
    }
    match root {
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(index, item)| Some(format!("/{index}{}", pointer_to(item, part)?)))
        }
        Value::Object(members) => members.iter().find_map(|(key, value)| {
            let rest = pointer_to(value, part)?;
            Some(format!("/{}{rest}", key.replace('~', "~0").replace('/', "~1")))
        }),
        _ => None,
    }
}

/// The bytes of `text` that spell the value at `pointer`.
pub fn span_of(text: &str, pointer: &str) -> Option<Range<usize>> {
    let mut raw: &RawValue = serde_json::from_str(text).ok()?;
    for step in pointer.split('/').skip(1) {
        raw = if raw.get().starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(raw.get()).ok()?;
            items.get(step.parse::<usize>().ok()?)?
        } else {
            let members: HashMap<String, &RawValue> = serde_json::from_str(raw.get()).ok()?;
            members.get(&step.replace("~1", "/").replace("~0", "~"))?
        };
    }
    let start = raw.get().as_ptr() as usize - text.as_ptr() as usize;
    Some(start..start + raw.get().len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_traced_to_its_bytes_not_to_an_equal_value() {
        let text = r#" {"a": 1.50, "b/~": [1.5, 1.500]}"#;
        let root: Value = serde_json::from_str(text).unwrap();
        let pointer = pointer_to(&root, &root["b/~"][1]).unwrap();
        assert_eq!(pointer, "/b~1~0/1");
        assert_eq!(&text[span_of(text, &pointer).unwrap()], "1.500");
    }
}
