//! Prints results for people and for programs.

mod coverage;
pub(crate) mod explanation;
pub(crate) mod finding;
pub(crate) mod junit;
pub(crate) mod page;
pub(crate) mod payouts;
pub(crate) mod policy_diff;
pub(crate) mod replay_json;
pub(crate) mod replay_text;
pub(crate) mod schemas;
pub(crate) mod terminal;
pub(crate) mod totals;
pub(crate) mod verification;
