//! A table's rows by key and time, with a count, a sum or the extremes of any window.

use std::hash::BuildHasher;
use std::ops::Add;
use std::slice;

use hashbrown::HashMap;

use crate::model::{Entries, Growth, Time, Window, WindowSums, prefetch_item};
use crate::own_rules::Number;
use crate::own_rules::cell::{Cell, Cells};
use crate::own_rules::number::Total;
use crate::own_rules::plan::{IndexPlan, Tally};
use crate::own_rules::slice_set::SliceSet;

#[derive(Clone)]
pub(super) struct Index {
    /// A ledger is found by one cell, so that finding it reads little memory. That is the key's one varying part,
    /// or else the number that the varying parts have here.
    wide_keys: SliceSet<Cell>,
    ledgers: HashMap<Cell, Window>,
    entries: Tallies,
}

#[derive(Clone)]
enum Tallies {
    Counts(WindowSums<u32, u32>),
    Sums(WindowSums<Number, Total>),
    Extremes(WindowSums<Number, Extremes>),
}

/// How an index files one row.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Filing {
    ledger: Cell,
    at: Time,
    weight: Number,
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
        let entries = match tally {
            Tally::Count => Tallies::Counts(WindowSums::default()),
            Tally::Sum(_) => Tallies::Sums(WindowSums::default()),
            Tally::Extremes(_) => Tallies::Extremes(WindowSums::default()),
        };
        Self { wide_keys: SliceSet::default(), ledgers: HashMap::default(), entries }
    }

    pub(super) fn expect_growth(&mut self, growth: Growth) {
        match &mut self.entries {
            Tallies::Counts(entries) => entries.expect_growth(growth),
            Tallies::Sums(entries) => entries.expect_growth(growth),
            Tallies::Extremes(entries) => entries.expect_growth(growth),
        }
    }

    /// Fetches the first entry with this ledger's hash, which is nearly always the ledger's own.
    #[inline]
    pub(super) fn prefetch(&self, ledger: Cell) {
        let hash = self.ledgers.hasher().hash_one(ledger);
        if let Some((key, window)) = self.ledgers.raw_entry().from_hash(hash, |_| true) {
            prefetch_item(slice::from_ref(key), 0);
            prefetch_item(slice::from_ref(window), 0);
        }
    }

    /// `key` has only the parts that vary.
    #[inline]
    pub(super) fn filing(&mut self, key: &[Cell], at: Time, weight: Number) -> Filing {
        let ledger = if let [only] = key { *only } else { Cell::from_index(self.wide_keys.insert(key).0) };
        Filing { ledger, at, weight }
    }

    pub(super) fn insert(&mut self, Filing { ledger, at, weight }: Filing, row: u32) {
        let ledger = self.ledgers.entry(ledger).or_default();
        match &mut self.entries {
            Tallies::Counts(entries) => entries.insert(ledger, (at, row), 1),
            Tallies::Sums(entries) => entries.insert(ledger, (at, row), weight),
            Tallies::Extremes(entries) => entries.insert(ledger, (at, row), weight),
        }
    }

    pub(super) fn remove(&mut self, Filing { ledger, at, .. }: Filing, row: u32) {
        let ledger = self.ledgers.entry(ledger).or_default();
        match &mut self.entries {
            Tallies::Counts(entries) => entries.remove(ledger, (at, row)),
            Tallies::Sums(entries) => entries.remove(ledger, (at, row)),
            Tallies::Extremes(entries) => entries.remove(ledger, (at, row)),
        }
    }

    /// The ledger that a read's whole key names. A key that no row has gets one that is always empty.
    #[inline]
    pub(super) fn ledger(&self, plan: &IndexPlan, key: &[Cell]) -> Cell {
        let mut varying = Cells::new();
        key.iter().zip(&plan.keys).filter(|(_, part)| part.varies()).for_each(|(cell, _)| varying.push(*cell));
        if let [only] = varying[..] {
            only
        } else {
            self.wide_keys.find(&varying).map_or(Cell::ABSENT, Cell::from_index)
        }
    }

    /// Latest first.
    pub(super) fn rows(&self, ledger: Cell, start: Time) -> Entries<'_> {
        let ledger = self.ledgers.get(&ledger).copied().unwrap_or_default();
        match &self.entries {
            Tallies::Counts(entries) => entries.entries_since(ledger, start),
            Tallies::Sums(entries) => entries.entries_since(ledger, start),
            Tallies::Extremes(entries) => entries.entries_since(ledger, start),
        }
    }

    #[inline]
    pub(super) fn figures(&self, ledger: Cell, start: Time, left_out: Option<(Time, u32)>) -> Figures {
        let (ledger, mut figures) = (self.ledgers.get(&ledger).copied().unwrap_or_default(), Figures::default());
        match &self.entries {
            Tallies::Counts(entries) => figures.count = entries.sum_since(ledger, start, left_out),
            Tallies::Sums(entries) => figures.sum = entries.sum_since(ledger, start, left_out),
            Tallies::Extremes(entries) => figures.extremes = entries.sum_since(ledger, start, left_out),
        }
        figures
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
