//! One form for the facts of every relation, so that they can be filed, compared and explained alike.

use super::{RelationId, RuleId};

pub(crate) const MAX_COLUMNS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Row {
    pub(crate) relation: RelationId,
    /// Each column's raw value, then zeros.
    pub(crate) values: [i64; MAX_COLUMNS],
}

/// A type that a relation's column can have.
pub(crate) trait Column: Copy {
    fn raw(self) -> i64;
    fn from_raw(raw: i64) -> Self;
}

/// A typed row. The build step writes one such type for each relation.
pub(crate) trait Fact: Sized {
    const RELATION: RelationId;
    fn row(self) -> Row;
    /// The typed form of a row, if it is of this relation.
    fn of(row: &Row) -> Option<Self>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Premise {
    Holds(Row),
    /// No row of the relation fits the pattern, in which `None` is any value.
    Absent(RelationId, [Option<i64>; MAX_COLUMNS]),
}

/// A rule derived its head from these premises.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Firing {
    pub(crate) head: Row,
    pub(crate) rule: RuleId,
    pub(crate) premises: Vec<Premise>,
}

impl Row {
    #[inline(always)]
    pub(crate) fn new<const N: usize>(relation: RelationId, given: [i64; N]) -> Self {
        let mut values = [0; MAX_COLUMNS];
        values[..N].copy_from_slice(&given);
        Self { relation, values }
    }
}

impl Premise {
    pub(crate) fn absent<const N: usize>(relation: RelationId, given: [Option<i64>; N]) -> Self {
        let mut pattern = [None; MAX_COLUMNS];
        pattern[..N].copy_from_slice(&given);
        Self::Absent(relation, pattern)
    }
}
