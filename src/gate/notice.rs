//! What the gate tells its operator, on standard error. A closed stream must not stop the gate.

use std::fmt::Display;
use std::io::Write;

use crate::report::terminal::{CAUTION, Safe};

pub(crate) fn notice(message: impl Display) {
    let _ = writeln!(anstream::stderr(), "{}", Safe(message));
}

pub(crate) fn warn(message: impl Display) {
    let _ = writeln!(anstream::stderr(), "{CAUTION}warning{CAUTION:#}: {}", Safe(message));
}
