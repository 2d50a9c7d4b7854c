//! `countersign replay`.

use std::io::{self, IsTerminal, Write};

use super::logs::{LogArgs, WithoutFlag, tell_of_bad_records};
use super::{Exit, Format};
use crate::failure::Failure;
use crate::input::{Notice, ReadReport, Replay};
use crate::render::terminal;
use crate::replay::json;
use crate::replay::text::TextReport;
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
    without: WithoutFlag,
    #[command(flatten)]
    logs: LogArgs,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let replay = args.without.apply(args.logs.replay()?)?;
    match args.format {
        Format::Text => text(replay, args.all),
        Format::Json => json(replay),
    }
}

fn text(mut replay: Replay, show_all: bool) -> Result<Exit, Failure> {
    if io::stdout().is_terminal() {
        // The summary shows the warnings on the same screen.
        replay.input.options.tell = tell_of_bad_records;
    }
    let replay = &replay;
    let (mut report, mut violated) = (TextReport::new(show_all), false);
    let mut warnings = LineWarnings::default();
    let (engine, read) = replay.run(|item, outcome| {
        warnings.add(&replay.input, item, outcome);
        outcome.records().iter().for_each(|record| report.add(record));
        violated |= outcome.violations().next().is_some();
        Ok(())
    })?;
    let (summary, mut out) = (summary(replay, &engine, warnings), terminal::styled_output());
    exit(violated, &read).after(report.write(&mut out, replay, &engine, &summary, &read).and_then(|()| out.flush()))
}

fn json(mut replay: Replay) -> Result<Exit, Failure> {
    // A bar would be drawn across the records.
    replay.input.options.progress &= !io::stdout().is_terminal();
    let (mut out, mut violated) = (terminal::plain_output(), false);
    let mut warnings = LineWarnings::default();
    let judged = replay.run(|item, outcome| {
        warnings.add(&replay.input, item, outcome);
        violated |= outcome.violations().next().is_some();
        outcome.records().iter().try_for_each(|record| json::record(&mut out, record))?;
        Ok(if item.before_wait { out.flush() } else { Ok(()) }?)
    });
    let (engine, read) = match judged {
        Err(Failure::ClosedPipe) => return Ok(Exit::found_if(violated)),
        other => other?,
    };
    let printed =
        json::ending(&mut out, &replay, &engine, summary(&replay, &engine, warnings), &read).and_then(|()| out.flush());
    // The process is about to end, and freeing a large engine piece by piece takes time.
    std::mem::forget(engine);
    exit(violated, &read).after(printed)
}

/// Its warnings go to standard error too, as the reader's do.
fn summary(replay: &Replay, engine: &Engine, warnings: LineWarnings) -> Summary {
    let mut summary = engine.summary();
    summary.warnings.extend(warnings.into_sentences());
    if engine.policy().text == Policy::closed().text {
        summary
            .warnings
            .push("the log has no policy.changed, so nothing could be allowed; is it only a part?".to_owned());
    }
    summary.warnings.iter().for_each(|warning| (replay.input.options.tell)(Notice::Warning(warning)));
    summary
}

fn exit(violated: bool, read: &ReadReport) -> Exit {
    if read.incomplete { Exit::BadInput } else { Exit::found_if(violated) }
}
