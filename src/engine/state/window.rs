//! Sums over "every date from here on", in O(log n), for dates in any order and amounts that are later released.
//!
//! Each ledger is a treap ordered by date, whose nodes carry their subtree's sum. All share one arena.

use super::paged_vec::PagedVec;
use crate::model::Time;
use crate::ontology::sorts::Attempt;

const NIL: u32 = u32::MAX;

#[derive(Clone, Default)]
pub(super) struct Windows {
    /// Each ledger's root, by its number.
    roots: Vec<u32>,
    nodes: PagedVec<Node>,
    free: Vec<u32>,
}

#[derive(Clone)]
struct Node {
    key: (Time, u32),
    weight: i64,
    sum: i128,
    earlier: u32,
    later: u32,
    priority: u32,
}

impl Windows {
    pub(super) fn insert(&mut self, ledger: usize, date: Time, attempt: Attempt, weight: i64) {
        if self.roots.len() <= ledger {
            self.roots.resize(ledger + 1, NIL);
        }
        // Random priorities keep the tree shallow whatever the dates; no result depends on them.
        let (key, priority) = ((date, attempt.0), fastrand::u32(..));
        let node = Node { key, weight, sum: weight.into(), earlier: NIL, later: NIL, priority };
        let index = match self.free.pop() {
            Some(index) => {
                self.nodes[index] = node;
                index
            }
            None => self.nodes.push(node),
        };
        let (earlier, later) = self.split(self.roots[ledger], key);
        let earlier = self.join(earlier, index);
        self.roots[ledger] = self.join(earlier, later);
    }

    pub(super) fn remove(&mut self, ledger: usize, date: Time, attempt: Attempt) {
        if let Some(root) = self.roots.get(ledger) {
            self.roots[ledger] = self.without(*root, (date, attempt.0));
        }
    }

    pub(super) fn sum_since(&self, ledger: usize, start: Time) -> i128 {
        let (mut at, mut sum) = (self.root(ledger), 0);
        while let Some(node) = self.nodes.get(at) {
            if node.key.0 >= start {
                sum += i128::from(node.weight) + self.sum(node.later);
                at = node.earlier;
            } else {
                at = node.later;
            }
        }
        sum
    }

    /// At most `most` of the attempts behind [`Windows::sum_since`], latest first.
    pub(super) fn attempts_since(&self, ledger: usize, start: Time, most: usize) -> Vec<Attempt> {
        let (mut at, mut above, mut attempts) = (self.root(ledger), Vec::new(), Vec::new());
        loop {
            while let Some(node) = self.nodes.get(at) {
                above.push(node);
                at = node.later;
            }
            let Some(node) = above.pop().filter(|node| node.key.0 >= start && attempts.len() < most) else {
                return attempts;
            };
            attempts.push(Attempt(node.key.1));
            at = node.earlier;
        }
    }

    /// Each ledger that is not empty, with its whole sum.
    #[cfg(debug_assertions)]
    pub(super) fn totals(&self) -> impl Iterator<Item = (usize, i128)> {
        self.roots.iter().enumerate().filter(|(_, root)| **root != NIL).map(|(ledger, root)| (ledger, self.sum(*root)))
    }

    fn root(&self, ledger: usize) -> u32 {
        self.roots.get(ledger).copied().unwrap_or(NIL)
    }

    fn sum(&self, at: u32) -> i128 {
        self.nodes.get(at).map_or(0, |node| node.sum)
    }

    fn link(&mut self, at: u32, earlier: u32, later: u32) -> u32 {
        let below = self.sum(earlier) + self.sum(later);
        let node = &mut self.nodes[at];
        (node.earlier, node.later, node.sum) = (earlier, later, below + i128::from(node.weight));
        at
    }

    fn split(&mut self, at: u32, key: (Time, u32)) -> (u32, u32) {
        let Some(&Node { key: here, earlier, later, .. }) = self.nodes.get(at) else { return (NIL, NIL) };
        if here < key {
            let (between, rest) = self.split(later, key);
            (self.link(at, earlier, between), rest)
        } else {
            let (rest, between) = self.split(earlier, key);
            (rest, self.link(at, between, later))
        }
    }

    fn join(&mut self, first: u32, second: u32) -> u32 {
        let (Some(one), Some(other)) = (self.nodes.get(first), self.nodes.get(second)) else {
            return first.min(second);
        };
        if one.priority > other.priority {
            let (earlier, later) = (one.earlier, one.later);
            let later = self.join(later, second);
            self.link(first, earlier, later)
        } else {
            let (earlier, later) = (other.earlier, other.later);
            let earlier = self.join(first, earlier);
            self.link(second, earlier, later)
        }
    }

    fn without(&mut self, at: u32, key: (Time, u32)) -> u32 {
        let Some(&Node { key: here, earlier, later, .. }) = self.nodes.get(at) else { return NIL };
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_match_a_plain_list() {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut windows, mut list) = (Windows::default(), Vec::<(usize, Time, Attempt, i64)>::new());
        for step in 0..3000 {
            if random.u8(..3) == 0 && !list.is_empty() {
                let (ledger, date, attempt, _) = list.swap_remove(random.usize(..list.len()));
                windows.remove(ledger, date, attempt);
            } else {
                let entry = (random.usize(..3), Time(random.i64(..50) % 50), Attempt(step), random.i64(1..100));
                windows.insert(entry.0, entry.1, entry.2, entry.3);
                list.push(entry);
            }
            let (ledger, start) = (random.usize(..4), Time(random.i64(-50..50)));
            let inside: Vec<_> = list.iter().filter(|entry| entry.0 == ledger && entry.1 >= start).collect();
            assert_eq!(windows.sum_since(ledger, start), inside.iter().map(|entry| i128::from(entry.3)).sum());
            assert_eq!(windows.attempts_since(ledger, start, usize::MAX).len(), inside.len());
            assert_eq!(windows.attempts_since(ledger, start, 3).len(), inside.len().min(3));
        }
    }
}
