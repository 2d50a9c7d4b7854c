//! One try at paying a ticket, and how each outcome moves its state.

use super::stated::Reported;
use super::tickets::{Terms, VersionId};
use crate::model::{Amount, Money, Time};
use crate::ontology::sorts::{AttemptState, NONE, Obs, Receipt, Report, Ticket};

#[derive(Clone, Copy)]
pub(crate) struct AttemptFile {
    pub(crate) ticket: Ticket,
    /// Its id, by its index in `Names::words`.
    pub(crate) name: u32,
    pub(crate) state: AttemptState,
    /// The time of the observation that took it out of the state none.
    pub(crate) started_at: Time,
    pub(crate) allowed: bool,
    /// Whether it was blocked, and then went ahead in shadow mode.
    pub(crate) shadowed: bool,
    pub(crate) dispatched: bool,
    /// Set when it leaves the state none, or when the ticket's first version comes after that.
    pub(crate) version: Option<VersionId>,
    pub(crate) authorized: Option<Time>,
    /// The observation that authorized it, if one did.
    pub(crate) authorized_in: Obs,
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
            state: AttemptState::None,
            started_at: Time::DAWN,
            allowed: false,
            shadowed: false,
            dispatched: false,
            version: None,
            authorized: None,
            authorized_in: Obs(NONE),
            requested: None,
            paid_date: Time::DAWN,
            reconciled: None,
            first_receipt: None,
            several_receipts: false,
            last_success: Time::DAWN,
            last_failure: Time::DAWN,
        }
    }

    pub(crate) fn went_through_the_gate(&self) -> bool {
        self.allowed || self.shadowed
    }

    /// Whether its money has left or may leave.
    pub(crate) fn is_committed(&self) -> bool {
        matches!(self.state, AttemptState::Open | AttemptState::Unknown | AttemptState::Paid)
    }

    /// Its amount, given the terms of its version.
    pub(crate) fn money(&self, terms: &Terms) -> Money {
        self.reconciled.unwrap_or(terms.money.amount).of(terms.money.currency)
    }

    pub(super) fn authorize(&mut self, observation: Obs, at: Time, current: Option<VersionId>) {
        if self.authorized.is_none() {
            (self.authorized, self.authorized_in) = (Some(at), observation);
            self.requested = current.map(|version| (at, version));
        }
        if self.state == AttemptState::None {
            (self.state, self.version) = (AttemptState::Open, current);
        }
    }

    /// Whether any list or ledger can hold it.
    pub(crate) fn is_on_file(&self) -> bool {
        self.state != AttemptState::None || self.requested.is_some()
    }

    /// `version` is the one that it is held against, and `matches` whether it agrees with that.
    #[inline(always)]
    pub(super) fn take_report(&mut self, reported: &Reported, at: Time, matches: bool, version: Option<VersionId>) {
        let before = self.state;
        if let Some(receipt) = reported.receipt {
            self.several_receipts |= *self.first_receipt.get_or_insert(receipt) != receipt;
        }
        self.state = match (reported.report, before) {
            (Report::Succeeded, state) => {
                self.last_success = self.last_success.max(at);
                match matches {
                    _ if self.last_failure > at => state,
                    true => AttemptState::Paid,
                    false => AttemptState::Unknown,
                }
            }
            (Report::Failed, state) if reported.receipt.is_some() => {
                self.last_failure = self.last_failure.max(at);
                match self.several_receipts {
                    _ if self.last_success > at => state,
                    true => AttemptState::Unknown,
                    false => AttemptState::Failed,
                }
            }
            (Report::Failed, AttemptState::None | AttemptState::Open) | (Report::NotPaid, _) => AttemptState::Failed,
            (Report::Failed, AttemptState::Paid)
            | (Report::PerhapsFailed, AttemptState::Open)
            | (Report::TimedOut, AttemptState::None | AttemptState::Open) => AttemptState::Unknown,
            (Report::Pending, AttemptState::None) => AttemptState::Open,
            (Report::Paid, _) => {
                self.reconciled = reported.stated.amount.or(self.reconciled);
                AttemptState::Paid
            }
            (_, state) => state,
        };
        if self.state != AttemptState::None {
            self.version = version;
        }
        if self.state == AttemptState::Paid && before != AttemptState::Paid {
            self.paid_date = self.authorized.map_or(at, |authorized| authorized.max(at));
        }
    }
}
