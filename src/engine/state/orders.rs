//! What was paid for each order and what is refunded on it. Several ids can name one order.

use std::ops::{Index, IndexMut};

use super::attempt_set::AttemptsByTicket;
use super::captures::Capture;
use super::order_details::{OrderDetails, RunningTotal};
use crate::model::{Amount, Currency, Few, Growth, List, Money, Time};
use crate::ontology::sorts::{Attempt, Customer, Method, NONE, Obs, Order};

#[derive(Clone, Default)]
pub(crate) struct Orders {
    /// Each id's file. That file may since have been merged into another.
    file_of: Vec<u32>,
    files: List<OrderFile>,
    /// An empty file that no id names, for the next new order.
    spare: Option<OrderRoot>,
    /// By file. It is empty until the first merge, and may be shorter than `files`.
    merges: Vec<Merges>,
}

#[derive(Clone, Copy, Default)]
struct Merges {
    into: Option<u32>,
    /// How many files were merged into this one.
    taken: u32,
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
    /// The `order.paid` or `capture.observed` with the smallest `at`.
    pub(crate) first_paid: Option<(Time, Obs)>,
    balances: Few<Balance>,
    paid_by: Named,
    /// Those of its `order.paid`.
    pub(crate) methods: Named,
    reassigned: Option<Box<Reassigned>>,
    pub(crate) details: Option<Box<OrderDetails>>,
    pub(crate) unknown: AttemptsByTicket,
    /// Every attempt that is or was counted under this order, perhaps more than once.
    pub(crate) attempts: Few<Attempt>,
}

#[derive(Clone, Default)]
struct Reassigned {
    to_any: Named,
    /// The one customer of the last `order.reassigned`.
    to_last: Named,
}

/// The customers or the methods that an order's payments name, sorted by index, each with the first payment to do so.
#[derive(Clone, Default)]
pub(crate) struct Named(Few<(u32, Obs)>);

impl Named {
    #[inline]
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = (u32, Obs)> {
        self.0.iter().copied()
    }

    #[inline]
    pub(crate) fn first_naming(&self, name: u32) -> Option<Obs> {
        match self.0 {
            Few::One((only, observation)) => (only == name).then_some(observation),
            _ => self.place_of(name).ok().map(|place| self.0[place].1),
        }
    }

    #[cold]
    #[inline(never)]
    fn place_of(&self, name: u32) -> Result<usize, usize> {
        self.0.binary_search_by_key(&name, |(known, _)| *known)
    }

    /// The one that was named first.
    pub(crate) fn first(&self) -> Option<u32> {
        self.iter().min_by_key(|(_, observation)| *observation).map(|(name, _)| name)
    }

    #[inline]
    fn note(&mut self, (name, observation): (u32, Obs)) {
        match if self.0.is_empty() { Err(0) } else { self.place_of(name) } {
            Ok(place) => self.0[place].1 = self.0[place].1.min(observation),
            Err(place) => self.0.insert(place, (name, observation)),
        }
    }
}

/// It is packed, or its `i128` would pad every order's file.
#[derive(Clone, Copy)]
#[repr(Rust, packed(8))]
pub(crate) struct Balance {
    currency: Currency,
    paid: Amount,
    paid_in: Obs,
    /// What open, unknown and paid attempts add up to.
    pub(crate) refunded: i128,
}

impl Balance {
    #[inline(always)]
    fn new(currency: Currency) -> Self {
        Self { currency, paid: Amount::ZERO, paid_in: Obs(NONE), refunded: 0 }
    }

    /// The largest `order.paid` in the currency.
    #[inline(always)]
    pub(crate) fn paid(self) -> Option<(Amount, Obs)> {
        (self.paid_in.0 != NONE).then_some((self.paid, self.paid_in))
    }
}

impl OrderFile {
    #[inline(always)]
    pub(crate) fn balance(&self, currency: Currency) -> Balance {
        let known = self.balances.iter().find(|balance| balance.currency == currency);
        known.copied().unwrap_or(Balance::new(currency))
    }

    /// The customer of its last reassignment, or else those that its payments name.
    #[inline]
    pub(crate) fn payers(&self) -> &Named {
        self.reassigned.as_ref().map_or(&self.paid_by, |reassigned| &reassigned.to_last)
    }

    #[inline]
    pub(crate) fn was_reassigned(&self) -> bool {
        self.reassigned.is_some()
    }

    /// Every customer that its payments and reassignments name.
    pub(crate) fn customers(&self) -> impl Iterator<Item = Customer> {
        let reassigned = self.reassigned.iter().flat_map(|reassigned| reassigned.to_any.iter());
        self.paid_by.iter().chain(reassigned).map(|(customer, _)| Customer(customer))
    }

    pub(super) fn reassign(&mut self, (customer, observation): (u32, Obs)) {
        let reassigned = self.reassigned.get_or_insert_default();
        reassigned.to_any.note((customer, observation));
        if reassigned.to_last.iter().all(|(_, last)| last < observation) {
            reassigned.to_last = Named(Few::One((customer, observation)));
        }
    }

    /// The order must have details.
    pub(super) fn capture(&mut self, id: u32, capture: Capture) {
        self.note_time((capture.at, capture.observation));
        self.details.iter_mut().for_each(|details| details.captures.note(id, capture));
    }

    /// What was paid, in each currency.
    pub(crate) fn totals(&self) -> impl Iterator<Item = Money> {
        self.balances.iter().filter_map(|balance| Some(balance.paid()?.0.of(balance.currency)))
    }

    #[inline(always)]
    fn change_balance(&mut self, currency: Currency, change: impl FnOnce(&mut Balance)) {
        match self.balances.iter_mut().find(|balance| balance.currency == currency) {
            Some(known) => change(known),
            None => {
                let mut new = Balance::new(currency);
                change(&mut new);
                self.balances.push(new);
            }
        }
    }

    #[inline]
    pub(super) fn refund(&mut self, currency: Currency, amount: i128) {
        self.change_balance(currency, |balance| balance.refunded += amount);
    }

    pub(super) fn pay(&mut self, payment: &Payment, at: Time, observation: Obs) {
        self.note_time((at, observation));
        self.note_total(payment.money, observation);
        payment.customer.into_iter().for_each(|customer| self.paid_by.note((customer.0, observation)));
        payment.method.into_iter().for_each(|method| self.methods.note((method.0, observation)));
    }

    fn note_time(&mut self, paid: (Time, Obs)) {
        self.first_paid = Some(self.first_paid.map_or(paid, |first| first.min(paid)));
    }

    fn note_total(&mut self, money: Money, observation: Obs) {
        self.change_balance(money.currency, |balance| {
            if balance.paid().is_none_or(|(largest, _)| largest < money.amount) {
                (balance.paid, balance.paid_in) = (money.amount, observation);
            }
        });
    }
}

impl Orders {
    pub(super) fn expect_growth(&mut self, growth: Growth) {
        growth.make_room(&mut self.file_of);
        self.files.expect_growth(growth);
    }

    /// Gives the id a file, if it has none.
    #[inline(always)]
    pub(super) fn open(&mut self, order: Order) {
        if !self.has_file(order) {
            let root = self.spare.take().unwrap_or_else(|| OrderRoot(self.files.push_with(OrderFile::default)));
            self.alias(order, root);
        }
    }

    /// Undoes [`Orders::open`], if nothing was filed since.
    #[cfg(feature = "gate")]
    pub(super) fn close(&mut self, order: Order) {
        if self.has_file(order) {
            self.spare = Some(self.root(order));
            self.file_of[order.0 as usize] = NONE;
        }
    }

    #[inline(always)]
    pub(crate) fn has_file(&self, order: Order) -> bool {
        self.file_of.get(order.0 as usize).is_some_and(|file| *file != NONE)
    }

    /// Makes an id that has no file name this order.
    pub(super) fn alias(&mut self, order: Order, root: OrderRoot) {
        let place = order.0 as usize;
        // Nearly always one is added, and `resize` would be a call.
        while self.file_of.len() <= place {
            self.file_of.push(NONE);
        }
        self.file_of[place] = root.0;
    }

    #[inline(always)]
    pub(crate) fn root(&self, order: Order) -> OrderRoot {
        let mut file = self.file_of[order.0 as usize];
        while let Some(larger) = self.merges.get(file as usize).and_then(|merges| merges.into) {
            file = larger;
        }
        OrderRoot(file)
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = Order> {
        (0..self.file_of.len() as u32).map(Order).filter(|order| self.has_file(*order))
    }

    pub(crate) fn customers(&self) -> impl Iterator<Item = Customer> {
        self.files.iter().flat_map(OrderFile::customers)
    }

    pub(super) fn running_totals(&self) -> impl Iterator<Item = &RunningTotal> {
        self.files.iter().flat_map(|file| &file.details).flat_map(|details| &details.running_totals)
    }

    /// What is refunded on each order in each currency.
    #[cfg(debug_assertions)]
    pub(super) fn refund_ledgers(&self) -> impl Iterator<Item = ((OrderRoot, Currency), i128)> {
        let files = (0..).map(OrderRoot).zip(self.files.iter());
        files.flat_map(|(root, file)| file.balances.iter().map(move |it| ((root, it.currency), it.refunded)))
    }

    /// What a merge has to move.
    pub(super) fn bulk(&self, root: OrderRoot) -> usize {
        self.merges.get(root.0 as usize).map_or(0, |merges| merges.taken as usize) + self[root].attempts.len()
    }

    /// Moves the payments. The caller withdraws the attempts first, and enters them again after.
    /// If `from` has details, `into` must have them too.
    pub(super) fn merge(&mut self, from: OrderRoot, into: OrderRoot) {
        self.merges.resize(self.files.len(), Merges::default());
        self.merges[from.0 as usize].into = Some(into.0);
        self.merges[into.0 as usize].taken += self.merges[from.0 as usize].taken + 1;
        let from = std::mem::take(&mut self[from]);
        let into = &mut self[into];
        from.attempts.iter().for_each(|attempt| into.attempts.push(*attempt));
        from.first_paid.into_iter().for_each(|paid| into.note_time(paid));
        from.paid_by.iter().for_each(|payer| into.paid_by.note(payer));
        for reassigned in from.reassigned.iter().flat_map(|it| it.to_any.iter().chain(it.to_last.iter())) {
            into.reassign(reassigned);
        }
        if let Some((from, into)) = from.details.zip(into.details.as_mut()) {
            from.captures.all().for_each(|(id, capture)| into.captures.note(id, *capture));
            from.running_totals.into_iter().for_each(|total| into.note_running_total(total));
        }
        from.methods.iter().for_each(|method| into.methods.note(method));
        for balance in &from.balances {
            if let Some((amount, observation)) = balance.paid() {
                into.note_total(amount.of(balance.currency), observation);
            }
        }
    }
}

impl Index<OrderRoot> for Orders {
    type Output = OrderFile;

    #[inline(always)]
    fn index(&self, root: OrderRoot) -> &OrderFile {
        &self.files[root.0]
    }
}

impl IndexMut<OrderRoot> for Orders {
    #[inline(always)]
    fn index_mut(&mut self, root: OrderRoot) -> &mut OrderFile {
        &mut self.files[root.0]
    }
}

impl Index<Order> for Orders {
    type Output = OrderFile;

    #[inline(always)]
    fn index(&self, order: Order) -> &OrderFile {
        &self[self.root(order)]
    }
}
