//! `replay --format json`: JSON Lines in log order, then the tickets by id, then one summary.

use std::io::{self, Write};

use prefetch_index::prefetch_index;
use rayon::prelude::*;
use serde::Serialize;
use smallvec::SmallVec;

use super::shown::Shown;
use crate::input::{Period, ReadReport, Replay};
use crate::ontology::sorts::Ticket;
use crate::render::json_lines::write_line;
use crate::render::record_lines;
use crate::{Engine, Summary};

/// Tickets whose lines one thread writes at a time.
const BATCH: usize = 1024;
/// Lines that are fetched from memory at once.
const FEW: usize = 16;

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
    let threads = replay.input.options.threads.get();
    let (view, numbers) = (engine.view(), engine.view().tickets().next_back().map_or(0, |last| last.0 + 1));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(io::Error::other)?;
    // In the order in which they were filed, since that of their ids would jump all over memory.
    let batch = |bytes: &mut Vec<u8>, first: u32| {
        let mut ends = Vec::with_capacity(BATCH + 1);
        bytes.clear();
        ends.push(0);
        for id in (first..numbers.min(first + BATCH as u32)).map(Ticket) {
            if view.ticket(id).exists && shown.has(id) {
                record_lines::ticket(bytes, &engine.ticket_report(id, view.now()))?;
            }
            ends.push(bytes.len());
        }
        Ok((bytes.clone(), ends))
    };
    let firsts = (0..numbers).into_par_iter().step_by(BATCH);
    let mut batches = Ok(Vec::new());
    let (totals, tickets) = pool.in_place_scope(|scope| {
        scope.spawn(|_| batches = firsts.map_init(Vec::new, batch).collect::<io::Result<_>>());
        (totals(), view.by_id((0..numbers).map(Ticket)))
    });
    let batches = batches?;
    let line = |Ticket(number): &Ticket| {
        let ((bytes, ends), place) = (&batches[*number as usize / BATCH], *number as usize % BATCH);
        &bytes[ends[place]..ends[place + 1]]
    };
    // To find several before any is copied lets the waits for memory overlap.
    for few in tickets.chunks(FEW) {
        let lines: SmallVec<[_; FEW]> = few.iter().map(line).collect();
        lines.iter().for_each(|line| [0, line.len()].into_iter().for_each(|place| prefetch_index(line, place)));
        lines.iter().try_for_each(|line| out.write_all(line))?;
    }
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
