//! JSON as contracts read it: parsed strictly, followed by path, and compared with numbers as doubles.

use std::fmt::{self, Write as _};

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::{Map, Number, Value};

use crate::model::text::quoted;

pub(crate) type Object = Map<String, Value>;

/// A value in which no object repeats a key. With a repeat, two readers could see two different runs.
pub(crate) struct Strict(pub(crate) Value);

pub(crate) fn parse(text: &str) -> Result<Value, serde_json::Error> {
    serde_json::from_str(text).map(|Strict(value)| value)
}

/// None for any other text.
pub(crate) fn object(text: &str) -> Option<Object> {
    if let Ok(Value::Object(object)) = parse(text) { Some(object) } else { None }
}

/// Descends through objects only.
pub(crate) fn at_path<'v>(object: &'v Object, path: &str) -> Option<&'v Value> {
    let mut keys = path.split('.');
    let first = object.get(keys.next()?)?;
    keys.try_fold(first, |value, key| value.as_object()?.get(key))
}

pub(crate) fn same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => one.as_f64() == other.as_f64(),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| same(one, other))
        }
        (Value::Object(one), Value::Object(other)) => same_objects(one, other),
        _ => one == other,
    }
}

pub(crate) fn same_objects(one: &Object, other: &Object) -> bool {
    one.len() == other.len() && one.iter().all(|(key, one)| other.get(key).is_some_and(|other| same(one, other)))
}

/// Compact JSON with sorted keys. Two values are the [`same`] exactly when these texts are equal.
pub(crate) fn canonical(value: &Value) -> String {
    let mut out = String::new();
    write_canonical(value, &mut out);
    out
}

fn write_canonical(value: &Value, out: &mut String) {
    match value {
        // Adding zero turns -0 into 0.
        Value::Number(number) => out.push_str(&(number.as_f64().unwrap_or_default() + 0.0).to_string()),
        Value::Array(items) => {
            out.push('[');
            for (place, item) in items.iter().enumerate() {
                out.push_str(if place == 0 { "" } else { "," });
                write_canonical(item, out);
            }
            out.push(']');
        }
        Value::Object(object) => {
            let mut entries: Vec<_> = object.iter().collect();
            entries.sort_by_key(|(key, _)| *key);
            out.push('{');
            for (place, (key, item)) in entries.into_iter().enumerate() {
                let _ = write!(out, "{}{}:", if place == 0 { "" } else { "," }, Value::from(key.as_str()));
                write_canonical(item, out);
            }
            out.push('}');
        }
        _ => out.push_str(&value.to_string()),
    }
}

impl<'de> Deserialize<'de> for Strict {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(StrictVisitor).map(Self)
    }
}

struct StrictVisitor;

impl<'de> Visitor<'de> for StrictVisitor {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        Number::from_f64(value).map(Value::Number).ok_or_else(|| E::custom("number out of range"))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Strict(item)) = seq.next_element()? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut object = Object::new();
        while let Some(key) = map.next_key::<String>()? {
            match object.entry(key) {
                Entry::Vacant(free) => _ = free.insert(map.next_value::<Strict>()?.0),
                Entry::Occupied(taken) => {
                    return Err(de::Error::custom(format!("the key {} is given twice", quoted(taken.key()))));
                }
            }
        }
        Ok(Value::Object(object))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn canonical_text_is_equal_exactly_when_values_are() {
        let texts = [
            "1",
            "1.0",
            "\"1\"",
            "0",
            "-0.0",
            "null",
            "[1,2]",
            "[2,1]",
            "[1.0,2]",
            r#"{"a":1,"b":[]}"#,
            r#"{"b":[],"a":1e0}"#,
            r#"{"a":1}"#,
        ];
        let values = texts.map(|text| parse(text).unwrap());
        let mut equal_pairs = 0;
        for (place, one) in values.iter().enumerate() {
            for other in &values[..place] {
                assert_eq!(same(one, other), canonical(one) == canonical(other), "{one} and {other}");
                equal_pairs += usize::from(same(one, other));
            }
        }
        assert_eq!(equal_pairs, 4);
    }
}
