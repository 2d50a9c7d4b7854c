//! One try at paying a ticket, and how each outcome moves its state.

use super::Engine;
use super::entry::Reported;
use super::tickets::{Terms, VersionId};
use crate::model::{Amount, Money, Time};
use crate::ontology::sorts::{Receipt, Report, State, Ticket};

#[derive(Clone, Copy)]
pub(crate) struct AttemptFile {
    pub(crate) ticket: Ticket,
    /// Its index among the words.
    pub(crate) name: u32,
    pub(crate) state: State,
    pub(crate) allowed: bool,
    pub(crate) dispatched: bool,
    /// Set when it leaves the state none, or when the ticket's first version comes after that.
    pub(crate) version: Option<VersionId>,
    pub(crate) authorized: Option<Time>,
    /// When and for what it was asked for, which is what a `Requested` budget counts.
    pub(crate) requested: Option<(Time, VersionId)>,
    pub(crate) paid_date: Time,
    /// What a reconciliation says was paid.
    pub(crate) reconciled: Option<Amount>,
    pub(crate) first_receipt: Option<Receipt>,
    pub(crate) several_receipts: bool,
    /// The greatest `at` of a success, and of a failure with a receipt id.
    pub(crate) last_success: Time,
    pub(crate) last_failure: Time,
}

impl AttemptFile {
    pub(super) fn new(ticket: Ticket, name: u32) -> Self {
        Self {
            ticket,
            name,
            state: State::None,
            allowed: false,
            dispatched: false,
            version: None,
            authorized: None,
            requested: None,
            paid_date: Time::DAWN,
            reconciled: None,
            first_receipt: None,
            several_receipts: false,
            last_success: Time::DAWN,
            last_failure: Time::DAWN,
        }
    }

    /// Whether its money has left or may leave.
    pub(crate) fn is_committed(&self) -> bool {
        matches!(self.state, State::Open | State::Unknown | State::Paid)
    }

    /// Its amount, given the terms of its version.
    pub(crate) fn money(&self, terms: &Terms) -> Money {
        self.reconciled.unwrap_or(terms.money.amount).of(terms.money.currency)
    }

    pub(super) fn authorize(&mut self, at: Time, current: Option<VersionId>) {
        if self.authorized.is_none() {
            self.authorized = Some(at);
            self.requested = current.map(|version| (at, version));
        }
        if self.state == State::None {
            (self.state, self.version) = (State::Open, current);
        }
    }
}

impl Engine {
    /// The version that an outcome is held against: the bound one, or the one that it will bind.
    pub(super) fn version_for(&self, attempt: &AttemptFile) -> Option<VersionId> {
        attempt.version.or(self.tickets[attempt.ticket].current())
    }

    /// The attempt as it will be once this outcome has taken effect.
    pub(super) fn after(&self, reported: &Reported, at: Time) -> AttemptFile {
        let before = self.attempt(reported.attempt);
        let mut after = *before;
        if let Some(receipt) = reported.receipt {
            after.several_receipts |= *after.first_receipt.get_or_insert(receipt) != receipt;
        }
        after.state = match (reported.report, before.state) {
            (Report::Succeeded, state) => {
                after.last_success = before.last_success.max(at);
                match self.matches(reported) {
                    _ if before.last_failure > at => state,
                    true => State::Paid,
                    false => State::Unknown,
                }
            }
            (Report::Failed, state) if reported.receipt.is_some() => {
                after.last_failure = before.last_failure.max(at);
                match after.several_receipts {
                    _ if before.last_success > at => state,
                    true => State::Unknown,
                    false => State::Failed,
                }
            }
            (Report::Failed, State::None | State::Open) | (Report::NotPaid, _) => State::Failed,
            (Report::Failed, State::Paid)
            | (Report::PerhapsFailed, State::Open)
            | (Report::TimedOut, State::None | State::Open) => State::Unknown,
            (Report::Pending, State::None) => State::Open,
            (Report::Paid, _) => {
                after.reconciled = reported.stated.amount.or(before.reconciled);
                State::Paid
            }
            (_, state) => state,
        };
        if after.state != State::None {
            after.version = self.version_for(before);
        }
        if after.state == State::Paid && before.state != State::Paid {
            after.paid_date = before.authorized.map_or(at, |authorized| authorized.max(at));
        }
        after
    }

    fn matches(&self, Reported { attempt, stated, .. }: &Reported) -> bool {
        self.version_for(self.attempt(*attempt)).is_none_or(|version| {
            let terms = &self.tickets[version].terms;
            stated.amount == Some(terms.money.amount)
                && stated.currency.is_none_or(|currency| currency == terms.money.currency)
                && stated.order.is_none_or(|order| self.orders.root(order) == self.orders.root(terms.order))
        })
    }
}
