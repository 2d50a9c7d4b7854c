//! Reduces an output to what a program that reads it relies on: its fields, their types, and the names in them.

use serde_json::{Deserializer, Value};

use crate::harness::Offered;

/// Fields whose text is a name that programs match on. Any other text may be reworded.
const NAME_FIELDS: [&str; 12] = [
    "finding",
    "format",
    "gives",
    "intents",
    "invariant",
    "kind",
    "reason",
    "result",
    "ruled_out",
    "state",
    "status",
    "verdict",
];
/// Objects whose keys are data, such as the ids of nodes or the paths of rule files.
const KEYED_BY_DATA: [&str; 7] = ["activity", "entity", "files", "rules", "used", "wasDerivedFrom", "wasGeneratedBy"];

/// JSON, JSON Lines, JUnit's XML, or else a text whose first word says what it is.
pub fn describe(label: &str, text: &str, offered: &mut Offered) {
    if text.starts_with(['{', '[']) {
        for value in Deserializer::from_str(text).into_iter::<Value>() {
            let value = value.unwrap_or_else(|cause| panic!("{label} is not JSON: {cause}"));
            let record_type = value["type"].as_str().map(|name| format!("({name})")).unwrap_or_default();
            describe_json(&format!("{label} ${record_type}"), "", &value, offered);
        }
    } else if text.starts_with("<?xml") {
        describe_xml(label, text, offered);
    } else {
        let first_word = text.split_whitespace().next().unwrap_or("nothing").to_lowercase();
        offered.insert(format!("{label} starts with {first_word}"));
    }
}

fn describe_json(path: &str, field: &str, value: &Value, offered: &mut Offered) {
    let json_type = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "fraction",
        Value::Number(_) => "integer",
        Value::String(text) => {
            if NAME_FIELDS.contains(&field) && !text.contains(' ') {
                offered.insert(format!("{path} = {text}"));
            }
            "string"
        }
        Value::Array(items) => {
            items.iter().for_each(|item| describe_json(&format!("{path}[]"), field, item, offered));
            "array"
        }
        Value::Object(members) if members.contains_key("$schema") => {
            describe_schema(path, value, offered);
            "schema"
        }
        Value::Object(members) => {
            for (key, member) in members {
                let key = if KEYED_BY_DATA.contains(&field) && !path.ends_with("[]") { "*" } else { key };
                describe_json(&format!("{path}.{key}"), key, member, offered);
            }
            "object"
        }
    };
    offered.insert(format!("{path}: {json_type}"));
}

/// A JSON Schema may be laid out anew, so only the names of its properties count.
fn describe_schema(path: &str, schema: &Value, offered: &mut Offered) {
    let properties = schema["properties"].as_object().into_iter().flatten();
    offered.extend(properties.map(|(name, _)| format!("{path} describes {name}")));
    let members = schema.as_object().into_iter().flat_map(|members| members.values());
    members.chain(schema.as_array().into_iter().flatten()).for_each(|part| describe_schema(path, part, offered));
}

fn describe_xml(label: &str, xml: &str, offered: &mut Offered) {
    let tags = xml.split('<').filter_map(|rest| Some(rest.split_once('>')?.0));
    for tag in tags.filter(|tag| tag.starts_with(char::is_alphabetic)) {
        let (element, attributes) = tag.split_once(' ').unwrap_or((tag, ""));
        offered.insert(format!("{label} <{element}>"));
        let names = attributes.split('"').step_by(2).filter_map(|name| name.trim().strip_suffix('='));
        offered.extend(names.map(|name| format!("{label} <{element} {name}>")));
    }
}
