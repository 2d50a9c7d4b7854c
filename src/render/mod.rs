//! The parts of output that know no job: the terminal, JSON Lines, JUnit XML, the HTML page and observations in words.

pub(crate) mod app;
pub(crate) mod background;
pub(crate) mod json_lines;
pub(crate) mod junit;
pub(crate) mod narration;
pub(crate) mod record_lines;
pub(crate) mod terminal;
