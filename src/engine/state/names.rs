//! Interns ids, so that the rest of the engine compares small numbers.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::model::PagedVec;

/// Texts are kept in blocks of about this many bytes.
const BLOCK: usize = 1 << 16;
/// Slots for short texts that were interned lately.
const RECENT: usize = 512;

#[derive(Clone, Default)]
pub(crate) struct Names {
    pub(crate) observations: Interner,
    pub(crate) receipts: Interner,
    pub(crate) captures: Interner,
    pub(crate) tickets: Interner,
    pub(crate) orders: Interner,
    pub(crate) customers: Interner,
    pub(crate) people: Interner,
    /// Roles, methods, labels, attempt names and hold ids.
    pub(crate) words: Interner,
}

/// Numbers distinct texts from zero, in the order in which they are first seen.
///
/// A large table misses the cache, so two common cases avoid it. Ids often count up, as counters and
/// ULIDs do, and one that is greater than all before it must be new. And most were used a moment ago.
#[derive(Clone, Default)]
pub(crate) struct Interner {
    blocks: Vec<String>,
    spans: PagedVec<Span>,
    /// The texts that were the greatest when they came, which are therefore in order.
    ascending: PagedVec<u32>,
    greatest: Outline,
    /// The others, each with half of its hash, so that growing never reads the texts.
    table: HashTable<(u32, u32)>,
    hasher: RandomState,
    /// Empty until there have been enough calls, so that a small engine is cheap to clone.
    recent: Vec<(Outline, u32)>,
    calls: usize,
    /// During a rehearsal, the new texts. They have the next numbers until it ends.
    passing: Option<Vec<String>>,
}

impl Names {
    /// Turned off, it forgets all that was interned while it was on.
    #[cfg(feature = "gate")]
    pub(super) fn set_passing(&mut self, is_on: bool) {
        let Self { observations: _, receipts, captures, tickets, orders, customers, people, words } = self;
        for interner in [receipts, captures, tickets, orders, customers, people, words] {
            interner.passing = is_on.then(Vec::new);
        }
    }
}

#[derive(Clone, Copy)]
struct Span {
    block: u32,
    start: u16,
    /// Ids have a limit far below this type's, even once their letter case is folded.
    len: u16,
}

/// A text's length and its two ends: all of it, if it is short. Short texts sort by length first,
/// so that `o10` follows `o9`, and their outlines sort the same way.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Outline {
    len: u32,
    head: u64,
    tail: u64,
}

impl Outline {
    #[inline]
    fn of(text: &[u8]) -> Self {
        let (head, tail) = match (text.first_chunk(), text.last_chunk(), text.first_chunk(), text.last_chunk()) {
            (Some(head), Some(tail), ..) => (u64::from_be_bytes(*head), u64::from_be_bytes(*tail)),
            (.., Some(head), Some(tail)) => (u32::from_be_bytes(*head).into(), u32::from_be_bytes(*tail).into()),
            _ => (text.iter().fold(0, |head, byte| (head << 8) | u64::from(*byte)), 0),
        };
        // One more than the length, so that no text has the default outline.
        Self { len: text.len() as u32 + 1, head, tail }
    }

    fn is_whole(self) -> bool {
        self.len <= 17
    }

    /// Texts that share a slot only push each other out, so this needs no secret seed.
    fn slot(self) -> usize {
        (widen(self.head ^ self.tail.rotate_left(29)) >> 48) as usize % RECENT
    }
}

/// Spreads a hash over all 64 bits: hashbrown takes the bucket from the low ones and a tag from the high.
fn widen(hash: impl Into<u64>) -> u64 {
    hash.into().wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

impl Interner {
    #[inline]
    pub(crate) fn intern(&mut self, text: &str) -> u32 {
        let outline = Outline::of(text.as_bytes());
        match self.recent.get(outline.slot()) {
            Some((known, index)) if *known == outline => *index,
            _ => self.intern_slowly(text, outline),
        }
    }

    fn intern_slowly(&mut self, text: &str, outline: Outline) -> u32 {
        let index = match (self.find(text), &mut self.passing) {
            (Some(index), _) => index,
            (None, None) => self.add(text),
            (None, Some(passing)) => {
                let place = passing.iter().position(|known| known == text).unwrap_or(passing.len());
                passing.extend((place == passing.len()).then(|| text.to_owned()));
                return (self.spans.len() + place) as u32;
            }
        };
        self.calls += 1;
        if self.calls == 8 * RECENT {
            self.recent = vec![Default::default(); RECENT];
        }
        if let Some(slot) = self.recent.get_mut(outline.slot()).filter(|_| outline.is_whole()) {
            *slot = (outline, index);
        }
        index
    }

    #[inline]
    pub(crate) fn find(&self, text: &str) -> Option<u32> {
        if self.is_greatest(text.as_bytes()) { None } else { self.look_up(text.as_bytes()) }
    }

    /// Numbers a text that is known to be new.
    #[inline]
    pub(super) fn add(&mut self, text: &str) -> u32 {
        let is_greatest = self.is_greatest(text.as_bytes());
        if self.blocks.last().is_none_or(|block| block.len() + text.len() >= BLOCK) {
            self.blocks.push(String::with_capacity(if self.blocks.is_empty() { 0 } else { BLOCK }));
        }
        let block = self.blocks.len() - 1;
        let start = self.blocks[block].len();
        self.blocks[block].push_str(text);
        let index = self.spans.push(Span { block: block as u32, start: start as u16, len: text.len() as u16 });
        if is_greatest {
            self.ascending.push(index);
            self.greatest = Outline::of(text.as_bytes());
        } else {
            let hash = self.hash(text.as_bytes());
            self.table.insert_unique(widen(hash), (index, hash), |(_, hash)| widen(*hash));
        }
        index
    }

    #[inline]
    pub(crate) fn text(&self, index: u32) -> &str {
        let Some(&Span { block, start, len }) = self.spans.get(index) else {
            return &self.passing.as_deref().unwrap_or_default()[index as usize - self.spans.len()];
        };
        &self.blocks[block as usize][usize::from(start)..][..usize::from(len)]
    }

    #[inline]
    fn hash(&self, text: &[u8]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(text);
        hasher.finish() as u32
    }

    /// How a known text sorts against this one.
    #[inline]
    fn compare(&self, index: u32, text: &[u8]) -> Ordering {
        let Span { block, start, len } = self.spans[index];
        let known = &self.blocks[block as usize].as_bytes()[usize::from(start)..][..usize::from(len)];
        match Outline::of(text) {
            outline if outline.is_whole() || known.len() != text.len() => Outline::of(known).cmp(&outline),
            _ => known.cmp(text),
        }
    }

    #[inline(always)]
    fn is_greatest(&self, text: &[u8]) -> bool {
        match Outline::of(text) {
            outline if outline.is_whole() || outline.len != self.greatest.len => self.greatest < outline,
            _ => self.compare(self.ascending[self.ascending.len() as u32 - 1], text).is_lt(),
        }
    }

    fn look_up(&self, text: &[u8]) -> Option<u32> {
        let hash = self.hash(text);
        let same = |&(index, known): &(u32, u32)| known == hash && self.compare(index, text).is_eq();
        if let Some((index, _)) = self.table.find(widen(hash), same) {
            return Some(*index);
        }
        // From the end, in growing strides, since an id that is asked for again is seldom far back.
        let (mut low, mut high, mut stride) = (0, self.ascending.len() as u32, 1_u32);
        while low < high {
            let place = high - stride.min((high - low).div_ceil(2));
            match self.compare(self.ascending[place], text) {
                Ordering::Equal => return Some(self.ascending[place]),
                Ordering::Less => low = place + 1,
                Ordering::Greater => high = place,
            }
            stride = stride.saturating_mul(4);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn texts_of_every_length_are_numbered_like_a_map() {
        for (prefix, suffix) in
            [("", ""), ("é-", ""), ("ticket-0000-", ""), ("a-long-head-", "-and-a-long-tail"), ("\0", "\0\0\0")]
        {
            let (mut random, mut interner, mut map) =
                (fastrand::Rng::with_seed(3), Interner::default(), HashMap::new());
            for step in 0..15_000_u32 {
                let back = [0, 0, 0, random.u32(..9), random.u32(..=step)][random.usize(..5)];
                let text = format!("{prefix}{}{suffix}", step.saturating_sub(back));
                assert_eq!(interner.find(&text), map.get(&text).copied(), "{text}");
                let next = map.len() as u32;
                let index = *map.entry(text.clone()).or_insert(next);
                assert_eq!((interner.intern(&text), interner.text(index)), (index, text.as_str()));
            }
        }
    }
}
