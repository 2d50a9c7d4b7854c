//! The types of the language, and values as they enter and leave it.

use std::fmt;

use super::Number;
use crate::limits;
use crate::model::text::quoted;
use crate::model::{Amount, Currency, Field, Observation, Span, Text, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Id,
    Order,
    Text,
    Number,
    Bool,
    Time,
    /// No field has this type.
    Duration,
}

/// A constant, a declared field's value, or a value in a proof.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Value {
    /// An `id`, an `order` or a `text`.
    Text(Text),
    Number(Number),
    Bool(bool),
    Time(Time),
    Duration(Span),
}

/// A field's value as the engine lends it. Text is read as the field's type, and what does not fit is absent.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Input<'v> {
    Text(&'v str),
    Currency(Currency),
    Amount(Amount),
    Number(Number),
    Bool(bool),
    Time(Time),
}

impl Type {
    pub(super) const DECLARABLE: [Self; 6] = [Self::Id, Self::Order, Self::Text, Self::Number, Self::Bool, Self::Time];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Id => "id",
            Self::Order => "order",
            Self::Text => "text",
            Self::Number => "number",
            Self::Bool => "bool",
            Self::Time => "time",
            Self::Duration => "duration",
        }
    }

    pub(crate) fn is_textual(self) -> bool {
        matches!(self, Self::Id | Self::Order | Self::Text)
    }

    /// Reads a declared field's value. Text is trimmed, and keeps its letter case.
    pub(crate) fn parse(self, text: &str) -> Result<Value, String> {
        let text = text.trim();
        match self {
            Self::Id | Self::Order | Self::Text if text.len() > limits::ID_BYTES => {
                Err(format!("is longer than the limit of {} bytes", limits::ID_BYTES))
            }
            Self::Id | Self::Order | Self::Text => Ok(Value::Text(text.into())),
            Self::Number => Number::parse(text).map(Value::Number),
            Self::Bool if text.eq_ignore_ascii_case("true") => Ok(Value::Bool(true)),
            Self::Bool if text.eq_ignore_ascii_case("false") => Ok(Value::Bool(false)),
            Self::Bool => Err(format!("{} is not true or false", quoted(text))),
            Self::Time => Time::parse(text).map(Value::Time),
            Self::Duration => Span::parse(text).map(Value::Duration),
        }
    }
}

/// For a sentence: "an id".
impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text => out.write_str("text"),
            Self::Id | Self::Order => write!(out, "an {}", self.name()),
            _ => write!(out, "a {}", self.name()),
        }
    }
}

impl Value {
    pub(crate) fn as_input(&self) -> Input<'_> {
        match self {
            Self::Text(text) => Input::Text(text),
            Self::Number(number) => Input::Number(*number),
            Self::Bool(truth) => Input::Bool(*truth),
            Self::Time(time) => Input::Time(*time),
            Self::Duration(span) => Input::Number(span.0.into()),
        }
    }

    /// As [`fmt::Display`], but with quotes around text.
    pub(crate) fn quoted(&self) -> String {
        if let Self::Text(text) = self { quoted(text) } else { self.to_string() }
    }
}

/// But for a duration, [`Type::parse`] reads this back.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text(text) => out.write_str(text),
            Self::Number(number) => number.fmt(out),
            Self::Bool(truth) => truth.fmt(out),
            Self::Time(time) => time.fmt(out),
            Self::Duration(span) if span.0 < 0 => write!(out, "-{}", Span(span.0.saturating_neg())),
            Self::Duration(span) => span.fmt(out),
        }
    }
}

impl<'v> Input<'v> {
    /// A built-in field of an observation.
    pub(crate) fn of(observation: &'v Observation, field: Field) -> Option<Self> {
        match field {
            Field::Amount => observation.amount().map(Self::Amount),
            Field::Currency => observation.currency().map(Self::Currency),
            Field::Outcome | Field::Status => observation.word().map(|word| Self::Text(word.name())),
            _ => observation.text(field).map(Self::Text),
        }
    }
}
