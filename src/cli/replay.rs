//! `countersign replay`.

use std::io::{self, IsTerminal, Write};

use super::logs::{JudgeArgs, Worlds, tell_of_bad_records};
use super::period::PeriodFlags;
use super::{Exit, Format};
use crate::failure::Failure;
use crate::input::{Notice, ReadReport, Replay};
use crate::render::background::BackgroundWriter;
use crate::render::{record_lines, terminal};
use crate::replay::json;
use crate::replay::shown::Shown;
use crate::replay::text::{self, TextReport};
use crate::replay::warnings::LineWarnings;
use crate::{Engine, Policy, Summary};

#[derive(clap::Args)]
pub(super) struct Args {
    /// text is for people; json is JSON Lines
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// In text, show every payout and ticket of a long log too
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    judged: JudgeArgs,
    #[command(flatten)]
    period: PeriodFlags,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    match (args.judged.worlds()?.within(&args.period)?, args.format) {
        (Worlds::Logs(replay), Format::Text) => text(*replay, args.all),
        (Worlds::Logs(replay), Format::Json) => json(*replay),
        (Worlds::Runs { shared, runs }, _) => recorded_runs(&shared, runs, args),
    }
}

/// Each run's records and tickets, then one summary of them all.
fn recorded_runs(shared: &Replay, runs: Vec<Replay>, args: &Args) -> Result<Exit, Failure> {
    let is_text = matches!(args.format, Format::Text);
    let (mut report, mut printed) = (TextReport::new(args.all), Vec::new());
    let (mut total, mut all_read) = (shared.engine().summary(), ReadReport::default());
    if is_text {
        text::heading(&mut printed, shared, &shared.policy)?;
    }
    for mut replay in runs {
        if is_text && io::stdout().is_terminal() {
            replay.input.options.tell = tell_of_bad_records;
        }
        let (name, mut warnings) = (replay.input.run_name().unwrap_or_default(), LineWarnings::default());
        let mut shown = Shown::new(replay.period);
        let (engine, read) = replay.run(|item, outcome| {
            warnings.add(&replay.input, item, outcome);
            if !shown.takes(item.observation, outcome) {
                return Ok(());
            }
            for record in outcome.records() {
                if is_text { report.add(record) } else { json::of_run(&mut printed, name, record)? }
            }
            Ok(())
        })?;
        if is_text {
            report.write_run(&mut printed, name, &engine, &shown)?;
        } else {
            shown.reports(&engine).try_for_each(|ticket| json::of_run(&mut printed, name, &ticket))?;
        }
        total.add(summary(&replay, &engine, &shown, warnings));
        all_read.add_run(read);
    }
    let exit = exit(total.violations > 0, &all_read);
    if is_text {
        report.summary(&mut printed, &total, &all_read)?;
    } else {
        json::summary(&mut printed, shared, total, &all_read)?;
    }
    let mut out = terminal::output(is_text);
    exit.after(out.write_all(&printed).and_then(|()| out.flush()))
}

fn text(mut replay: Replay, show_all: bool) -> Result<Exit, Failure> {
    if io::stdout().is_terminal() {
        // The summary shows the warnings on the same screen.
        replay.input.options.tell = tell_of_bad_records;
    }
    let replay = &replay;
    let (mut report, mut violated) = (TextReport::new(show_all), false);
    let (mut warnings, mut shown) = (LineWarnings::default(), Shown::new(replay.period));
    let (engine, read) = replay.run(|item, outcome| {
        warnings.add(&replay.input, item, outcome);
        if shown.takes(item.observation, outcome) {
            outcome.records().iter().for_each(|record| report.add(record));
            violated |= outcome.violations().next().is_some();
        }
        Ok(())
    })?;
    let (summary, mut out) = (summary(replay, &engine, &shown, warnings), terminal::styled_output());
    exit(violated, &read)
        .after(report.write(&mut out, replay, &engine, &shown, &summary, &read).and_then(|()| out.flush()))
}

fn json(mut replay: Replay) -> Result<Exit, Failure> {
    // A bar would be drawn across the records.
    replay.input.options.progress &= !io::stdout().is_terminal();
    let (mut out, mut violated) = (BackgroundWriter::new(io::stdout(), record_lines::record), false);
    let (mut warnings, mut shown) = (LineWarnings::default(), Shown::new(replay.period));
    let judged = replay.run(
        #[inline(always)]
        |item, outcome| {
            warnings.add(&replay.input, item, outcome);
            if shown.takes(item.observation, outcome) && !outcome.records().is_empty() {
                violated |= outcome.violations().next().is_some();
                out.append(&mut outcome.records)?;
            }
            Ok(if item.before_wait { out.flush() } else { Ok(()) }?)
        },
    );
    let (engine, read) = match judged {
        Err(Failure::ClosedPipe) => return Ok(Exit::found_if(violated)),
        other => other?,
    };
    let printed =
        json::ending(&mut out, &replay, &engine, &shown, || summary(&replay, &engine, &shown, warnings), &read)
            .and_then(|()| out.flush());
    // The process is about to end, and freeing a large engine piece by piece takes time.
    std::mem::forget(engine);
    exit(violated, &read).after(printed)
}

/// Its warnings go to standard error too, as the reader's do.
fn summary(replay: &Replay, engine: &Engine, shown: &Shown, warnings: LineWarnings) -> Summary {
    let mut summary = shown.summary(engine);
    summary.warnings.extend(warnings.into_sentences());
    if engine.policy().text == Policy::closed().text {
        summary
            .warnings
            .push("the log has no policy.changed, so nothing could be allowed; is it only a part?".to_owned());
    }
    if let Some(run) = replay.input.run_name() {
        summary.warnings.iter_mut().for_each(|warning| *warning = format!("run {run}: {warning}"));
    }
    summary.warnings.iter().for_each(|warning| (replay.input.options.tell)(Notice::Warning(warning)));
    summary
}

fn exit(violated: bool, read: &ReadReport) -> Exit {
    if read.incomplete { Exit::BadInput } else { Exit::found_if(violated) }
}
