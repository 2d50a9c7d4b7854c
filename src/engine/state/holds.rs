//! Disputes and fraud flags, each with the latest word on it.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::orders::{OrderRoot, Orders};
use crate::model::Time;
use crate::ontology::sorts::{Customer, Family, HoldName, HoldStatus, Obs, Subject, Ticket};

#[derive(Clone, Default)]
pub(crate) struct Holds {
    latest: HashMap<HoldId, Hold>,
    by_subject: HashMap<SubjectRoot, ByStatus>,
    /// For orders, tickets and customers, a bit for each that is or was in `by_subject`. It spares most look-ups.
    marked: [Vec<u64>; 3],
}

/// The holds on one subject, by their status and then by their latest observation.
type ByStatus = BTreeMap<(u8, Obs), HoldId>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct HoldId {
    pub(crate) family: Family,
    pub(crate) subject: Subject,
    pub(crate) name: HoldName,
}

/// The observation of a hold that has the greatest `at`.
#[derive(Clone, Copy)]
pub(crate) struct Hold {
    pub(crate) id: HoldId,
    pub(crate) at: Time,
    pub(crate) observation: Obs,
    pub(crate) status: HoldStatus,
    /// The hold's first observation.
    pub(crate) first: Obs,
}

/// A subject, with all ids of an order as one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum SubjectRoot {
    Order(OrderRoot),
    Ticket(Ticket),
    Customer(Customer),
}

impl SubjectRoot {
    #[inline]
    pub(crate) fn of(subject: Subject, orders: &Orders) -> Self {
        match subject {
            Subject::Order(order) => Self::Order(orders.root(order)),
            Subject::Ticket(ticket) => Self::Ticket(ticket),
            Subject::Customer(customer) => Self::Customer(customer),
        }
    }

    #[inline(always)]
    fn place_of_mark(self) -> (usize, usize, u64) {
        let (sort, number) = match self {
            Self::Order(order) => (0, order.0),
            Self::Ticket(ticket) => (1, ticket.0),
            Self::Customer(customer) => (2, customer.0),
        };
        (sort, number as usize / 64, 1 << (number % 64))
    }
}

impl Hold {
    fn key(&self) -> (u8, Obs) {
        (self.status as u8, self.observation)
    }
}

impl Holds {
    pub(super) fn note(&mut self, id: HoldId, status: HoldStatus, at: Time, observation: Obs, orders: &Orders) {
        let subject = self.mark(SubjectRoot::of(id.subject, orders));
        let on_subject = self.by_subject.entry(subject).or_default();
        let mut hold = Hold { id, at, observation, status, first: observation };
        if let Some(known) = self.latest.get(&id) {
            if known.at > at {
                return;
            }
            on_subject.remove(&known.key());
            hold.first = known.first;
        }
        on_subject.insert(hold.key(), id);
        self.latest.insert(id, hold);
    }

    /// Shows the newest `most` holds on a subject in each status. A status belongs to one family.
    #[inline(always)]
    pub(crate) fn each_on(&self, subject: Subject, orders: &Orders, most: usize, mut show: impl FnMut(&Hold)) {
        if self.may_be_on(subject, orders) {
            self.show_newest(SubjectRoot::of(subject, orders), most, &mut show);
        }
    }

    /// If not, no hold is on it.
    #[inline(always)]
    pub(crate) fn may_be_on(&self, subject: Subject, orders: &Orders) -> bool {
        let (sort, word, bit) = SubjectRoot::of(subject, orders).place_of_mark();
        self.marked[sort].get(word).is_some_and(|word| word & bit != 0)
    }

    fn mark(&mut self, subject: SubjectRoot) -> SubjectRoot {
        let (sort, word, bit) = subject.place_of_mark();
        let marked = &mut self.marked[sort];
        marked.resize(marked.len().max(word + 1), 0);
        marked[word] |= bit;
        subject
    }

    #[inline(never)]
    fn show_newest(&self, subject: SubjectRoot, most: usize, show: &mut dyn FnMut(&Hold)) {
        let Some(on_subject) = self.by_subject.get(&subject) else { return };
        for status in HoldStatus::ALL.iter().map(|status| *status as u8) {
            let newest = on_subject.range((status, Obs(0))..=(status, Obs(u32::MAX))).rev().take(most);
            newest.filter_map(|(_, id)| self.latest.get(id)).for_each(&mut *show);
        }
    }

    pub(crate) fn get(&self, id: &HoldId) -> Option<&Hold> {
        self.latest.get(id)
    }

    /// In no fixed order.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Hold> {
        self.latest.values()
    }

    pub(super) fn merge(&mut self, from: OrderRoot, into: OrderRoot) {
        let Some(mut moved) = self.by_subject.remove(&SubjectRoot::Order(from)) else { return };
        let into = self.mark(SubjectRoot::Order(into));
        let kept = self.by_subject.entry(into).or_default();
        if kept.len() < moved.len() {
            std::mem::swap(kept, &mut moved);
        }
        kept.extend(moved);
    }
}
