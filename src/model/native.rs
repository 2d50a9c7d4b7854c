//! Reads the native JSON form of an observation, borrowing from the line and building no tree.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::keys::ENVELOPE;
use super::members::Key;
use super::{Clock, Draft, Field, Observation, Scalar, Vocabulary, json};
use crate::{Error, limits};

impl Observation {
    /// Reads one observation in the native format. It must have an `id`.
    /// For a kind that own rules declare, use [`Policy::read_observation`](crate::Policy::read_observation).
    ///
    /// ```
    /// let line = r#"{"id":"o1","at":"2026-03-02T10:00:00Z","kind":"ticket.opened","payload":{"ticket":"T-1"}}"#;
    /// assert_eq!(countersign::Observation::from_json(line)?.id(), "o1");
    /// # Ok::<(), countersign::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the text is not JSON, the kind is unknown, or a field is missing or bad.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        // The engine's policy may declare any other field, and a rule must not miss it.
        Self::from_json_under(text, Vocabulary::ANY_FIELD)
    }

    pub(crate) fn from_json_under(text: &str, vocabulary: &Vocabulary) -> Result<Self, Error> {
        Draft::from_json(text)?.finish_under(vocabulary, Clock::default(), || None)
    }
}

impl<'t> Draft<'t> {
    pub(crate) fn from_json(text: &'t str) -> Result<Self, Error> {
        json::check_limits(text)?;
        let mut draft = Self::default();
        let mut reader = serde_json::Deserializer::from_str(text);
        let read = reader.deserialize_map(Envelope(&mut draft)).and_then(|()| reader.end());
        read.map_err(|error| Error::syntax(format!("not a JSON observation: {}", json::placed(&error))))?;
        Ok(draft)
    }

    fn note_stray(&mut self, key: Cow<'t, str>) {
        self.strays.extend((self.strays.len() < limits::STRAY_KEYS).then_some(key));
    }
}

impl<'t> Scalar<'t> {
    /// Numbers stay as written, so that an amount never passes through a float.
    #[inline]
    pub(crate) fn from_json(value: &'t RawValue) -> Self {
        Self::from_json_text(value.get())
    }

    /// `value` is one sound JSON value, with no space around it.
    #[inline]
    pub(crate) fn from_json_text(value: &'t str) -> Self {
        match value.as_bytes().first() {
            Some(b'"') => {
                json::unescaped(&value[1..value.len() - 1]).map_or(Self::Unusable("has a bad escape"), Self::Text)
            }
            Some(b'n') | None => Self::Absent,
            Some(first @ (b't' | b'f')) => Self::Bool(*first == b't'),
            Some(b'[' | b'{') => Self::Unusable("must be a string or a number, not a list or an object"),
            Some(_) => Self::Number(value),
        }
    }
}

struct Envelope<'d, 't>(&'d mut Draft<'t>);
struct Payload<'d, 't>(&'d mut Draft<'t>);

/// Fills a field when its key is first met. A repeated key marks the field as bad.
fn fill<'t>(scalar: &mut Scalar<'t>, value: &'t RawValue, seen: &mut u32, bit: u32) {
    *scalar = if *seen & (1 << bit) == 0 { Scalar::from_json(value) } else { Scalar::REPEATED };
    *seen |= 1 << bit;
}

impl<'t> Visitor<'t> for Envelope<'_, 't> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object with `kind` and `payload`")
    }

    fn visit_map<M: MapAccess<'t>>(self, mut map: M) -> Result<(), M::Error> {
        let (mut seen, mut has_payload) = (0, false);
        while let Some(Key(key)) = map.next_key()? {
            match ENVELOPE.into_iter().find(|name| name.eq_ignore_ascii_case(key.trim())).unwrap_or_default() {
                "id" => fill(&mut self.0.id, map.next_value()?, &mut seen, 0),
                "at" => fill(&mut self.0.at, map.next_value()?, &mut seen, 1),
                "kind" => fill(&mut self.0.kind, map.next_value()?, &mut seen, 2),
                "received_at" => fill(&mut self.0.received_at, map.next_value()?, &mut seen, 3),
                "payload" if has_payload => return Err(serde::de::Error::duplicate_field("payload")),
                "payload" => {
                    has_payload = true;
                    map.next_value_seed(Payload(self.0))?;
                }
                _ if key.trim().eq_ignore_ascii_case("actor") => {
                    fill(&mut self.0.actor, map.next_value()?, &mut seen, 4);
                }
                _ => {
                    self.0.note_stray(key);
                    map.next_value::<IgnoredAny>()?;
                }
            }
        }
        Ok(())
    }
}

impl<'t> DeserializeSeed<'t> for Payload<'_, 't> {
    type Value = ();

    fn deserialize<D: Deserializer<'t>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_map(self)
    }
}

impl<'t> Visitor<'t> for Payload<'_, 't> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("`payload` to be an object")
    }

    fn visit_map<M: MapAccess<'t>>(self, mut map: M) -> Result<(), M::Error> {
        let mut seen = 0;
        while let Some(Key(key)) = map.next_key()? {
            match Field::from_name(&key) {
                Some(field) => fill(self.0.field_mut(field), map.next_value()?, &mut seen, field as u32),
                None => {
                    let value: &RawValue = map.next_value()?;
                    if key == "rules" {
                        self.0.rule_files = Some(value.get());
                    }
                    self.0.others.push((key.clone(), Scalar::from_json(value)));
                    self.0.note_stray(key);
                }
            }
        }
        Ok(())
    }
}
