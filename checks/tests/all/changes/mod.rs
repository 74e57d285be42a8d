//! What changed between two schemas.

mod generated;

use inspect_checks::json::schema::compare::Impact::{self, *};
use inspect_checks::json::schema::compare::{Change, Comparer, Flow, reworded};
use serde_json::{Map, Value, json};

fn compare(old: &Value, new: &Value, flow: Flow) -> Vec<Change> {
    Comparer::default().compare(old, new, flow)
}

fn told(old: &Value, new: &Value, flow: Flow) -> Vec<(Impact, String)> {
    let told = |change: Change| (change.impact, format!("{} {}", change.place, change.what));
    compare(old, new, flow).into_iter().map(told).collect()
}

fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

fn tagged(tag: &str, size: Value) -> Value {
    json!({"type": "object", "required": ["tag"], "properties": {"tag": {"const": tag}, "size": size}})
}

/// Each place where a schema can stand, with what it is called.
fn places(schema: &Value) -> Vec<(&'static str, Value)> {
    let x = |inner: Value| object(json!({"x": inner}));
    let node = object(json!({"next": {"$ref": "#/$defs/node"}, "value": schema}));
    vec![
        ("x", x(schema.clone())),
        ("x.y", x(json!({"anyOf": [object(json!({"y": schema})), {"type": "null"}]}))),
        ("x[]", x(json!({"type": "array", "items": schema}))),
        ("x[1]", x(json!({"type": "array", "prefixItems": [{"type": "null"}, schema]}))),
        ("x.*", x(json!({"type": "object", "additionalProperties": schema}))),
        ("x.size", x(json!({"oneOf": [tagged("a", json!({})), tagged("b", schema.clone())]}))),
        ("x.value", json!({"type": "object", "properties": {"x": {"$ref": "#/$defs/node"}}, "$defs": {"node": node}})),
    ]
}

#[test]
fn what_narrows_breaks_an_input_and_its_reverse_an_output_at_every_depth() {
    let with = |kind: &str, mut more: Value| {
        more["type"] = kind.into();
        more
    };
    let of_kind = [
        ("integer", json!({"maximum": 100}), json!({"maximum": 50}), "had `maximum` 100, and now has 50"),
        ("number", json!({"minimum": 0}), json!({"exclusiveMinimum": 0}), "had `minimum` 0, and now has 0 (exclusive)"),
        ("number", json!({"minimum": -500}), json!({"minimum": -499}), "had `minimum` -500, and now has -499"),
        ("number", json!({"multipleOf": 2}), json!({"multipleOf": 4}), "had `multipleOf` 2, and now has 4"),
        ("string", json!({}), json!({"minLength": 1}), "now has `minLength` 1"),
        ("string", json!({}), json!({"maxLength": 9}), "now has `maxLength` 9"),
        ("string", json!({}), json!({"pattern": "^[a-z]+$"}), "now has `pattern`"),
        ("string", json!({}), json!({"format": "uuid"}), "now has `format` \"uuid\""),
        ("integer", json!({"maximum": 1_u64 << 63}), json!({"maximum": i64::MAX}), "now has 9223372036854775807"),
        ("integer", json!({"minimum": i64::MIN}), json!({"exclusiveMinimum": i64::MIN}), "808 (exclusive)"),
        ("string", json!({}), json!({"enum": ["a"]}), "now has `enum` \"a\""),
        ("string", json!({}), json!({"not": {"const": "a"}}), "now has `not`"),
        ("array", json!({}), json!({"minItems": 1}), "now has `minItems` 1"),
        ("array", json!({"maxItems": 3}), json!({"maxItems": 2}), "had `maxItems` 3, and now has 2"),
        ("array", json!({}), json!({"uniqueItems": true}), "now has `uniqueItems`"),
        ("object", json!({}), json!({"maxProperties": 1}), "now has `maxProperties` 1"),
        ("object", json!({}), json!({"required": ["a"]}), "is now required"),
    ];
    let of_kind = of_kind.map(|(kind, wide, narrow, words)| (with(kind, wide), with(kind, narrow), words));
    let of_type = [
        (json!({"type": "number"}), json!({"type": "integer"}), "was number, is now integer"),
        (json!({"type": ["string", "null"]}), json!({"type": "string"}), "was string or null, is now string"),
        (json!({"anyOf": [{"type": "array"}, {"type": "null"}]}), json!({"type": "array"}), "was array or null, is"),
        (json!({}), json!({"type": "boolean"}), "was anything, is now boolean"),
    ];
    for (wide, narrow, words) in of_kind.into_iter().chain(of_type) {
        for ((place, wide), (_, narrow)) in places(&wide).into_iter().zip(places(&narrow)) {
            let input = compare(&wide, &narrow, Flow::Input);
            assert!(input[0].place.starts_with(place) && input[0].what.contains(words), "{words}: {input:?}");
            for changes in [input, compare(&narrow, &wide, Flow::Output)] {
                assert!(changes[0].impact == Breaking && changes[0].witness.is_some(), "{narrow}: {changes:?}");
            }
            for changes in [compare(&narrow, &wide, Flow::Input), compare(&wide, &narrow, Flow::Output)] {
                assert!(!changes.is_empty() && changes.iter().all(|it| it.impact == Harmless), "{narrow}: {changes:?}");
            }
        }
    }
}

#[test]
fn another_spelling_is_no_change() {
    let tree = |name: &str, holder: &str| {
        let link = json!({"$ref": format!("#/{holder}/{name}")});
        let node = json!({"title": name, "type": "object", "properties": {"kids": {"type": "array", "items": link}}});
        json!({"type": "object", "properties": {"root": link}, holder: {name: node}})
    };
    let text = json!({"type": "string", "description": "d"});
    let draft7 = "http://json-schema.org/draft-07/schema#";
    let spellings = [
        vec![
            json!({"type": ["string", "null"], "description": "d"}),
            json!({"anyOf": [{"type": "null"}, text], "default": null}),
            json!({"oneOf": [{"type": "string"}, {"const": null}], "description": "d"}),
            json!({"allOf": [{"type": "string", "nullable": true}], "description": "d"}),
        ],
        vec![json!({"enum": [1, 2]}), json!({"oneOf": [{"const": 2.0}, {"const": 1}]}), {
            json!({"type": "integer", "exclusiveMinimum": 0, "maximum": 2})
        }],
        vec![json!({"type": "integer"}), json!({"type": "integer", "maximum": 9_007_199_254_740_991_u64})],
        vec![json!({"type": "boolean"}), json!({"enum": [false, true]})],
        vec![json!({"type": "object"}), {
            json!({"type": "object", "additionalProperties": {}, "propertyNames": {"type": "string"}})
        }],
        vec![tree("Node", "$defs"), tree("Tree", "definitions")],
        vec![
            json!({"not": {"enum": [1, 2]}}),
            json!({"not": {"$ref": "#/$defs/a"}, "$defs": {"a": {"enum": [2, 1]}}}),
            json!({"not": {"allOf": [{"enum": [1, 2]}]}}),
        ],
        vec![json!({"dependentRequired": {"a": ["b", "c"]}}), json!({"dependentRequired": {"a": ["c", "b"]}})],
        vec![
            json!({"type": "array", "prefixItems": [text], "items": false}),
            json!({"$schema": draft7, "type": "array", "items": [text], "maxItems": 1}),
        ],
    ];
    for alike in &spellings {
        for (old, new) in alike.iter().flat_map(|old| alike.iter().map(move |new| (old, new))) {
            assert_eq!([Flow::Input, Flow::Output].map(|flow| told(old, new, flow)), [[], []], "{old} to {new}");
        }
    }
}

#[test]
fn members_that_come_go_or_are_renamed_are_named_once() {
    let closed = |properties: Value, required: &[&str]| {
        let mut schema = object(properties);
        (schema["required"], schema["additionalProperties"]) = (json!(required), false.into());
        schema
    };
    let (text, count) = (json!({"type": "string"}), json!({"type": "integer"}));
    let old = closed(json!({"query": text}), &["query"]);
    for (new, words, input, output) in [
        (closed(json!({"q": text}), &["q"]), "query was renamed to `q`", Breaking, Breaking),
        (closed(json!({}), &[]), "query was removed", Breaking, Breaking),
        (closed(json!({"query": text}), &[]), "query is now optional", Harmless, Breaking),
        (closed(json!({"query": text, "n": count}), &["query"]), "n is new", Harmless, Harmless),
    ] {
        assert_eq!(told(&old, &new, Flow::Input), [(input, words.into())]);
        assert_eq!(told(&old, &new, Flow::Output), [(output, words.into())]);
    }
    let more = closed(json!({"query": text, "n": count}), &["query", "n"]);
    assert_eq!(told(&old, &more, Flow::Input), [(Breaking, "n is new, and required".into())]);
    assert_eq!(compare(&old, &more, Flow::Input)[0].witness, Some(json!({"query": "a"})));
    assert_eq!(told(&old, &more, Flow::Output), [(Harmless, "n is new".into())]);
    let [was, unlike] = [object(json!({"query": text})), object(json!({"n": count}))];
    assert_eq!(
        told(&was, &unlike, Flow::Input),
        [(Breaking, "query was removed".into()), (Harmless, "n is new".into())]
    );
    let shut = closed(json!({"query": text}), &[]);
    assert_eq!(told(&was, &shut, Flow::Input), [(Breaking, " no longer allows members that it does not name".into())]);
    assert_eq!(told(&shut, &was, Flow::Output)[0].0, Harmless);
}

#[test]
fn a_listed_value_may_not_leave_an_input_and_is_a_warning_in_an_output() {
    let branches = |tags: &[&str]| json!({"oneOf": Vec::from_iter(tags.iter().map(|tag| tagged(tag, json!({}))))});
    for (few, more, value) in [
        (json!({"enum": ["a"]}), json!({"enum": ["b", "a"]}), "\"b\""),
        (branches(&["a"]), branches(&["b", "a"]), "{\"tag\": \"b\", …}"),
    ] {
        assert_eq!(told(&more, &few, Flow::Input), [(Breaking, format!(" can no longer be {value}"))]);
        assert_eq!(told(&few, &more, Flow::Output), [(NewValue, format!(" can now be {value}"))]);
        assert_eq!([told(&few, &more, Flow::Input)[0].0, told(&more, &few, Flow::Output)[0].0], [Harmless; 2]);
    }
}

#[test]
fn what_no_value_proves_is_undecided() {
    let text = |keyword: &str, value: &str| json!({"type": "string", keyword: value});
    for (old, new) in [
        (text("pattern", "^[a-z]+$"), text("pattern", "^[a-z0-9]+$")),
        (text("format", "uri"), text("format", "uri-reference")),
        (json!({"type": "string"}), text("format", "ticket")),
        (text("format", "date"), json!({"type": "string", "format": "date", "pattern": "^[0-9-]{10}$"})),
        (text("format", "uuid"), json!({"type": "string", "format": "uuid", "maxLength": 36})),
        (text("format", "ticket"), json!({"type": "string", "format": "ticket", "pattern": "^T-"})),
        (json!({"multipleOf": 10, "maximum": 15}), json!({"multipleOf": 10, "maximum": 12})),
        (json!({"$ref": "https://example.invalid/a"}), json!({"$ref": "https://example.invalid/b"})),
        (json!({"type": "number"}), json!({"anyOf": [{"type": "number", "maximum": 0}, {"minimum": 0}]})),
    ] {
        assert_eq!(compare(&old, &new, Flow::Input)[0].impact, Undecided, "{new}");
    }
}

#[test]
fn a_witness_fits_the_formats_of_the_schema_that_takes_it() {
    let schema = |day: Value| {
        let properties = json!({"day": day, "id": {"type": "string", "format": "uuid"}});
        json!({"$schema": "http://json-schema.org/draft-07/schema#", "properties": properties, "required": ["id"]})
    };
    let old = schema(json!({"type": "string", "format": "date"}));
    for new in [json!({"type": "string", "pattern": "^19"}), json!({"type": "string", "format": "uuid"})] {
        let change = compare(&old, &schema(new), Flow::Input).remove(0);
        let lengths = ["day", "id"].map(|name| change.witness.as_ref().unwrap()[name].as_str().unwrap().len());
        assert_eq!((change.impact, lengths), (Breaking, [10, 36]));
    }
}

#[test]
fn a_misspelt_type_is_named() {
    let changes = told(&json!({"type": "integer"}), &json!({"type": "Int"}), Flow::Input);
    assert_eq!(changes, [(Breaking, " was integer, is now a \"Int\" that no value fits".into())]);
}

#[test]
fn changed_wording_is_shown() {
    let said = |text: &str| object(json!({"x": {"type": "string", "description": text}}));
    let words = "x changed: its `description` was \"a\", is now \"b\"";
    assert_eq!(told(&said("a"), &said("b"), Flow::Input), [(Wording, words.into())]);
    let long = "é word".repeat(100);
    let shown = reworded(Some(&long.repeat(2)), Some(&format!("{long}Send the key.{long}")));
    assert!(shown.contains("wordSend the key.é") && shown.chars().count() < 150, "{shown}");
}

#[test]
fn a_hostile_schema_ends_without_a_pass() {
    let chain = |length: usize, link: fn(Value) -> Value, end: &str| {
        let step = |n: usize| (format!("d{n}"), link(json!({"$ref": format!("#/$defs/d{}", n + 1)})));
        let mut definitions: Map<_, _> = (0..length).map(step).collect();
        definitions.insert(format!("d{length}"), json!({"type": end}));
        json!({"$ref": "#/$defs/d0", "$defs": definitions})
    };
    let links: [fn(Value) -> Value; 4] = [
        |next| object(json!({"a": next, "b": next})),
        |next| json!({"anyOf": [next, next]}),
        |next| json!({"not": {"allOf": [next, next]}}),
        |next| json!({"type": "array", "minItems": 5000, "items": next}),
    ];
    for (link, length) in links.into_iter().flat_map(|link| [(link, 40), (link, 200)]) {
        let changes = compare(&chain(length, link, "string"), &chain(length, link, "null"), Flow::Input);
        assert!(changes[0].impact <= Undecided && changes.len() < 500, "{:?}", changes[0]);
    }
}
