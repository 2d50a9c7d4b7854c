//! The commands that audit agent runs.

use super::Exit;
use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub(super) enum Command {}

impl Command {
    pub(super) fn run(self) -> Result<Exit, Failure> {
        match self {}
    }
}
