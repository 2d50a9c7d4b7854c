//! Redacts an original JSON record, keeping the order of its keys and its numbers as they were written.

use serde_json::value::RawValue;

use super::{Redaction, namespace_of};
use crate::model::json::string;
use crate::model::text::folded;
use crate::model::{Field, Members};
use crate::{Observation, limits};

const BLANK: &str = "\"[redacted]\"";

/// One level of a JSON value.
enum Shape<'j> {
    Object(Members<'j>),
    List(Vec<&'j RawValue>),
    /// A string or a number.
    Text(String),
    /// `true`, `false` or `null`.
    Constant,
    /// Too deep, or with an escape that is no character.
    Unreadable,
}

impl<'j> Shape<'j> {
    fn of(json: &'j str, depth: usize) -> Self {
        let read = match json.trim_start().as_bytes().first() {
            _ if depth > 2 * limits::NESTING => None,
            Some(b'{') => serde_json::from_str(json).map(Self::Object).ok(),
            Some(b'[') => serde_json::from_str(json).map(Self::List).ok(),
            Some(b'"') => serde_json::from_str(json).map(Self::Text).ok(),
            Some(b't' | b'f' | b'n') => Some(Self::Constant),
            _ => Some(Self::Text(json.to_owned())),
        };
        read.unwrap_or(Self::Unreadable)
    }
}

fn object(members: impl Iterator<Item = (String, String)>) -> String {
    format!("{{{}}}", members.map(|(key, value)| format!("{key}:{value}")).collect::<Vec<_>>().join(","))
}

/// A name or an id as the rules compare it.
fn normalised(field: Field, text: &str) -> String {
    if field.ignores_case() { folded(text) } else { text.trim().to_owned() }
}

impl Redaction {
    pub(super) fn learn_record(&mut self, record: &str) {
        self.learn_value(record, None, 0);
    }

    /// `under` is the redacted field that the value is in, if any.
    fn learn_value(&mut self, json: &str, under: Option<&str>, depth: usize) {
        match (Shape::of(json, depth), under) {
            (Shape::Object(members), _) => {
                for (key, value) in members.0 {
                    let key = folded(&key);
                    self.note_field(&key);
                    let key = Some(key).filter(|key| self.fields.contains(key));
                    self.learn_value(value.get(), key.as_deref().or(under), depth + 1);
                }
            }
            (Shape::List(items), _) => items.iter().for_each(|item| self.learn_value(item.get(), under, depth + 1)),
            (Shape::Text(text), Some(name)) => {
                self.secrets.insert(&text);
                let named = Field::from_name(name).and_then(|field| Some((namespace_of(field)?.0, field)));
                self.hidden.extend(named.map(|(space, field)| (space, normalised(field, &text))));
            }
            _ => {}
        }
    }

    /// None unless the record is a native observation.
    pub(super) fn rewrite(&mut self, record: &str, original: &Observation, redacted: &Observation) -> Option<String> {
        let Shape::Object(envelope) = Shape::of(record, 0) else { return None };
        envelope.0.iter().find(|(key, _)| key == "payload")?;
        Some(object(envelope.0.into_iter().map(|(key, value)| match (&*key, Shape::of(value.get(), 1)) {
            ("id", _) if original.id() != redacted.id() => (string(&key), string(redacted.id())),
            ("id" | "at" | "kind", _) => (string(&key), value.get().to_owned()),
            ("actor", _) if original.actor().is_some() && redacted.actor().is_some() => {
                (string(&key), string(redacted.actor().unwrap_or_default()))
            }
            ("payload", Shape::Object(payload)) => {
                let members =
                    payload.0.into_iter().map(|(key, value)| self.in_payload(&key, value, original, redacted));
                (string(&key), object(members))
            }
            _ => self.member(&key, value, 1),
        })))
    }

    fn in_payload(
        &mut self,
        key: &str,
        value: &RawValue,
        original: &Observation,
        redacted: &Observation,
    ) -> (String, String) {
        let read = Field::from_name(key).and_then(|field| original.value(field).zip(redacted.value(field)));
        let declared = |it: &Observation| it.shown_extras().find(|it| it.name == key).map(|it| it.text.to_string());
        match read.or_else(|| declared(original).zip(declared(redacted))) {
            Some((before, after)) if before == after => (string(key), value.get().to_owned()),
            Some((_, token)) => (string(key), string(&token)),
            None if ["null", "\"\""].contains(&value.get()) && Field::from_name(key).is_some() => {
                (string(key), value.get().to_owned())
            }
            None => self.member(key, value, 2),
        }
    }

    /// A member that the rules do not read.
    fn member(&mut self, key: &str, value: &RawValue, depth: usize) -> (String, String) {
        let named = Field::from_name(key).and_then(|field| Some((field, namespace_of(field)?)));
        let token = match (named, Shape::of(value.get(), depth)) {
            (Some((field, space)), Shape::Text(text)) => self.token(space, &normalised(field, &text)),
            _ => None,
        };
        let is_redacted = self.fields.contains(&folded(key));
        let value = match token {
            Some(token) => string(&token),
            None if is_redacted => BLANK.to_owned(),
            None => self.value(value, depth),
        };
        (if !is_redacted && self.secrets.are_within(key) { BLANK.to_owned() } else { string(key) }, value)
    }

    fn value(&mut self, value: &RawValue, depth: usize) -> String {
        match Shape::of(value.get(), depth) {
            Shape::Object(members) => object(members.0.iter().map(|(key, value)| self.member(key, value, depth + 1))),
            Shape::List(items) => {
                format!("[{}]", items.iter().map(|item| self.value(item, depth + 1)).collect::<Vec<_>>().join(","))
            }
            Shape::Text(text) if self.secrets.are_told_by(&text) => BLANK.to_owned(),
            Shape::Unreadable => BLANK.to_owned(),
            Shape::Text(_) | Shape::Constant => value.get().to_owned(),
        }
    }
}
