//! What was paid for each order and what is refunded on it. Several ids can name one order.

use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

use super::pages::Pages;
use super::roster::Roster;
use crate::model::{Amount, Currency, Money, Time};
use crate::ontology::sorts::{Attempt, Customer, Method, NONE, Obs, Order};

#[derive(Clone, Default)]
pub(crate) struct Orders {
    /// Each id's file. That file may since have been merged into another.
    file_of: Vec<u32>,
    files: Pages<OrderFile>,
}

/// An order, whichever of its ids was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct OrderRoot(pub(crate) u32);

/// An `order.paid`.
pub(crate) struct Payment {
    pub(crate) order: Order,
    /// The provider's id for the same order.
    pub(crate) charge: Option<Order>,
    pub(crate) money: Money,
    pub(crate) customer: Option<Customer>,
    pub(crate) method: Option<Method>,
}

#[derive(Clone, Default)]
pub(crate) struct OrderFile {
    merged_into: Option<u32>,
    /// How many files were merged into this one.
    merged: u32,
    /// The `order.paid` with the smallest `at`.
    pub(crate) first_paid: Option<(Time, Obs)>,
    balances: SmallVec<[Balance; 1]>,
    /// The first two customers that payments name. A request differs from one of any two.
    pub(crate) payers: SmallVec<[(Customer, Obs); 2]>,
    pub(crate) methods: SmallVec<[(Method, Obs); 2]>,
    pub(crate) unknown: Roster,
    /// Every attempt that is or was counted under this order, perhaps more than once.
    pub(crate) attempts: SmallVec<[Attempt; 4]>,
}

#[derive(Clone, Copy)]
pub(crate) struct Balance {
    currency: Currency,
    /// The largest `order.paid` in the currency.
    pub(crate) paid: Option<(Amount, Obs)>,
    /// What open, unknown and paid attempts add up to.
    pub(crate) refunded: i128,
}

impl OrderFile {
    pub(crate) fn balance(&self, currency: Currency) -> Balance {
        let known = self.balances.iter().find(|balance| balance.currency == currency);
        known.copied().unwrap_or(Balance { currency, paid: None, refunded: 0 })
    }

    /// What was paid, in each currency.
    pub(super) fn totals(&self) -> impl Iterator<Item = Money> {
        self.balances.iter().filter_map(|balance| Some(balance.paid?.0.of(balance.currency)))
    }

    pub(super) fn balance_mut(&mut self, currency: Currency) -> &mut Balance {
        let place = self.balances.iter().position(|balance| balance.currency == currency).unwrap_or_else(|| {
            self.balances.push(self.balance(currency));
            self.balances.len() - 1
        });
        &mut self.balances[place]
    }

    pub(super) fn pay(&mut self, payment: &Payment, at: Time, observation: Obs) {
        self.note_time((at, observation));
        self.note_total(payment.money, observation);
        payment.customer.into_iter().for_each(|customer| self.note_payer((customer, observation)));
        payment.method.into_iter().for_each(|method| self.note_method((method, observation)));
    }

    fn note_time(&mut self, paid: (Time, Obs)) {
        self.first_paid = Some(self.first_paid.map_or(paid, |first| first.min(paid)));
    }

    fn note_total(&mut self, money: Money, observation: Obs) {
        let paid = &mut self.balance_mut(money.currency).paid;
        if paid.is_none_or(|(largest, _)| largest < money.amount) {
            *paid = Some((money.amount, observation));
        }
    }

    fn note_payer(&mut self, payer: (Customer, Obs)) {
        match self.payers.iter_mut().find(|known| known.0 == payer.0) {
            Some(known) => known.1 = known.1.min(payer.1),
            None => self.payers.push(payer),
        }
        self.payers.sort_by_key(|payer| payer.1);
        self.payers.truncate(2);
    }

    fn note_method(&mut self, method: (Method, Obs)) {
        if self.methods.iter().all(|known| known.0 != method.0) {
            self.methods.push(method);
        }
    }

    /// What a merge has to move.
    pub(super) fn bulk(&self) -> usize {
        self.merged as usize + self.attempts.len()
    }
}

impl Orders {
    /// Gives the id a file, if it has none.
    pub(super) fn open(&mut self, order: Order) {
        if !self.has_file(order) {
            let root = OrderRoot(self.files.push(OrderFile::default()));
            self.alias(order, root);
        }
    }

    pub(super) fn has_file(&self, order: Order) -> bool {
        self.file_of.get(order.0 as usize).is_some_and(|file| *file != NONE)
    }

    /// Makes an id that has no file name this order.
    pub(super) fn alias(&mut self, order: Order, root: OrderRoot) {
        let place = order.0 as usize;
        if self.file_of.len() <= place {
            self.file_of.resize(place + 1, NONE);
        }
        self.file_of[place] = root.0;
    }

    #[inline]
    pub(crate) fn root(&self, order: Order) -> OrderRoot {
        let mut file = self.file_of[order.0 as usize];
        while let Some(larger) = self.files[file].merged_into {
            file = larger;
        }
        OrderRoot(file)
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = Order> {
        (0..self.file_of.len() as u32).map(Order).filter(|order| self.has_file(*order))
    }

    pub(super) fn payers(&self) -> impl Iterator<Item = Customer> {
        self.files.iter().flat_map(|file| &file.payers).map(|(customer, _)| *customer)
    }

    /// Moves the payments. The caller withdraws the attempts first, and enters them again after.
    pub(super) fn merge(&mut self, from: OrderRoot, into: OrderRoot) {
        let emptied = OrderFile { merged_into: Some(into.0), ..OrderFile::default() };
        let from = std::mem::replace(&mut self[from], emptied);
        let into = &mut self[into];
        into.merged += from.merged + 1;
        into.attempts.extend(from.attempts);
        from.first_paid.into_iter().for_each(|paid| into.note_time(paid));
        from.payers.into_iter().for_each(|payer| into.note_payer(payer));
        from.methods.into_iter().for_each(|method| into.note_method(method));
        for balance in from.balances {
            if let Some((amount, observation)) = balance.paid {
                into.note_total(amount.of(balance.currency), observation);
            }
        }
    }
}

impl Index<OrderRoot> for Orders {
    type Output = OrderFile;

    fn index(&self, root: OrderRoot) -> &OrderFile {
        &self.files[root.0]
    }
}

impl IndexMut<OrderRoot> for Orders {
    fn index_mut(&mut self, root: OrderRoot) -> &mut OrderFile {
        &mut self.files[root.0]
    }
}

impl Index<Order> for Orders {
    type Output = OrderFile;

    fn index(&self, order: Order) -> &OrderFile {
        &self[self.root(order)]
    }
}
