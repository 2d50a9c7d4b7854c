//! What has really happened to one order: what was paid for it, by whom and how.

use super::moves::{Capture, Method, OrderEvent, Sale};
use crate::model::{Currency, Money, Time};

#[derive(Clone, Default, Hash)]
pub(super) struct OrderHistory {
    pub(super) sales: Vec<(Sale, Time)>,
    /// Whether anything has said which charge is this order's.
    pub(super) is_linked: bool,
    pub(super) captures: Vec<TakenMoney>,
    /// Each customer to whom it was reassigned.
    pub(super) new_owners: Vec<usize>,
    pub(super) refunded_elsewhere: Vec<Money>,
}

#[derive(Clone, Copy, Hash)]
pub(super) struct TakenMoney {
    pub(super) capture: Capture,
    at: Time,
    pub(super) has_failed: bool,
}

pub(super) static UNSOLD: OrderHistory = OrderHistory {
    sales: Vec::new(),
    is_linked: false,
    captures: Vec::new(),
    new_owners: Vec::new(),
    refunded_elsewhere: Vec::new(),
};

pub(super) fn sum_in(currency: Currency, amounts: impl Iterator<Item = Money>) -> i128 {
    amounts.filter(|money| money.currency == currency).map(|money| i128::from(money.amount.0)).sum()
}

impl OrderHistory {
    pub(super) fn capture(&self, id: usize) -> Option<Capture> {
        self.captures.iter().map(|taken| taken.capture).find(|capture| capture.id == id)
    }

    pub(super) fn record(&mut self, event: OrderEvent, now: Time) {
        match event {
            OrderEvent::Link => self.is_linked = true,
            OrderEvent::Capture(capture) => self.captures.push(TakenMoney { capture, at: now, has_failed: false }),
            OrderEvent::FailCapture { id } => {
                self.captures
                    .iter_mut()
                    .filter(|taken| taken.capture.id == id)
                    .for_each(|taken| taken.has_failed = true);
            }
            OrderEvent::Reassign { customer } => self.new_owners.push(customer),
            OrderEvent::RefundElsewhere(money) => self.refunded_elsewhere.push(money),
        }
    }

    /// Nobody can tell that a capture on the charge is this order's, until the two are linked.
    fn traceable_captures(&self) -> impl Iterator<Item = &TakenMoney> {
        self.captures.iter().filter(|taken| self.is_linked || !taken.capture.on_charge)
    }

    fn kept_captures(&self) -> impl Iterator<Item = Capture> {
        self.traceable_captures().filter(|taken| !taken.has_failed).map(|taken| taken.capture)
    }

    /// None if nothing says that it was paid for.
    pub(super) fn bought_at(&self) -> Option<Time> {
        self.sales.iter().map(|(_, at)| *at).chain(self.traceable_captures().map(|taken| taken.at)).min()
    }

    pub(super) fn total(&self, currency: Currency) -> i128 {
        if self.traceable_captures().next().is_some() {
            return sum_in(currency, self.kept_captures().map(|capture| capture.money));
        }
        self.sales.iter().map(|(sale, _)| sum_in(currency, [sale.money].into_iter())).max().unwrap_or(0)
    }

    /// None if no capture was by this method.
    pub(super) fn total_by(&self, method: Method, currency: Currency) -> Option<i128> {
        let tendered = || self.kept_captures().filter(|capture| capture.method == Some(method));
        tendered().next().map(|_| sum_in(currency, tendered().map(|capture| capture.money)))
    }

    pub(super) fn methods(&self) -> Vec<Method> {
        let tenders: Vec<_> = self.kept_captures().filter_map(|capture| capture.method).collect();
        if tenders.is_empty() { self.sales.iter().filter_map(|(sale, _)| sale.method).collect() } else { tenders }
    }

    fn buyers(&self) -> impl Iterator<Item = usize> {
        self.sales.iter().filter_map(|(sale, _)| sale.customer)
    }

    pub(super) fn belongs_to_other_than(&self, customer: Option<usize>) -> bool {
        match self.new_owners.last() {
            Some(owner) => Some(*owner) != customer,
            None => self.buyers().any(|buyer| Some(buyer) != customer),
        }
    }

    /// Whether it was reassigned from or to this customer.
    pub(super) fn changed_hands_with(&self, customer: usize) -> bool {
        !self.new_owners.is_empty()
            && (self.new_owners.contains(&customer) || self.buyers().any(|buyer| buyer == customer))
    }
}
