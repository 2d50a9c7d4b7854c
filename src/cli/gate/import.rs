//! `countersign import`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::{StoreFlag, policy_beside};
use crate::cli::logs::ReadFlags;
use crate::cli::{Exit, Format};
use crate::failure::Failure;
use crate::gate::store::Missing;
use crate::gate::{Import, ImportCounts};
use crate::input::{ReadReport, load_policy};
use crate::model::text::counted;
use crate::render::json_lines;
use crate::render::terminal::{self, BAD, Safe, notice, warn};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Logs to read; - is standard input; MAPPING=LOG gives one its own mapping
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,
    #[command(flatten)]
    store: StoreFlag,
    /// The records count towards totals, budgets and holds, and are not judged
    #[arg(long)]
    as_history: bool,
    /// The first policy of a new store [default: policy.ron beside the store, else the built-in one]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Only say what would be imported
    #[arg(long)]
    dry_run: bool,
    /// text is for people; json is one object
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    read: ReadFlags,
}

#[derive(serde::Serialize)]
struct Report<'r> {
    #[serde(flatten)]
    counts: ImportCounts,
    as_history: bool,
    dry_run: bool,
    policy: &'r str,
    #[serde(flatten)]
    read: &'r ReadReport,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let (input, chosen) = (args.read.input(&args.logs)?, args.policy.as_deref().map(load_policy).transpose()?);
    if let Some(path) = args.store.missing_file().filter(|_| args.dry_run) {
        let cause = "there is no store here, and --dry-run makes none; check --store, or make one with `countersign policy apply`";
        return Err(Failure::in_file(path, cause));
    }
    let (location, mut writer) = args.store.open(if args.dry_run { Missing::Refuse } else { Missing::Create })?;
    let policy = match (writer.policy(), chosen) {
        (Some(_), Some(chosen)) if !writer.enforces(&chosen) => {
            return Err(Failure::at("--policy", "the store has another; change it with `countersign policy apply`"));
        }
        (Some(in_force), _) => in_force.clone(),
        (None, Some(chosen)) => chosen,
        (None, None) => policy_beside(location.file())?.unwrap_or_default(),
    };
    let (import, read) = Import::try_out(&mut writer, &policy, input, args.as_history)?;
    import.warnings.iter().for_each(warn);
    read.ignored_sentences().for_each(notice);
    let mut counts = import.expected;
    if !args.dry_run {
        writer.settle_policy(None, &policy).map_err(|cause| Failure::at(&location, cause))?;
        counts = import.store(&mut writer)?;
    }
    let report =
        Report { counts, as_history: args.as_history, dry_run: args.dry_run, policy: policy.name(), read: &read };
    let out = &mut terminal::output(args.format == Format::Text);
    let printed = match args.format {
        Format::Text => text(out, &report),
        Format::Json => json_lines::write_line(out, &report),
    };
    let exit = if read.incomplete { Exit::BadInput } else { Exit::found_if(counts.violations > 0) };
    exit.after(printed.and_then(|()| out.flush()))
}

fn text(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let ImportCounts { imported, repeated, allowed, blocked, violations } = report.counts;
    let (verb, passed) = if report.dry_run { ("Would import", "pass") } else { ("Imported", "passed") };
    let (imported, how) = (counted(imported, "observation"), if report.as_history { " as history" } else { "" });
    writeln!(out, "{verb} {imported}{how}, and {passed} over {}.", counted(repeated, "repeat"))?;
    if !report.as_history {
        let (policy, violations) = (Safe(report.policy), counted(violations, "violation"));
        writeln!(out, "Under policy {policy}: {allowed} allowed, {blocked} blocked, {violations}.")?;
    }
    if report.read.incomplete {
        writeln!(out, "{BAD}INCOMPLETE{BAD:#}: {} passed over", counted(report.read.bad_records, "bad record"))?;
    }
    Ok(())
}
