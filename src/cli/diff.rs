//! `countersign diff`.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use super::counterexample::{BoundFlags, save};
use super::logs::ReadFlags;
use super::{Exit, Format};
use crate::Policy;
use crate::failure::Failure;
use crate::input::load_policy;
use crate::render::terminal;
use crate::replay;
use crate::replay::diff::ReplayDiff;
use crate::search;
use crate::search::diff_report::DIRECTIONS;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The policy in use
    #[arg(value_name = "OLD.ron")]
    old: PathBuf,
    /// The policy to move to
    #[arg(value_name = "NEW.ron")]
    new: PathBuf,
    /// Logs to judge under both; with none, search for the smallest logs on which they differ
    #[arg(value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// Save the logs that the search finds in this folder, as new-allows.jsonl and old-allows.jsonl
    #[arg(long, value_name = "DIR", conflicts_with = "logs")]
    out: Option<PathBuf>,
    /// text is for people; json is JSON Lines
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    bounds: BoundFlags,
    #[command(flatten)]
    read: ReadFlags,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let policies = [&load_policy(&args.old)?, &load_policy(&args.new)?];
    if args.logs.is_empty() { possible(args, policies) } else { past(args, policies) }
}

fn past(args: &Args, policies: [&Policy; 2]) -> Result<Exit, Failure> {
    let diff = ReplayDiff::of(&args.read.input(&args.logs)?, policies)?;
    let exit = if diff.read.incomplete { Exit::BadInput } else { Exit::found_if(!diff.changes.is_empty()) };
    let out = &mut terminal::output(args.format == Format::Text);
    let printed = match args.format {
        Format::Text => {
            replay::diff_report::heading(out, policies).and_then(|()| replay::diff_report::text(out, &diff))
        }
        Format::Json => replay::diff_report::json(out, &diff),
    };
    exit.after(printed.and_then(|()| out.flush()))
}

fn possible(args: &Args, [old, new]: [&Policy; 2]) -> Result<Exit, Failure> {
    let bounds = args.bounds.bounds();
    let look = |allows, blocks| {
        search::disagreement(allows, blocks, bounds).map_err(|error| Failure::at("the search stopped", error))
    };
    let searches = [look(new, old)?, look(old, new)?];
    for ([allows, _], search) in DIRECTIONS.iter().zip(&searches) {
        if let (Some(finding), Some(folder)) = (&search.finding, &args.out) {
            fs::create_dir_all(folder).map_err(|cause| Failure::in_file(folder, cause))?;
            save(finding, &folder.join(format!("{allows}-allows.jsonl")))?;
        }
    }
    let out = &mut terminal::output(args.format == Format::Text);
    let printed = match args.format {
        Format::Text => replay::diff_report::heading(out, [old, new])
            .and_then(|()| search::diff_report::text(out, &searches, &bounds, args.out.is_some())),
        Format::Json => search::diff_report::json(out, &searches),
    };
    Exit::found_if(searches.iter().any(|search| search.finding.is_some())).after(printed.and_then(|()| out.flush()))
}
