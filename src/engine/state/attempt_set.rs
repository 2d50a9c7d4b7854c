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

    #[inline(always)]
    pub(crate) fn newest_first(&self) -> impl Iterator<Item = Attempt> {
        let mut limit = u32::MAX;
        std::iter::from_fn(
            #[inline(always)]
            move || {
                limit = match self {
                    Self::Empty => return None,
                    Self::One(only) => Some(only.0).filter(|only| *only < limit)?,
                    Self::Many(members) => newest_before(members, limit)?,
                };
                Some(Attempt(limit))
            },
        )
    }
}

#[inline(never)]
fn newest_before(members: &BTreeSet<u32>, limit: u32) -> Option<u32> {
    members.range(..limit).next_back().copied()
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
    #[inline(never)]
    fn on_others(&self, own: u32, most: usize) -> Vec<Attempt> {
        let others = self.newest.iter().rev().filter(|(_, ticket)| *ticket != own);
        others.flat_map(|(_, ticket)| self.on(*ticket)).map(Attempt).take(most).collect()
    }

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

    /// At most so many. The newest of them comes first.
    #[inline(always)]
    pub(crate) fn on_other_tickets(&self, Ticket(own): Ticket, most: usize) -> Vec<Attempt> {
        self.0.as_ref().map_or_else(Vec::new, |sets| sets.on_others(own, most))
    }
}
