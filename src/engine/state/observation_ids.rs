//! The ids of observations, by their places in the log.
//!
//! Many logs have ids that ascend, such as sequence numbers. While they do, the list itself is sorted and needs no table.

use super::numbers::Numbers;
use super::text_list::TextList;
use crate::model::{Growth, HashedId};

/// One search of a long list takes about as long as to put so many ids in a table.
const IDS_PER_SEARCH: usize = 128;

#[derive(Clone, Default)]
pub(crate) struct ObservationIds {
    texts: TextList,
    /// None until a new id comes out of order, or known ones have come so often that it pays.
    numbers: Option<Numbers>,
    searches: usize,
}

/// Shorter ids come first, so that `e9` is before `e10`.
#[inline(always)]
fn is_before(one: &[u8], other: &[u8]) -> bool {
    (one.len(), one) < (other.len(), other)
}

impl ObservationIds {
    #[inline(always)]
    pub(crate) fn find<'t>(&self, id: impl Into<HashedId<'t>>) -> Option<u32> {
        let id = id.into();
        match &self.numbers {
            Some(numbers) => numbers.find(
                id.hash,
                #[inline(always)]
                |index| self.texts.bytes(index) == id.bytes(),
            ),
            None if self.ends_before(id.bytes()) => None,
            None => self.search(id.bytes()),
        }
    }

    /// As [`ObservationIds::find`]. If the id is new, it may be the next that is added.
    #[inline(always)]
    pub(super) fn admit(&mut self, id: HashedId) -> Option<u32> {
        match self.numbers {
            Some(_) => self.find(id),
            None if self.ends_before(id.bytes()) => None,
            None => self.admit_out_of_order(id.bytes()),
        }
    }

    /// The id must have been admitted as new since the last one was added.
    #[inline(always)]
    pub(super) fn add(&mut self, id: HashedId) {
        debug_assert!(self.numbers.is_some() || self.ends_before(id.bytes()));
        let index = self.texts.push(id.text());
        if let Some(numbers) = &mut self.numbers {
            numbers.add(id.hash, index);
        }
    }

    #[inline]
    pub(crate) fn text(&self, index: u32) -> &str {
        self.texts.text(index)
    }

    pub(super) fn expect_growth(&mut self, growth: Growth) {
        self.texts.expect_growth(growth);
        if let (Some(numbers), Some(ids)) = (&mut self.numbers, growth.in_all(self.texts.len())) {
            numbers.expect(ids);
        }
    }

    /// The search for a new id often goes beyond its first bucket.
    #[inline(always)]
    pub(super) fn prefetch(&self, hash: u32) {
        self.numbers.iter().for_each(|numbers| numbers.prefetch(hash, 2));
    }

    #[inline(always)]
    fn ends_before(&self, id: &[u8]) -> bool {
        (self.texts.len() as u32).checked_sub(1).is_none_or(|last| is_before(self.texts.bytes(last), id))
    }

    /// For an id that is not after the last one.
    #[inline(never)]
    fn search(&self, id: &[u8]) -> Option<u32> {
        Some(self.texts.partition_point(|known| is_before(known, id))).filter(|index| self.texts.bytes(*index) == id)
    }

    #[cold]
    fn admit_out_of_order(&mut self, id: &[u8]) -> Option<u32> {
        let found = self.search(id);
        self.searches += 1;
        if found.is_none() || self.searches > self.texts.len() / IDS_PER_SEARCH {
            let numbers = self.numbers.insert(Numbers::with_room(self.texts.len()));
            for index in 0..self.texts.len() as u32 {
                numbers.add(HashedId::from(self.texts.text(index)).hash, index);
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    fn add_new(ids: &mut ObservationIds, id: &str) {
        assert_eq!(ids.admit(id.into()), None, "{id}");
        ids.add(id.into());
    }

    #[test]
    fn ids_are_found_like_a_map_before_and_after_one_comes_out_of_order() {
        for (prefix, first_stray) in [("", 1), ("é-", 2), ("a-head-of-some-length:", 700), ("e", 1500), ("\0", 2000)] {
            let (mut random, mut ids, mut map) =
                (fastrand::Rng::with_seed(3), ObservationIds::default(), HashMap::new());
            for step in 0..2000 {
                let is_stray = step == first_stray || (step > first_stray && random.bool());
                let id = format!("{prefix}{}", if is_stray { 2 * step + 1 } else { 2 * step + 10 });
                for sought in [id.clone(), format!("{prefix}{}", random.u32(..2 * step + 20)), String::new()] {
                    assert_eq!(ids.find(&*sought), map.get(&sought).copied(), "{sought}");
                }
                add_new(&mut ids, &id);
                assert_eq!((ids.find(&*id), ids.text(step)), (Some(step), id.as_str()));
                assert_eq!(ids.numbers.is_some(), step >= first_stray);
                map.insert(id, step);
            }
        }
    }

    #[test]
    fn a_few_redeliveries_need_no_table_and_many_get_one() {
        let (mut ids, count) = (ObservationIds::default(), 10 * IDS_PER_SEARCH as u32);
        (0..count).for_each(|number| add_new(&mut ids, &format!("o{number}")));
        for (earlier, number) in [0, count - 1].into_iter().chain(1..count).enumerate() {
            assert_eq!(ids.admit(format!("o{number}").as_str().into()), Some(number));
            assert_eq!(ids.numbers.is_some(), earlier >= 10);
        }
    }
}
