//! Commits an import, one turn at the store's lock after another.
//!
//! One thread reads the lines ahead, one judges them, and one hands the rows to the database.

use std::sync::mpsc;
use std::time::Instant;
use std::{mem, thread};

use super::{Import, ImportCounts, Waiting};
use crate::Error;
use crate::failure::Failure;
use crate::gate::batch::Batch;
use crate::gate::ledger::Judged;
use crate::gate::limits;
use crate::gate::store::{LogRow, StoreError};
use crate::gate::submission::Submission;
use crate::gate::writer::Writer;
use crate::model::text::counted;
use crate::model::{Speller, Time};

/// With its log's name, and its line there.
type Read<'p> = (Result<Submission, Error>, &'p str, u64);

impl Import {
    pub(crate) fn store(self, writer: &mut Writer) -> Result<ImportCounts, Failure> {
        let Self { actor, places, waiting, expected, .. } = self;
        let mut counts = ImportCounts { repeated: expected.repeated, ..ImportCounts::default() };
        let (mut speller, places) = (Speller::default(), &places);
        let mut unread = waiting.into_iter().map(move |Waiting { text, source, line }| -> Read {
            (Submission::from_text(text, actor, &mut speller), &places[source], line)
        });
        thread::scope(|scope| {
            let (sender, pages) = mpsc::sync_channel(8);
            scope.spawn(move || {
                while unread.len() > 0
                    && sender.send(Vec::from_iter(unread.by_ref().take(limits::PAGE_ROWS as usize))).is_ok()
                {
                }
            });
            let mut read = pages.into_iter().flatten().peekable();
            while read.peek().is_some() {
                let before = counts.imported;
                writer.transact(|batch, time| take_turn(&mut read, batch, time, &mut counts)).map_err(|cause| {
                    let done = counted(before, "observation");
                    Failure::at(
                        &writer.location,
                        format_args!("{cause}; it stopped after {done}, and can be run again"),
                    )
                })?;
                thread::sleep(limits::BETWEEN_TURNS);
            }
            Ok(counts)
        })
    }
}

fn take_turn<'p>(
    read: &mut impl Iterator<Item = Read<'p>>,
    Batch { ledger, store, .. }: &mut Batch,
    time: Time,
    counts: &mut ImportCounts,
) -> Result<(), StoreError> {
    thread::scope(|scope| {
        let (sender, pages) = mpsc::channel::<(Vec<LogRow>, _)>();
        let appender = scope.spawn(move || pages.into_iter().try_for_each(|(rows, tip)| store.append(&rows, tip)));
        let (started, mut rows, mut bytes) = (Instant::now(), Vec::new(), 0);
        for (submission, place, line) in read.take(limits::IMPORT_ROWS) {
            match submission.map_err(Into::into).and_then(|mut submission| ledger.judge(&mut submission, None, time)) {
                Ok(Judged::New(row, answer)) => {
                    counts.add(answer.verdict, answer.violations);
                    bytes += row.line.len();
                    rows.push(row);
                }
                Ok(Judged::Repeat(_)) => counts.repeated += 1,
                Err(refusal) => return Err(StoreError::Failed(format!("{place}:{line}: {}", refusal.cause))),
            }
            // If the appender has stopped, it says why below.
            if rows.len() as u64 == limits::PAGE_ROWS {
                drop(sender.send((mem::take(&mut rows), ledger.tip)));
            }
            if bytes > 4 * limits::PAGE_BYTES || started.elapsed() > limits::IMPORT_TURN {
                break;
            }
        }
        if !rows.is_empty() {
            drop(sender.send((rows, ledger.tip)));
        }
        drop(sender);
        appender.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
