//! The live gate: the engine behind HTTP, with a durable log.
//!
//! A request is checked and parsed by `http`, then queued for the one `writer` thread. That takes the
//! `store`'s lock, brings its `ledger` up to date, judges all that is queued, commits, and only then answers.

mod answer;
mod batch;
mod callers;
mod clock;
mod clock_repair;
mod http;
mod ledger;
mod limits;
mod metrics;
pub(crate) mod providers;
mod queue;
mod refusal;
mod settings;
mod standing;
pub(crate) mod store;
mod submission;
pub(crate) mod tokens;
mod webhook;
mod writer;

pub(crate) use clock_repair::{Misdated, repair_clock};
#[cfg(feature = "mcp")]
pub(crate) use http::Embedded;
pub(crate) use http::{Access, Server};
pub(crate) use ledger::policy_in_force;
pub(crate) use writer::Writer;
