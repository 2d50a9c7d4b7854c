//! The `replay` job, and the part of `diff` that judges past logs under two policies.
//!
//! Other jobs drive an engine over logs too, so that part is [`crate::input::Replay`].

pub(crate) mod diff;
pub(crate) mod diff_report;
pub(crate) mod json;
pub(crate) mod schemas;
pub(crate) mod shown;
pub(crate) mod text;
mod ticket_lines;
pub(crate) mod warnings;
