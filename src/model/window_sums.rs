//! Sums over "every date from here on", in O(log n), for dates in any order and entries that are later removed.
//!
//! A ledger is a B-tree ordered by date, whose branches carry each child's sum. Most ledgers are one short list.

use std::ops::Add;

use prefetch_index::prefetch_index;
use smallvec::{SmallVec, smallvec};

use super::Time;

/// A node is split in two when it has this many entries or children.
const FULL: usize = 16;

/// An entry's date, and a number that no other entry in its ledger has.
type Key = (Time, u32);

/// Ledgers that are numbered from zero.
#[derive(Clone)]
pub(crate) struct WindowSums<Weight, Sum>(Vec<WindowSum<Weight, Sum>>);

/// One ledger of `Weight`s. A `Sum` may be anything whose `+` ignores order, such as a count or a maximum.
#[derive(Clone)]
pub(crate) struct WindowSum<Weight, Sum> {
    /// The latest date. A customer's entries are seldom in the cache, and with this they seldom need to be read.
    latest: Time,
    root: Node<Weight, Sum>,
}

/// Both lists have the earliest first. They are searched from the end, where nearly all the work is.
#[derive(Clone)]
enum Node<Weight, Sum> {
    Leaf(Vec<Entry<Weight>>),
    /// No child is empty. Thin children are not merged, so the depth follows the number of entries ever made.
    Branch(Vec<Child<Weight, Sum>>),
}

#[derive(Clone, Copy)]
struct Entry<Weight> {
    date: Time,
    number: u32,
    weight: Weight,
}

#[derive(Clone)]
struct Child<Weight, Sum> {
    /// No key of this child is less, and every key of the children before it is.
    floor: Key,
    sum: Sum,
    node: Node<Weight, Sum>,
}

/// The numbers of a ledger's entries from some date on, latest first.
pub(crate) struct Entries<'w> {
    start: Time,
    /// The nodes from the root down, each with how many of its items have been taken.
    path: SmallVec<[(&'w dyn Items, usize); 4]>,
}

/// A node without its weights, so that [`Entries`] has one type.
trait Items {
    fn nth_latest(&self, place: usize) -> Option<Item<'_>>;
}

enum Item<'w> {
    Entry(Key),
    Child(&'w dyn Items),
}

impl<Weight, Sum> Default for WindowSums<Weight, Sum> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<Weight, Sum> Default for WindowSum<Weight, Sum> {
    fn default() -> Self {
        Self { latest: Time::DAWN, root: Node::Leaf(Vec::new()) }
    }
}

impl<Weight: Copy, Sum: Copy + Default + From<Weight> + Add<Output = Sum>> WindowSums<Weight, Sum> {
    pub(crate) fn insert(&mut self, ledger: usize, key: Key, weight: Weight) {
        if self.0.len() <= ledger {
            self.0.resize_with(ledger + 1, WindowSum::default);
        }
        self.0[ledger].insert(key, weight);
    }

    pub(crate) fn remove(&mut self, ledger: usize, key: Key) {
        if let Some(ledger) = self.0.get_mut(ledger) {
            ledger.remove(key);
        }
    }

    /// As [`WindowSums::remove`] and then [`WindowSums::insert`].
    pub(crate) fn replace(&mut self, ledger: usize, old: Key, (date, number): Key, weight: Weight) {
        // Most often the latest entry gets a new date, and stays the latest.
        if let Some(WindowSum { latest, root: Node::Leaf(entries) }) = self.0.get_mut(ledger)
            && let [earlier @ .., last] = &mut entries[..]
            && last.key() == old
            && earlier.last().is_none_or(|before| before.date < date)
        {
            return (*last, *latest) = (Entry { date, number, weight }, date);
        }
        self.remove(ledger, old);
        self.insert(ledger, (date, number), weight);
    }

    pub(crate) fn sum_since(&self, ledger: usize, start: Time, left_out: Option<Key>) -> Sum {
        self.0.get(ledger).map_or_else(Sum::default, |ledger| ledger.sum_since(start, left_out))
    }

    #[inline(always)]
    pub(crate) fn prefetch_root(&self, ledger: usize) {
        [ledger, ledger + 1].into_iter().for_each(|it| prefetch_index(&self.0, it));
    }

    /// Fetches where a short ledger's next entry will go.
    #[inline(always)]
    pub(crate) fn prefetch_end(&self, ledger: usize) {
        if let Some(WindowSum { root: Node::Leaf(entries), .. }) = self.0.get(ledger) {
            [entries.len().saturating_sub(1), entries.len() + 1].into_iter().for_each(|it| prefetch_index(entries, it));
        }
    }

    /// Each ledger that is not empty, with its whole sum.
    #[cfg(debug_assertions)]
    pub(crate) fn totals(&self) -> impl Iterator<Item = (usize, Sum)> {
        let roots = self.0.iter().map(|ledger| &ledger.root).enumerate();
        roots.filter(|(_, root)| root.len() > 0).map(|(ledger, root)| (ledger, root.total()))
    }

    pub(crate) fn entries_since(&self, ledger: usize, start: Time) -> Entries<'_> {
        self.0.get(ledger).map_or_else(Entries::none, |ledger| ledger.entries_since(start))
    }
}

impl<Weight: Copy, Sum: Copy + Default + From<Weight> + Add<Output = Sum>> WindowSum<Weight, Sum> {
    pub(crate) fn insert(&mut self, (date, number): Key, weight: Weight) {
        match &mut self.root {
            Node::Leaf(entries) if date > self.latest => entries.push(Entry { date, number, weight }),
            root => root.insert(Entry { date, number, weight }),
        }
        self.latest = self.latest.max(date);
        if let Some(earlier) = self.root.split_if_full() {
            let later = Child::of(std::mem::replace(&mut self.root, Node::Leaf(Vec::new())));
            self.root = Node::Branch(vec![earlier, later]);
        }
    }

    pub(crate) fn remove(&mut self, key: Key) {
        self.root.remove(key);
        while let Node::Branch(children) = &mut self.root
            && children.len() <= 1
        {
            self.root = children.pop().map_or(Node::Leaf(Vec::new()), |only| only.node);
        }
        self.latest = self.root.latest();
    }

    /// The sum of the entries dated `start` or later, but for `left_out`, which need not be among them.
    pub(crate) fn sum_since(&self, start: Time, left_out: Option<Key>) -> Sum {
        if self.latest < start { Sum::default() } else { self.root.sum_since(start, left_out) }
    }

    pub(crate) fn entries_since(&self, start: Time) -> Entries<'_> {
        Entries { start, path: smallvec![(&self.root as &dyn Items, 0)] }
    }
}

impl<Weight: Copy, Sum: Copy + Default + From<Weight> + Add<Output = Sum>> Node<Weight, Sum> {
    fn insert(&mut self, entry: Entry<Weight>) {
        match self {
            Self::Leaf(entries) => {
                let before = entries.iter().rposition(|other| other.key() < entry.key());
                entries.insert(before.map_or(0, |before| before + 1), entry);
            }
            Self::Branch(children) => {
                let place = children.iter().rposition(|child| child.floor <= entry.key()).unwrap_or(0);
                let child = &mut children[place];
                (child.floor, child.sum) = (child.floor.min(entry.key()), child.sum + entry.weight.into());
                child.node.insert(entry);
                if let Some(earlier) = child.node.split_if_full() {
                    (child.floor, child.sum) = (child.node.floor(), child.node.total());
                    children.insert(place, earlier);
                }
            }
        }
    }

    /// Gives up the earlier half, in a list with no room to spare: new dates are seldom early ones.
    fn split_if_full(&mut self) -> Option<Child<Weight, Sum>> {
        (self.len() >= FULL).then(|| {
            Child::of(match self {
                Self::Leaf(entries) => Self::Leaf(entries.drain(..FULL / 2).collect()),
                Self::Branch(children) => Self::Branch(children.drain(..FULL / 2).collect()),
            })
        })
    }

    fn remove(&mut self, key: Key) {
        match self {
            Self::Leaf(entries) => {
                if let Some(place) = entries.iter().rposition(|entry| entry.key() == key) {
                    entries.remove(place);
                }
            }
            Self::Branch(children) => {
                let Some(place) = children.iter().rposition(|child| child.floor <= key) else { return };
                let child = &mut children[place];
                child.node.remove(key);
                child.sum = child.node.total();
                if child.node.len() == 0 {
                    children.remove(place);
                }
            }
        }
    }

    /// Opens only the children that may hold `start` and `left_out`. Every other one counts whole or not at all.
    fn sum_since(&self, start: Time, mut left_out: Option<Key>) -> Sum {
        match self {
            Self::Leaf(entries) => {
                let inside = entries.iter().rev().take_while(|entry| entry.date >= start);
                let counted = inside.filter(|entry| Some(entry.key()) != left_out);
                counted.fold(Sum::default(), |sum, entry| sum + entry.weight.into())
            }
            Self::Branch(children) => {
                let mut sum = Sum::default();
                for child in children.iter().rev() {
                    let left_out = left_out.take_if(|key| *key >= child.floor);
                    if child.floor.0 < start {
                        return sum + child.node.sum_since(start, left_out);
                    }
                    sum = sum + if left_out.is_some() { child.node.sum_since(start, left_out) } else { child.sum };
                }
                sum
            }
        }
    }

    fn total(&self) -> Sum {
        self.sum_since(Time::DAWN, None)
    }

    /// The node must not be empty.
    fn floor(&self) -> Key {
        match self {
            Self::Leaf(entries) => entries[0].key(),
            Self::Branch(children) => children[0].floor,
        }
    }

    fn latest(&self) -> Time {
        match self {
            Self::Leaf(entries) => entries.last().map_or(Time::DAWN, |entry| entry.date),
            Self::Branch(children) => children.last().map_or(Time::DAWN, |child| child.node.latest()),
        }
    }

    fn len(&self) -> usize {
        match self {
            Self::Leaf(entries) => entries.len(),
            Self::Branch(children) => children.len(),
        }
    }
}

impl<Weight> Entry<Weight> {
    fn key(&self) -> Key {
        (self.date, self.number)
    }
}

impl<Weight: Copy, Sum: Copy + Default + From<Weight> + Add<Output = Sum>> Child<Weight, Sum> {
    fn of(node: Node<Weight, Sum>) -> Self {
        Self { floor: node.floor(), sum: node.total(), node }
    }
}

impl<Weight, Sum> Items for Node<Weight, Sum> {
    fn nth_latest(&self, place: usize) -> Option<Item<'_>> {
        Some(match self {
            Self::Leaf(entries) => Item::Entry(entries.iter().nth_back(place)?.key()),
            Self::Branch(children) => Item::Child(&children.iter().nth_back(place)?.node),
        })
    }
}

impl Entries<'_> {
    pub(crate) fn none() -> Self {
        Self { start: Time::NEVER, path: SmallVec::new() }
    }
}

impl Iterator for Entries<'_> {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        loop {
            let (node, taken) = self.path.last_mut()?;
            let item = (*node).nth_latest(*taken);
            *taken += 1;
            match item {
                Some(Item::Entry((date, number))) => return (date >= self.start).then_some(number),
                Some(Item::Child(child)) => self.path.push((child, 0)),
                None => drop(self.path.pop()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The ledgers grow to three levels, shrink to nothing and grow again, with dates at random, rising and falling.
    #[test]
    fn sums_and_entries_match_a_plain_list() {
        for (spread, drift) in [(50, 0), (3, 1), (3, -1)] {
            let mut random = fastrand::Rng::with_seed(7);
            let (mut sums, mut list) = (WindowSums::<i64, i128>::default(), Vec::<(usize, Key, i64)>::new());
            for step in 0..3000 {
                let removals_in_ten = if (1400..2600).contains(&step) { 9 } else { 2 };
                if random.u8(..10) < removals_in_ten && !list.is_empty() {
                    let (ledger, key, _) = list.remove(random.usize(..list.len()));
                    sums.remove(ledger, key);
                } else {
                    let date = Time(i64::from(step) * drift + random.i64(-spread..spread));
                    let entry = (random.usize(..2), (date, step), random.i64(1..100));
                    sums.insert(entry.0, entry.1, entry.2);
                    list.insert(list.partition_point(|other| *other < entry), entry);
                }
                if let Some((ledger, old, _)) = list.pop_if(|_| step % 3 == 0) {
                    let date = Time(i64::from(step) * drift + random.i64(-spread..spread));
                    let entry = (ledger, (date, old.1), random.i64(1..100));
                    sums.replace(ledger, old, entry.1, entry.2);
                    list.insert(list.partition_point(|other| *other < entry), entry);
                }
                let ledger = random.usize(..3);
                let start = random.choice(&list).map_or(Time::DAWN, |entry| Time(entry.1.0.0 + random.i64(-1..=1)));
                let left_out = random.choice(&list).map(|entry| entry.1).filter(|_| random.bool());
                let inside = list.iter().filter(|entry| entry.0 == ledger && entry.1.0 >= start);
                let counted = inside.clone().filter(|entry| Some(entry.1) != left_out);
                assert_eq!(sums.sum_since(ledger, start, left_out), counted.map(|entry| i128::from(entry.2)).sum());
                assert!(sums.entries_since(ledger, start).eq(inside.rev().map(|entry| entry.1.1)));
            }
        }
    }
}
