//! Gathers the base facts that concern one outcome.

use super::Engine;
use super::entry::{Reported, Stated};
use super::payout_slice::slice_stated;
use super::slice::{Basis, Clause, Slice};
use crate::model::Time;
use crate::ontology::facts;
use crate::ontology::sorts::{Attempt, Setting, State, Step};

impl Engine {
    pub(super) fn slice_report(&self, reported: &Reported, at: Time, slice: &mut Slice) {
        let (attempt, file) = (reported.attempt, self.attempt(reported.attempt));
        slice.add(facts::Reported(attempt, reported.report), Basis::This);
        slice.add(facts::Turns(file.state, self.after(reported, at).state), Basis::Attempt(attempt));
        if file.authorized.is_some() {
            slice.add(facts::Authorized(attempt), Basis::Attempt(attempt));
        }
        if let Some(version) = self.version_for(file).map(|version| &self.tickets[version]) {
            // A receipt may name the order by any of its ids.
            let own = version.terms.order;
            let as_requested = |order| if self.orders.root(order) == self.orders.root(own) { own } else { order };
            slice_stated(&Stated { order: reported.stated.order.map(as_requested), ..reported.stated }, version, slice);
        }
        if let (Some(receipt), Some(first)) = (reported.receipt, file.first_receipt) {
            slice.add(facts::Gives(receipt), Basis::This);
            slice.add(facts::HadReceipt(first), Basis::Attempt(attempt));
            if receipt != first && self.receipts.was_given(attempt, receipt) {
                slice.add(facts::HadReceipt(receipt), Basis::Attempt(attempt));
            }
        }
        for paid in self.tickets[file.ticket].in_state(State::Paid).take(slice.width(1)) {
            slice.add(facts::OnTicket(paid, State::Paid), Basis::Attempt(paid));
        }
    }

    /// For a dispatch or an outside refund.
    pub(super) fn slice_gate(&self, step: Step, attempt: Attempt, slice: &mut Slice) {
        slice.add(facts::Payout(step, attempt), Basis::This);
        if self.policy.require_gate {
            slice.add(facts::Requires(Setting::Gate), Basis::Policy(Clause::Setting(Setting::Gate)));
        }
        if self.attempt(attempt).allowed {
            slice.add(facts::HadAllow(attempt), Basis::Attempt(attempt));
        }
    }
}
