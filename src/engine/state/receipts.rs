//! The provider's refund ids: which attempt has each, and which attempts could take a new one.

use foldhash::{HashMap, HashSet};

use super::orders::{OrderRoot, Orders};
use crate::model::{Growth, Money};
use crate::ontology::sorts::{Attempt, NONE, Order, Receipt};

#[derive(Clone, Default)]
pub(crate) struct Receipts {
    /// The first attempt that was given each receipt.
    owners: Vec<Attempt>,
    /// Receipts that an attempt has and does not own.
    shared: HashSet<(Attempt, Receipt)>,
    /// How many authorized attempts have no receipt, and the XOR of their indexes: with one left, its index.
    waiting: HashMap<(OrderRoot, Money), (u32, u32)>,
    pub(super) counts_waiting: bool,
    /// Receipts that were set aside and that no attempt has yet.
    aside: HashMap<OrderRoot, HashMap<Money, HashSet<Receipt>>>,
    aside_under: HashMap<Receipt, Vec<(Order, Money)>>,
}

pub(super) enum Candidates {
    Only(Attempt),
    Several,
    /// There is none, or receipts that were set aside outnumber them.
    NoneLeft,
}

impl Receipts {
    pub(super) fn expect_growth(&mut self, growth: Growth) {
        growth.make_room(&mut self.owners);
    }

    pub(super) fn owner(&self, receipt: Receipt) -> Option<Attempt> {
        self.owners.get(receipt.0 as usize).copied().filter(|owner| owner.0 != NONE)
    }

    pub(crate) fn was_given(&self, attempt: Attempt, receipt: Receipt) -> bool {
        self.owner(receipt) == Some(attempt) || self.shared.contains(&(attempt, receipt))
    }

    pub(super) fn give(&mut self, attempt: Attempt, receipt: Receipt, orders: &Orders) {
        if let Some(owner) = self.owner(receipt) {
            if owner != attempt {
                self.shared.insert((attempt, receipt));
            }
            return;
        }
        let place = receipt.0 as usize;
        if self.owners.len() <= place {
            self.owners.resize(place + 1, Attempt(NONE));
        }
        self.owners[place] = attempt;
        if self.aside_under.is_empty() {
            return;
        }
        for (order, money) in self.aside_under.remove(&receipt).unwrap_or_default() {
            self.aside.entry(orders.root(order)).or_default().entry(money).or_default().remove(&receipt);
        }
    }

    /// The attempts that a receipt with no owner could be about.
    pub(super) fn candidates(&self, order: OrderRoot, money: Money, receipt: Receipt) -> Candidates {
        let Some(&(count, only)) = self.waiting.get(&(order, money)) else { return Candidates::NoneLeft };
        let aside = self.aside.get(&order).and_then(|by_money| by_money.get(&money));
        let unplaced = aside.map_or(1, |aside| aside.len() + usize::from(!aside.contains(&receipt)));
        match count as usize {
            1 => Candidates::Only(Attempt(only)),
            count if unplaced > count => Candidates::NoneLeft,
            _ => Candidates::Several,
        }
    }

    pub(super) fn set_waiting(&mut self, order: OrderRoot, money: Money, attempt: Attempt, waits: bool) {
        let (count, xor) = self.waiting.entry((order, money)).or_default();
        (*count, *xor) = (if waits { *count + 1 } else { *count - 1 }, *xor ^ attempt.0);
        if *count == 0 {
            self.waiting.remove(&(order, money));
        }
    }

    pub(super) fn set_aside(&mut self, order: Order, money: Money, receipt: Receipt, orders: &Orders) {
        if self.aside.entry(orders.root(order)).or_default().entry(money).or_default().insert(receipt) {
            self.aside_under.entry(receipt).or_default().push((order, money));
        }
    }

    pub(super) fn merge(&mut self, from: OrderRoot, into: OrderRoot) {
        for (money, receipts) in self.aside.remove(&from).unwrap_or_default() {
            self.aside.entry(into).or_default().entry(money).or_default().extend(receipts);
        }
    }

    /// Each attempt with each of its receipts, and whether it was the first to get that one.
    pub(super) fn given(&self) -> impl Iterator<Item = (Attempt, Receipt, bool)> {
        let owned = (0..).map(Receipt).zip(&self.owners).filter(|(_, owner)| owner.0 != NONE);
        let shared = self.shared.iter().map(|(attempt, receipt)| (*attempt, *receipt, false));
        owned.map(|(receipt, owner)| (*owner, receipt, true)).chain(shared)
    }

    /// Each receipt that is set aside, with the order and money that it was reported for.
    pub(crate) fn unplaced(&self) -> impl Iterator<Item = (Receipt, Order, Money)> {
        let places = self.aside_under.iter();
        places.flat_map(|(receipt, under)| under.iter().map(|(order, money)| (*receipt, *order, *money)))
    }
}
