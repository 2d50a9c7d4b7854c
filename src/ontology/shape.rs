//! The shape of a run's base facts: which are present, and how the values compare that the rules may compare.

use super::row::MAX_COLUMNS;
use super::sorts::Sort;
use super::{CLASSES, COMPARISONS, Fact, RelationId, Row};

/// Facts have no shape if they have more values than this in one class, or if there are more of them than this.
pub(super) const MOST_VALUES: usize = 64;
pub(super) const MOST_FACTS: usize = 256;
/// The room for one column's values. With a power of two, all columns would compete for the same lines of the cache.
const COLUMN: usize = MOST_FACTS + 24;
/// Odd, with its bits well mixed.
const MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;
/// It is no relation's number.
const MARK: u8 = u8::MAX;

/// What a program's rules may ask of a column. The build step finds the classes of columns that meet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Comparison {
    /// Which constant of its enum it holds.
    Constant,
    /// Nothing: rules only pass it on.
    Never,
    Equality(usize),
    Order(usize),
}

/// Room for the facts of one run.
pub(super) struct Facts {
    /// For each fact, a byte for its relation and one for the code of each value.
    pub(super) shape: [u64; MOST_FACTS],
    /// By column and then by fact, since most facts have few columns.
    values: [[i64; COLUMN]; MAX_COLUMNS],
    /// How many distinct values each class has.
    pub(super) counts: Counts,
    /// The first distinct value of each class, then the second, and so on.
    distinct: [[i64; CLASSES]; MOST_VALUES],
}

pub(super) type Counts = [u8; CLASSES];

/// Takes the facts for the program of this number.
pub(crate) struct Shaper<'f, const PROGRAM: usize> {
    pub(super) facts: &'f mut Facts,
    /// That of the shape so far. Once it is over the limit, the facts are written over.
    pub(super) length: usize,
    pub(super) hash: u64,
}

/// An output row: for each column a constant, or a place among the facts' values.
pub(super) struct Template(RelationId, [u16; MAX_COLUMNS]);

const fn comparisons(program: usize, relation: RelationId) -> &'static [Comparison] {
    let mut inputs = COMPARISONS[program];
    while let [(input, columns), rest @ ..] = inputs {
        if input.0 == relation.0 {
            return columns;
        }
        inputs = rest;
    }
    &[]
}

impl<const PROGRAM: usize> Shaper<'_, PROGRAM> {
    /// The program and the relation are known when this is compiled, so the loop over the columns unrolls.
    #[inline(always)]
    pub(crate) fn push<F: Fact>(&mut self, fact: F) {
        const { assert!(F::RELATION.0 < MARK as u16, "a shape keeps a relation in one byte") };
        let (row, place, mut word) = (fact.row(), self.length % MOST_FACTS, u64::from(F::RELATION.0));
        for (column, comparison) in const { comparisons(PROGRAM, F::RELATION) }.iter().enumerate() {
            let value = row.values[column];
            self.facts.values[column][place] = value;
            let code = match *comparison {
                Comparison::Constant => value as u8,
                Comparison::Never => 0,
                Comparison::Equality(class) => self.code(class, value, false),
                Comparison::Order(class) => self.code(class, value, true),
            };
            word |= u64::from(code) << (8 + 8 * column);
        }
        self.write(place, word);
    }

    /// Adds a number to the shape, and gives the place where it starts.
    pub(super) fn mark(&mut self, number: u16) -> usize {
        let place = self.length % MOST_FACTS;
        self.write(place, u64::from(number) << 8 | u64::from(MARK));
        place
    }

    #[inline(always)]
    fn write(&mut self, place: usize, word: u64) {
        self.facts.shape[place] = word;
        (self.length, self.hash) = (self.length + 1, (self.hash ^ word).wrapping_mul(MULTIPLIER).rotate_left(26));
    }

    /// Which earlier value this one equals or, if it is new, how many of them are below it.
    #[inline(always)]
    fn code(&mut self, class: usize, value: i64, is_ordered: bool) -> u8 {
        let count = usize::from(self.facts.counts[class]);
        let (mut below, mut place) = (0, 0);
        // Most classes have no value yet or one, and an iterator costs more to set up than that.
        while place < count {
            let earlier = self.facts.distinct[place % MOST_VALUES][class];
            if earlier == value {
                return place as u8;
            }
            (below, place) = (below + u8::from(is_ordered && earlier < value), place + 1);
        }
        match self.facts.distinct.get_mut(count) {
            Some(next) => (next[class], self.facts.counts[class]) = (value, count as u8 + 1),
            None => self.length += MOST_FACTS,
        }
        MOST_VALUES as u8 + below
    }
}

impl Facts {
    pub(super) fn new() -> Self {
        let (shape, values) = ([0; MOST_FACTS], [[0; COLUMN]; MAX_COLUMNS]);
        Self { shape, values, counts: [0; CLASSES], distinct: [[0; CLASSES]; MOST_VALUES] }
    }

    /// Facts of the same shape, in which each value's low bits are the place of the value that it stands in for.
    pub(super) fn stand_ins(&self, program: usize, length: usize) -> Vec<Row> {
        let (mut rows, mut firsts) = (Vec::new(), Vec::new());
        let relations = self.shape[..length].iter().map(|word| *word as u8);
        for (fact, relation) in relations.enumerate().filter(|(_, relation)| *relation != MARK) {
            let mut row = Row::new(RelationId(relation.into()), []);
            for (column, comparison) in comparisons(program, row.relation).iter().enumerate() {
                let (value, place) = (self.values[column][fact], (column * COLUMN + fact) as i64);
                row.values[column] = match *comparison {
                    Comparison::Constant => value,
                    Comparison::Never => place,
                    Comparison::Equality(class) | Comparison::Order(class) => {
                        firsts.push((class, value, place));
                        let first = firsts.iter().find(|first| (first.0, first.1) == (class, value));
                        let distinct = self.distinct.iter().take(self.counts[class].into());
                        let rank = distinct.filter(|values| values[class] < value).count() as i64;
                        rank << 16 | first.map_or(place, |first| first.2)
                    }
                };
            }
            rows.push(row);
        }
        rows
    }

    #[inline]
    pub(super) fn fill(&self, Template(relation, places): &Template) -> Row {
        let sorts = relation.sorts();
        let value = |column: usize| match sorts.get(column) {
            Some(Sort::Enum(_)) => i64::from(places[column]),
            Some(_) => self.values.as_flattened()[usize::from(places[column])],
            None => 0,
        };
        Row { relation: *relation, values: std::array::from_fn(value) }
    }
}

impl Template {
    /// From a row that was derived from [`Facts::stand_ins`].
    pub(super) fn of(row: &Row) -> Self {
        Self(row.relation, row.values.map(|value| value as u16))
    }
}
