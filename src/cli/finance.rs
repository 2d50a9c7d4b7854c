//! `countersign register` and `countersign reconcile`.

use std::io::Write;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::logs::LogArgs;
use super::period::PeriodFlags;
use super::{Exit, Format, output_file};
use crate::failure::Failure;
use crate::finance::reconcile::{Comparison, ID_PREFIX};
use crate::finance::{self, ProviderFile, reconcile_report, register_report};
use crate::model::text::counted;
use crate::provenance::results::Detail;
use crate::render::json_lines::write_line;
use crate::render::terminal::{self, Safe};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Write the CSV of payouts for finance, with totals of the money that left
    Register(RegisterArgs),
    /// Compare the money that left with the provider's own records, both ways
    Reconcile(ReconcileArgs),
}

#[derive(clap::Args)]
pub(super) struct RegisterArgs {
    /// The file to write; it replaces an earlier register, and no other file [default: standard output]
    #[arg(long, value_name = "FILE.csv")]
    out: Option<PathBuf>,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    period: PeriodFlags,
}

#[derive(clap::Args)]
#[command(mut_arg("mapping", |flag| flag.help(
    "How to read the provider's file: stripe-refunds, stripe-refunds-csv, stripe-balance, adyen-accounting or a RON \
     file [default: by its look]; a log takes MAPPING=LOG"
)))]
pub(super) struct ReconcileArgs {
    /// Write the payout.reconciled observations that the provider's file settles, for a person to review
    #[arg(long, value_name = "FILE.jsonl")]
    out: Option<PathBuf>,
    /// text is for people; json is JSON Lines
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    logs: LogArgs,
    /// Stripe's refunds or balance report, Adyen's payment accounting report, or MAPPING=FILE
    #[arg(value_name = "PROVIDER_FILE", help_heading = None::<&str>)]
    provider_file: PathBuf,
    #[command(flatten)]
    period: PeriodFlags,
}

impl Command {
    pub(super) fn run(self) -> Result<Exit, Failure> {
        match self {
            Self::Register(args) => register(&args),
            Self::Reconcile(args) => reconcile(args),
        }
    }
}

fn check_target(path: Option<&Path>, start: &str, what: &str) -> Result<(), Failure> {
    match path {
        Some(path) if !output_file::may_replace(path, start)? => {
            Err(Failure::in_file(path, format_args!("exists and is not {what}; choose another name")))
        }
        _ => Ok(()),
    }
}

fn register(args: &RegisterArgs) -> Result<Exit, Failure> {
    let mut replay = args.logs.replay()?;
    args.period.apply(&mut replay)?;
    check_target(args.out.as_deref(), "ticket,attempt,order,customer,amount,currency,state,verdict,", "a register")?;
    let (results, tickets) = finance::judge(&replay, Detail::Register, |_| ())?;
    if let Some(period) = replay.period.if_bounded().filter(|_| results.totals.observations == 0) {
        terminal::warn(period.is_empty_in_words());
    }
    let (exit, totals) = (Exit::found_if(results.totals.violations > 0), register_report::totals(&results.totals));
    let Some(path) = &args.out else {
        let exit = exit.after(results.write_register(terminal::plain_output(), &tickets))?;
        totals.iter().for_each(terminal::remark);
        return Ok(exit);
    };
    output_file::replace(path, |out| results.write_register(out, &tickets))?;
    let mut out = terminal::styled_output();
    let printed = writeln!(out, "Wrote {}, {}.\n{}", Safe(path.display()), replay.period, totals.join("\n"));
    exit.after(printed.and_then(|()| out.flush()))
}

fn reconcile(mut args: ReconcileArgs) -> Result<Exit, Failure> {
    let mapping = args.logs.take_mapping();
    let mut replay = args.logs.replay()?;
    args.period.apply(&mut replay)?;
    check_target(args.out.as_deref(), &format!(r#"{{"id":"{ID_PREFIX}"#), "what `reconcile` wrote")?;
    if args.provider_file == Path::new("-") && replay.input.sources.iter().any(|source| source.path.is_none()) {
        return Err(Failure::new("standard input (-) can be read only once"));
    }
    let file = ProviderFile::read(&args.provider_file, mapping.as_deref(), replay.input.options.clone())?;
    let mut joined_ids = HashSet::default();
    let (results, _) =
        finance::judge(&replay, Detail::Totals, |it| joined_ids.extend(finance::joined_ids(it).into_iter().flatten()))?;
    let comparison = Comparison::of(&results, &file, &joined_ids);
    if let Some(path) = &args.out {
        output_file::replace(path, |out| comparison.settlements.iter().try_for_each(|line| write_line(out, line)))?;
    }
    let settled = counted(comparison.settlements.len(), "attempt");
    let mut out = terminal::output(args.format == Format::Text);
    let printed = match args.format {
        Format::Json => reconcile_report::json(&mut out, &comparison),
        Format::Text => reconcile_report::text(&mut out, &comparison).and_then(|()| match &args.out {
            Some(path) => writeln!(
                out,
                "  The file settles {settled}. Review {} before you add it to the log.",
                Safe(path.display())
            ),
            None if comparison.settlements.is_empty() => Ok(()),
            None => writeln!(out, "  The file settles {settled}; --out writes the observations for that."),
        }),
    };
    Exit::found_if(comparison.differences() > 0).after(printed.and_then(|()| out.flush()))
}
