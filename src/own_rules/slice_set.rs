//! Numbers distinct slices from zero, with no allocation for each.

use std::hash::{Hash, Hasher};

use hashbrown::HashTable;

use crate::model::keyed_hasher;

#[derive(Clone, Default)]
pub(super) struct SliceSet<T> {
    items: Vec<T>,
    /// Where each slice ends in `items`.
    ends: Vec<usize>,
    /// The length of every slice, while they all have one. Keys do, and finding one then reads less memory.
    width: Option<usize>,
    /// Each slice's number, with half of its hash, so that growing never reads the slices.
    table: HashTable<(u32, u32)>,
}

fn hash_of<T: Hash>(slice: &[T]) -> u32 {
    let mut hasher = keyed_hasher();
    slice.hash(&mut hasher);
    hasher.finish() as u32
}

/// Spreads a hash over all 64 bits: hashbrown takes the bucket from the low ones and a tag from the high.
fn widen(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

impl<T: Copy + Eq + Hash> SliceSet<T> {
    pub(super) fn get(&self, number: u32) -> &[T] {
        let number = number as usize;
        match self.width {
            Some(width) => &self.items[number * width..][..width],
            None => &self.items[number.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[number]],
        }
    }

    pub(super) fn find(&self, slice: &[T]) -> Option<u32> {
        if self.ends.is_empty() { None } else { self.find_hashed(slice, hash_of(slice)) }
    }

    /// The slice's number, and whether it is new.
    pub(super) fn insert(&mut self, slice: &[T]) -> (u32, bool) {
        let hash = hash_of(slice);
        if let Some(number) = self.find_hashed(slice, hash) {
            return (number, false);
        }
        let number = self.ends.len() as u32;
        self.width = Some(slice.len()).filter(|width| number == 0 || self.width == Some(*width));
        self.items.extend_from_slice(slice);
        self.ends.push(self.items.len());
        self.table.insert_unique(widen(hash), (number, hash), |(_, hash)| widen(*hash));
        (number, true)
    }

    fn find_hashed(&self, slice: &[T], hash: u32) -> Option<u32> {
        let is_same = |&(number, known): &(u32, u32)| known == hash && self.get(number) == slice;
        self.table.find(widen(hash), is_same).map(|(number, _)| *number)
    }
}
