//! The proxy, with the test as both its client and its server.
#![cfg(unix)]

mod continuations;
mod crashes;
mod messages;
mod paying;
mod rig;
mod shadow;
#[path = "../support/mod.rs"]
mod support;
mod upstream;
