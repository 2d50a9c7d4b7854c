//! The shape of a run's base facts: which are present, and how the values compare that the rules may compare.

use std::collections::BTreeMap;

use super::row::MAX_COLUMNS;
use super::sorts::Sort;
use super::{CLASSES, COMPARISONS, Fact, POLICY_CLASSES, RelationId, Row};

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
    /// The distinct values of each class, by their places in it. The first is in [`Seen`].
    distinct: [[i64; CLASSES]; MOST_VALUES],
}

/// For each class, how many distinct values it has, and the first.
#[derive(Clone, Copy, Default)]
pub(super) struct Seen([(usize, i64); CLASSES]);

/// Takes the facts for the program of this number.
pub(crate) struct Shaper<'f, const PROGRAM: usize> {
    pub(super) facts: &'f mut Facts,
    /// That of the shape so far. Once it is over the limit, the facts are written over.
    pub(super) length: usize,
    pub(super) hash: u64,
    /// It is apart from the facts, so that the compiler can follow it. Most values then need one comparison or none.
    pub(super) seen: Seen,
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

const fn comparison(program: usize, relation: RelationId, column: usize) -> Option<Comparison> {
    let all = comparisons(program, relation);
    if column < all.len() { Some(all[column]) } else { None }
}

impl Seen {
    /// The same, if only the policy's facts were seen. The compiler then knows which classes are empty.
    #[inline(always)]
    pub(super) fn of_policy<const PROGRAM: usize>(&self) -> Self {
        let (mut seen, classes) = (Self::default(), const { POLICY_CLASSES[PROGRAM] });
        seen.0[..classes].copy_from_slice(&self.0[..classes]);
        seen
    }
}

impl<const PROGRAM: usize> Shaper<'_, PROGRAM> {
    #[inline(always)]
    pub(crate) fn push<F: Fact>(&mut self, fact: F) {
        const { assert!(F::RELATION.0 < MARK as u16, "a shape keeps a relation in one byte") };
        let ([first, second, third, fourth, fifth], place) = (fact.row().values, self.length % MOST_FACTS);
        // The compiler would not always unroll a loop, and could then not follow `seen`.
        let codes = self.take::<F, 0>(first, place)
            | self.take::<F, 1>(second, place)
            | self.take::<F, 2>(third, place)
            | self.take::<F, 3>(fourth, place)
            | self.take::<F, 4>(fifth, place);
        self.write(place, codes << 8 | u64::from(F::RELATION.0));
    }

    /// Keeps the value of one column, and gives its code in that column's byte.
    #[inline(always)]
    fn take<F: Fact, const AT: usize>(&mut self, value: i64, place: usize) -> u64 {
        let Some(comparison) = (const { comparison(PROGRAM, F::RELATION, AT) }) else { return 0 };
        self.facts.values[AT][place] = value;
        let code = match comparison {
            Comparison::Constant => value as u8,
            Comparison::Never => 0,
            Comparison::Equality(class) => self.code(class, value, false),
            Comparison::Order(class) => self.code(class, value, true),
        };
        u64::from(code) << (8 * AT)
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
        let (count, first) = self.seen.0[class];
        if count == 0 {
            self.seen.0[class] = (1, value);
            return MOST_VALUES as u8;
        }
        if first == value {
            return 0;
        }
        let (mut below, mut place) = (u8::from(is_ordered && first < value), 1);
        // Most classes have no second value, and an iterator costs more to set up than that.
        while place < count {
            let earlier = self.facts.distinct[place % MOST_VALUES][class];
            if earlier == value {
                return place as u8;
            }
            (below, place) = (below + u8::from(is_ordered && earlier < value), place + 1);
        }
        match self.facts.distinct.get_mut(count) {
            Some(next) => (next[class], self.seen.0[class].0) = (value, count + 1),
            None => self.length += MOST_FACTS,
        }
        MOST_VALUES as u8 + below
    }
}

impl Facts {
    pub(super) fn new() -> Self {
        let (shape, values) = ([0; MOST_FACTS], [[0; COLUMN]; MAX_COLUMNS]);
        Self { shape, values, distinct: [[0; CLASSES]; MOST_VALUES] }
    }

    /// Facts of the same shape, in which each value's low bits are the place of the value that it stands in for.
    pub(super) fn stand_ins(&self, program: usize, length: usize) -> Vec<Row> {
        let relations = self.shape[..length].iter().map(|word| *word as u8).enumerate();
        let facts = relations.filter(|(_, relation)| *relation != MARK).map(|(fact, it)| (fact, RelationId(it.into())));
        let cells = |(fact, relation): (usize, RelationId)| {
            let cell = move |(column, comparison): (usize, _)| {
                (comparison, self.values[column][fact], (column * COLUMN + fact) as i64)
            };
            comparisons(program, relation).iter().copied().enumerate().map(cell)
        };
        // The first place of each distinct value, by its class.
        let mut firsts = BTreeMap::new();
        for (comparison, value, place) in facts.clone().flat_map(cells) {
            if let Comparison::Equality(class) | Comparison::Order(class) = comparison {
                firsts.entry((class, value)).or_insert(place);
            }
        }
        let stand_in = |(comparison, value, place)| match comparison {
            Comparison::Constant => value,
            Comparison::Never => place,
            Comparison::Equality(class) | Comparison::Order(class) => {
                let rank = firsts.range((class, i64::MIN)..(class, value)).count() as i64;
                rank << 16 | firsts[&(class, value)]
            }
        };
        let row = |fact: (usize, RelationId)| {
            let mut row = Row::new(fact.1, []);
            row.values.iter_mut().zip(cells(fact)).for_each(|(value, cell)| *value = stand_in(cell));
            row
        };
        facts.map(row).collect()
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
