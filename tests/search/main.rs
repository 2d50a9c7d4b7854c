//! counterexample, diff and verify --coverage.

mod claims;
mod coverage;
mod diff;
mod guards;
#[path = "../support/mod.rs"]
mod support;
