//! Why an observation or a policy was refused.

use crate::limits;

/// Why an observation or a policy was refused. A refused observation changes nothing.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not a JSON object.
    #[error("{cause}")]
    #[non_exhaustive]
    Syntax {
        /// What is wrong, and at which column.
        cause: String,
    },
    /// A field is missing or has a bad value.
    #[error("field `{field}`: {cause}")]
    #[non_exhaustive]
    Field {
        /// The field's name.
        field: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The id was seen before, with other values.
    #[error("field `id`: {id:?} was seen before with other values; give each observation its own id")]
    #[non_exhaustive]
    Conflict {
        /// The id that two observations share.
        id: String,
    },
    /// The observation would pass a stated limit.
    #[error("{cause}")]
    #[non_exhaustive]
    Limit {
        /// Which limit.
        cause: String,
    },
    /// A mapping refuses the record.
    #[error("{cause}")]
    #[non_exhaustive]
    Unmappable {
        /// The mapping's reason.
        cause: String,
    },
    /// The policy is not valid.
    #[error("{}{cause}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
    #[non_exhaustive]
    Policy {
        /// The line of the fault, where it has one.
        line: Option<usize>,
        /// What is wrong.
        cause: String,
    },
}

impl Error {
    pub(crate) fn syntax(cause: impl Into<String>) -> Self {
        Self::Syntax { cause: cause.into() }
    }

    pub(crate) fn too_long() -> Self {
        Self::Limit { cause: format!("longer than the limit of {} bytes", limits::RECORD_BYTES) }
    }

    pub(crate) fn too_many() -> Self {
        Self::Limit { cause: format!("holds more than the limit of {} observations", limits::OBSERVATIONS_PER_RECORD) }
    }

    pub(crate) fn too_deep() -> Self {
        Self::Limit { cause: format!("nested deeper than the limit of {} levels", limits::NESTING) }
    }

    pub(crate) fn field(field: &str, cause: impl Into<String>) -> Self {
        Self::Field { field: field.to_owned(), cause: cause.into() }
    }
}
