//! Texts that are kept end to end, and known by their numbers.

use prefetch_index::prefetch_index;

use crate::model::{Growth, List, prefetch_room};

#[derive(Clone, Default)]
pub(super) struct TextList {
    all: String,
    spans: List<Span>,
}

/// A text's start, and its length in the low 16 bits.
/// Ids have a limit far below that, even once their letter case is folded.
#[derive(Clone, Copy)]
struct Span(u64);

impl TextList {
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.spans.len()
    }

    pub(super) fn expect_growth(&mut self, growth: Growth) {
        growth.make_room_for_text(&mut self.all);
        self.spans.expect_growth(growth);
    }

    #[inline(always)]
    pub(super) fn push(&mut self, text: &str) -> u32 {
        let index = self.spans.push(Span::new(self.all.len(), text.len()));
        prefetch_room(self.all.as_bytes());
        self.all.push_str(text);
        index
    }

    #[inline]
    pub(super) fn text(&self, index: u32) -> &str {
        let (start, len) = self.spans[index].parts();
        self.all.split_at(start).1.split_at(len).0
    }

    #[inline(always)]
    pub(super) fn bytes(&self, index: u32) -> &[u8] {
        self.at(self.spans[index])
    }

    /// The number of the first text that is not `is_before`, in a list that has all those first.
    pub(super) fn partition_point(&self, is_before: impl Fn(&[u8]) -> bool) -> u32 {
        self.spans.partition_point(|span| is_before(self.at(*span)))
    }

    /// Fetches where the text is kept.
    #[inline]
    pub(super) fn prefetch_place(&self, index: u32) {
        self.spans.prefetch(index);
    }

    #[inline]
    pub(super) fn prefetch_text(&self, index: u32) {
        let bytes = self.bytes(index);
        [0, bytes.len()].into_iter().for_each(|place| prefetch_index(bytes, place));
    }

    #[inline(always)]
    fn at(&self, span: Span) -> &[u8] {
        let (start, len) = span.parts();
        &self.all.as_bytes()[start..][..len]
    }
}

impl Span {
    #[inline(always)]
    fn new(start: usize, len: usize) -> Self {
        Self((start as u64) << 16 | len as u64)
    }

    /// The start and the length.
    #[inline(always)]
    fn parts(self) -> (usize, usize) {
        ((self.0 >> 16) as usize, usize::from(self.0 as u16))
    }
}
