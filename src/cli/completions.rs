//! `countersign completions`.

use std::io::Write;

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Exit};
use crate::failure::Failure;
use crate::render::terminal;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The shell to write a script for
    shell: Shell,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    // clap_complete panics if a write fails, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "countersign", &mut script);
    let mut out = terminal::plain_output();
    Exit::Fine.after(out.write_all(&script).and_then(|()| out.flush()))
}
