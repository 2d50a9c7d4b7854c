//! One log's entries, in the order in which they are to be judged.

use std::sync::Arc;

use indicatif::ProgressBar;

use super::chunk::{Chunk, Parser};
use super::cut::{BATCH_BYTES, Cutter};
use super::entry::ParsedRecord;
use super::report::Tally;
use super::workers::{self, Chunks};
use super::years::{self, YearWatch};
use super::{Input, Source, decode};
use crate::failure::Failure;
use crate::limits;
use crate::mapping::{self, Mapping, ProviderMode};
use crate::model::Time;

/// Above this many logs, each is parsed on the thread that merges them.
const LOGS_WITH_WORKERS: usize = 8;
/// How many steps in time show which way a log runs.
const STEPS_TO_TELL: u64 = 100;

pub(super) struct Log {
    pub(super) mapping: Arc<Mapping>,
    pub(super) tally: Tally,
    pub(super) years: Option<YearWatch>,
    /// None for a pipe.
    size: Option<u64>,
    /// The bytes of the chunks that it has finished with since this was last taken.
    pub(super) passed: usize,
    /// The chunks that have not been read yet.
    chunks: Chunks,
    /// The chunk in hand, or all that were read ahead.
    held: Vec<Chunk>,
    /// Places in `held`, if its entries are not taken one chunk at a time.
    order: Option<Vec<(u32, u32)>>,
    next: usize,
}

/// Entries that are handed over one after another.
pub(super) struct Stretch<'l> {
    /// The text that they are in.
    pub(super) text: &'l str,
    pub(super) entries: &'l [ParsedRecord],
    /// Those, and the rest of their chunk.
    pub(super) rest: &'l [ParsedRecord],
    /// Whether the entry after them has yet to come from a pipe.
    pub(super) ends_before_wait: bool,
}

impl Log {
    pub(super) fn open(source: &Source, input: &Input, progress: &ProgressBar) -> Result<Self, Failure> {
        let (options, size) = (&input.options, source.size());
        let mapping = source.mapping.clone().or_else(|| Mapping::built_in(mapping::NATIVE));
        let mapping = mapping.ok_or_else(|| Failure::new("the native mapping is missing from this build"))?;
        let mapping = super::source::mapping_under(mapping, &input.vocabulary)?;
        let bytes = source.open().and_then(|raw| decode::decoded(Box::new(progress.wrap_read(raw))));
        let bytes = bytes.map_err(|cause| Failure::at(source.place(), cause))?;
        let parser = Parser {
            name: source.name.clone(),
            mapping: Arc::clone(&mapping),
            header: Arc::clone(&source.header),
            maps_json: source.mapping.is_some(),
            is_from_provider: source.is_from_provider(),
            zone: options.zone.clone(),
            vocabulary: Arc::clone(&input.vocabulary),
            needs_order: options.sort || input.sources.len() > 1,
        };
        let is_small = size.is_some_and(|size| size < BATCH_BYTES as u64);
        let threads = if is_small || input.sources.len() > LOGS_WITH_WORKERS { 1 } else { options.threads.get() };
        let chunks = workers::parse(Cutter::new(bytes, Arc::clone(&mapping), size.is_some()), parser, threads);
        let tally = Tally::new(source.is_from_provider());
        let mut log =
            Self { mapping, tally, years: None, size, passed: 0, chunks, held: Vec::new(), order: None, next: 0 };
        if options.sort || source.is_from_provider() || is_small {
            log.read_ahead(source, input)?;
        }
        Ok(log)
    }

    /// Reads all of a log that is to be sorted. That includes a provider's, if it runs newest first.
    /// A small log is read to its end so that its file is closed, since there may be thousands.
    fn read_ahead(&mut self, source: &Source, input: &Input) -> Result<(), Failure> {
        let (options, mut bytes) = (&input.options, 0);
        let is_whole = loop {
            let Some(chunk) = self.take_chunk() else { break true };
            bytes += chunk.text.len() + size_of_val(&chunk.entries[..]);
            let is_last =
                !options.keep_going && chunk.entries.iter().any(|entry| is_sure_fault(entry, options.provider_mode));
            let is_live = self.size.is_none() && !chunk.is_listed && self.held.is_empty();
            self.held.push(chunk);
            let trend = &self.tally.times;
            let may_turn = source.is_from_provider() && (trend.is_newest_first() || trend.steps() < STEPS_TO_TELL);
            match () {
                () if is_last => break true,
                () if options.sort => {}
                () if is_live || (!may_turn && bytes > 2 * BATCH_BYTES) => break false,
                () if bytes <= limits::TURNED_BYTES => {}
                () if trend.is_newest_first() => {
                    let cause = "runs newest first, and is too long to turn round unasked; add --sort";
                    return Err(Failure::at(source.place(), cause));
                }
                () => break false,
            }
        };
        let mut order = self.places(0);
        let is_turned = is_whole && source.is_from_provider() && self.tally.times.is_newest_first();
        if is_turned || options.sort {
            self.sort(&mut order, is_turned, options.provider_mode);
        }
        self.order = Some(order);
        Ok(())
    }

    /// The places of the entries in `held`, from this chunk on.
    fn places(&self, first_chunk: usize) -> Vec<(u32, u32)> {
        let chunks = self.held.iter().zip(0..).skip(first_chunk);
        chunks.flat_map(|(chunk, index)| (0..chunk.entries.len() as u32).map(move |entry| (index, entry))).collect()
    }

    /// Faults come first, in the order of the file.
    fn sort(&mut self, order: &mut [(u32, u32)], is_turned: bool, mode: Option<ProviderMode>) {
        let entry = |(chunk, entry): &(u32, u32)| &self.held[*chunk as usize].entries[*entry as usize];
        if is_turned {
            // Records within one second are reversed too, but the observations of one record keep their order.
            order.reverse();
            let same_record =
                |one: &(u32, u32), other: &(u32, u32)| one.0 == other.0 && entry(one).span == entry(other).span;
            order.chunk_by_mut(same_record).for_each(<[_]>::reverse);
        }
        order.sort_by_cached_key(|place| match entry(place) {
            entry if is_sure_fault(entry, mode) => (false, Time::DAWN, *place),
            entry => (true, entry.sort_time, (0, 0)),
        });
        self.tally.is_sorted = true;
    }

    fn take_chunk(&mut self) -> Option<Chunk> {
        let Some(mut chunk) = self.chunks.next() else {
            self.chunks = Box::new(std::iter::empty());
            return None;
        };
        self.tally.add(&mut chunk);
        Some(chunk)
    }

    /// When the next entry sorts, or `None` at the end. It may wait for input.
    #[inline]
    pub(super) fn next_sort_time(&mut self) -> Option<Time> {
        loop {
            if let Some((_, entries)) = self.current() {
                let time = entries[0].sort_time;
                let follows = self.years.as_mut().is_none_or(|years| years.follows(time));
                return if follows { Some(time) } else { self.judge_leap() };
            }
            self.passed += self.held.drain(..).map(|chunk| chunk.text.len()).sum::<usize>();
            (self.order, self.next) = (None, 0);
            let chunk = self.take_chunk()?;
            self.held.push(chunk);
        }
    }

    /// Settles the sort time of a current entry that is far ahead of those before it.
    #[cold]
    fn judge_leap(&mut self) -> Option<Time> {
        let mut order = self.order.take().unwrap_or_else(|| self.places(0));
        // The wait for a pipe's next lines may be long, but this entry would have waited for the other logs anyway.
        while order.len() <= self.next + if self.size.is_none() { 1 } else { years::ENTRIES_AHEAD } {
            let Some(chunk) = self.take_chunk() else { break };
            self.held.push(chunk);
            order.extend(self.places(self.held.len() - 1));
        }
        let time = |(chunk, entry): &(u32, u32)| self.held[*chunk as usize].entries[*entry as usize].sort_time;
        let later: Vec<_> = order[self.next + 1..].iter().take(years::ENTRIES_AHEAD).map(time).collect();
        let (chunk, entry) = order[self.next];
        self.order = Some(order);
        let entry = &mut self.held[chunk as usize].entries[entry as usize];
        entry.sort_time = self.years.as_mut()?.judge(entry, &later);
        Some(entry.sort_time)
    }

    /// The text of the chunk in hand, and its entries from the one that [`Log::next_sort_time`] gave the time of.
    #[inline]
    fn current(&self) -> Option<(&str, &[ParsedRecord])> {
        let (chunk, entry) = match &self.order {
            Some(order) => order.get(self.next).map(|(chunk, entry)| (*chunk as usize, *entry as usize))?,
            None => (0, self.next),
        };
        let chunk = self.held.get(chunk)?;
        Some((&chunk.text, chunk.entries.get(entry..).filter(|entries| !entries.is_empty())?))
    }

    /// The next entry or, if no other log can come between them, the rest of the chunk.
    #[inline]
    pub(super) fn stretch(&self, is_alone: bool) -> Stretch<'_> {
        let (text, rest) = self.current().unwrap_or_default();
        let is_alone = is_alone && self.order.is_none() && self.years.is_none();
        let entries = if is_alone { rest } else { &rest[..rest.len().min(1)] };
        let in_hand =
            || self.order.as_ref().map_or_else(|| self.held.iter().map(|chunk| chunk.entries.len()).sum(), Vec::len);
        Stretch { text, entries, rest, ends_before_wait: self.size.is_none() && self.next + entries.len() >= in_hand() }
    }

    #[inline]
    pub(super) fn advance(&mut self, entries: usize) {
        self.next += entries;
    }
}

/// A fault in an event of the other mode may never count.
fn is_sure_fault(entry: &ParsedRecord, fixed: Option<ProviderMode>) -> bool {
    entry.observation.is_err() && entry.mode.is_none_or(|mode| mode == fixed.unwrap_or(ProviderMode::Live))
}
