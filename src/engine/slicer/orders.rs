//! The base facts about the version's order: what was paid for it, and what is refunded on it.

use super::Slicer;
use super::slice::{Basis, Clause, Rows, Sink};
use crate::engine::state::{AttemptFile, Named, OrderDetails, Terms};
use crate::model::Amount;
use crate::ontology::Fact;
use crate::ontology::facts::{
    LikeRefund, MethodSum, MethodTotal, OrderSum, OrderTotal, PaidBy, PaidWith, RefundableUntil, StatedSum,
    UnknownOnOrder,
};
use crate::ontology::sorts::{Attempt, Customer, Match, Method, Obs};

impl Slicer<'_> {
    #[inline(always)]
    pub(crate) fn unknown_on_order(&self, rows: &mut Rows<UnknownOnOrder, impl Sink>) {
        let Some((_, order)) = self.version else { return };
        for attempt in order.unknown.on_other_tickets(self.ticket, rows.max_rows()) {
            rows.add(UnknownOnOrder(attempt), Basis::Attempt(attempt));
        }
    }

    #[inline(always)]
    pub(crate) fn order_total(&self, rows: &mut Rows<OrderTotal, impl Sink>) {
        let Some((version, order)) = self.version else { return };
        let Some((_, first_payment)) = order.first_paid else { return };
        let currency = version.terms.money.currency;
        if let Some(details) = order.details.as_deref().filter(|details| !details.captures.is_empty()) {
            let total =
                OrderTotal(version.terms.order, Amount::saturating(details.captures.total(currency, None)), currency);
            return rows.add_with(total, |breadth| captures_behind(details, None, breadth));
        }
        let (total, payment) = order.balance(currency).paid().unwrap_or((Amount::ZERO, first_payment));
        rows.add(OrderTotal(version.terms.order, total, currency), Basis::Observation(payment));
    }

    #[inline(always)]
    pub(crate) fn order_sum(&self, rows: &mut Rows<OrderSum, impl Sink>) {
        let Some((version, order)) = self.version else { return };
        let currency = version.terms.money.currency;
        let ledger = (None, order.balance(currency).refunded);
        self.add_sum(rows, ledger, committed, |sum| OrderSum(Amount::saturating(sum), currency));
    }

    #[inline(always)]
    pub(crate) fn stated_sum(&self, rows: &mut Rows<StatedSum, impl Sink>) {
        let Some((terms, details)) = self.details() else { return };
        let Some(total) = details.running_total(terms.money.currency) else { return };
        let stated = |sum: i128| Amount::saturating((sum + i128::from(total.money.amount.0)).max(0));
        let ledger = (Some(total.observation), total.correction);
        let correction = |file: &AttemptFile, terms: &Terms| total.correction_for(file, terms);
        self.add_sum(rows, ledger, correction, |sum| StatedSum(total.observation, stated(sum), terms.money.currency));
    }

    #[inline(always)]
    pub(crate) fn method_total(&self, rows: &mut Rows<MethodTotal, impl Sink>) {
        let Some((Terms { method, money, .. }, details)) = self.details_of_method() else { return };
        let total = Amount::saturating(details.captures.total(money.currency, Some(*method)));
        let basis = |breadth| captures_behind(details, Some(*method), breadth);
        rows.add_with(MethodTotal(*method, total, money.currency), basis);
    }

    #[inline(always)]
    pub(crate) fn method_sum(&self, rows: &mut Rows<MethodSum, impl Sink>) {
        let Some((Terms { method, money, .. }, details)) = self.details_of_method() else { return };
        let ledger = (None, details.refunded_by(*method, money.currency));
        let by_method =
            |file: &AttemptFile, terms: &Terms| if terms.method == *method { committed(file, terms) } else { 0 };
        self.add_sum(rows, ledger, by_method, |sum| MethodSum(*method, Amount::saturating(sum), money.currency));
    }

    #[inline(always)]
    pub(crate) fn like_refund(&self, rows: &mut Rows<LikeRefund, impl Sink>) {
        let (true, Some((_, own))) = (self.file.outside, self.file.attempts.first()) else { return };
        let (view, file) = (self.view, self.view.attempt(*own));
        let Some((version, at)) = file.version.zip(file.authorized) else { return };
        let terms = &view.version(version).terms;
        let details = view.state.orders[terms.order].details.iter();
        let mut near = details.flat_map(|details| details.authorized_near(file.money(terms), at));
        let is_earlier = |other: &AttemptFile| other.ticket != self.ticket && other.authorized_in < file.authorized_in;
        if let Some(other) = near.find(|other| is_earlier(view.attempt(*other))) {
            rows.add(LikeRefund(file.state, other), Basis::Attempt(other));
        }
    }

    #[inline(always)]
    pub(crate) fn paid_by(&self, rows: &mut Rows<PaidBy, impl Sink>) {
        let Some((version, order)) = self.version else { return };
        compare(order.payers(), version.terms.customer.0, rows, |payer, matches| PaidBy(Customer(payer), matches));
    }

    #[inline(always)]
    pub(crate) fn paid_with(&self, rows: &mut Rows<PaidWith, impl Sink>) {
        let Some((version, order)) = self.version else { return };
        if let Some(details) = order.details.as_deref().filter(|details| details.captures.methods().next().is_some()) {
            for method in details.captures.methods() {
                let matches = if method == version.terms.method { Match::Same } else { Match::Other };
                rows.add_with(PaidWith(method, matches), |breadth| captures_behind(details, Some(method), breadth));
            }
            return;
        }
        compare(&order.methods, version.terms.method.0, rows, |method, matches| PaidWith(Method(method), matches));
    }

    #[inline(always)]
    pub(crate) fn refundable_until(&self, rows: &mut Rows<RefundableUntil, impl Sink>) {
        let first_paid = self.version.and_then(|(_, order)| order.first_paid);
        if let Some(((at, payment), window)) = first_paid.zip(self.view.policy().refund_window) {
            rows.add(RefundableUntil(at.plus(window)), Basis::Under(payment, Clause::RefundWindow));
        }
    }

    #[inline(always)]
    fn details(&self) -> Option<(&Terms, &OrderDetails)> {
        self.version.and_then(|(version, order)| Some((&version.terms, order.details.as_deref()?)))
    }

    /// None unless a succeeded capture names the version's method.
    #[inline(always)]
    fn details_of_method(&self) -> Option<(&Terms, &OrderDetails)> {
        self.details().filter(|(terms, details)| details.captures.methods().any(|method| method == terms.method))
    }

    /// Adds what one of the order's ledgers comes to with this payout. `weight` is what an attempt has put into it.
    #[inline(always)]
    fn add_sum<F: Fact>(
        &self,
        rows: &mut Rows<F, impl Sink>,
        (start, ledger): (Option<Obs>, i128),
        weight: impl Fn(&AttemptFile, &Terms) -> i128,
        fact: impl FnOnce(i128) -> F,
    ) {
        let (view, Some((version, order))) = (self.view, self.version) else { return };
        let weigh = |attempt: Attempt| {
            let file = view.attempt(attempt);
            let Some(terms) = file.version.map(|bound| &view.version(bound).terms) else { return 0 };
            let same_order = view.order_root(terms.order) == view.order_root(version.terms.order);
            if same_order && terms.money.currency == version.terms.money.currency { weight(file, terms) } else { 0 }
        };
        let others = ledger - self.left_out().map_or(0, |(attempt, _)| weigh(attempt));
        rows.add_with(fact(others + i128::from(version.terms.money.amount.0)), |breadth| {
            // Blocked attempts are in this list too, so a narrow proof reads only its two ends.
            let (all, reach) = (&order.attempts, breadth.saturating_mul(8));
            let mut attempts: Vec<_> = all.iter().take(reach).chain(all.iter().rev().take(reach)).copied().collect();
            attempts.retain(|attempt| !self.is_left_out(*attempt) && weigh(*attempt) != 0);
            attempts.sort_by_key(|attempt| attempt.0);
            attempts.dedup();
            attempts.drain(..attempts.len().saturating_sub(breadth));
            Basis::Sum { start, complete: attempts.iter().copied().map(weigh).sum::<i128>() == others, attempts }
        });
    }
}

/// The attempt's amount, if its money has left or may leave.
#[inline(always)]
fn committed(file: &AttemptFile, terms: &Terms) -> i128 {
    if file.is_committed() { file.money(terms).amount.0.into() } else { 0 }
}

/// The latest word on each capture by one method, or by any.
fn captures_behind(details: &OrderDetails, method: Option<Method>, breadth: usize) -> Basis {
    let captures = details.captures.all().filter(|(_, capture)| method.is_none_or(|method| capture.method == method));
    Basis::Observations(captures.map(|(_, capture)| capture.observation).take(breadth).collect())
}

/// Adds the customers or methods that payments name, each with whether it is the one requested.
#[inline(always)]
fn compare<F: Fact>(named: &Named, requested: u32, rows: &mut Rows<F, impl Sink>, fact: impl Fn(u32, Match) -> F) {
    if let Some(observation) = named.first_naming(requested) {
        rows.add(fact(requested, Match::Same), Basis::Observation(observation));
    }
    for (other, observation) in named.iter().rev().filter(|(name, _)| *name != requested).take(rows.max_rows()) {
        rows.add(fact(other, Match::Other), Basis::Observation(observation));
    }
}
