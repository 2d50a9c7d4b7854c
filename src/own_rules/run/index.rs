//! A table's rows by key and time, with a count, a sum or the extremes of any window.

use std::ops::Add;

use crate::model::{Entries, Time, WindowSums};
use crate::own_rules::Number;
use crate::own_rules::cell::{Cell, Cells};
use crate::own_rules::number::Total;
use crate::own_rules::plan::Tally;
use crate::own_rules::slice_set::SliceSet;

#[derive(Clone)]
pub(super) struct Index {
    /// Each key's number is that of its ledger.
    keys: SliceSet<Cell>,
    ledgers: Ledgers,
}

#[derive(Clone)]
enum Ledgers {
    Counts(WindowSums<u32, u32>),
    Sums(WindowSums<Number, Total>),
    Extremes(WindowSums<Number, Extremes>),
}

/// How an index files one row.
#[derive(PartialEq)]
pub(super) struct Filing {
    pub(super) key: Cells,
    pub(super) at: Time,
    pub(super) weight: Number,
}

/// The least and the greatest, if there is any number.
#[derive(Clone, Copy, Default)]
pub(super) struct Extremes(pub(super) Option<(Number, Number)>);

/// What a set of matches comes to. Only the part that an aggregate needs is filled in.
#[derive(Default)]
pub(super) struct Figures {
    pub(super) count: u32,
    pub(super) sum: Total,
    pub(super) extremes: Extremes,
}

impl Index {
    pub(super) fn new(tally: Tally) -> Self {
        let ledgers = match tally {
            Tally::Count => Ledgers::Counts(WindowSums::default()),
            Tally::Sum(_) => Ledgers::Sums(WindowSums::default()),
            Tally::Extremes(_) => Ledgers::Extremes(WindowSums::default()),
        };
        Self { keys: SliceSet::default(), ledgers }
    }

    pub(super) fn insert(&mut self, filing: &Filing, row: u32) {
        let (ledger, entry) = (self.keys.insert(&filing.key).0 as usize, (filing.at, row));
        match &mut self.ledgers {
            Ledgers::Counts(ledgers) => ledgers.insert(ledger, entry, 1),
            Ledgers::Sums(ledgers) => ledgers.insert(ledger, entry, filing.weight),
            Ledgers::Extremes(ledgers) => ledgers.insert(ledger, entry, filing.weight),
        }
    }

    pub(super) fn remove(&mut self, filing: &Filing, row: u32) {
        let (ledger, entry) = (self.ledger(&filing.key), (filing.at, row));
        match &mut self.ledgers {
            Ledgers::Counts(ledgers) => ledgers.remove(ledger, entry),
            Ledgers::Sums(ledgers) => ledgers.remove(ledger, entry),
            Ledgers::Extremes(ledgers) => ledgers.remove(ledger, entry),
        }
    }

    /// Latest first.
    pub(super) fn rows(&self, key: &[Cell], start: Time) -> Entries<'_> {
        match &self.ledgers {
            Ledgers::Counts(ledgers) => ledgers.entries_since(self.ledger(key), start),
            Ledgers::Sums(ledgers) => ledgers.entries_since(self.ledger(key), start),
            Ledgers::Extremes(ledgers) => ledgers.entries_since(self.ledger(key), start),
        }
    }

    pub(super) fn figures(&self, key: &[Cell], start: Time, left_out: Option<(Time, u32)>) -> Figures {
        let (ledger, mut figures) = (self.ledger(key), Figures::default());
        match &self.ledgers {
            Ledgers::Counts(ledgers) => figures.count = ledgers.sum_since(ledger, start, left_out),
            Ledgers::Sums(ledgers) => figures.sum = ledgers.sum_since(ledger, start, left_out),
            Ledgers::Extremes(ledgers) => figures.extremes = ledgers.sum_since(ledger, start, left_out),
        }
        figures
    }

    /// A key that no row has gets a ledger that is always empty.
    fn ledger(&self, key: &[Cell]) -> usize {
        self.keys.find(key).map_or(usize::MAX, |number| number as usize)
    }
}

impl From<Number> for Extremes {
    fn from(number: Number) -> Self {
        Self(Some((number, number)))
    }
}

impl Add for Extremes {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let both = self.0.zip(other.0).map(|(one, other)| (one.0.min(other.0), one.1.max(other.1)));
        Self(both.or(self.0).or(other.0))
    }
}
