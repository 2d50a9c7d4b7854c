//! `replay --format json`: JSON Lines in log order, then the tickets by id, then one summary.

use std::io::{self, Write};

use rayon::prelude::*;
use serde::Serialize;

use crate::input::ReadReport;
use crate::replay::Replay;
use crate::{Engine, Summary};

/// Tickets whose lines one thread writes at a time.
const BATCH: usize = 1024;

#[derive(Serialize)]
struct SummaryLine<'r> {
    #[serde(flatten)]
    summary: Summary,
    policy_source: String,
    /// The rules that were switched off.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    without: Vec<&'static str>,
    #[serde(flatten)]
    read: &'r ReadReport,
}

pub(crate) fn line(out: &mut impl Write, record: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, record)?;
    out.write_all(b"\n")
}

pub(crate) fn ending(out: &mut impl Write, replay: &Replay, engine: &Engine, read: &ReadReport) -> io::Result<()> {
    let threads = replay.input.options.threads.get();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(io::Error::other)?;
    let lines = |batch: &[_]| {
        let mut bytes = Vec::with_capacity(batch.len() * 96);
        batch.iter().try_for_each(|ticket| line(&mut bytes, &engine.ticket_report(*ticket, engine.now())))?;
        Ok(bytes)
    };
    for round in engine.tickets_by_id().chunks(16 * threads * BATCH) {
        let batches: io::Result<Vec<_>> = pool.install(|| round.par_chunks(BATCH).map(lines).collect());
        batches?.iter().try_for_each(|bytes| out.write_all(bytes))?;
    }
    let mut summary = engine.summary();
    summary.warnings.extend_from_slice(&read.warnings);
    let without = replay.off.rules_off().map(|rule| rule.get().name).collect();
    line(out, &SummaryLine { summary, policy_source: replay.origin.to_string(), without, read })
}
