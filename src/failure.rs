//! Why a command stopped: bad input or usage, with its place and cause.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

use crate::Error;

#[derive(Debug)]
pub(crate) enum Failure {
    /// Whoever reads the output has gone, which needs no message.
    ClosedPipe,
    Message(String),
    /// Faults in rule files, laid out on several lines.
    Diagnostics(String),
}

impl Failure {
    pub(crate) fn new(message: impl Display) -> Self {
        Self::Message(message.to_string())
    }

    pub(crate) fn at(place: impl Display, cause: impl Display) -> Self {
        Self::Message(format!("{place}: {cause}"))
    }

    pub(crate) fn in_file(path: &Path, cause: impl Display) -> Self {
        Self::at(path.display(), cause)
    }

    /// Each is still to be made safe for a terminal. A line break in any other message is users' text.
    pub(crate) fn lines(&self) -> Vec<String> {
        match self {
            Self::Diagnostics(text) => text.lines().map(str::to_owned).collect(),
            other => vec![other.to_string()],
        }
    }

    pub(crate) fn in_policy(path: &Path, error: Error) -> Self {
        match error {
            Error::Policy { line: Some(line), cause } => Self::at(format_args!("{}:{line}", path.display()), cause),
            Error::Policy { line: None, cause } if cause.contains('\n') => {
                Self::Diagnostics(format!("{}: {cause}", path.display()))
            }
            other => Self::in_file(path, other),
        }
    }
}

/// For writing to standard output. A failure to read or write a file goes through [`Failure::in_file`].
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::at("cannot write the output", error),
        }
    }
}

impl Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::ClosedPipe => out.write_str("the output was closed"),
            Self::Message(message) | Self::Diagnostics(message) => out.write_str(message),
        }
    }
}
