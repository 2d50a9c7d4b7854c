//! `countersign export`.

use std::io::Write;
use std::path::PathBuf;

use crate::bundle::{self, Export, Redaction, keys};
use crate::cli::Exit;
use crate::cli::logs::LogArgs;
use crate::failure::Failure;
use crate::model::text::counted;
use crate::render::terminal::{self, Safe};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The folder to write; it must be new or empty
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Only this ticket, with the observations that its verdicts rest on
    #[arg(long, value_name = "ID")]
    ticket: Option<String>,
    /// Sign the bundle with this Ed25519 private key, such as `countersign keygen` makes
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
    /// Keep these fields out of every file; names and ids become tokens
    #[arg(long, value_name = "FIELD,...", value_delimiter = ',')]
    redact: Vec<String>,
    #[command(flatten)]
    logs: LogArgs,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let redaction = Redaction::new(&args.redact).map_err(|cause| Failure::at("--redact", cause))?;
    let key = args.sign.as_deref().map(keys::read_private).transpose()?;
    let replay = args.logs.replay()?;
    bundle::check_vacant(&args.out)?;
    let mut export = Export::new(&replay, args.ticket.as_deref());
    super::read_all(&replay.input, |sourced| export.observe(sourced))?;
    bundle::clean_up_on_signal()?;
    let (manifest, warnings) = export.write(&args.out, redaction, key.as_ref())?;
    warnings.iter().for_each(terminal::warn);
    let (counts, mut out) = (&manifest.counts, terminal::styled_output());
    let printed = writeln!(
        out,
        "Wrote {} bundle to {}: {}, {} allowed, {} blocked, {}{}.",
        if key.is_some() { "a signed" } else { "an unsigned" },
        Safe(args.out.display()),
        counted(counts.observations, "observation"),
        counts.allowed,
        counts.blocked,
        counted(counts.violations, "violation"),
        counts.alerts_in_words(),
    );
    Exit::found_if(counts.violations > 0).after(printed.and_then(|()| out.flush()))
}
