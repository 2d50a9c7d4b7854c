//! What an observation says beyond the built-in fields of its kind, which only own rules read.

use super::text::trimmed;
use super::{Scalar, Text};
use crate::{Error, limits};

#[derive(Clone, Debug, Default)]
pub(super) struct Extras {
    /// The name of a declared kind. It is empty for a built-in one.
    pub(super) kind: Text,
    /// It is empty if there is none.
    pub(super) actor: Text,
    /// Why the actor that was stated cannot be read. That matters only if a rule reads it.
    pub(super) actor_fault: Option<Box<Error>>,
    pub(super) shows_actor: bool,
    pub(super) fields: Vec<ExtraField>,
    /// The JSON of a `policy.changed`'s `rules`.
    pub(super) rule_files: Option<Box<str>>,
}

/// A key of the payload with its value as written. The engine gives it a type, by the policy in force.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ExtraField {
    /// Trimmed, and in lower case.
    pub(crate) name: Text,
    pub(crate) text: Text,
    pub(crate) form: Form,
    /// False for a field that is kept only in case a policy declares it. It is then not printed or compared.
    pub(super) is_shown: bool,
}

/// How a value was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Text,
    Number,
    Bool,
    TooLong,
    /// With the cause.
    Unusable(&'static str),
}

impl ExtraField {
    /// None for a null or for blank text, which are absent.
    pub(super) fn new(name: &str, value: &Scalar, is_shown: bool) -> Option<Self> {
        let (text, form) = match value {
            Scalar::Absent => return None,
            Scalar::Text(text) => (Some(trimmed(text)).filter(|text| !text.is_empty())?, Form::Text),
            Scalar::Number(digits) => (*digits, Form::Number),
            Scalar::Bool(truth) => (if *truth { "true" } else { "false" }, Form::Bool),
            Scalar::Unusable(cause) => ("", Form::Unusable(cause)),
        };
        let (text, form) = if text.len() > limits::ID_BYTES { ("", Form::TooLong) } else { (text, form) };
        let mut name = Text::from(name);
        name.make_ascii_lowercase();
        Some(Self { name, text: text.into(), form, is_shown })
    }

    pub(super) fn is_usable(&self) -> bool {
        matches!(self.form, Form::Text | Form::Number | Form::Bool)
    }
}

impl Extras {
    /// Sorts the fields by name, and marks a name that comes twice as unusable.
    pub(super) fn settle(&mut self) {
        self.fields.sort_by(|one, other| one.name.cmp(&other.name));
        self.fields.dedup_by(|later, first| {
            let repeats = later.name == first.name;
            if repeats {
                (first.text, first.form) = (Text::default(), Form::Unusable(Scalar::GIVEN_TWICE));
            }
            repeats
        });
    }
}
