//! Holds the JSON Schema against the reader, on every small edit of contracts that use each part of the format.

use std::cell::RefCell;
use std::collections::HashMap;
use std::process::Command;

use serde_json::{Value, json};

use super::{Contract, Source, contract_schema};

/// Knows the keywords that the schema uses, and panics at any other.
struct Validator {
    root: Value,
    matches: RefCell<HashMap<(String, String), bool>>,
}

impl Validator {
    fn accepts(&self, schema: &Value, value: &Value) -> bool {
        let Some(keywords) = schema.as_object() else { return schema == true };
        keywords.iter().all(|(keyword, argument)| self.holds(schema, keyword, argument, value))
    }

    fn holds(&self, schema: &Value, keyword: &str, argument: &Value, value: &Value) -> bool {
        let list = || argument.as_array().map_or(std::slice::from_ref(argument), Vec::as_slice).iter();
        let (mut entries, mut items) =
            (value.as_object().into_iter().flatten(), value.as_array().into_iter().flatten());
        let (text, size) = (argument.as_str().unwrap_or_default(), argument.as_u64().unwrap_or_default() as usize);
        match keyword {
            "$schema" | "$defs" | "title" | "description" | "format" => true,
            "$ref" => self.accepts(self.root.pointer(&text[1..]).unwrap(), value),
            "type" => list().any(|name| name == type_of(value)),
            "const" | "enum" => list().any(|allowed| allowed == value),
            "anyOf" => list().any(|option| self.accepts(option, value)),
            "oneOf" => list().filter(|option| self.accepts(option, value)).count() == 1,
            "required" => !value.is_object() || list().all(|key| value.get(key.as_str().unwrap()).is_some()),
            "properties" => entries.all(|(key, item)| argument.get(key).is_none_or(|own| self.accepts(own, item))),
            "additionalProperties" => {
                entries.all(|(key, item)| schema["properties"].get(key).is_some() || self.accepts(argument, item))
            }
            "propertyNames" => entries.all(|(key, _)| self.accepts(argument, &json!(key))),
            "items" => items.all(|item| self.accepts(argument, item)),
            "contains" => !value.is_array() || items.any(|item| self.accepts(argument, item)),
            "minItems" => !value.is_array() || items.count() >= size,
            "maxItems" => items.count() <= size,
            "minLength" => value.as_str().is_none_or(|text| text.len() >= size),
            "minimum" => value.as_f64().is_none_or(|number| Some(number) >= argument.as_f64()),
            "pattern" => value.as_str().is_none_or(|subject| self.matches(text, subject)),
            other => panic!("the schema uses {other}, which this test does not know"),
        }
    }

    fn matches(&self, pattern: &str, text: &str) -> bool {
        *self.matches.borrow_mut().entry((pattern.to_owned(), text.to_owned())).or_insert_with(|| {
            let script = r#"printf '%s\n' "$1" | LC_ALL=C grep -Eq -e "$0""#;
            Command::new("sh").args(["-c", script, pattern, text]).status().unwrap().success()
        })
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// Each value that differs from this one in one place.
fn edits(value: &Value) -> Vec<Value> {
    let mut all =
        json!([null, false, 0, "", "x", "1", "partial", "R-9", "A.b", [], ["x"], {}]).as_array().unwrap().clone();
    let mut edit = |change: &dyn Fn(&mut Value)| {
        all.push(value.clone());
        change(all.last_mut().unwrap());
    };
    for (key, item) in value.as_object().into_iter().flatten() {
        edit(&|copy| drop(copy.as_object_mut().unwrap().remove(key)));
        edits(item).iter().for_each(|new| edit(&|copy| copy[key] = new.clone()));
    }
    for (place, item) in value.as_array().into_iter().flatten().enumerate() {
        edits(item).iter().for_each(|new| edit(&|copy| copy[place] = new.clone()));
    }
    for (key, new) in [("extra", json!(1)), ("minCount", json!(0)), ("minCount", json!(2))] {
        value.as_object().into_iter().for_each(|_| edit(&|copy| copy[key] = new.clone()));
    }
    all
}

/// Small contracts of one requirement each, since the time grows with the square of the size.
fn samples() -> Vec<Value> {
    let wholes =
        [include_str!("../../../examples/runs/contract.json"), include_str!("../../../tests/audit/gold-contract.json")];
    let mut samples = Vec::new();
    for whole in wholes.map(|text| serde_json::from_str::<Value>(text).unwrap()) {
        for requirement in whole["requirements"].as_array().unwrap().iter().filter(|own| own["mustPass"] != false) {
            samples.push(whole.clone());
            samples.last_mut().unwrap()["requirements"] = json!([requirement]);
        }
    }
    let mut first = samples[0].clone();
    first["contractVersion"] = json!("1");
    let requirement = first["requirements"][0].as_object_mut().unwrap();
    requirement.retain(|key, _| key != "limitations" && key != "verificationCoverage");
    samples.push(json!({"contractHash": "none", "contract": first}));
    samples
}

#[test]
fn the_schema_accepts_exactly_what_the_reader_does() {
    let validator = Validator { root: contract_schema(), matches: RefCell::default() };
    let read = |value: &Value| Contract::parse(&Source { name: String::new(), text: value.to_string() }).map(drop);
    let mut outcomes = [0, 0];
    for sample in samples() {
        read(&sample).unwrap();
        for edited in edits(&sample) {
            let (accepted, result) = (validator.accepts(&validator.root, &edited), read(&edited));
            assert_eq!(accepted, result.is_ok(), "{result:?} for {edited}");
            outcomes[usize::from(accepted)] += 1;
        }
    }
    assert!(outcomes.iter().all(|count| *count > 500), "{outcomes:?}");
}
