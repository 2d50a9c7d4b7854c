//! An observation's fields as a reader found them, and the checks that make them an observation.

use std::borrow::Cow;

use super::text::{self, quoted};
use super::{Amount, Currency, Field, Kind, Money, Observation, Time, Word};
use crate::{Error, limits};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Scalar<'t> {
    #[default]
    Absent,
    Text(Cow<'t, str>),
    /// A JSON number, as written.
    Number(&'t str),
    /// Something that no field may hold. It is an error only if the kind reads the field.
    Unusable(&'static str),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Draft<'t> {
    pub(crate) id: Scalar<'t>,
    pub(crate) at: Scalar<'t>,
    pub(crate) kind: Scalar<'t>,
    fields: [Scalar<'t>; Field::ALL.len()],
}

impl<'t> Scalar<'t> {
    pub(crate) const REPEATED: Self = Self::Unusable("is given twice, so its value is in doubt");

    pub(crate) fn text(text: impl Into<Cow<'t, str>>) -> Self {
        Self::Text(text.into())
    }

    /// The trimmed text, where blank text is absent.
    #[inline]
    fn read(&self, field: &str) -> Result<Option<&str>, Error> {
        match self {
            Self::Absent => Ok(None),
            Self::Text(text) => Ok(Some(text.trim()).filter(|text| !text.is_empty())),
            Self::Number(digits) => Ok(Some(digits)),
            Self::Unusable(cause) => Err(Error::field(field, *cause)),
        }
    }

    #[inline]
    fn read_id(&self, field: &str) -> Result<Option<&str>, Error> {
        match (self.read(field)?, self) {
            (Some(digits), Self::Number(_)) if digits.contains(['.', 'e', 'E']) => {
                Err(Error::field(field, format!("{} must be a string or an integer", quoted(digits))))
            }
            (Some(id), _) if id.len() > limits::ID_BYTES => {
                Err(Error::field(field, format!("is longer than the limit of {} bytes", limits::ID_BYTES)))
            }
            (id, _) => Ok(id),
        }
    }
}

impl<'t> Draft<'t> {
    pub(crate) fn new(id: impl Into<Cow<'t, str>>, kind: Kind) -> Self {
        Self { id: Scalar::text(id), kind: Scalar::text(kind.name()), ..Self::default() }
    }

    pub(crate) fn field_mut(&mut self, field: Field) -> &mut Scalar<'t> {
        &mut self.fields[field as usize]
    }

    pub(crate) fn with(mut self, field: Field, text: impl Into<Cow<'t, str>>) -> Self {
        *self.field_mut(field) = Scalar::text(text);
        self
    }

    /// Checks every field that the kind reads. `fallback_id` names an observation that has no id.
    pub(crate) fn finish(&self, fallback_id: impl FnOnce() -> Option<String>) -> Result<Observation, Error> {
        let kind = self.read_kind()?;
        let at = self.at.read("at")?.map(Time::parse).transpose().map_err(|cause| Error::field("at", cause))?;
        let mut texts = String::with_capacity(64);
        match self.id.read_id("id")? {
            Some(id) => texts.push_str(id),
            None => texts.push_str(&fallback_id().ok_or_else(|| Error::field("id", "is missing"))?),
        }
        let ends = [texts.len() as u32; Kind::MOST_FIELDS + 1];
        let mut observation = Observation { kind, at, amount: None, currency: None, word: None, texts, ends };
        let mut has_subject = false;
        for (slot, field) in kind.fields().iter().copied().enumerate() {
            let is_subject = kind.is_hold() && Field::SUBJECTS.contains(&field);
            let present = !(is_subject && has_subject) && self.take(field, &mut observation)?;
            has_subject |= is_subject && present;
            if !present && slot < kind.required().len() {
                return Err(Error::field(field.name(), format!("is missing from the payload of {}", kind.name())));
            }
            observation.ends[slot + 1] = observation.texts.len() as u32;
        }
        if kind.is_hold() && !has_subject {
            return Err(Error::field("order", format!("{} needs an order, a ticket or a customer", kind.name())));
        }
        if let Some(money) = observation.money() {
            Money::new(money.amount, money.currency).map_err(|cause| Error::field("amount", cause))?;
        }
        Ok(observation)
    }

    fn read_kind(&self) -> Result<Kind, Error> {
        let name = self.kind.read("kind")?.ok_or_else(|| Error::field("kind", "is missing"))?;
        Kind::from_name(name).ok_or_else(|| {
            let nearest = text::nearest(name, Kind::ALL.iter().map(|kind| kind.name())).unwrap_or_default();
            Error::field("kind", format!("{} is unknown; the nearest known kind is {nearest:?}", quoted(name)))
        })
    }

    /// Moves one field into the observation, and says whether it was present.
    #[inline]
    fn take(&self, field: Field, observation: &mut Observation) -> Result<bool, Error> {
        let (scalar, name) = (&self.fields[field as usize], field.name());
        let value = match field {
            Field::Amount | Field::Policy => scalar.read(name)?,
            _ => scalar.read_id(name)?,
        };
        let Some(value) = value else { return Ok(false) };
        let fault = |cause: String| Error::field(name, cause);
        match field {
            Field::Amount => match Amount::parse(value).map_err(fault)? {
                Amount::ZERO => return Err(fault("must be above zero".to_owned())),
                amount => observation.amount = Some(amount),
            },
            Field::Currency => observation.currency = Some(Currency::parse(value).map_err(fault)?),
            Field::Outcome | Field::Status => observation.word = Some(word(observation.kind, value).map_err(fault)?),
            _ if field.ignores_case() => text::push_folded(&mut observation.texts, value),
            _ => observation.texts.push_str(value),
        }
        Ok(true)
    }
}

fn word(kind: Kind, value: &str) -> Result<Word, String> {
    Word::from_name(value).filter(|word| kind.words().contains(word)).ok_or_else(|| {
        let words: Vec<_> = kind.words().iter().map(|word| word.name()).collect();
        format!("{} is not one of {}", quoted(value), words.join(", "))
    })
}
