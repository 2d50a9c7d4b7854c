//! What was paid for an order, by whom and how, and how much of it has gone back.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{Attempt, Naive};
use crate::random_logs::Event;

fn named<'e>(events: &[&'e Event], field: &str) -> Vec<&'e str> {
    events.iter().filter_map(|event| event.get(field)).collect()
}

impl Naive<'_> {
    /// Every id that names this order.
    fn ids<'s>(&'s self, order: &'s str) -> BTreeSet<&'s str> {
        let mut ids = BTreeSet::from([order]);
        loop {
            let known = ids.len();
            for event in self.log.iter().filter(|event| matches!(event.kind, "order.paid" | "order.linked")) {
                let pair = [event.text("order"), event.get("payment").unwrap_or(event.text("order"))];
                if pair.iter().any(|id| ids.contains(id)) {
                    ids.extend(pair);
                }
            }
            if ids.len() == known {
                return ids;
            }
        }
    }

    pub(super) fn same_order(&self, one: &str, other: &str) -> bool {
        self.ids(one).contains(other)
    }

    /// The order's observations of one kind, each with its place in the log.
    fn filed(&self, order: &str, kind: &str) -> Vec<(usize, &Event)> {
        let ids = self.ids(order);
        self.log
            .iter()
            .enumerate()
            .filter(|(_, event)| event.kind == kind && ids.contains(event.text("order")))
            .collect()
    }

    fn about(&self, order: &str, kind: &str) -> Vec<&Event> {
        self.filed(order, kind).into_iter().map(|(_, event)| event).collect()
    }

    pub(super) fn payers(&self, order: &str) -> Vec<&str> {
        match self.about(order, "order.reassigned").pop() {
            Some(last) => vec![last.text("customer")],
            None => named(&self.about(order, "order.paid"), "customer"),
        }
    }

    /// Everyone whose order this has been, if it was ever reassigned.
    pub(super) fn reassigned_among(&self, order: &str) -> Vec<&str> {
        let reassignments = self.about(order, "order.reassigned");
        if reassignments.is_empty() {
            return Vec::new();
        }
        named(&[reassignments, self.about(order, "order.paid")].concat(), "customer")
    }

    fn succeeded_captures(&self, order: &str) -> Vec<&Event> {
        let words = self.about(order, "capture.observed");
        let latest = |id: &str| {
            let same = words.iter().copied().filter(|word| word.text("capture") == id);
            same.max_by_key(|word| (word.at, word.text("status") == "failed")).unwrap()
        };
        let ids: BTreeSet<_> = named(&words, "capture").into_iter().collect();
        ids.into_iter().map(latest).filter(|capture| capture.text("status") == "succeeded").collect()
    }

    /// `attempts` are those on the order in this currency.
    fn stated_refunds(&self, order: &str, currency: &str, attempts: &[&Attempt]) -> Option<i64> {
        let totals = self.filed(order, "order.refunded").into_iter().filter(|(_, it)| it.text("currency") == currency);
        let (place, total) = totals.max_by_key(|(place, total)| (total.at, total.amount(), Reverse(*place)))?;
        let mut stated = total.amount();
        for attempt in attempts {
            let Some((authorized_at, authorized_place)) = attempt.authorized else { continue };
            if attempt.is_committed() && attempt.allowed && authorized_place > place {
                stated += self.amount_of(attempt);
            }
            let was_in_it = authorized_place < place && authorized_at <= total.at;
            if attempt.state == "failed" && was_in_it && attempt.failures.iter().any(|failure| *failure > total.at) {
                stated -= self.amount_of(attempt);
            }
        }
        Some(stated)
    }

    pub(super) fn order_rows(
        &self,
        request: &Event,
        counted: &[&Attempt],
        payout: &Event,
    ) -> [(&'static str, bool); 7] {
        let (order, currency, method) = (request.text("order"), request.text("currency"), request.get("method"));
        let (payments, capture_words) = (self.about(order, "order.paid"), self.about(order, "capture.observed"));
        let first_paid = payments.iter().chain(&capture_words).map(|paid| paid.at).min();
        let is_known = first_paid.is_some();

        let captures = self.succeeded_captures(order);
        let captured = || captures.iter().filter(|capture| capture.text("currency") == currency);
        let total = if capture_words.is_empty() {
            payments
                .iter()
                .filter(|paid| paid.text("currency") == currency)
                .map(|paid| paid.amount())
                .max()
                .unwrap_or(0)
        } else {
            captured().map(|capture| capture.amount()).sum()
        };
        let method_total: i64 =
            captured().filter(|capture| capture.get("method") == method).map(|it| it.amount()).sum();
        let tenders = named(&captures, "method");
        let is_tender = method.is_some_and(|method| tenders.contains(&method));
        let methods = if tenders.is_empty() { named(&payments, "method") } else { tenders };
        let is_other_method = !methods.is_empty() && method.is_none_or(|method| !methods.contains(&method));

        let term = |attempt: &Attempt, field| self.terms(attempt).and_then(|terms| terms.get(field));
        let mut attempts = counted.to_vec();
        attempts.retain(|attempt| term(attempt, "order").is_some_and(|other| self.same_order(other, order)));
        let any_unknown = attempts.iter().any(|attempt| attempt.state == "unknown");
        attempts.retain(|attempt| term(attempt, "currency") == Some(currency));
        let committed = || attempts.iter().filter(|attempt| attempt.is_committed());
        let by_method: i64 = committed().filter(|it| term(it, "method") == method).map(|it| self.amount_of(it)).sum();
        let mut refunded: i64 = committed().map(|attempt| self.amount_of(attempt)).sum();
        if payout.kind == "payout.requested" {
            refunded = refunded.max(self.stated_refunds(order, currency, &attempts).unwrap_or(0));
        }

        let (original_method, window) = (self.rules.require_original_method, self.rules.refund_window);
        [
            ("outcome_unknown", any_unknown),
            ("exceeds_order_total", is_known && refunded + request.amount() > total),
            ("exceeds_method_total", original_method && is_tender && by_method + request.amount() > method_total),
            ("wrong_customer", self.payers(order).into_iter().any(|payer| Some(payer) != request.get("customer"))),
            ("wrong_method", original_method && is_other_method),
            ("refund_window_closed", first_paid.zip(window).is_some_and(|(at, span)| payout.at > at + span)),
            ("unknown_order", self.rules.require_order && !is_known),
        ]
    }
}
