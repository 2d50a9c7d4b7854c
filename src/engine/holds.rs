//! Disputes and fraud flags, each with the latest word on it.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::orders::{OrderRoot, Orders};
use crate::model::Time;
use crate::ontology::sorts::{Customer, Family, News, Obs, Subject, Ticket};

#[derive(Clone, Default)]
pub(crate) struct Holds {
    latest: HashMap<HoldId, Hold>,
    /// By subject, then by family.
    shelves: HashMap<Shelf, [Ranked; 2]>,
}

/// The key sorts active holds last, so one look finds if there is any.
type Ranked = BTreeMap<(bool, Obs), HoldId>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct HoldId {
    pub(crate) family: Family,
    pub(crate) subject: Subject,
    /// The index of its `dispute` or `flag` id among the words.
    pub(crate) name: Option<u32>,
}

/// The observation of a hold that has the greatest `at`.
#[derive(Clone, Copy)]
pub(crate) struct Hold {
    pub(crate) id: HoldId,
    pub(crate) at: Time,
    pub(crate) observation: Obs,
    pub(crate) news: News,
    /// The hold's first observation.
    pub(crate) first: Obs,
}

/// A subject, with all ids of an order as one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shelf {
    Order(OrderRoot),
    Ticket(Ticket),
    Customer(Customer),
}

impl Hold {
    fn key(&self) -> (bool, Obs) {
        (!matches!(self.news, News::Won | News::Cleared), self.observation)
    }
}

fn shelf(subject: Subject, orders: &Orders) -> Shelf {
    match subject {
        Subject::Order(order) => Shelf::Order(orders.root(order)),
        Subject::Ticket(ticket) => Shelf::Ticket(ticket),
        Subject::Customer(customer) => Shelf::Customer(customer),
    }
}

impl Holds {
    pub(super) fn note(&mut self, id: HoldId, news: News, at: Time, observation: Obs, orders: &Orders) {
        let shelf = &mut self.shelves.entry(shelf(id.subject, orders)).or_default()[id.family as usize];
        let mut hold = Hold { id, at, observation, news, first: observation };
        if let Some(known) = self.latest.get(&id) {
            if known.at > at {
                return;
            }
            shelf.remove(&known.key());
            hold.first = known.first;
        }
        shelf.insert(hold.key(), id);
        self.latest.insert(id, hold);
    }

    #[inline]
    pub(super) fn any_on(&self, subject: Subject, orders: &Orders) -> bool {
        self.shelves.contains_key(&shelf(subject, orders))
    }

    /// The holds on a subject: the active ones first, and the newest first among those.
    pub(crate) fn on(&self, subject: Subject, family: Family, orders: &Orders) -> impl Iterator<Item = &Hold> {
        let shelf = self.shelves.get(&shelf(subject, orders)).map(|families| &families[family as usize]);
        shelf.into_iter().flat_map(|shelf| shelf.values().rev()).filter_map(|id| self.latest.get(id))
    }

    /// In no fixed order.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Hold> {
        self.latest.values()
    }

    pub(super) fn merge(&mut self, from: OrderRoot, into: OrderRoot) {
        let Some(families) = self.shelves.remove(&Shelf::Order(from)) else { return };
        for (kept, mut moved) in self.shelves.entry(Shelf::Order(into)).or_default().iter_mut().zip(families) {
            if kept.len() < moved.len() {
                std::mem::swap(kept, &mut moved);
            }
            kept.extend(moved);
        }
    }
}
