//! `replay --format json`: JSON Lines in log order, then the tickets by id, then one summary.

use std::io::{self, Write};

use serde::Serialize;

use super::shown::Shown;
use super::ticket_lines;
use crate::input::{Period, ReadReport, Replay};
use crate::render::json_lines::write_line;
use crate::{Engine, Summary};

#[derive(Serialize)]
struct SummaryLine<'r> {
    #[serde(flatten)]
    summary: Summary,
    policy_source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    period: Option<Period>,
    /// The rules that were switched off.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    without: Vec<&'r str>,
    #[serde(flatten)]
    read: &'r ReadReport,
}

pub(crate) fn ending(
    out: &mut impl Write,
    replay: &Replay,
    engine: &Engine,
    shown: &Shown,
    totals: impl FnOnce() -> Summary,
    read: &ReadReport,
) -> io::Result<()> {
    let totals = ticket_lines::write(out, engine, shown, replay.input.options.threads.get(), totals)?;
    summary(out, replay, totals, read)
}

/// A record or a ticket, with the name of its run.
pub(crate) fn of_run(out: &mut impl Write, run: &str, line: &impl Serialize) -> io::Result<()> {
    #[derive(Serialize)]
    struct OfRun<'r, T> {
        #[serde(flatten)]
        line: &'r T,
        run: &'r str,
    }
    write_line(out, &OfRun { line, run })
}

pub(crate) fn summary(
    out: &mut impl Write,
    replay: &Replay,
    mut summary: Summary,
    read: &ReadReport,
) -> io::Result<()> {
    summary.warnings.extend_from_slice(&read.warnings);
    let without = replay.names_off();
    write_line(
        out,
        &SummaryLine {
            summary,
            policy_source: replay.origin.to_string(),
            period: replay.period.if_bounded(),
            without,
            read,
        },
    )
}
