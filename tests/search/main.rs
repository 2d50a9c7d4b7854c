//! counterexample, diff, dev and verify --coverage.

mod claims;
mod coverage;
mod dev;
mod diff;
mod guards;
mod own_rules;
#[path = "../support/mod.rs"]
mod support;
