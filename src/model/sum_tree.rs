//! A long ledger: a B-tree ordered by date, whose branches carry each child's sum.

use std::ops::Add;

use smallvec::{SmallVec, smallvec};

use super::Time;

/// A node is split in two when it has this many entries or children.
const FULL: usize = 16;

/// An entry's date, and a number that no other entry in its ledger has.
pub(super) type Key = (Time, u32);

#[derive(Clone)]
pub(super) struct SumTree<Weight, Sum>(Node<Weight, Sum>);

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

/// A tree's keys, latest first. It holds the nodes from the root down, each with how many of its items are taken.
pub(super) struct Keys<'t>(SmallVec<[(&'t dyn Items, usize); 4]>);

/// A node without its weights, so that [`Keys`] has one type.
trait Items {
    fn nth_latest(&self, place: usize) -> Option<Item<'_>>;
}

enum Item<'w> {
    Entry(Key),
    Child(&'w dyn Items),
}

impl<Weight: Copy, Sum: Copy + Default + From<Weight> + Add<Output = Sum>> SumTree<Weight, Sum> {
    pub(super) fn new() -> Self {
        Self(Node::Leaf(Vec::new()))
    }

    pub(super) fn insert(&mut self, (date, number): Key, weight: Weight) {
        self.0.insert(Entry { date, number, weight });
        if let Some(earlier) = self.0.split_if_full() {
            let later = Child::of(std::mem::replace(self, Self::new()).0);
            self.0 = Node::Branch(vec![earlier, later]);
        }
    }

    pub(super) fn remove(&mut self, key: Key) {
        self.0.remove(key);
        while let Node::Branch(children) = &mut self.0
            && children.len() <= 1
        {
            self.0 = children.pop().map_or(Node::Leaf(Vec::new()), |only| only.node);
        }
    }

    pub(super) fn sum_since(&self, start: Time, left_out: Option<Key>) -> Sum {
        self.0.sum_since(start, left_out)
    }

    pub(super) fn latest(&self) -> Time {
        self.0.latest()
    }

    pub(super) fn keys(&self) -> Keys<'_> {
        Keys(smallvec![(&self.0 as &dyn Items, 0)])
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

impl Iterator for Keys<'_> {
    type Item = Key;

    fn next(&mut self) -> Option<Key> {
        loop {
            let (node, taken) = self.0.last_mut()?;
            let item = (*node).nth_latest(*taken);
            *taken += 1;
            match item {
                Some(Item::Entry(key)) => return Some(key),
                Some(Item::Child(child)) => self.0.push((child, 0)),
                None => drop(self.0.pop()),
            }
        }
    }
}
