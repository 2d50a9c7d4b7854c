//! One value of a record, as a reader found it.

use std::borrow::Cow;

use super::text::{self, quoted};
use super::{Clock, Time};
use crate::{Error, limits};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Scalar<'t> {
    #[default]
    Absent,
    Text(Cow<'t, str>),
    /// A JSON number, as written.
    Number(&'t str),
    /// Only a declared field may hold one.
    Bool(bool),
    /// Something that no field may hold. It is an error only if the kind reads the field.
    Unusable(&'static str),
}

impl<'t> Scalar<'t> {
    pub(super) const GIVEN_TWICE: &'static str = "is given twice, so its value is in doubt";
    pub(crate) const REPEATED: Self = Self::Unusable(Self::GIVEN_TWICE);

    pub(crate) fn text(text: impl Into<Cow<'t, str>>) -> Self {
        Self::Text(text.into())
    }

    /// The trimmed text, where blank text is absent.
    #[inline]
    pub(crate) fn read(&self, field: &str) -> Result<Option<&str>, Error> {
        match self {
            Self::Absent => Ok(None),
            Self::Text(text) => Ok(Some(text::trimmed(text)).filter(|text| !text.is_empty())),
            Self::Number(digits) => Ok(Some(digits)),
            Self::Bool(_) => Err(Error::field(field, "must be a string or a number, not true or false")),
            Self::Unusable(cause) => Err(Error::field(field, *cause)),
        }
    }

    pub(crate) fn read_time(&self, field: &str, clock: Clock) -> Result<Option<Time>, Error> {
        self.read(field)?.map(|text| clock.read(text)).transpose().map_err(|cause| Error::field(field, cause))
    }

    #[inline]
    pub(super) fn read_id(&self, field: &str) -> Result<Option<&str>, Error> {
        match (self.read(field)?, self) {
            (Some(digits), Self::Number(_)) if digits.bytes().any(|byte| matches!(byte, b'.' | b'e' | b'E')) => {
                Err(Error::field(field, format!("{} must be a string or an integer", quoted(digits))))
            }
            (Some(id), _) if id.len() > limits::ID_BYTES => {
                Err(Error::field(field, format!("is longer than the limit of {} bytes", limits::ID_BYTES)))
            }
            (id, _) => Ok(id),
        }
    }
}
