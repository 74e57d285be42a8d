use super::*;

const CHECK: &str = "mcp-tools";

#[test]
fn pinned() {
    pin(CHECK);
}

thread_local!(static SCHEMA: std::cell::RefCell<Value> = Default::default());

fn with_schema(revision: Revision, schema: Value) -> crate::outcome::Outcome {
    SCHEMA.set(schema);
    stdio(revision, Sent(|out| tool(out, "inputSchema", SCHEMA.with_borrow(Value::clone)))).judge(CHECK)
}

fn with_properties(properties: Value) -> crate::outcome::Outcome {
    with_schema(R5, json!({"type": "object", "properties": properties}))
}

#[test]
fn an_array_without_items_is_found_in_any_subschema_and_not_in_data() {
    let bare = json!({"type": "array"});
    for property in
        [json!({"anyOf": [bare]}), json!({"items": bare}), json!({"$defs": {"a": bare}}), json!({"not": {"not": bare}})]
    {
        with_properties(json!({"a": property})).breaks("M-schema-portable", "an array without `items`");
    }
    for property in [json!({"type": "array", "items": {}}), json!({"prefixItems": [{}]}), json!({"const": bare})] {
        with_properties(json!({"a": property})).holds("M-schema-portable");
    }
    with_schema(R4, json!({"type": "object", "oneOf": [{}]})).breaks("M-schema-portable", "a choice at the top");
}

#[test]
fn a_header_annotation_is_a_unique_token_on_a_plain_property() {
    let named = |name: Value| json!({"type": ["string", "null"], "x-mcp-header": name});
    with_properties(json!({"a": {"properties": {"b": named("A-b_1".into())}}})).holds("M-header-annotation");
    for mut typed in [json!({"enum": ["x", 1]}), json!({"anyOf": [{"$ref": "#/properties/b"}, {"type": "null"}]})] {
        typed["x-mcp-header"] = "A".into();
        with_properties(json!({"a": typed, "b": {"type": "string"}})).holds("M-header-annotation");
    }
    for (properties, problem) in [
        (json!({"a": {"type": "null", "x-mcp-header": "A"}}), "a header cannot carry"),
        (json!({"a": {"$ref": "#", "x-mcp-header": "A"}}), "a header cannot carry"),
        (json!({"a": named("".into())}), "is not an HTTP token"),
        (json!({"a": named("a b".into())}), "is not an HTTP token"),
        (json!({"a": named(7.into())}), "is not a string"),
        (json!({"a": named("A".into()), "b": named("a".into())}), "is used twice"),
        (json!({"a": {"items": named("A".into())}}), "is not reached through `properties` alone"),
    ] {
        with_properties(properties).breaks("M-header-annotation", problem);
    }
}

#[test]
fn an_argument_is_mirrored_in_its_header_however_deep_it_is() {
    let nested = Sent(|out| {
        let inner =
            json!({"type": "object", "required": ["b"], "properties": {"b": {"const": "v", "x-mcp-header": "B"}}});
        tool(out, "inputSchema", json!({"type": "object", "required": ["a"], "properties": {"a": inner}}));
    });
    let outcome = http(R5, nested).judge("mcp-tool-calls");
    let call = outcome.probes().find(|exchange| exchange.probe == "calling \"quote\"").unwrap();
    assert_eq!(call.sent[0].http.as_ref().unwrap().headers.get("mcp-param-b"), Some("v"));
}

#[test]
fn a_name_is_short_and_on_no_page_twice() {
    stdio(R4, Sent(|out| tool(out, "name", "a-b.c_1".into()))).judge(CHECK).holds("M-tool-name");
    stdio(R4, Sent(|out| tool(out, "name", "a".repeat(129).into()))).judge(CHECK).breaks("M-tool-name", "too long");
    for edit in [Sent(|out| tool(out, "name", "add".into())), Sent(|out| tool(out, "name", "report".into()))] {
        stdio(R4, edit).judge(CHECK).breaks("M-tool-name", "two tools are named");
    }
}

#[test]
fn an_unknown_tool_may_be_a_missing_method_and_a_nameless_call_may_not() {
    let edit = Sent(|out| recode(out, "no such tool", -32601));
    let outcome = stdio(R4, edit).judge(CHECK);
    assert_eq!(outcome.breaks("M-unknown-tool", "a call without a name").check().findings[0].count, 1);
}

#[test]
fn a_schema_without_a_dialect_is_read_as_2020_12_only_where_that_is_the_default() {
    let tuple = json!({"type": "object", "properties": {"a": {"items": [{}]}}});
    with_schema(R3, tuple.clone()).holds("M-schema-early");
    with_schema(R4, tuple).breaks("M-schema", "is invalid");
}
