//! `countersign export`.

use std::io::Write;
use std::path::PathBuf;

use crate::bundle::{self, Export, Redaction, keys};
use crate::cli::Exit;
use crate::cli::logs::LogArgs;
use crate::cli::period::PeriodFlags;
use crate::failure::Failure;
use crate::model::text::counted;
use crate::render::terminal::{self, Safe};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The folder to write; it must be new or empty
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Only this ticket, with the observations that its verdicts rest on
    #[arg(long, value_name = "ID", conflicts_with = "period")]
    ticket: Option<String>,
    /// Leave out the proofs, the page and the register, which can be derived again, and compress the log
    #[arg(long)]
    compact: bool,
    /// Sign the bundle with this Ed25519 private key, such as `countersign keygen` makes
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
    /// Keep these fields out of every file; names and ids become tokens
    #[arg(long, value_name = "FIELD,...", value_delimiter = ',')]
    redact: Vec<String>,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    period: PeriodFlags,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let redaction = Redaction::new(&args.redact).map_err(|cause| Failure::at("--redact", cause))?;
    let key = args.sign.as_deref().map(keys::read_private).transpose()?;
    let mut replay = args.logs.replay()?;
    if replay.input.is_fed() {
        return Err(Failure::new("that is a bundle already; export from its log, or use `report` or `register` on it"));
    }
    args.period.apply(&mut replay)?;
    bundle::check_vacant(&args.out)?;
    bundle::clean_up_on_signal()?;
    let (ticket, is_compact) = (args.ticket.as_deref(), args.compact);
    let manifest =
        Export { replay: &replay, ticket, is_compact, redaction, key: key.as_ref(), target: &args.out }.write()?;
    let (counts, mut out) = (&manifest.counts, terminal::styled_output());
    let period = replay.period.if_bounded().map_or_else(String::new, |period| {
        format!("\nIt is {period}, and carries {} of other times as context.", counted(counts.context, "observation"))
    });
    let printed = writeln!(
        out,
        "Wrote {}{} bundle to {}: {}, {} allowed, {} blocked, {}{}.{period}",
        if key.is_some() { "a signed" } else { "an unsigned" },
        if args.compact { ", compact" } else { "" },
        Safe(args.out.display()),
        counted(counts.observations, "observation"),
        counts.allowed,
        counts.blocked,
        counted(counts.violations, "violation"),
        counts.alerts_in_words(),
    );
    Exit::found_if(counts.violations > 0).after(printed.and_then(|()| out.flush()))
}
