//! Sums over "every date from here on", in O(log n), for dates in any order and entries that are later removed.
//!
//! Each ledger is a treap ordered by date, whose nodes carry their subtree's sum. All share one arena.

use std::ops::Add;

use smallvec::SmallVec;

use super::{PagedVec, Time};

const NIL: u32 = u32::MAX;

/// An entry's date, and a number that no other entry in its ledger has.
type Key = (Time, u32);

/// Ledgers of `Weight`s. A `Sum` may be anything whose `+` ignores order, such as a count or a maximum.
#[derive(Clone)]
pub(crate) struct WindowSums<Weight, Sum> {
    /// Each ledger's root, by its number.
    roots: Vec<u32>,
    nodes: PagedVec<Node<Weight, Sum>>,
    free: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Node<Weight, Sum> {
    link: Link,
    weight: Weight,
    /// Of its subtree.
    sum: Sum,
}

/// A tree's shape without its weights, so that [`Entries`] has one type.
trait Links {
    fn link_at(&self, at: u32) -> Option<&Link>;
}

impl<Weight, Sum> Links for WindowSums<Weight, Sum> {
    #[inline]
    fn link_at(&self, at: u32) -> Option<&Link> {
        self.nodes.get(at).map(|node| &node.link)
    }
}

#[derive(Clone, Copy)]
struct Link {
    key: Key,
    earlier: u32,
    later: u32,
    priority: u32,
}

/// The numbers of a ledger's entries from some date on, latest first.
pub(crate) struct Entries<'w> {
    links: &'w dyn Links,
    start: Time,
    at: u32,
    above: SmallVec<[u32; 32]>,
}

impl<Weight, Sum> Default for WindowSums<Weight, Sum> {
    fn default() -> Self {
        Self { roots: Vec::new(), nodes: PagedVec::default(), free: Vec::new() }
    }
}

impl<Weight: Copy, Sum: Copy + Default + From<Weight> + Add<Output = Sum>> WindowSums<Weight, Sum> {
    pub(crate) fn insert(&mut self, ledger: usize, key: Key, weight: Weight) {
        if self.roots.len() <= ledger {
            self.roots.resize(ledger + 1, NIL);
        }
        // Random priorities keep the tree shallow whatever the dates; no result depends on them.
        let (link, sum) = (Link { key, earlier: NIL, later: NIL, priority: fastrand::u32(..) }, Sum::from(weight));
        let new = self.free.pop().unwrap_or_else(|| self.nodes.push(Node { link, weight, sum }));
        self.nodes[new] = Node { link, weight, sum };

        let (mut parent, mut at) = (NIL, self.roots[ledger]);
        while let Some(node) = self.nodes.get_mut(at).filter(|node| node.link.priority > link.priority) {
            node.sum = node.sum + sum;
            (parent, at) = (at, if key < node.link.key { node.link.earlier } else { node.link.later });
        }
        let (earlier, later) = self.split(at, key);
        self.link(new, earlier, later);
        match self.nodes.get_mut(parent).map(|node| &mut node.link) {
            None => self.roots[ledger] = new,
            Some(parent) if key < parent.key => parent.earlier = new,
            Some(parent) => parent.later = new,
        }
    }

    pub(crate) fn remove(&mut self, ledger: usize, key: Key) {
        if let Some(root) = self.roots.get(ledger) {
            self.roots[ledger] = self.without(*root, key);
        }
    }

    /// The sum of the entries dated `start` or later, but for `left_out`, which need not be among them.
    pub(crate) fn sum_since(&self, ledger: usize, start: Time, left_out: Option<Key>) -> Sum {
        self.sum_below(self.root(ledger), Some(start).filter(|start| *start > Time::DAWN), left_out)
    }

    /// Each ledger that is not empty, with its whole sum.
    #[cfg(debug_assertions)]
    pub(crate) fn totals(&self) -> impl Iterator<Item = (usize, Sum)> {
        self.roots.iter().enumerate().filter_map(|(ledger, root)| Some((ledger, self.nodes.get(*root)?.sum)))
    }

    pub(crate) fn entries_since(&self, ledger: usize, start: Time) -> Entries<'_> {
        Entries { links: self, start, at: self.root(ledger), above: SmallVec::new() }
    }

    /// Follows only the paths to `start` and to `left_out`. Every other subtree counts whole or not at all.
    fn sum_below(&self, mut at: u32, start: Option<Time>, mut left_out: Option<Key>) -> Sum {
        let mut sum = Sum::default();
        while let Some(Node { link, weight, sum: whole }) = self.nodes.get(at) {
            if start.is_none() && left_out.is_none() {
                return sum + *whole;
            }
            let (before, after) = (left_out.filter(|key| *key < link.key), left_out.filter(|key| *key > link.key));
            if start.is_some_and(|start| link.key.0 < start) {
                (at, left_out) = (link.later, after);
                continue;
            }
            sum = sum + if after.is_some() { self.sum_below(link.later, None, after) } else { self.sum(link.later) };
            if left_out != Some(link.key) {
                sum = sum + Sum::from(*weight);
            }
            (at, left_out) = (link.earlier, before);
        }
        sum
    }

    fn root(&self, ledger: usize) -> u32 {
        self.roots.get(ledger).copied().unwrap_or(NIL)
    }

    fn sum(&self, at: u32) -> Sum {
        self.nodes.get(at).map_or_else(Sum::default, |node| node.sum)
    }

    fn link(&mut self, at: u32, earlier: u32, later: u32) -> u32 {
        let below = self.sum(earlier) + self.sum(later);
        let node = &mut self.nodes[at];
        (node.link.earlier, node.link.later, node.sum) = (earlier, later, below + node.weight.into());
        at
    }

    fn split(&mut self, at: u32, key: Key) -> (u32, u32) {
        let Some(&Link { key: here, earlier, later, .. }) = self.link_at(at) else { return (NIL, NIL) };
        if here < key {
            let (between, rest) = self.split(later, key);
            (self.link(at, earlier, between), rest)
        } else {
            let (rest, between) = self.split(earlier, key);
            (rest, self.link(at, between, later))
        }
    }

    fn join(&mut self, first: u32, second: u32) -> u32 {
        let (Some(&one), Some(&other)) = (self.link_at(first), self.link_at(second)) else {
            return first.min(second);
        };
        if one.priority > other.priority {
            let later = self.join(one.later, second);
            self.link(first, one.earlier, later)
        } else {
            let earlier = self.join(first, other.earlier);
            self.link(second, earlier, other.later)
        }
    }

    fn without(&mut self, at: u32, key: Key) -> u32 {
        let Some(&Link { key: here, earlier, later, .. }) = self.link_at(at) else { return NIL };
        if key == here {
            self.free.push(at);
            self.join(earlier, later)
        } else if key < here {
            let earlier = self.without(earlier, key);
            self.link(at, earlier, later)
        } else {
            let later = self.without(later, key);
            self.link(at, earlier, later)
        }
    }
}

impl Iterator for Entries<'_> {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        while let Some(node) = self.links.link_at(self.at) {
            if node.key.0 >= self.start {
                self.above.push(self.at);
            }
            self.at = node.later;
        }
        let node = self.links.link_at(self.above.pop()?)?;
        self.at = node.earlier;
        Some(node.key.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_and_entries_match_a_plain_list() {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut sums, mut list) = (WindowSums::<i64, i128>::default(), Vec::<(usize, Key, i64)>::new());
        for step in 0..2000 {
            if random.u8(..3) == 0 && !list.is_empty() {
                let (ledger, key, _) = list.swap_remove(random.usize(..list.len()));
                sums.remove(ledger, key);
            } else {
                let entry = (random.usize(..3), (Time(random.i64(-50..50)), step), random.i64(1..100));
                sums.insert(entry.0, entry.1, entry.2);
                list.push(entry);
            }
            let (ledger, start) = (random.usize(..4), Time(random.i64(-50..50)));
            let left_out = random.choice(&list).map(|entry| entry.1).filter(|_| random.bool());
            let mut inside: Vec<_> = list.iter().filter(|entry| entry.0 == ledger && entry.1.0 >= start).collect();
            inside.sort();
            let counted = inside.iter().filter(|entry| Some(entry.1) != left_out);
            assert_eq!(sums.sum_since(ledger, start, left_out), counted.map(|entry| i128::from(entry.2)).sum());
            assert!(sums.entries_since(ledger, start).eq(inside.iter().rev().map(|entry| entry.1.1)));
        }
    }
}
