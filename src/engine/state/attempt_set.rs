//! Sets of attempts that cost nothing while they are small, and O(log n) when they are not.

use std::collections::BTreeSet;

use crate::ontology::sorts::{Attempt, Ticket};

#[derive(Clone, Default)]
pub(crate) enum AttemptSet {
    #[default]
    Empty,
    One(Attempt),
    #[expect(clippy::box_collection, reason = "every ticket has four of these, nearly all small")]
    Many(Box<BTreeSet<u32>>),
}

impl AttemptSet {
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

    #[inline]
    pub(crate) fn newest_first(&self) -> impl Iterator<Item = Attempt> {
        std::iter::successors(self.newest_before(u32::MAX), |attempt| self.newest_before(attempt.0))
    }

    #[inline]
    fn newest_before(&self, limit: u32) -> Option<Attempt> {
        match self {
            Self::Empty => None,
            Self::One(only) => Some(*only).filter(|only| only.0 < limit),
            Self::Many(members) => members.range(..limit).next_back().copied().map(Attempt),
        }
    }
}

/// Attempts on several tickets, kept so that one ticket's can be passed over in a single step.
#[derive(Clone, Default)]
pub(crate) struct AttemptsByTicket(Option<Box<Grouped>>);

#[derive(Clone, Default)]
struct Grouped {
    /// Pairs of a ticket and an attempt.
    all: BTreeSet<(u32, u32)>,
    /// Each ticket's newest attempt, and then the ticket.
    newest: BTreeSet<(u32, u32)>,
}

impl Grouped {
    fn on(&self, ticket: u32) -> impl Iterator<Item = u32> {
        self.all.range((ticket, 0)..=(ticket, u32::MAX)).rev().map(|(_, attempt)| *attempt)
    }
}

impl AttemptsByTicket {
    pub(super) fn set(&mut self, Ticket(ticket): Ticket, attempt: Attempt, member: bool) {
        let sets = self.0.get_or_insert_default();
        let before = sets.on(ticket).next();
        if member {
            sets.all.insert((ticket, attempt.0));
        } else {
            sets.all.remove(&(ticket, attempt.0));
        }
        let after = sets.on(ticket).next();
        if let Some(before) = before {
            sets.newest.remove(&(before, ticket));
        }
        sets.newest.extend(after.map(|after| (after, ticket)));
        if sets.all.is_empty() {
            self.0 = None;
        }
    }

    /// The newest of them comes first.
    #[inline]
    pub(crate) fn on_other_tickets(&self, Ticket(own): Ticket) -> impl Iterator<Item = Attempt> {
        self.0.iter().flat_map(move |sets| {
            let others = sets.newest.iter().rev().filter(move |(_, ticket)| *ticket != own);
            others.flat_map(|(_, ticket)| sets.on(*ticket)).map(Attempt)
        })
    }
}
