//! Sums over "every date from here on", in O(log n), for dates in any order and entries that are later removed.
//!
//! Most ledgers are short, and seldom used. Such a one is a chain from its latest entry back, so a new entry goes
//! where the last one of any ledger went, which is in the cache. A long ledger is a [`SumTree`].

use std::ops::Add;

use super::sum_tree::{Key, Keys, SumTree};
use super::{Growth, List, Time};

/// A ledger that gets more entries than this is a tree from then on.
const LONGEST_CHAIN: u32 = 15;
const TREE: u32 = u32::MAX;

/// The entries of many ledgers. A `Sum` may be anything whose `+` ignores order, such as a count or a maximum.
#[derive(Clone)]
pub(crate) struct WindowSums<Weight, Sum> {
    links: List<Link<Weight>>,
    /// The places of the links that no chain has.
    free: Vec<u32>,
    trees: Vec<SumTree<Weight, Sum>>,
}

/// One of the ledgers, for its owner to keep. With the latest date here, old entries seldom need to be read.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    latest: Time,
    /// That of its first link, or of its tree.
    place: u32,
    /// That of its chain, or [`TREE`].
    length: u32,
}

/// An entry. Its date is in the [`Window`] that leads to it.
#[derive(Clone, Copy)]
struct Link<Weight> {
    number: u32,
    weight: Weight,
    earlier: Window,
}

/// The numbers of a ledger's entries from some date on, latest first.
pub(crate) struct Entries<'w> {
    start: Time,
    rest: Rest<'w>,
}

enum Rest<'w> {
    Chain(&'w dyn Links, Window),
    Tree(Keys<'w>),
}

/// Links without their weights, so that [`Entries`] has one type.
trait Links {
    fn number_and_earlier(&self, place: u32) -> (u32, Window);
}

impl<Weight, Sum> Default for WindowSums<Weight, Sum> {
    fn default() -> Self {
        Self { links: List::default(), free: Vec::new(), trees: Vec::new() }
    }
}

impl Default for Window {
    fn default() -> Self {
        Self { latest: Time::DAWN, place: 0, length: 0 }
    }
}

impl Window {
    #[inline(always)]
    fn reaches(self, start: Time) -> bool {
        self.length > 0 && self.latest >= start
    }
}

impl<Weight: Copy, Sum: Copy + Default + From<Weight> + Add<Output = Sum>> WindowSums<Weight, Sum> {
    pub(crate) fn expect_growth(&mut self, growth: Growth) {
        self.links.expect_growth(growth);
    }

    #[inline]
    pub(crate) fn insert(&mut self, ledger: &mut Window, key: Key, weight: Weight) {
        if ledger.length < LONGEST_CHAIN {
            return *ledger = self.with(*ledger, key, weight);
        }
        if ledger.length != TREE {
            *ledger = self.tree_from(*ledger);
        }
        self.trees[ledger.place as usize].insert(key, weight);
        ledger.latest = ledger.latest.max(key.0);
    }

    #[inline]
    pub(crate) fn remove(&mut self, ledger: &mut Window, key: Key) {
        if ledger.length != TREE {
            return *ledger = self.without(*ledger, key);
        }
        let tree = &mut self.trees[ledger.place as usize];
        tree.remove(key);
        ledger.latest = tree.latest();
    }

    /// The sum of the entries dated `start` or later, but for `left_out`, which need not be among them.
    #[inline]
    pub(crate) fn sum_since(&self, mut ledger: Window, start: Time, left_out: Option<Key>) -> Sum {
        let mut sum = Sum::default();
        while ledger.reaches(start) {
            if ledger.length == TREE {
                return self.trees[ledger.place as usize].sum_since(start, left_out);
            }
            let Link { number, weight, earlier } = self.links[ledger.place];
            if left_out != Some((ledger.latest, number)) {
                sum = sum + weight.into();
            }
            ledger = earlier;
        }
        sum
    }

    pub(crate) fn entries_since(&self, ledger: Window, start: Time) -> Entries<'_> {
        let rest = match ledger.length {
            TREE => Rest::Tree(self.trees[ledger.place as usize].keys()),
            _ => Rest::Chain(&self.links, ledger),
        };
        Entries { start, rest }
    }

    #[inline(always)]
    fn with(&mut self, chain: Window, (date, number): Key, weight: Weight) -> Window {
        let length = chain.length + 1;
        if chain.reaches(date) && (chain.latest, self.links[chain.place].number) > (date, number) {
            self.insert_behind(chain.place, (date, number), weight);
            return Window { length, ..chain };
        }
        let link = Link { number, weight, earlier: chain };
        let reused = self.free.pop().inspect(|place| self.links[*place] = link);
        Window { latest: date, place: reused.unwrap_or_else(|| self.links.push(link)), length }
    }

    #[inline(never)]
    fn insert_behind(&mut self, place: u32, key: Key, weight: Weight) {
        self.links[place].earlier = self.with(self.links[place].earlier, key, weight);
    }

    fn without(&mut self, chain: Window, key: Key) -> Window {
        if !chain.reaches(key.0) {
            return chain;
        }
        let Link { number, earlier, .. } = self.links[chain.place];
        if (chain.latest, number) == key {
            self.free.push(chain.place);
            return earlier;
        }
        let earlier = self.without(earlier, key);
        self.links[chain.place].earlier = earlier;
        Window { length: earlier.length + 1, ..chain }
    }

    #[cold]
    fn tree_from(&mut self, chain: Window) -> Window {
        let (mut tree, mut rest) = (SumTree::new(), chain);
        while rest.length > 0 {
            let Link { number, weight, earlier } = self.links[rest.place];
            tree.insert((rest.latest, number), weight);
            self.free.push(rest.place);
            rest = earlier;
        }
        self.trees.push(tree);
        Window { place: self.trees.len() as u32 - 1, length: TREE, ..chain }
    }
}

impl<Weight> Links for List<Link<Weight>> {
    fn number_and_earlier(&self, place: u32) -> (u32, Window) {
        (self[place].number, self[place].earlier)
    }
}

impl Iterator for Entries<'_> {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        match &mut self.rest {
            Rest::Tree(keys) => keys.next().filter(|(date, _)| *date >= self.start).map(|(_, number)| number),
            Rest::Chain(links, chain) => chain.reaches(self.start).then(|| {
                let number;
                (number, *chain) = links.number_and_earlier(chain.place);
                number
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The ledgers grow, shrink to nothing and grow again, with dates at random, rising and falling.
    /// Two become trees of three levels. Of seventy, some stay chains and some do not.
    #[test]
    fn sums_and_entries_match_a_plain_list() {
        for (count, (spread, drift)) in
            [2, 70].into_iter().flat_map(|it| [(50, 0), (3, 0), (3, 1), (3, -1)].map(|way| (it, way)))
        {
            let (mut random, mut ledgers) = (fastrand::Rng::with_seed(7), vec![Window::default(); count + 1]);
            let (mut sums, mut list) = (WindowSums::<i64, i128>::default(), Vec::<(usize, Key, i64)>::new());
            for step in 0..3000 {
                let removals_in_ten = if (1400..2600).contains(&step) { 9 } else { 2 };
                let date = Time(i64::from(step) * drift + random.i64(-spread..spread));
                let entry = (random.usize(..count), (date, step * 7 % 3001), random.i64(1..100));
                // It is not there yet, so this must change nothing.
                sums.remove(&mut ledgers[entry.0], entry.1);
                if random.u8(..10) < removals_in_ten && !list.is_empty() {
                    let (ledger, key, _) = list.remove(random.usize(..list.len()));
                    sums.remove(&mut ledgers[ledger], key);
                } else {
                    sums.insert(&mut ledgers[entry.0], entry.1, entry.2);
                    list.insert(list.partition_point(|other| *other < entry), entry);
                }
                // An entry keeps its number and gets a new date, as an attempt does when it is paid.
                if let Some((ledger, old, _)) = list.pop_if(|_| step % 3 == 0) {
                    let entry = (ledger, (date, old.1), random.i64(1..100));
                    sums.remove(&mut ledgers[ledger], old);
                    sums.insert(&mut ledgers[ledger], entry.1, entry.2);
                    list.insert(list.partition_point(|other| *other < entry), entry);
                }
                let ledger = random.usize(..=count);
                let own = list.iter().filter(|entry| entry.0 == ledger).collect::<Vec<_>>();
                let start = random.choice(&own).map_or(Time::DAWN, |entry| Time(entry.1.0.0 + random.i64(-1..=1)));
                let left_out = if random.bool() { random.choice(&own).copied() } else { random.choice(&list) };
                let left_out = left_out.map(|entry| entry.1).filter(|_| random.bool());
                let inside = own.iter().filter(|entry| entry.1.0 >= start);
                let counted = inside.clone().filter(|entry| Some(entry.1) != left_out);
                let sum = sums.sum_since(ledgers[ledger], start, left_out);
                assert_eq!(sum, counted.map(|entry| i128::from(entry.2)).sum());
                assert!(sums.entries_since(ledgers[ledger], start).eq(inside.rev().map(|entry| entry.1.1)));
            }
            assert!((1..=count.min(50)).contains(&sums.trees.len()), "{}", sums.trees.len());
        }
    }
}
