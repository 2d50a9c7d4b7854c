//! Holds the engine to account: against a naive checker, and through the command line.

mod build;
mod commands;
mod library;
mod naive;
mod properties;
mod random_logs;
#[path = "../support/mod.rs"]
mod support;
mod warnings;
