//! The live gate: the engine behind HTTP, with a durable log.
//!
//! A request is checked and parsed by `http`, then queued for the one `writer` thread. That takes the
//! `store`'s lock, brings its `ledger` up to date, judges all that is queued, commits, and only then answers.

mod answer;
mod batch;
mod bodies;
mod callers;
mod clock;
mod clock_repair;
mod demo;
mod erasure;
mod freezes;
mod http;
mod import;
mod ledger;
mod limits;
mod metrics;
pub(crate) mod notices;
mod policies;
pub(crate) mod providers;
mod queue;
mod refusal;
mod settings;
mod standing;
pub(crate) mod store;
mod submission;
pub(crate) mod tokens;
mod upkeep;
mod webhook;
mod writer;

pub(crate) use bodies::keep_bodies_for;
pub(crate) use clock_repair::{Misdated, repair_clock};
pub(crate) use demo::{DEMO_FILES, seed_demo};
pub(crate) use erasure::purge;
#[cfg(feature = "mcp")]
pub(crate) use http::Embedded;
pub(crate) use http::{Access, Logs, Server, Snapshot};
pub(crate) use import::{Import, ImportCounts};
pub(crate) use policies::{PolicyChange, Preview, policy_history};
pub(crate) use writer::Writer;
