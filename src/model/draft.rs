//! An observation's fields as a reader found them, and the checks that make them an observation.

use std::borrow::Cow;

use super::extras::Extras;
use super::observation::Figures;
use super::text::quoted;
use super::texts::CopiedTexts;
use super::{Amount, Clock, Currency, Field, Kind, Money, Observation, Scalar, Vocabulary, Word};
use crate::Error;

/// Room for the texts of most observations.
const USUAL_FIELD_BYTES: usize = 64;

#[derive(Clone, Debug, Default)]
pub(crate) struct Draft<'t> {
    pub(crate) id: Scalar<'t>,
    pub(crate) at: Scalar<'t>,
    pub(crate) kind: Scalar<'t>,
    /// Read only to put logs in order.
    pub(crate) received_at: Scalar<'t>,
    fields: [Scalar<'t>; Field::ALL.len()],
    pub(crate) actor: Scalar<'t>,
    /// The keys of the payload that are no [`Field`].
    pub(crate) others: Vec<(Cow<'t, str>, Scalar<'t>)>,
    /// The JSON of the payload's `rules`, which a `policy.changed` has.
    pub(super) rule_files: Option<&'t str>,
    /// Keys that nothing reads, in case one is a misspelt field.
    pub(crate) strays: Vec<Cow<'t, str>>,
}

impl<'t> Draft<'t> {
    pub(crate) fn new(id: impl Into<Cow<'t, str>>, kind: Kind) -> Self {
        Self { id: Scalar::text(id), kind: Scalar::text(kind.name()), ..Self::default() }
    }

    pub(crate) fn field(&self, field: Field) -> &Scalar<'t> {
        &self.fields[field as usize]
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
        self.finish_by(Clock::default(), fallback_id)
    }

    /// As [`Draft::finish`], for a log whose times may need a zone or a unit.
    pub(crate) fn finish_by(
        &self,
        clock: Clock,
        fallback_id: impl FnOnce() -> Option<String>,
    ) -> Result<Observation, Error> {
        self.finish_under(Vocabulary::BUILT_IN, clock, fallback_id)
    }

    /// As [`Draft::finish_by`], with what own rules may read. The engine checks that against their declarations.
    pub(crate) fn finish_under(
        &self,
        vocabulary: &Vocabulary,
        clock: Clock,
        fallback_id: impl FnOnce() -> Option<String>,
    ) -> Result<Observation, Error> {
        let name = self.kind_name()?;
        let (kind, at) = (vocabulary.kind(name)?, self.at.read_time("at", clock)?);
        let begun = |id: &str| CopiedTexts::new(id, USUAL_FIELD_BYTES);
        let mut texts = match self.id.read_id("id")? {
            Some(id) => begun(id),
            None => begun(&fallback_id().ok_or_else(|| Error::field("id", "is missing"))?),
        };
        let (mut figures, mut has_subject) = (Figures::default(), false);
        for (slot, field) in kind.fields().iter().copied().enumerate() {
            let is_subject = kind.is_hold() && Field::SUBJECTS.contains(&field);
            let present = !(is_subject && has_subject) && self.take(kind, field, &mut texts, &mut figures)?;
            has_subject |= is_subject && present;
            if !present && slot < kind.required().len() {
                return Err(Error::field(field.name(), format!("is missing from the payload of {}", kind.name())));
            }
        }
        let mut observation = Observation::new(kind, at, figures, texts.finish());
        if kind.is_hold() && !has_subject {
            return Err(Error::field(
                "order",
                format!("{} needs an order, a ticket or a customer in its payload", kind.name()),
            ));
        }
        if let Some(money) = observation.money() {
            Money::new(money.amount, money.currency).map_err(|cause| Error::field("amount", cause))?;
        }
        if kind == Kind::PolicyChanged {
            let extras = |files: &str| Extras { rule_files: Some(files.into()), ..Extras::default() };
            observation.extras = self.rule_files.map(extras).into();
        } else if !vocabulary.is_built_in() || self.actor.marks_history() {
            let is_unread = |field: Field| {
                !kind.has(field) || (Field::SUBJECTS.contains(&field) && observation.text(field).is_none())
            };
            let stated = Field::ALL.iter().filter(|field| *self.field(**field) != Scalar::Absent && is_unread(**field));
            let unread: Vec<_> = stated.map(|field| (field.name(), self.field(*field).clone())).collect();
            let others = self.others.iter().map(|(key, value)| (&**key, value.clone()));
            vocabulary.complete(&mut observation, name, &self.actor, others.chain(unread), clock);
        }
        Ok(observation)
    }

    /// Sets any key of the payload, whether or not a built-in kind has such a field.
    pub(crate) fn set(&mut self, name: impl Into<Cow<'t, str>>, value: Scalar<'t>) {
        let name = name.into();
        match Field::from_name(&name) {
            Some(field) => *self.field_mut(field) = value,
            None => self.others.push((name, value)),
        }
    }

    pub(crate) fn read_kind(&self) -> Result<Kind, Error> {
        Vocabulary::BUILT_IN.kind(self.kind_name()?)
    }

    fn kind_name(&self) -> Result<&str, Error> {
        self.kind.read("kind")?.ok_or_else(|| self.no_kind())
    }

    fn no_kind(&self) -> Error {
        let has = |key: &str| self.strays.iter().any(|stray| stray == key);
        let advice = match () {
            () if has("livemode") => "; for Stripe's events, use --mapping stripe",
            () if has("notificationItems") => "; for Adyen's webhooks, use --mapping adyen",
            () if has("type") || has("event") || has("event_type") => "; a log in another format needs --mapping",
            () => "",
        };
        Error::field("kind", format!("is missing{advice}"))
    }

    /// Moves one field into the texts or the figures, and says whether it was present.
    #[inline]
    fn take(&self, kind: Kind, field: Field, texts: &mut CopiedTexts, figures: &mut Figures) -> Result<bool, Error> {
        let (scalar, name) = (&self.fields[field as usize], field.name());
        let value = match field {
            Field::Amount | Field::Policy => scalar.read(name)?,
            _ => scalar.read_id(name)?,
        };
        let Some(value) = value else { return Ok(false) };
        let fault = |cause: String| Error::field(name, cause);
        match field {
            Field::Amount => match Amount::parse(value).map_err(fault)? {
                Amount::ZERO if kind != Kind::OrderRefunded => {
                    return Err(fault("must be above zero".to_owned()));
                }
                amount => figures.amount = Some(amount),
            },
            Field::Currency => figures.currency = Some(Currency::parse(value).map_err(fault)?),
            Field::Outcome | Field::Status => figures.word = Some(word(kind, value).map_err(fault)?),
            _ => texts.push(field, value),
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
