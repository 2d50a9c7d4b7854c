//! The commands that explain, export and report.

mod check;
mod explain;
mod export;
mod keygen;
mod report;

pub(super) use check::check_bundle;

use super::Exit;
use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Say why a payout was allowed or blocked, or tell a ticket's whole story
    Explain(explain::Args),
    /// Write an audit bundle that a third party can check
    Export(export::Args),
    /// Make a key pair for signing bundles
    Keygen(keygen::Args),
    /// Write one HTML page with every payout and its proof
    Report(report::Args),
}

impl Command {
    pub(super) fn run(self) -> Result<Exit, Failure> {
        match self {
            Self::Explain(args) => explain::run(&args),
            Self::Export(args) => export::run(&args),
            Self::Keygen(args) => keygen::run(&args),
            Self::Report(args) => report::run(&args),
        }
    }
}
