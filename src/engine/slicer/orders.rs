//! The base facts about the version's order: what was paid for it, and what is refunded on it.

use super::Slicer;
use super::slice::{Basis, Clause, Rows};
use crate::engine::state::{Named, Terms};
use crate::model::Amount;
use crate::ontology::Fact;
use crate::ontology::facts::{OrderSum, OrderTotal, PaidBy, PaidWith, RefundableUntil, UnknownOnOrder};
use crate::ontology::sorts::{Attempt, Customer, Match, Method};

impl Slicer<'_> {
    #[inline]
    pub(crate) fn unknown_on_order(&self, rows: &mut Rows<UnknownOnOrder>) {
        let Some((_, order)) = self.version else { return };
        for attempt in order.unknown.on_other_tickets(self.ticket).take(rows.width()) {
            rows.add(UnknownOnOrder(attempt), Basis::Attempt(attempt));
        }
    }

    #[inline]
    pub(crate) fn order_total(&self, rows: &mut Rows<OrderTotal>) {
        let Some((version, order)) = self.version else { return };
        let Some((_, first_payment)) = order.first_paid else { return };
        let currency = version.terms.money.currency;
        let (total, payment) = order.balance(currency).paid.unwrap_or((Amount::ZERO, first_payment));
        rows.add(OrderTotal(version.terms.order, total, currency), Basis::Observation(payment));
    }

    #[inline]
    pub(crate) fn order_sum(&self, rows: &mut Rows<OrderSum>) {
        let Some((version, order)) = self.version else { return };
        let (terms, money) = (&version.terms, version.terms.money);
        let own = self.left_out().and_then(|(attempt, _)| self.refunded_by(attempt, terms)).unwrap_or_default();
        let others = order.balance(money.currency).refunded - i128::from(own.0);
        let sum = OrderSum(Amount::saturating(others + i128::from(money.amount.0)), money.currency);
        rows.add_with(sum, |breadth| self.refunds_behind(others, &order.attempts, terms, breadth));
    }

    #[inline]
    pub(crate) fn paid_by(&self, rows: &mut Rows<PaidBy>) {
        let Some((version, order)) = self.version else { return };
        compare(&order.payers, version.terms.customer.0, rows, |payer, matches| PaidBy(Customer(payer), matches));
    }

    #[inline]
    pub(crate) fn paid_with(&self, rows: &mut Rows<PaidWith>) {
        let Some((version, order)) = self.version else { return };
        compare(&order.methods, version.terms.method.0, rows, |method, matches| PaidWith(Method(method), matches));
    }

    #[inline]
    pub(crate) fn refundable_until(&self, rows: &mut Rows<RefundableUntil>) {
        let first_paid = self.version.and_then(|(_, order)| order.first_paid);
        if let Some(((at, payment), window)) = first_paid.zip(self.view.policy().refund_window) {
            rows.add(RefundableUntil(at.plus(window)), Basis::Under(payment, Clause::RefundWindow));
        }
    }

    /// Those of the order's attempts that add up to `sum`.
    fn refunds_behind(&self, sum: i128, all: &[Attempt], terms: &Terms, breadth: usize) -> Basis {
        // Blocked attempts are in this list too, so a narrow proof reads only its two ends.
        let reach = breadth.saturating_mul(8);
        let mut attempts: Vec<_> = all.iter().take(reach).chain(all.iter().rev().take(reach)).copied().collect();
        attempts.retain(|attempt| !self.is_left_out(*attempt) && self.refunded_by(*attempt, terms).is_some());
        attempts.sort_by_key(|attempt| attempt.0);
        attempts.dedup();
        attempts.drain(..attempts.len().saturating_sub(breadth));
        let listed = attempts.iter().filter_map(|attempt| self.refunded_by(*attempt, terms));
        Basis::Sum { complete: listed.map(|amount| i128::from(amount.0)).sum::<i128>() == sum, attempts }
    }

    /// What the attempt adds to the refunds on the order and in the currency of these terms.
    fn refunded_by(&self, attempt: Attempt, terms: &Terms) -> Option<Amount> {
        let file = Some(self.view.attempt(attempt)).filter(|file| file.is_committed())?;
        let own = &self.view.version(file.version?).terms;
        let same_order = self.view.order_root(own.order) == self.view.order_root(terms.order);
        (same_order && own.money.currency == terms.money.currency).then(|| file.money(own).amount)
    }
}

/// Adds the customers or methods that payments name, each with whether it is the one requested.
#[inline]
fn compare<F: Fact>(named: &Named, requested: u32, rows: &mut Rows<F>, fact: impl Fn(u32, Match) -> F) {
    if let Some(observation) = named.first_naming(requested) {
        rows.add(fact(requested, Match::Same), Basis::Observation(observation));
    }
    for (other, observation) in named.iter().rev().filter(|(name, _)| *name != requested).take(rows.width()) {
        rows.add(fact(other, Match::Other), Basis::Observation(observation));
    }
}
