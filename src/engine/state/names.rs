//! Interns ids, so that the rest of the engine compares small numbers.

use std::num::NonZeroU64;

use super::numbers::Numbers;
use super::observation_ids::ObservationIds;
use super::text_list::TextList;
use crate::Observation;
use crate::model::{Field, Growth, HashedId};

const RECENT: usize = 256;

#[derive(Clone, Default)]
pub(crate) struct Names {
    pub(crate) observations: ObservationIds,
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
#[derive(Clone, Default)]
pub(crate) struct Interner {
    texts: TextList,
    numbers: Numbers,
    recent: Option<Box<RecentPlaces>>,
    /// During a rehearsal, the new texts. They have the next numbers until it ends.
    passing: Option<Vec<String>>,
}

/// By their hashes, the places in a log at which some texts were read, each with the text's number.
type RecentPlaces = [(Option<NonZeroU64>, u32); RECENT];

#[cfg(feature = "gate")]
impl Names {
    /// Turned off, it forgets all that was interned while it was on.
    pub(super) fn set_passing(&mut self, is_on: bool) {
        let Self { observations: _, receipts, captures, tickets, orders, customers, people, words } = self;
        for interner in [receipts, captures, tickets, orders, customers, people, words] {
            interner.passing = is_on.then(Vec::new);
        }
    }
}

impl Interner {
    #[inline(always)]
    pub(crate) fn intern<'t>(&mut self, id: impl Into<HashedId<'t>>) -> u32 {
        let id = id.into();
        if let (Some(recent), place @ Some(_)) = (&self.recent, id.place())
            && let (known, index) = recent[id.hash as usize % RECENT]
            && known == place
        {
            return index;
        }
        self.intern_by_text(id.text(), id.hash, id.place())
    }

    #[inline(always)]
    pub(super) fn intern_field(&mut self, observation: &Observation, field: Field) -> Option<u32> {
        Some(self.intern(observation.hashed(field)?))
    }

    #[inline(never)]
    fn intern_by_text(&mut self, text: &str, hash: u32, place: Option<NonZeroU64>) -> u32 {
        let index = match (self.look_up(text.as_bytes(), hash), &mut self.passing) {
            (Some(index), _) => index,
            (None, None) => self.add(text, hash),
            (None, Some(passing)) => return (self.texts.len() + place_among(passing, text)) as u32,
        };
        if place.is_some() {
            self.recent.get_or_insert_with(no_recent_places)[hash as usize % RECENT] = (place, index);
        }
        index
    }

    #[inline(always)]
    pub(crate) fn find<'t>(&self, id: impl Into<HashedId<'t>>) -> Option<u32> {
        let id = id.into();
        self.look_up(id.bytes(), id.hash)
    }

    pub(super) fn expect_growth(&mut self, growth: Growth) {
        self.texts.expect_growth(growth);
        growth.in_all(self.texts.len()).into_iter().for_each(|texts| self.numbers.expect(texts));
    }

    /// Numbers a text that is known to be new.
    #[inline(always)]
    fn add(&mut self, text: &str, hash: u32) -> u32 {
        let index = self.texts.push(text);
        self.numbers.add(hash, index);
        index
    }

    #[inline]
    pub(crate) fn text(&self, index: u32) -> &str {
        match (index as usize).checked_sub(self.texts.len()) {
            Some(place) => &self.passing.as_deref().unwrap_or_default()[place],
            None => self.texts.text(index),
        }
    }

    #[inline(always)]
    fn look_up(&self, text: &[u8], hash: u32) -> Option<u32> {
        self.numbers.find(
            hash,
            #[inline(always)]
            |index| self.texts.bytes(index) == text,
        )
    }

    #[inline(always)]
    pub(super) fn prefetch_slot(&self, hash: u32) {
        self.numbers.prefetch(hash, 1);
    }

    /// The number that a text with this hash is likely to have. It fetches where that text is kept.
    #[inline]
    pub(super) fn guess(&self, hash: u32) -> Option<u32> {
        self.numbers.find(hash, |_| true).inspect(|index| self.texts.prefetch_place(*index))
    }

    #[inline]
    pub(crate) fn prefetch_text(&self, index: u32) {
        self.texts.prefetch_text(index);
    }
}

#[cold]
fn no_recent_places() -> Box<RecentPlaces> {
    Box::new([(None, 0); RECENT])
}

/// Adds the text if it is not there.
#[cold]
fn place_among(texts: &mut Vec<String>, text: &str) -> usize {
    let place = texts.iter().position(|known| known == text).unwrap_or(texts.len());
    texts.extend((place == texts.len()).then(|| text.to_owned()));
    place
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
                if step % 3000 == 300 && suffix.is_empty() {
                    interner.expect_growth(Growth {
                        read: 1,
                        soon: 2,
                        whole: Some(if prefix.is_empty() { 3 } else { 20 }),
                    });
                }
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
            let numbers = texts.iter().map(|text| interner.intern_by_text(text, u32::MAX, None));
            assert!(numbers.eq(0..100));
        }
        assert_eq!(interner.look_up(b"new", u32::MAX), None);
    }
}
