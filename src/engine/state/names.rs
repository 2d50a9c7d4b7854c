//! Interns ids, so that the rest of the engine compares small numbers.

use std::hint::black_box;

use crate::Observation;
use crate::model::{Field, HashedId, PagedVec};

/// Texts are kept in blocks of about this many bytes.
const BLOCK: usize = 1 << 16;
const FIRST_SLOTS: usize = 8;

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
/// The table keeps each entry in one place, which [`Names::prefetch`] can read ahead. hashbrown's keeps it in two.
#[derive(Clone, Default)]
pub(crate) struct Interner {
    blocks: Vec<String>,
    spans: PagedVec<Span>,
    /// A text is in the first free slot from its home on. There are none, or a power of two.
    slots: Vec<Slot>,
    /// During a rehearsal, the new texts. They have the next numbers until it ends.
    passing: Option<Vec<String>>,
}

#[derive(Clone, Copy)]
struct Span {
    block: u32,
    start: u16,
    /// Ids have a limit far below this type's, even once their letter case is folded.
    len: u16,
}

/// A text's hash in the high half, and one more than its number in the low. Zero is free.
type Slot = u64;

impl Names {
    /// Brings into the cache what these observations will look up. Read together, the waits for memory overlap.
    #[inline]
    pub(crate) fn prefetch<'o>(&self, upcoming: impl Iterator<Item = &'o Observation> + Clone) {
        let mut read = 0;
        for observation in upcoming.clone() {
            read ^= Slot::from(observation.touch_texts())
                ^ self.observations.at_home(observation.hash_of_id())
                ^ self.tickets.at_home(observation.hash_of(Field::Ticket))
                ^ self.orders.at_home(observation.hash_of(Field::Order))
                ^ self.customers.at_home(observation.hash_of(Field::Customer))
                ^ self.receipts.at_home(observation.hash_of(Field::Receipt));
        }
        // Other known ids were used a moment ago, but a customer seldom was.
        for customer in upcoming.filter_map(|observation| observation.hashed(Field::Customer)) {
            let known = (self.customers.at_home(customer.hash) as u32).checked_sub(1);
            read ^= known.and_then(|known| self.customers.bytes(known).first()).map_or(0, |byte| Slot::from(*byte));
        }
        black_box(read);
    }

    /// Turned off, it forgets all that was interned while it was on.
    #[cfg(feature = "gate")]
    pub(super) fn set_passing(&mut self, is_on: bool) {
        let Self { observations: _, receipts, captures, tickets, orders, customers, people, words } = self;
        for interner in [receipts, captures, tickets, orders, customers, people, words] {
            interner.passing = is_on.then(Vec::new);
        }
    }
}

impl Interner {
    #[inline]
    pub(crate) fn intern<'t>(&mut self, id: impl Into<HashedId<'t>>) -> u32 {
        let id = id.into();
        match (self.look_up(id), &mut self.passing) {
            (Some(index), _) => index,
            (None, None) => self.add(id),
            (None, Some(passing)) => {
                let place = passing.iter().position(|known| known == id.text).unwrap_or(passing.len());
                passing.extend((place == passing.len()).then(|| id.text.to_owned()));
                (self.spans.len() + place) as u32
            }
        }
    }

    #[inline]
    pub(crate) fn find<'t>(&self, id: impl Into<HashedId<'t>>) -> Option<u32> {
        self.look_up(id.into())
    }

    /// Numbers a text that is known to be new.
    pub(super) fn add(&mut self, HashedId { text, hash }: HashedId) -> u32 {
        if self.blocks.last().is_none_or(|block| block.len() + text.len() >= BLOCK) {
            self.blocks.push(String::with_capacity(if self.blocks.is_empty() { 0 } else { BLOCK }));
        }
        let block = self.blocks.len() - 1;
        let start = self.blocks[block].len();
        self.blocks[block].push_str(text);
        let index = self.spans.push(Span { block: block as u32, start: start as u16, len: text.len() as u16 });
        if self.spans.len() > self.slots.len() / 8 * 5 {
            self.grow();
        }
        self.place(Slot::from(hash) << 32 | Slot::from(index + 1));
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
    fn look_up(&self, HashedId { text, hash }: HashedId) -> Option<u32> {
        let mut place = self.home(hash);
        loop {
            let slot = *self.slots.get(place)?;
            let index = (slot as u32).checked_sub(1)?;
            if (slot >> 32) as u32 == hash && self.bytes(index) == text.as_bytes() {
                return Some(index);
            }
            place = (place + 1) & (self.slots.len() - 1);
        }
    }

    #[inline]
    fn bytes(&self, index: u32) -> &[u8] {
        let Span { block, start, len } = self.spans[index];
        &self.blocks[block as usize].as_bytes()[usize::from(start)..][..usize::from(len)]
    }

    /// Homes are in the order of their hashes, so growing reads and writes memory in order.
    #[inline]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize
    }

    #[inline]
    fn at_home(&self, hash: u32) -> Slot {
        self.slots.get(self.home(hash)).copied().unwrap_or_default()
    }

    #[inline]
    fn place(&mut self, slot: Slot) {
        let mut place = self.home((slot >> 32) as u32);
        while self.slots[place] != 0 {
            place = (place + 1) & (self.slots.len() - 1);
        }
        self.slots[place] = slot;
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![0; FIRST_SLOTS.max(2 * self.slots.len())];
        let old = std::mem::replace(&mut self.slots, larger);
        old.into_iter().filter(|slot| *slot != 0).for_each(|slot| self.place(slot));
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
                assert_eq!(interner.find(&*text), map.get(&text).copied(), "{text}");
                let next = map.len() as u32;
                let index = *map.entry(text.clone()).or_insert(next);
                assert_eq!((interner.intern(&*text), interner.text(index)), (index, text.as_str()));
            }
        }
    }

    #[test]
    fn texts_with_one_hash_stay_apart_where_the_table_wraps_round() {
        let (mut interner, texts) = (Interner::default(), (0..100).map(|it| it.to_string()).collect::<Vec<_>>());
        for _ in 0..2 {
            let numbers = texts.iter().map(|text| interner.intern(HashedId { text, hash: u32::MAX }));
            assert!(numbers.eq(0..100));
        }
        assert_eq!(interner.find(HashedId { text: "new", hash: u32::MAX }), None);
    }
}
