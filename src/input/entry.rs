//! The entries of a log, once they are parsed.

use std::ops::Range;

use crate::mapping::ProviderMode;
use prefetch_index::prefetch_index_nta;

use crate::engine::LOOK_AHEAD;
use crate::model::{CACHE_LINE, Growth, Time, prefetch_passing};
use crate::{Engine, Error, Observation};

/// Most native records fit in this many lines of the cache.
const USUAL_RECORD_LINES: usize = 4;
/// To judge this many observations takes about as long as to fetch from another core.
const NEAR: usize = 8;

/// An observation, or the fault of a record.
pub(super) struct ParsedRecord {
    pub(super) line: u64,
    pub(super) span: Range<usize>,
    pub(super) observation: Result<Observation, Box<Error>>,
    pub(super) received_at: Option<Time>,
    /// The entry of the mapping that made it.
    pub(super) mapped_by: Option<u32>,
    pub(super) mode: Option<ProviderMode>,
    /// False for all but the first observation of a provider's event.
    pub(super) starts_item: bool,
    /// The time by which it is sorted and merged. An entry with no time takes that of the one before.
    /// Until the chunk is parsed it is [`Time::DAWN`], or the record's time if the observation was backdated.
    pub(super) sort_time: Time,
}

impl ParsedRecord {
    #[inline(always)]
    pub(super) fn new(line: u64, span: Range<usize>, observation: Result<Observation, Box<Error>>) -> Self {
        let sort_time = Time::DAWN;
        Self { line, span, observation, received_at: None, mapped_by: None, mode: None, starts_item: true, sort_time }
    }
}

/// What is likely to come next in a log.
#[derive(Clone, Copy, Default)]
pub(crate) struct Upcoming<'c> {
    /// The text that the entries are in.
    pub(super) text: &'c str,
    /// Those after the one in hand.
    pub(super) entries: &'c [ParsedRecord],
    /// Now and then in a long log.
    pub(crate) growth: Option<Growth>,
}

impl Upcoming<'_> {
    /// Makes it quicker to judge, for an engine that has seen only this log.
    #[inline(always)]
    pub(crate) fn prepare(self, engine: &mut Engine) {
        if let Some(growth) = self.growth {
            engine.expect_growth(growth);
        }
        self.prefetch(engine);
    }

    /// The part of [`Upcoming::prepare`] that suits any engine. What one held before does not grow with the log.
    #[inline(always)]
    pub(crate) fn prefetch(self, engine: &mut Engine) {
        // Another core wrote the entries and the text.
        prefetch_passing(self.entries, LOOK_AHEAD + NEAR);
        if let Some(ParsedRecord { span, .. }) = self.entries.get(NEAR) {
            (0..USUAL_RECORD_LINES).for_each(|line| prefetch_index_nta(self.text, span.start + CACHE_LINE * line));
        }
        engine.prefetch(move |ahead| self.entries.get(ahead)?.observation.as_ref().ok());
    }
}
