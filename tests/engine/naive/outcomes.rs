//! What becomes of an attempt, by the caller's word and by the provider's.

use std::collections::BTreeSet;

use super::{Attempt, Naive, Names, applying};
use crate::random_logs::Event;

impl Naive<'_> {
    pub(super) fn outcome(&mut self, attempt: usize, word: &str, event: &Event) -> Names {
        let (before, at, receipt) = (self.attempts[attempt].clone(), event.at, event.get("receipt"));
        let version = if before.state.is_empty() { self.current(&before.ticket) } else { before.version };
        let matches = version.map(|version| &self.versions[version].request).is_none_or(|terms| {
            event.get("amount") == terms.get("amount")
                && event.get("currency").is_none_or(|currency| currency == terms.text("currency"))
                && event.get("order").is_none_or(|order| self.same_order(order, terms.text("order")))
        });
        if event.kind == "refund.observed" && word == "failed" && !matches {
            if before.state == "open" {
                self.set_state(attempt, "unknown", at);
            }
            return Names::from(["receipt_mismatch"]);
        }
        let is_new = receipt.is_some_and(|receipt| !before.receipts.iter().any(|known| known == receipt));
        if let (true, Some(receipt)) = (is_new, receipt) {
            self.attempts[attempt].receipts.push(receipt.to_owned());
            self.given.push((receipt.to_owned(), attempt));
        }
        let state = match (word, before.state) {
            ("succeeded", state) if before.failures.iter().any(|failure| *failure > at) => state,
            ("succeeded", _) => {
                if matches {
                    "paid"
                } else {
                    "unknown"
                }
            }
            ("failed", state) if receipt.is_some() && before.successes.iter().any(|success| *success > at) => state,
            ("failed", _) if receipt.is_some() => {
                if self.attempts[attempt].receipts.len() > 1 {
                    "unknown"
                } else {
                    "failed"
                }
            }
            ("failed", "" | "open") | ("not_paid", _) => "failed",
            ("failed", "paid") | ("timed_out", "" | "open") => "unknown",
            ("pending", "") => "open",
            ("paid", _) => "paid",
            (_, state) => state,
        };
        self.set_state(attempt, state, at);
        match word {
            "succeeded" => self.attempts[attempt].successes.push(at),
            "failed" if receipt.is_some() => self.attempts[attempt].failures.push(at),
            "paid" if event.get("amount").is_some() => self.attempts[attempt].reconciled = Some(event.amount()),
            _ => {}
        }
        let paid = self.attempts.iter().filter(|other| other.ticket == before.ticket && other.state == "paid").count();
        let rows = [
            ("unauthorized_payout", !matches!(word, "failed" | "not_paid") && before.authorized.is_none()),
            ("receipt_mismatch", word == "succeeded" && !matches),
            ("paid_twice", matches!(word, "succeeded" | "pending") && is_new && !before.receipts.is_empty()),
            ("paid_twice", state == "paid" && before.state != "paid" && paid > 1),
        ];
        applying(rows)
    }

    pub(super) fn provider_report(&mut self, event: &Event) -> Names {
        let (receipt, status) = (event.text("receipt"), event.text("status"));
        if let (Some(ticket), Some(name)) = (event.get("ticket"), event.get("attempt")) {
            self.tickets.insert(ticket.to_owned());
            let attempt = self.attempt(ticket, name);
            return self.outcome(attempt, status, event);
        }
        let owner = |receipt: &str| self.given.iter().find(|(known, _)| known == receipt).map(|(_, attempt)| *attempt);
        if let Some(attempt) = owner(receipt) {
            return self.outcome(attempt, status, event);
        }
        let alike = |other: &Event| {
            self.same_order(other.text("order"), event.text("order"))
                && (other.amount(), other.text("currency")) == (event.amount(), event.text("currency"))
        };
        let is_candidate = |attempt: &Attempt| {
            attempt.authorized.is_some()
                && attempt.receipts.is_empty()
                && attempt.version.is_some_and(|version| alike(&self.versions[version].request))
        };
        let candidates: Vec<_> = (0..self.attempts.len()).filter(|it| is_candidate(&self.attempts[*it])).collect();
        let aside = self.set_aside.iter().filter(|other| alike(other)).map(|other| other.text("receipt"));
        let unplaced = aside.chain([receipt]).filter(|receipt| owner(receipt).is_none()).collect::<BTreeSet<_>>().len();
        match candidates[..] {
            [only] if status == "failed" && self.attempts[only].state == "open" => {
                self.set_state(only, "unknown", event.at)
            }
            [_] if status == "failed" => {}
            [only] => return self.outcome(only, status, event),
            [_, _, ..] if unplaced <= candidates.len() => self.set_aside.push(event.clone()),
            _ => return self.outside_refund(event),
        }
        Names::new()
    }

    fn outside_refund(&mut self, event: &Event) -> Names {
        let ticket = event.text("receipt");
        let mut request = Event { fields: vec![("requester", "outside".to_owned())], ..event.clone() };
        request.fields.extend(["order", "amount", "currency"].map(|field| (field, event.text(field).to_owned())));
        let payer = self.payers(event.text("order")).into_iter().next();
        request.fields.extend(payer.map(|payer| ("customer", payer.to_owned())));
        self.request(ticket, &request);
        let mut found = Names::new();
        if event.text("status") != "failed" {
            found = self.judge(ticket, None, &request);
            found.retain(|it| ["disputed", "fraud_flagged", "exceeds_order_total", "budget_exceeded"].contains(it));
            found.extend(self.rules.require_gate.then_some("unauthorized_payout"));
        }
        self.tickets.insert(ticket.to_owned());
        self.outside.insert(ticket.to_owned());
        let attempt = self.attempt(ticket, ticket);
        self.authorize(attempt, event.at);
        found.extend(self.outcome(attempt, event.text("status"), event));
        found
    }
}
