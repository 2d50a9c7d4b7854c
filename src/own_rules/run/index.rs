//! A table's rows by key and time, with a count, a sum or the extremes of any window.

use std::ops::Add;

use foldhash::HashMap;

use crate::model::{Entries, Time, WindowSum};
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
    ledgers: Ledgers,
}

#[derive(Clone)]
enum Ledgers {
    Counts(HashMap<Cell, WindowSum<u32, u32>>),
    Sums(HashMap<Cell, WindowSum<Number, Total>>),
    Extremes(HashMap<Cell, WindowSum<Number, Extremes>>),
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
        let ledgers = match tally {
            Tally::Count => Ledgers::Counts(HashMap::default()),
            Tally::Sum(_) => Ledgers::Sums(HashMap::default()),
            Tally::Extremes(_) => Ledgers::Extremes(HashMap::default()),
        };
        Self { wide_keys: SliceSet::default(), ledgers }
    }

    /// `key` has only the parts that vary.
    #[inline]
    pub(super) fn filing(&mut self, key: &[Cell], at: Time, weight: Number) -> Filing {
        let ledger = if let [only] = key { *only } else { Cell::from_index(self.wide_keys.insert(key).0) };
        Filing { ledger, at, weight }
    }

    pub(super) fn insert(&mut self, Filing { ledger, at, weight }: Filing, row: u32) {
        match &mut self.ledgers {
            Ledgers::Counts(ledgers) => ledgers.entry(ledger).or_default().insert((at, row), 1),
            Ledgers::Sums(ledgers) => ledgers.entry(ledger).or_default().insert((at, row), weight),
            Ledgers::Extremes(ledgers) => ledgers.entry(ledger).or_default().insert((at, row), weight),
        }
    }

    pub(super) fn remove(&mut self, Filing { ledger, at, .. }: Filing, row: u32) {
        match &mut self.ledgers {
            Ledgers::Counts(ledgers) => ledgers.entry(ledger).or_default().remove((at, row)),
            Ledgers::Sums(ledgers) => ledgers.entry(ledger).or_default().remove((at, row)),
            Ledgers::Extremes(ledgers) => ledgers.entry(ledger).or_default().remove((at, row)),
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
        let rows = match &self.ledgers {
            Ledgers::Counts(ledgers) => ledgers.get(&ledger).map(|ledger| ledger.entries_since(start)),
            Ledgers::Sums(ledgers) => ledgers.get(&ledger).map(|ledger| ledger.entries_since(start)),
            Ledgers::Extremes(ledgers) => ledgers.get(&ledger).map(|ledger| ledger.entries_since(start)),
        };
        rows.unwrap_or_else(Entries::none)
    }

    #[inline]
    pub(super) fn figures(&self, ledger: Cell, start: Time, left_out: Option<(Time, u32)>) -> Figures {
        let mut figures = Figures::default();
        match &self.ledgers {
            Ledgers::Counts(ledgers) => {
                ledgers.get(&ledger).into_iter().for_each(|ledger| figures.count = ledger.sum_since(start, left_out))
            }
            Ledgers::Sums(ledgers) => {
                ledgers.get(&ledger).into_iter().for_each(|ledger| figures.sum = ledger.sum_since(start, left_out))
            }
            Ledgers::Extremes(ledgers) => {
                ledgers.get(&ledger).into_iter().for_each(|ledger| figures.extremes = ledger.sum_since(start, left_out))
            }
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
