//! `countersign keygen`.

use std::io::Write;
use std::path::PathBuf;

use crate::bundle::keys;
use crate::cli::Exit;
use crate::failure::Failure;
use crate::render::terminal::{self, Safe};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The private key to write; the public key goes beside it, as KEY.pub
    #[arg(value_name = "KEY")]
    key: PathBuf,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let (public_file, public) = keys::generate(&args.key)?;
    let (private_file, public_file) = (Safe(args.key.display()), Safe(public_file.display()));
    let mut out = terminal::styled_output();
    let printed = writeln!(out, "Wrote {private_file}. Keep it secret, and give it to `export --sign`.")
        .and_then(|()| writeln!(out, "Wrote {public_file}. Give it to whoever runs `verify --bundle --key`."))
        .and_then(|()| writeln!(out, "Public key: {}", hex::encode(public)));
    Exit::Fine.after(printed.and_then(|()| out.flush()))
}
