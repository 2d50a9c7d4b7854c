//! The ticket lines of `replay --format json`, worked out on all threads and written in the order of their ids.

use std::io::{self, Write};
use std::ops::Range;

use rayon::prelude::*;
use smallvec::SmallVec;

use super::shown::Shown;
use crate::ontology::sorts::Ticket;
use crate::render::record_lines;
use crate::{Engine, TicketReport};

/// Tickets that one thread takes at a time.
const BATCH: u32 = 1024;
/// Tickets that are fetched from memory at once.
const FEW: usize = 32;

/// What follows the id on the line of each ticket of a batch. Most tickets stand alike, and share their text.
struct Rests {
    bytes: Vec<u8>,
    /// Empty for a ticket that has no line.
    places: Vec<Range<usize>>,
}

/// `meanwhile` runs while the lines are worked out.
pub(super) fn write<T>(
    out: &mut impl Write,
    engine: &Engine,
    shown: &Shown,
    threads: usize,
    meanwhile: impl FnOnce() -> T,
) -> io::Result<T> {
    let (view, count) = (engine.view(), engine.view().tickets().next_back().map_or(0, |last| last.0 + 1));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(io::Error::other)?;
    // In the order in which they were filed, since that of their ids would jump all over memory.
    let firsts = (0..count).into_par_iter().step_by(BATCH as usize).with_max_len(1);
    let batch = |first: u32| Rests::of(first..count.min(first + BATCH), engine, shown);
    let mut batches = Ok(Vec::new());
    let (done, tickets) = pool.in_place_scope(|scope| {
        scope.spawn(|_| batches = firsts.map(batch).collect::<io::Result<_>>());
        (meanwhile(), view.by_id((0..count).map(Ticket)))
    });
    let (batches, mut lines) = (batches?, Vec::new());
    let parts = |ticket: &Ticket| {
        let Rests { bytes, places } = &batches[(ticket.0 / BATCH) as usize];
        (view.ticket_id(*ticket), &bytes[places[(ticket.0 % BATCH) as usize].clone()])
    };
    // To find several before any is copied lets the waits for memory overlap.
    for few in tickets.chunks(FEW) {
        few.iter().for_each(|ticket| view.prefetch_id(*ticket));
        lines.clear();
        for (id, rest) in few.iter().map(parts).collect::<SmallVec<[_; FEW]>>() {
            if !rest.is_empty() {
                record_lines::ticket_start(&mut lines, id);
                lines.extend_from_slice(rest);
            }
        }
        out.write_all(&lines)?;
    }
    Ok(done)
}

impl Rests {
    fn of(tickets: Range<u32>, engine: &Engine, shown: &Shown) -> io::Result<Self> {
        let (view, mut bytes, mut places) = (engine.view(), Vec::new(), Vec::with_capacity(tickets.len()));
        let mut usual: Vec<(TicketReport, Range<usize>)> = Vec::new();
        for ticket in tickets.map(Ticket) {
            view.prefetch_after(ticket);
            if !view.ticket(ticket).exists || !shown.has(ticket) {
                places.push(0..0);
                continue;
            }
            let report = engine.nameless_report(ticket, view.now());
            let is_usual = report.reasons().is_empty() && report.alerts().is_empty();
            let is_alike =
                |known: &TicketReport| known.status() == report.status() && known.intents() == report.intents();
            if let Some((_, place)) = usual.iter().find(|(known, _)| is_usual && is_alike(known)) {
                places.push(place.clone());
                continue;
            }
            let start = bytes.len();
            record_lines::ticket_rest(&mut bytes, &report)?;
            places.push(start..bytes.len());
            usual.extend(is_usual.then_some((report, start..bytes.len())));
        }
        Ok(Self { bytes, places })
    }
}
