//! A set of attempts that costs nothing while it has one member, and O(log n) when it has many.

use std::collections::BTreeSet;

use crate::ontology::sorts::Attempt;

#[derive(Clone, Default)]
pub(crate) enum Roster {
    #[default]
    Empty,
    One(Attempt),
    #[expect(clippy::box_collection, reason = "every ticket has four rosters, nearly all small")]
    Many(Box<BTreeSet<u32>>),
}

impl Roster {
    pub(super) fn set(&mut self, attempt: Attempt, member: bool) {
        match (&mut *self, member) {
            (Self::Empty, true) => *self = Self::One(attempt),
            (Self::One(only), true) => *self = Self::Many(Box::new([only.0, attempt.0].into())),
            (Self::Many(members), true) => drop(members.insert(attempt.0)),
            (Self::Many(members), false) => drop(members.remove(&attempt.0)),
            (Self::One(only), false) if *only == attempt => *self = Self::Empty,
            (_, false) => {}
        }
    }

    pub(crate) fn newest_first(&self) -> impl Iterator<Item = Attempt> {
        let (one, many) = match self {
            Self::Empty => (None, None),
            Self::One(only) => (Some(*only), None),
            Self::Many(members) => (None, Some(members.iter().rev().copied().map(Attempt))),
        };
        one.into_iter().chain(many.into_iter().flatten())
    }
}
