//! `countersign report`.

use std::io::Write;
use std::path::PathBuf;

use crate::cli::logs::JudgeArgs;
use crate::cli::period::PeriodFlags;
use crate::cli::{Exit, output_file};
use crate::failure::Failure;
use crate::input::LogClock;
use crate::provenance::{explanation_text, read_whole};
use crate::render::terminal::{self, Safe};
use crate::studio::report::Report;

/// A page that passes this limit gets a warning as soon as it does.
const MOST_OBSERVATIONS: u64 = 50_000;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The page to write; it replaces an earlier page, and no other file
    #[arg(long, value_name = "FILE.html")]
    out: PathBuf,
    #[command(flatten)]
    judged: JudgeArgs,
    #[command(flatten)]
    period: PeriodFlags,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let mut worlds = args.judged.worlds()?.within(&args.period)?;
    worlds.all_mut().for_each(|replay| replay.input.is_slow = true);
    let is_named_so = args.out.is_file() && args.out.extension().is_some_and(|it| it.eq_ignore_ascii_case("html"));
    if !is_named_so && !output_file::may_replace(&args.out, "<!doctype html")? {
        return Err(Failure::in_file(&args.out, "exists and is not an HTML page; choose another name"));
    }
    let replay = worlds.shared();
    let (mut report, mut warnings) = (Report::new(replay.engine(), replay.period), Vec::new());
    let (mut clock, mut shown) = (LogClock::default(), 0);
    for world in worlds.each() {
        if let Some(run) = world.input.run_name() {
            report.start_run(run, world.engine());
        }
        warnings.extend(read_whole(&world.input, |sourced| {
            if replay.period.contains(clock.advance(sourced.observation)) {
                shown += 1;
                if shown == MOST_OBSERVATIONS {
                    terminal::warn(format_args!(
                        "a page of more than {MOST_OBSERVATIONS} observations is slow to make and to open; choose a \
                         shorter period with --month, --from or --to, or browse the log with `countersign studio`"
                    ));
                }
            }
            Ok(report.observe(sourced)?)
        })?);
    }
    if let Some(period) = replay.period.if_bounded() {
        if shown == 0 {
            terminal::warn(period.is_empty_in_words());
        }
        warnings.push(format!("This page has only the verdicts and the money {period}."));
    }
    warnings.extend(explanation_text::warning(&replay.names_off()));
    let exit = Exit::found_if(report.has_violation());
    let names: Vec<_> = replay.input.sources.iter().map(|source| source.name.as_str()).collect();
    let page = report.render(None, &names.join(", "), &warnings);
    output_file::replace(&args.out, |out| out.write_all(page.as_bytes()))?;
    let mut out = terminal::styled_output();
    let found = if exit == Exit::Found { " The log shows violations." } else { "" };
    exit.after(writeln!(out, "Wrote {}.{found}", Safe(args.out.display())).and_then(|()| out.flush()))
}
