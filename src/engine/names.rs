//! Interns ids, so that the rest of the engine compares small numbers.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::pages::Pages;

/// Texts are kept in blocks of about this many bytes.
const BLOCK: usize = 1 << 16;

#[derive(Clone, Default)]
pub(crate) struct Names {
    pub(crate) observations: SerialInterner,
    pub(crate) receipts: SerialInterner,
    pub(crate) tickets: Interner,
    pub(crate) orders: Interner,
    pub(crate) customers: Interner,
    pub(crate) people: Interner,
    /// Roles, methods, labels, attempt names and hold ids.
    pub(crate) words: Interner,
}

/// Numbers distinct texts from zero, in the order in which they are first seen.
#[derive(Clone, Default)]
pub(crate) struct Interner {
    blocks: Vec<String>,
    spans: Pages<Span>,
    /// Each index with half of its text's hash, so that growing never reads the texts.
    table: HashTable<(u32, u32)>,
    hasher: RandomState,
}

/// An interner for ids that are mostly new and often count up, as counters and ULIDs do.
/// One that is greater than all before it must be new, and costs no probe of a table too large for the cache.
#[derive(Clone, Default)]
pub(crate) struct SerialInterner {
    /// Every text, and a table of those that were not the greatest when they came.
    all: Interner,
    /// The others, which are in order.
    ascending: Pages<u32>,
}

#[derive(Clone, Copy)]
struct Span {
    block: u32,
    start: u16,
    /// Ids have a limit far below this type's, even once their letter case is folded.
    len: u16,
}

/// hashbrown takes the bucket from the low bits and a tag from the high ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

impl Interner {
    #[inline]
    pub(crate) fn intern(&mut self, text: &str) -> u32 {
        let hash = self.hash(text);
        self.find_hashed(text, hash).unwrap_or_else(|| self.insert(text, hash))
    }

    #[inline]
    pub(crate) fn find(&self, text: &str) -> Option<u32> {
        self.find_hashed(text, self.hash(text))
    }

    #[inline]
    pub(crate) fn text(&self, index: u32) -> &str {
        let Span { block, start, len } = self.spans[index];
        &self.blocks[block as usize][usize::from(start)..][..usize::from(len)]
    }

    #[inline]
    fn bytes(&self, index: u32) -> &[u8] {
        let Span { block, start, len } = self.spans[index];
        &self.blocks[block as usize].as_bytes()[usize::from(start)..][..usize::from(len)]
    }

    #[inline]
    fn hash(&self, text: &str) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(text.as_bytes());
        hasher.finish() as u32
    }

    #[inline]
    fn find_hashed(&self, text: &str, hash: u32) -> Option<u32> {
        let same = |&(index, known): &(u32, u32)| known == hash && self.bytes(index) == text.as_bytes();
        self.table.find(widen(hash), same).map(|(index, _)| *index)
    }

    fn insert(&mut self, text: &str, hash: u32) -> u32 {
        let index = self.store(text);
        self.table.insert_unique(widen(hash), (index, hash), |(_, hash)| widen(*hash));
        index
    }

    #[inline]
    fn store(&mut self, text: &str) -> u32 {
        if self.blocks.last().is_none_or(|block| block.len() + text.len() >= BLOCK) {
            self.blocks.push(String::with_capacity(if self.blocks.is_empty() { 0 } else { BLOCK }));
        }
        let block = self.blocks.len() - 1;
        let start = self.blocks[block].len();
        self.blocks[block].push_str(text);
        self.spans.push(Span { block: block as u32, start: start as u16, len: text.len() as u16 })
    }
}

impl SerialInterner {
    #[inline]
    pub(crate) fn intern(&mut self, text: &str) -> u32 {
        if self.is_greatest(text) {
            let index = self.all.store(text);
            self.ascending.push(index);
            return index;
        }
        self.find(text).unwrap_or_else(|| self.all.insert(text, self.all.hash(text)))
    }

    #[inline]
    pub(crate) fn find(&self, text: &str) -> Option<u32> {
        if self.is_greatest(text) { None } else { self.all.find(text).or_else(|| self.search(text)) }
    }

    pub(crate) fn text(&self, index: u32) -> &str {
        self.all.text(index)
    }

    /// Shorter texts come first, so that `o10` follows `o9`.
    #[inline]
    fn compare(&self, place: u32, text: &str) -> std::cmp::Ordering {
        let known = self.all.bytes(self.ascending[place]);
        known.len().cmp(&text.len()).then_with(|| known.cmp(text.as_bytes()))
    }

    #[inline]
    fn is_greatest(&self, text: &str) -> bool {
        (self.ascending.len() as u32).checked_sub(1).is_none_or(|last| self.compare(last, text).is_lt())
    }

    /// From the end, in growing strides, since an id that is out of order is seldom far out.
    fn search(&self, text: &str) -> Option<u32> {
        let (mut low, mut high, mut stride) = (0, self.ascending.len() as u32, 1_u32);
        while low < high {
            let place = high - stride.min((high - low).div_ceil(2));
            match self.compare(place, text) {
                std::cmp::Ordering::Equal => return Some(self.ascending[place]),
                std::cmp::Ordering::Less => low = place + 1,
                std::cmp::Ordering::Greater => high = place,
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
    fn a_serial_interner_numbers_texts_like_a_map() {
        let (mut random, mut interner, mut map) =
            (fastrand::Rng::with_seed(3), SerialInterner::default(), HashMap::new());
        for step in 0..40_000_u32 {
            let back = [0, 0, 0, random.u32(..9), random.u32(..=step)][random.usize(..5)];
            let text = format!("é-{}", step.saturating_sub(back));
            assert_eq!(interner.find(&text), map.get(&text).copied(), "{text}");
            let next = map.len() as u32;
            let index = *map.entry(text.clone()).or_insert(next);
            assert_eq!((interner.intern(&text), interner.text(index)), (index, text.as_str()));
        }
    }
}
