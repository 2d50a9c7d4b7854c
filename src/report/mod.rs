//! Prints results for people and for programs.

pub(crate) mod junit;
pub(crate) mod page;
pub(crate) mod replay_json;
pub(crate) mod replay_text;
pub(crate) mod terminal;
pub(crate) mod verification;
