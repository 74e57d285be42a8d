use inspect_checks::basics::random::Random;
use inspect_checks::json::Node;
use inspect_checks::json::schema::{
    Outcome, References, check_all, generate, remote_reference, subschemas, validate_all,
};
use serde_json::{Map, Value, json};

const DRAFTS: [&str; 5] = [
    "http://json-schema.org/draft-04/schema#",
    "http://json-schema.org/draft-06/schema#",
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2019-09/schema",
    "https://json-schema.org/draft/2020-12/schema",
];

fn validate(schema: &Value, value: Value) -> Outcome {
    validate_all(schema, vec![value]).remove(0)
}

fn check(schema: &Value) -> Outcome {
    check_all(vec![schema.clone()], true).remove(0)
}

#[track_caller]
fn pointer(outcome: Outcome) -> String {
    match outcome {
        Outcome::Invalid { pointer, .. } => pointer,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
fn assert_unjudged(outcome: Outcome, reason: &str) {
    assert!(matches!(&outcome, Outcome::Unjudged(why) if why.contains(reason)), "{outcome:?}");
}

/// Schemas of a tree whose nodes have a `type`, a `size` and `children`, each built on other keywords.
pub fn trees() -> Vec<Value> {
    let children = json!({"type": "array", "items": {"$ref": "#/$defs/node"}});
    let node = |tag: Value| json!({"properties": {"type": tag, "size": {"type": "integer"}, "children": children}});
    let tagged: Vec<_> = ["f", "e", "d", "c", "b", "a"].map(|tag| node(json!({"const": tag}))).into();
    let listed: Vec<_> = ["f", "e", "a"].map(|tag| node(json!({"enum": [tag, tag.to_uppercase()]}))).into();
    let alike = vec![node(json!({"enum": ["a", "b"]})); 6];
    [
        json!({"anyOf": tagged}),
        json!({"oneOf": tagged}),
        json!({"oneOf": listed}),
        json!({"anyOf": alike}),
        json!({"allOf": alike}),
        json!({"anyOf": [{"type": "null"}, {"oneOf": tagged}]}),
        json!({"if": alike[0], "then": alike[0], "else": alike[0]}),
        json!({"anyOf": alike, "unevaluatedProperties": false}),
        json!({"allOf": [{"oneOf": tagged, "unevaluatedProperties": false}], "unevaluatedProperties": false}),
    ]
    .map(|node| json!({"type": "object", "$ref": "#/$defs/node", "$defs": {"node": node}}))
    .into()
}

pub fn tree(leaf: Value, depth: usize) -> Value {
    (0..depth).fold(leaf, |child, _| json!({"type": "a", "children": [{"type": "a"}, child]}))
}

#[test]
fn a_wrong_leaf_is_found_under_any_nesting_of_choices() {
    let leaf = "/children/1".repeat(50);
    for schema in trees() {
        assert_eq!(validate(&schema, tree(json!({"type": "a"}), 50)), Outcome::Valid, "{schema}");
        assert_eq!(pointer(validate(&schema, tree(json!({"type": "z"}), 50))), format!("{leaf}/type"), "{schema}");
        let wrong_size = tree(json!({"type": "a", "size": "big"}), 50);
        assert_eq!(pointer(validate(&schema, wrong_size)), format!("{leaf}/size"), "{schema}");
    }
    let closed = &trees()[8];
    assert_eq!(pointer(validate(closed, tree(json!({"type": "a", "x": 1}), 50))), format!("{leaf}/x"));
}

#[test]
fn the_branch_that_the_tag_names_explains_a_failure() {
    let schema = json!({"oneOf": [
        {"type": "string"},
        {"properties": {"type": {"const": "list"}, "body": {"items": {"type": "string"}}}},
        {"properties": {"type": {"const": "sum"}}, "required": ["total"]},
    ]});
    let problem = r#""total" is a required property"#.into();
    assert_eq!(
        validate(&schema, json!({"type": "sum", "body": [1]})),
        Outcome::Invalid { pointer: "".into(), problem }
    );
}

#[test]
fn choices_that_double_at_each_level_are_decided() {
    for keyword in ["oneOf", "anyOf", "allOf"] {
        let level = |level: usize| {
            let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
            (level.to_string(), json!({keyword: [next, next], "unevaluatedProperties": false}))
        };
        let levels: Map<_, _> = (0..60).map(level).chain([("60".into(), json!({"type": "string"}))]).collect();
        let schema =
            json!({"type": "object", "required": ["a"], "properties": {"a": {"$ref": "#/$defs/0"}}, "$defs": levels});
        assert_eq!(check(&schema), Outcome::Valid);
        assert_eq!(validate(&schema, json!({"a": "text"})) == Outcome::Valid, keyword != "oneOf");
        let spoiled = generate::spoiled(&schema, &json!({"a": "text"})).into_iter().map(|(_, value)| value);
        let pointers: Vec<_> = validate_all(&schema, spoiled.collect()).into_iter().map(pointer).collect();
        assert_eq!(pointers, ["", "/a"]);
    }
}

#[test]
fn what_cannot_be_decided_is_not_judged() {
    assert_unjudged(validate(&json!({"allOf": [{"$ref": "#"}]}), json!(1)), "loop");
    assert_unjudged(validate(&json!({"not": {"$ref": "https://schemas.invalid/a"}}), json!(1)), "never fetched");
    assert_unjudged(check(&json!({"$id": "https://schemas.invalid/a", "$ref": "b"})), "never fetched");
    assert_unjudged(check(&json!({"anyOf": vec![true; 50_000]})), "50000 schemas");
    assert_unjudged(check(&json!({"pattern": "("})), "cannot be compiled");
    assert_unjudged(check(&json!({"items": {"$id": "a", "$schema": DRAFTS[0]}})), "another dialect");
    assert_unjudged(validate(&json!({"type": "text"}), json!(1)), "itself is invalid");
}

#[test]
fn an_invalid_schema_is_located() {
    let nested = (0..120).fold(json!({"minimum": "0"}), |inner, _| json!({"items": inner}));
    for draft in DRAFTS {
        let outcome = check(&json!({"$schema": draft, "items": nested}));
        assert_eq!(pointer(outcome), "/items".repeat(121) + "/minimum");
        for place in ["$defs", "components"] {
            let schema =
                json!({"$schema": draft, "items": {"$ref": format!("#/{place}/a")}, place: {"a": {"type": 7}}});
            assert_eq!(pointer(check(&schema)), format!("/{place}/a/type"));
        }
    }
    assert_eq!(pointer(check(&json!({"properties": {"a": {"$ref": "#/gone"}}}))), "/properties/a/$ref");
}

#[test]
fn content_keywords_and_formats_only_annotate() {
    for draft in DRAFTS {
        for (keyword, value) in [
            ("contentEncoding", json!("base64")),
            ("contentEncoding", json!("base64url")),
            ("contentMediaType", json!("application/json")),
            ("contentSchema", json!(false)),
            ("format", json!("email")),
        ] {
            let schema = json!({"$schema": draft, "items": {"type": "string", keyword: value}});
            assert_eq!(validate(&schema, json!(["YQ", "{!"])), Outcome::Valid, "{schema}");
        }
    }
}

#[test]
fn data_and_names_are_no_keywords() {
    let data = json!({"$ref": "https://schemas.invalid/a", "$id": "https://schemas.invalid/b", "type": "array"});
    let schema = json!({
        "examples": [data], "default": data, "const": data, "enum": [data], "x-note": data,
        "properties": {"$ref": {}, "items": {}, "default": {"items": true}},
    });
    assert_eq!((remote_reference(&schema), check(&schema)), (None, Outcome::Valid));
    let walked: Vec<_> =
        subschemas(Node::root(&schema)).map(|part| (part.keyword, part.node.key(), part.depth)).collect();
    let named = |name| ("properties", name, 1);
    assert_eq!(walked, [("", "", 0), named("$ref"), named("default"), named("items"), ("items", "items", 2)]);
    for remote in [
        json!({"examples": [data], "$ref": "https://schemas.invalid/b"}),
        json!({"$id": "https://schemas.invalid/b", "$ref": "https://schemas.invalid/bc"}),
        json!({"properties": {"default": {"$ref": "https://schemas.invalid/a"}}}),
        json!({"$ref": "#/components/a", "components": {"a": {"$ref": "https://schemas.invalid/a"}}}),
    ] {
        assert!(remote_reference(&remote).is_some(), "{remote}");
    }
}

#[test]
fn a_local_reference_is_followed_by_pointer_anchor_or_identifier() {
    let references = ["#/$defs/a%20b~1c", "#here", "inner", "https://schemas.invalid/inner#/not", "#/not", "other"];
    let schema = json!({
        "$id": "https://schemas.invalid/outer", "allOf": references.map(|uri| json!({"$ref": uri})),
        "$defs": {
            "a b/c": {"title": "pointer"}, "b": {"$anchor": "here", "title": "anchor"},
            "c": {"$id": "inner", "title": "identifier", "$ref": "#/not", "not": {"title": "inside"}},
        },
    });
    let root = Node::root(&schema);
    let resolver = References::of(root);
    let holders = root.get("allOf").items().chain([root.at("/$defs/c")]);
    let titles: Vec<_> = holders.map(|part| resolver.follow(part).and_then(|to| to.get("title").str())).collect();
    assert_eq!(
        titles,
        [Some("pointer"), Some("anchor"), Some("identifier"), Some("inside"), None, None, Some("inside")]
    );
}

#[test]
fn a_dynamic_reference_leads_to_the_outermost_anchor() {
    for (draft, anchor, name, reference, uri) in [
        (DRAFTS[3], "$recursiveAnchor", json!(true), "$recursiveRef", "#"),
        (DRAFTS[4], "$dynamicAnchor", json!("list"), "$dynamicRef", "#list"),
    ] {
        let open = json!({"$id": "open", anchor: name, "items": {reference: uri}});
        let schema = json!({"$schema": draft, anchor: name, "$ref": "open", "maxItems": 1, "$defs": {"open": open}});
        assert_eq!(pointer(validate(&schema, json!([[1, 2]]))), "/0");
    }
}

fn random_value(random: &mut Random, depth: usize) -> Value {
    let count = random.below(4);
    match random.below(if depth == 0 { 2 } else { 6 }) {
        0 => count.into(),
        1 => ["a", "b", "ab", ""][count].into(),
        2 | 3 => (0..count).map(|_| random_value(random, depth - 1)).collect(),
        _ => (0..count).map(|_| (["a", "b", "ab"][random.below(3)], random_value(random, depth - 1))).collect(),
    }
}

fn random_schema(random: &mut Random, depth: usize) -> Value {
    let leaves = json!([true, false, {"type": "array"}, {"const": 1}, {"required": ["a"]}, {"pattern": "b"}]);
    if depth == 0 {
        return leaves[random.below(6)].clone();
    }
    let single = "additionalProperties contains else if items not propertyNames then unevaluatedItems \
                  unevaluatedProperties";
    let keywords: Vec<_> = single.split(' ').collect();
    let keyword = |_| {
        let [one, two] = [(); 2].map(|()| {
            let depth = random.below(depth);
            random_schema(random, depth)
        });
        match random.below(10) {
            0..4 => (keywords[random.below(keywords.len())], one),
            4..7 => (["allOf", "anyOf", "oneOf", "prefixItems"][random.below(4)], json!([one, two])),
            7 => ("properties", json!({"a": one, "b": {"$ref": "#"}})),
            8 => (["patternProperties", "dependentSchemas"][random.below(2)], json!({"a": one})),
            _ => (["minContains", "maxContains"][random.below(2)], random.below(3).into()),
        }
    };
    (0..3).map(keyword).collect()
}

#[test]
fn verdicts_are_those_of_an_independent_validator() {
    for seed in 0..400 {
        let mut random = Random::new(seed);
        let schema = random_schema(&mut random, 3);
        let values: Vec<_> = (0..20).map(|_| random_value(&mut random, 2)).collect();
        let other = jsonschema::validator_for(&schema).unwrap();
        for (value, outcome) in values.iter().zip(validate_all(&schema, values.clone())) {
            assert!(!matches!(outcome, Outcome::Unjudged(_)), "{schema} {value} {outcome:?}");
            assert_eq!(outcome == Outcome::Valid, other.is_valid(value), "{schema} {value} {outcome:?}");
        }
    }
}

#[test]
fn a_keyword_beside_a_reference_counts_only_from_2019() {
    for (draft, counts) in DRAFTS.into_iter().zip([false, false, false, true, true]) {
        for mut beside in [json!({"maximum": 1}), json!({"type": "string"})] {
            beside["$ref"] = "#/definitions/any".into();
            let schema = json!({"$schema": draft, "items": beside, "definitions": {"any": {}}});
            assert_eq!(validate(&schema, json!([5])) != Outcome::Valid, counts, "{schema}");
        }
    }
}
