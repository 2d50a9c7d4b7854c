//! The gate, through its command and its routes.
//!
//! The tests on PostgreSQL are ignored unless asked for. `.ci/checks/gate.sh` starts a cluster and runs them.

/// Makes two tests of each function that takes a [`site::Site`].
macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {
        mod sqlite {
            $(#[test] fn $test() { super::$test(&crate::site::Site::sqlite()) })*
        }
        mod postgres {
            $(#[test] #[ignore = "needs PostgreSQL"] fn $test() { super::$test(&crate::site::Site::postgres()) })*
        }
    };
}

mod client;
mod cluster;
mod process;
mod providers;
mod site;
#[path = "../support/mod.rs"]
mod support;

mod access;
mod batches;
mod bodies;
mod callers;
mod checks;
mod clocks;
mod crashes;
mod erasure;
mod faults;
mod histories;
mod imports;
mod interruptions;
mod notices;
mod observations;
mod own_rules;
mod policies;
mod races;
mod reviews;
mod sessions;
mod stalls;
mod stores;
mod views;
mod webhooks;
