//! Writes an observation in the native format.

use std::io::{self, Write};

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::value::RawValue;

use super::json::push_string;
use super::{ExtraField, Form, Observation};

impl Observation {
    /// Adds what it serializes to. Without serde, the usual one takes a third of the time.
    pub(crate) fn write_json(&self, out: &mut Vec<u8>) -> io::Result<()> {
        if self.extras.is_some() {
            return Ok(serde_json::to_writer(out, self)?);
        }
        out.extend_from_slice(br#"{"id":"#);
        push_string(out, self.id());
        self.at.iter().try_for_each(|at| write!(out, r#","at":"{at}""#))?;
        [r#","kind":""#, self.kind.name(), r#"","payload":{"#].iter().for_each(|it| out.extend(it.as_bytes()));
        let mut start = "\"";
        for field in self.kind.fields() {
            let mut push = |value: &str| {
                [start, field.name(), "\":"].iter().for_each(|part| out.extend(part.as_bytes()));
                push_string(out, value);
                start = ",\"";
            };
            match self.text(*field) {
                Some(text) => push(text),
                None => self.value(*field).iter().for_each(|value| push(value)),
            }
        }
        out.write_all(b"}}")
    }
}

impl Serialize for Observation {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Payload<'o>(&'o Observation);
        impl Serialize for Payload<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let raw = |json: &str| RawValue::from_string(json.to_owned()).map_err(serde::ser::Error::custom);
                let mut map = serializer.serialize_map(None)?;
                for field in self.0.kind.fields() {
                    self.0.value(*field).iter().try_for_each(|value| map.serialize_entry(field.name(), value))?;
                }
                for ExtraField { name, text, form, .. } in self.0.shown_extras() {
                    // A number may have more digits than a float holds, and every type that takes one takes its text.
                    match form {
                        Form::Bool => map.serialize_entry(name, &(text == "true"))?,
                        _ => map.serialize_entry(name, text)?,
                    }
                }
                if let Some(files) = self.0.rule_files() {
                    map.serialize_entry("rules", &raw(files)?)?;
                }
                map.end()
            }
        }
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("id", self.id())?;
        if let Some(at) = self.at {
            map.serialize_entry("at", &at.to_string())?;
        }
        map.serialize_entry("kind", self.kind_name())?;
        let shows_actor = self.is_marked() || self.extras.as_ref().is_some_and(|extras| extras.shows_actor);
        if let Some(actor) = self.actor().filter(|_| shows_actor) {
            map.serialize_entry("actor", actor)?;
        }
        map.serialize_entry("payload", &Payload(self))?;
        map.end()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::{Field, Kind, Vocabulary};

    #[test]
    fn the_direct_form_is_what_serde_writes() {
        for (kind, text) in
            Kind::ALL.iter().flat_map(|kind| ["a", "é\"\\ and so on, at length\"", "a\u{1}\"b"].map(|it| (kind, it)))
        {
            for fields in [kind.fields(), if kind.is_hold() { kind.fields() } else { kind.required() }] {
                let value = |field: &Field| match field {
                    Field::Amount => "12.5",
                    Field::Currency => "eur",
                    Field::Outcome | Field::Status => kind.words()[0].name(),
                    _ => text,
                };
                let payload: serde_json::Map<_, _> =
                    fields.iter().map(|it| (it.name().into(), value(it).into())).collect();
                let at = (text != "a").then_some("2026-03-02T10:00:00.5Z");
                let line = json!({"id": text, "at": at, "kind": kind.name(), "payload": payload}).to_string();
                let (observation, mut direct) =
                    (Observation::from_json_under(&line, Vocabulary::BUILT_IN).unwrap(), Vec::new());
                observation.write_json(&mut direct).unwrap();
                assert_eq!(String::from_utf8(direct).unwrap(), serde_json::to_string(&observation).unwrap());
            }
        }
    }
}
