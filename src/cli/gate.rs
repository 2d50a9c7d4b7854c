//! The commands that run the gate.

mod repair_clock;
mod serve;
mod token;

use std::ffi::OsString;

use super::Exit;
use crate::failure::Failure;
use crate::gate::store::{Location, Missing};
use crate::render::terminal;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Run the gate: answer payout requests over HTTP, and keep the log durably
    Serve(serve::Args),
    /// Manage the gate's bearer tokens
    Token(token::Args),
    /// Bring back a store that a wrong clock has left in the future
    RepairClock(repair_clock::Args),
}

#[derive(clap::Args)]
struct StoreFlag {
    /// A SQLite file or a postgres:// URL; give a password in PGPASSWORD
    #[arg(long, global = true, value_name = "FILE|URL", default_value = "countersign.db")]
    #[arg(env = "COUNTERSIGN_STORE", hide_env_values = true)]
    store: OsString,
}

impl Command {
    pub(super) fn run(self) -> Result<Exit, Failure> {
        match self {
            Self::Serve(args) => serve::run(&args),
            Self::Token(args) => token::run(args),
            Self::RepairClock(args) => repair_clock::run(&args),
        }
    }
}

impl StoreFlag {
    fn prepare(&self, missing: Missing) -> Result<Location, Failure> {
        Location::prepare(&self.store, missing, |warning| terminal::warn(warning))
    }
}
