//! A hash table of numbers, for an interner.
//!
//! An entry is in one line of the cache, which can be fetched ahead. hashbrown keeps it in two.

use prefetch_index::prefetch_index;
use wide::{CmpEq, i32x8};

use crate::model::make_ready;

const PLACES: usize = 8;
/// How many entries a bucket has on average, once all that are expected have come, and at the most.
const EXPECTED_LOAD: usize = 5;
const MOST_LOAD: usize = 6;
/// A guess at a table's size never takes it beyond this.
const MOST_EXPECTED: usize = 1 << 24;

#[derive(Clone, Default)]
pub(super) struct Numbers {
    /// An entry is in the first bucket with room, from its home on.
    buckets: Vec<Bucket>,
    /// For all the entries that are expected.
    larger: Vec<Bucket>,
}

/// It fills from the front. All its places are compared at once, since a branch on each would be hard to predict.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bucket {
    /// Each is a hash with its lowest bit set. Zero is free.
    marks: [i32; PLACES],
    numbers: [u32; PLACES],
}

impl Numbers {
    pub(super) fn with_room(entries: usize) -> Self {
        Self { buckets: vec![Bucket::default(); entries / EXPECTED_LOAD], larger: Vec::new() }
    }

    /// The first number with this hash that `is_sought`.
    #[inline(always)]
    pub(super) fn find(&self, hash: u32, is_sought: impl Fn(u32) -> bool) -> Option<u32> {
        let mut place = self.home(hash);
        loop {
            let bucket = self.buckets.get(place)?;
            let mut alike = bucket.places_of(mark(hash));
            while let Some(number) = bucket.numbers.get(alike.trailing_zeros() as usize) {
                if is_sought(*number) {
                    return Some(*number);
                }
                alike &= alike - 1;
            }
            if bucket.marks[PLACES - 1] == 0 {
                return None;
            }
            place = self.after(place);
        }
    }

    /// Numbers must be added in order, from zero.
    #[inline(always)]
    pub(super) fn add(&mut self, hash: u32, number: u32) {
        if number as usize >= self.buckets.len() * MOST_LOAD {
            self.move_to(Vec::with_capacity((2 * self.buckets.len()).max(1)));
        }
        self.put(hash, number);
    }

    /// Has room made ready for so many entries, and moves there at the next call.
    pub(super) fn expect(&mut self, entries: usize) {
        let (ready, entries) = (std::mem::take(&mut self.larger), entries.min(MOST_EXPECTED));
        if ready.capacity() > self.buckets.len() {
            self.move_to(ready);
        }
        if entries > self.buckets.len() * MOST_LOAD {
            self.larger = Vec::with_capacity(entries / EXPECTED_LOAD);
            make_ready(&self.larger, self.larger.capacity());
        }
    }

    /// Fetches so many buckets, from the one where a search starts.
    #[inline(always)]
    pub(super) fn prefetch(&self, hash: u32, buckets: usize) {
        (0..buckets).for_each(|further| prefetch_index(&self.buckets, self.home(hash) + further));
    }

    #[inline(always)]
    fn put(&mut self, hash: u32, number: u32) {
        let mut place = self.home(hash);
        loop {
            let bucket = &mut self.buckets[place];
            if let free @ ..PLACES = bucket.places_of(0).trailing_zeros() as usize {
                return (bucket.marks[free], bucket.numbers[free]) = (mark(hash), number);
            }
            place = self.after(place);
        }
    }

    /// Homes are in the order of their hashes, so growing reads and writes memory in order.
    #[inline(always)]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash | 1) * self.buckets.len() as u64) >> 32) as usize
    }

    #[inline(always)]
    fn after(&self, place: usize) -> usize {
        if place + 1 == self.buckets.len() { 0 } else { place + 1 }
    }

    #[cold]
    fn move_to(&mut self, mut larger: Vec<Bucket>) {
        larger.resize(larger.capacity(), Bucket::default());
        for Bucket { marks, numbers } in std::mem::replace(&mut self.buckets, larger) {
            let taken = marks.into_iter().zip(numbers).take_while(|(mark, _)| *mark != 0);
            taken.for_each(|(mark, number)| self.put(mark.cast_unsigned(), number));
        }
    }
}

impl Bucket {
    /// A bit for each place that has this mark.
    #[inline(always)]
    fn places_of(&self, mark: i32) -> u32 {
        i32x8::new(self.marks).cmp_eq(i32x8::splat(mark)).move_mask().cast_unsigned()
    }
}

#[inline(always)]
fn mark(hash: u32) -> i32 {
    hash.cast_signed() | 1
}
