//! Generated pairs of schemas, with a validator as the oracle.

use inspect_checks::basics::random::Random;
use inspect_checks::json::schema::compare::{Flow, Impact};
use inspect_checks::json::schema::generate;
use serde_json::{Value, json};

use super::compare;

const PAIRS: u64 = 400;

/// Two of these with one seed make the same schema, but for the choice at `turn`.
struct Maker {
    random: Random,
    turn: usize,
    flow: Flow,
}

impl Maker {
    fn below(&mut self, bound: usize) -> usize {
        self.turn = self.turn.wrapping_sub(1);
        (self.random.below(bound) + usize::from(self.turn == 0)) % bound
    }

    fn maybe(&mut self, schema: &mut Value, keyword: &str, values: Value) {
        let index = self.below(2 * values.as_array().unwrap().len());
        values.get(index).into_iter().for_each(|value| schema[keyword] = value.clone());
    }

    fn schema(&mut self, depth: usize) -> Value {
        let kind = self.below(if depth == 0 { 5 } else { 11 });
        let mut schema = json!({"type": (["string", "integer", "number", "boolean"].get(kind).unwrap_or(&"object"))});
        match kind {
            0 => {
                self.maybe(&mut schema, "minLength", json!([1, 2]));
                self.maybe(&mut schema, "maxLength", json!([2, 3]));
                self.maybe(&mut schema, "pattern", json!(["^a", "^[a-z]*$"]));
            }
            1 | 2 => {
                self.maybe(&mut schema, "minimum", json!([0, 0.5]));
                self.maybe(&mut schema, "exclusiveMaximum", json!([3, 4]));
                self.maybe(&mut schema, "multipleOf", json!([2, 0.5]));
            }
            3 => {}
            4 => return json!({"enum": (&[json!("a"), json!(2), json!("ab"), json!(null)][self.below(4)..])}),
            5 => {
                schema = json!({"type": "array", "items": self.schema(depth - 1)});
                self.maybe(&mut schema, "prefixItems", json!([[{"type": "integer"}]]));
                self.maybe(&mut schema, "minItems", json!([1]));
                self.maybe(&mut schema, "maxItems", json!([1, 2]));
                self.maybe(&mut schema, "uniqueItems", json!([true]));
            }
            6 => return json!({(["anyOf", "oneOf"][self.below(2)]): [self.schema(depth - 1), self.schema(depth - 1)]}),
            7 => return json!({"anyOf": [{"$ref": "#"}, {"type": "null"}]}),
            _ => schema = self.object(depth - 1),
        }
        if self.below(4) == 0 {
            schema["type"] = json!([schema["type"], "null"]);
        }
        schema
    }

    /// Each declares the same members, since a member that comes or goes is judged by more than validity.
    fn object(&mut self, depth: usize) -> Value {
        let mut schema = json!({"type": "object", "properties": {"a": self.schema(depth), "b": self.schema(depth)}});
        self.maybe(&mut schema, "required", json!([["a"], ["b"]]));
        let closed = if self.flow == Flow::Input { json!(false) } else { json!({"type": "null"}) };
        self.maybe(&mut schema, "additionalProperties", json!([closed, {"type": "integer"}]));
        self.maybe(&mut schema, "dependentRequired", json!([{}, {}, {"a": ["b"]}]));
        schema.as_object_mut().unwrap().retain(|_, value| *value != json!({}));
        schema
    }
}

fn value(random: &mut Random, depth: usize) -> Value {
    let scalars = json!([null, true, -1, 0, 0.25, 0.5, 1, 2, 3, 3.5, 4, "", "a", "b", "ab", "a0", "abc", "abcd"]);
    match random.below(if depth == 0 { 1 } else { 3 }) {
        0 => scalars[random.below(18)].clone(),
        1 => (0..random.below(4)).map(|_| value(random, depth - 1)).collect(),
        _ => {
            let names: Vec<_> = ["a", "b", "z"].into_iter().filter(|_| random.one_in(2)).collect();
            names.into_iter().map(|name| (name, value(random, depth - 1))).collect()
        }
    }
}

/// Puts another value at some place.
fn disturb(sample: &mut Value, random: &mut Random) {
    match sample {
        Value::Array(items) if !items.is_empty() && !random.one_in(3) => disturb(&mut items[0], random),
        Value::Object(members) if !random.one_in(5) => {
            disturb(members.entry(["a", "b", "z"][random.below(3)]).or_insert(Value::Null), random)
        }
        _ => *sample = value(random, 1),
    }
}

fn holds_for(flow: Flow) {
    let (mut refuted, mut breaking, mut proved) = (0, 0, 0);
    for seed in 0..PAIRS {
        let mut random = Random::new(!seed);
        let [old, new] =
            [0, 1 + random.below(14)].map(|turn| Maker { random: Random::new(seed), turn, flow }.object(2));
        let [narrow, wide] = if flow == Flow::Input { [&old, &new] } else { [&new, &old] };
        let [takes, still_takes] = [narrow, wide].map(|schema| jsonschema::validator_for(schema).unwrap());
        let shows_a_break = |value: &Value| takes.is_valid(value) && !still_takes.is_valid(value);
        let changes = compare(&old, &new, flow);
        let context = format!("seed {seed}: {old} to {new}: {changes:?}");
        assert!(changes.iter().flat_map(|change| &change.witness).all(shows_a_break), "a false witness; {context}");
        let mut samples = (0..60).map(|_| {
            let mut sample = generate::arbitrary(narrow, &mut random);
            (0..random.below(2)).for_each(|_| disturb(&mut sample, &mut random));
            sample
        });
        if let Some(sample) = samples.find(shows_a_break) {
            assert!(changes.iter().any(|change| change.impact < Impact::Harmless), "{sample} was missed; {context}");
            refuted += 1;
        }
        if changes.iter().any(|change| change.impact == Impact::Breaking) {
            breaking += 1;
            proved += u64::from(changes.iter().any(|change| change.witness.is_some()));
        }
    }
    println!("{refuted} refuted, {breaking} breaking, {proved} proved");
    assert!(refuted > PAIRS / 4 && proved * 10 >= breaking * 9, "{refuted} refuted, {proved} of {breaking} proved");
}

#[test]
fn no_input_that_is_now_refused_is_missed_and_no_witness_is_false() {
    holds_for(Flow::Input);
}

#[test]
fn no_output_that_is_new_is_missed_and_no_witness_is_false() {
    holds_for(Flow::Output);
}
