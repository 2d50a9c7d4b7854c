//! `audit` and `contract`, on edits of the run in `examples/runs/approved`.

mod approvals;
mod assertions;
mod chats;
mod contracts;
mod findings;
mod fixture;
mod frameworks;
mod inputs;
mod reports;
mod spans;
#[path = "../support/mod.rs"]
mod support;
mod tool_maps;
