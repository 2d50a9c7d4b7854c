//! Interns ids, so that the rest of the engine compares small numbers.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

#[derive(Clone, Default)]
pub(crate) struct Names {
    pub(crate) observations: Interner,
    pub(crate) tickets: Interner,
    pub(crate) orders: Interner,
    pub(crate) customers: Interner,
    pub(crate) people: Interner,
    pub(crate) receipts: Interner,
    /// Roles, methods, labels, attempt names and hold ids.
    pub(crate) words: Interner,
}

/// Numbers distinct texts from zero, in the order in which they are first seen.
#[derive(Clone, Default)]
pub(crate) struct Interner {
    texts: String,
    ends: Vec<usize>,
    /// Each index with half of its text's hash, so that growing never reads the texts.
    table: HashTable<(u32, u32)>,
    hasher: RandomState,
}

/// hashbrown takes the bucket from the low bits and a tag from the high ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

fn text_at<'t>(texts: &'t str, ends: &[usize], index: u32) -> &'t str {
    let index = index as usize;
    &texts[index.checked_sub(1).map_or(0, |before| ends[before])..ends[index]]
}

impl Interner {
    #[inline]
    pub(crate) fn intern(&mut self, text: &str) -> u32 {
        let hash = self.hasher.hash_one(text) as u32;
        let Self { texts, ends, table, .. } = self;
        let same = |&(index, known): &(u32, u32)| known == hash && text_at(texts, ends, index) == text;
        match table.entry(widen(hash), same, |(_, hash)| widen(*hash)) {
            Entry::Occupied(known) => known.get().0,
            Entry::Vacant(free) => {
                let index = ends.len() as u32;
                texts.push_str(text);
                ends.push(texts.len());
                free.insert((index, hash));
                index
            }
        }
    }

    #[inline]
    pub(crate) fn find(&self, text: &str) -> Option<u32> {
        let hash = self.hasher.hash_one(text) as u32;
        self.table.find(widen(hash), |&(index, known)| known == hash && self.text(index) == text).map(|found| found.0)
    }

    #[inline]
    pub(crate) fn text(&self, index: u32) -> &str {
        text_at(&self.texts, &self.ends, index)
    }
}
