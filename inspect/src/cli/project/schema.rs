//! The JSON Schema of the project file, for editors.

use serde_json::{Value, json};

use super::cases;
use super::file::{FORMAT, NAME};
use super::keys::{self, COMMAND, Key, URL};

pub fn of_project_file() -> Value {
    let mut properties = json!({
        "format": {"description": "The version of this file's format", "const": FORMAT, "default": FORMAT},
        URL: {"description": "Where the server listens. {port} is a free port", "type": "string"},
        COMMAND: {
            "description": "The program that starts the server, and its arguments",
            "type": "array",
            "items": {"type": ["string", "number"]},
            "minItems": 1,
        },
        cases::KEY: {
            "description": "Calls of your own, made once and in order, with what each must give",
            "type": "array",
            "items": {
                "type": "object",
                "properties": cases::keys(),
                "additionalProperties": false,
                "required": ["name"],
                "oneOf": [{"required": ["tool"]}, {"required": ["prompt"]}, {"required": ["resource"]}],
            },
        },
    });
    keys::all().iter().for_each(|key| properties[key.name()] = of_key(key));
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": NAME,
        "type": "object",
        "properties": properties,
        "additionalProperties": false,
        "anyOf": [{"required": [COMMAND]}, {"required": [URL]}],
    })
}

fn of_key(key: &Key) -> Value {
    let variable = json!({"type": "string", "pattern": r"\$\{"});
    let one = match key.choices() {
        _ if key.is_switch() => json!({"type": "boolean"}),
        _ if key.is_number() => json!({"anyOf": [{"type": "number", "minimum": 0}, variable]}),
        choices if !choices.is_empty() => json!({"anyOf": [{"enum": choices}, variable]}),
        _ => json!({"type": "string"}),
    };
    let mut schema = match (key.is_list(), key.separator()) {
        (true, Some(_)) => json!({"type": ["object", "array", "string"], "items": one}),
        (true, None) => json!({"anyOf": [{"type": "array", "items": one}, one]}),
        (false, _) => one,
    };
    schema["description"] = key.0.get_help().map(ToString::to_string).into();
    schema
}
