//! Reads the native JSON form of an observation, borrowing from the line and building no tree.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Draft, Field, Scalar};
use crate::{Error, limits};

impl<'t> Draft<'t> {
    pub(crate) fn from_json(text: &'t str) -> Result<Self, Error> {
        if text.len() > limits::RECORD_BYTES {
            return Err(Error::Limit { cause: format!("longer than the limit of {} bytes", limits::RECORD_BYTES) });
        }
        let mut draft = Self::default();
        let mut json = serde_json::Deserializer::from_str(text);
        json.deserialize_map(Envelope(&mut draft)).and_then(|()| json.end()).map_err(|error| {
            let cause = error.to_string().replace(" at line 1 column ", " at column ");
            Error::Syntax { cause: format!("not a JSON observation: {cause}") }
        })?;
        Ok(draft)
    }
}

impl<'t> Scalar<'t> {
    /// Numbers stay as written, so that an amount never passes through a float.
    #[inline]
    pub(crate) fn from_json(value: &'t RawValue) -> Self {
        let json = value.get();
        match json.as_bytes().first() {
            Some(b'"') if !json.contains('\\') => Self::text(&json[1..json.len() - 1]),
            Some(b'"') => serde_json::from_str::<String>(json).map_or(Self::Unusable("has a bad escape"), Self::text),
            Some(b'n') | None => Self::Absent,
            Some(b't' | b'f') => Self::Unusable("must be a string or a number, not true or false"),
            Some(b'[' | b'{') => Self::Unusable("must be a string or a number, not a list or an object"),
            Some(_) => Self::Number(json),
        }
    }
}

struct Envelope<'d, 't>(&'d mut Draft<'t>);
struct Payload<'d, 't>(&'d mut Draft<'t>);

#[derive(serde::Deserialize)]
struct Key<'t>(#[serde(borrow)] Cow<'t, str>);

/// Fills a field the first time that its key is met, and spoils it the second.
fn fill<'t>(scalar: &mut Scalar<'t>, value: &'t RawValue, seen: &mut u32, bit: u32) {
    *scalar = if *seen & (1 << bit) == 0 { Scalar::from_json(value) } else { Scalar::REPEATED };
    *seen |= 1 << bit;
}

/// serde_json skips a value of any depth, so the limit is checked here.
fn check_nesting<E: serde::de::Error>(value: &RawValue) -> Result<(), E> {
    let json = value.get().as_bytes();
    if json.len() <= limits::NESTING || !matches!(json[0], b'[' | b'{') {
        return Ok(());
    }
    let (mut depth, mut in_string, mut escaped) = (0, false, false);
    for byte in json {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth -= 1,
            _ => {}
        }
        if depth > limits::NESTING {
            return Err(E::custom(format_args!("nested deeper than the limit of {} levels", limits::NESTING)));
        }
    }
    Ok(())
}

impl<'t> Visitor<'t> for Envelope<'_, 't> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object with `kind` and `payload`")
    }

    fn visit_map<M: MapAccess<'t>>(self, mut map: M) -> Result<(), M::Error> {
        let (mut seen, mut has_payload) = (0, false);
        while let Some(Key(key)) = map.next_key()? {
            match &*key {
                "id" => fill(&mut self.0.id, map.next_value()?, &mut seen, 0),
                "at" => fill(&mut self.0.at, map.next_value()?, &mut seen, 1),
                "kind" => fill(&mut self.0.kind, map.next_value()?, &mut seen, 2),
                "payload" if has_payload => return Err(serde::de::Error::duplicate_field("payload")),
                "payload" => {
                    has_payload = true;
                    map.next_value_seed(Payload(self.0))?;
                }
                _ => check_nesting(map.next_value()?)?,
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
                None => check_nesting(map.next_value()?)?,
            }
        }
        Ok(())
    }
}
