//! `audit` and `contract`, on edits of the run in `examples/runs/approved`.

mod approvals;
mod assertions;
mod chats;
mod contracts;
mod findings;
mod fixture;
mod inputs;
mod reports;
#[path = "../support/mod.rs"]
mod support;
