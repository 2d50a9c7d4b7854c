//! The parts of output that know no job: the terminal, JSON Lines, JUnit XML and the HTML page.

pub(crate) mod json_lines;
pub(crate) mod junit;
pub(crate) mod page;
pub(crate) mod terminal;
