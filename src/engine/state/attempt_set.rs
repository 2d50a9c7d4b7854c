//! Sets of attempts that cost nothing while they are small, and O(log n) when they are not.

use std::collections::BTreeSet;

use crate::ontology::sorts::{Attempt, NONE, Ticket};

const SETS: usize = 4;

/// A set for each state that a ticket lists. Nearly all have one attempt or none.
#[derive(Clone)]
pub(crate) struct AttemptSets {
    newest: [u32; SETS],
    /// Each of the others, after the place of its set.
    #[expect(clippy::box_collection, reason = "every ticket has one of these, nearly all empty")]
    older: Option<Box<BTreeSet<(usize, u32)>>>,
}

impl AttemptSets {
    #[inline(always)]
    pub(super) fn set(&mut self, set: usize, Attempt(attempt): Attempt, member: bool) {
        match (self.newest[set], member) {
            (NONE, true) => self.newest[set] = attempt,
            (only, false) if only == attempt && self.older.is_none() => self.newest[set] = NONE,
            _ => self.set_among_several(set, attempt, member),
        }
    }

    #[cold]
    fn set_among_several(&mut self, set: usize, attempt: u32, member: bool) {
        let all = self.older.get_or_insert_default();
        all.extend((self.newest[set] != NONE).then_some((set, self.newest[set])));
        _ = if member { all.insert((set, attempt)) } else { all.remove(&(set, attempt)) };
        self.newest[set] = newest_before(all, set, NONE);
        all.remove(&(set, self.newest[set]));
    }

    #[inline(always)]
    pub(crate) fn newest_first(&self, set: usize) -> impl Iterator<Item = Attempt> {
        let mut next = self.newest.get(set).copied().unwrap_or(NONE);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let attempt = Some(next).filter(|next| *next != NONE)?;
                next = self.older.as_ref().map_or(NONE, |older| newest_before(older, set, attempt));
                Some(Attempt(attempt))
            },
        )
    }
}

impl Default for AttemptSets {
    #[inline(always)]
    fn default() -> Self {
        Self { newest: [NONE; SETS], older: None }
    }
}

#[cold]
#[inline(never)]
fn newest_before(members: &BTreeSet<(usize, u32)>, set: usize, limit: u32) -> u32 {
    members.range((set, 0)..(set, limit)).next_back().map_or(NONE, |(_, attempt)| *attempt)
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
    #[cold]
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_set_holds_what_an_ordered_set_holds() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..300 {
            let (mut sets, mut plain) = (AttemptSets::default(), [BTreeSet::new(), BTreeSet::new()]);
            for _ in 0..20 {
                let (set, attempt, member) = (random.usize(..2), random.u32(..4), random.bool());
                sets.set(set, Attempt(attempt), member);
                _ = if member { plain[set].insert(attempt) } else { plain[set].remove(&attempt) };
                for (set, plain) in plain.iter().enumerate() {
                    assert!(sets.newest_first(set).eq(plain.iter().rev().copied().map(Attempt)));
                }
            }
        }
    }
}
