//! Counts and sums by currency, for the report page, the register and a bundle's manifest.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::SourcedObservation;
use super::transfers::{Transfer, TransferStatus, Transfers};
use crate::engine::{Filing, View};
use crate::input::{LogClock, Period};
use crate::model::{Currency, Money, Time};
use crate::ontology::sorts::Ticket;
use crate::{Observation, Outcome, Verdict};

/// Give it every observation of the log, and then each ticket. It counts only what falls in its period.
#[derive(Default)]
pub(crate) struct Totals {
    pub(crate) observations: u64,
    pub(crate) allowed: u64,
    pub(crate) blocked: u64,
    pub(crate) violations: u64,
    /// The least and the greatest `at`.
    pub(crate) period: Option<(Time, Time)>,
    pub(crate) transfers: Transfers,
    pub(crate) within: Period,
    clock: LogClock,
    money: BTreeMap<Currency, Sums<i128>>,
    last_blocked: HashMap<Ticket, Money>,
    /// With a period, the tickets that have an observation in it.
    active: HashSet<Ticket>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(bound(deserialize = "T: Deserialize<'de> + Default"))]
pub(crate) struct Sums<T> {
    pub(crate) allowed: T,
    /// Over requests, so each retry counts again.
    pub(crate) blocked: T,
    /// Each ticket once, at the amount of its last blocked request.
    #[serde(default)]
    pub(crate) blocked_by_ticket: T,
    /// All the money that left.
    pub(crate) paid: T,
    /// The part of that which left in violation.
    #[serde(default)]
    pub(crate) paid_in_violation: T,
    /// It may have left, or may yet.
    pub(crate) pending: T,
}

impl Sums<i128> {
    pub(crate) fn add_transfer(&mut self, transfer: &Transfer) {
        let amount = i128::from(transfer.money.amount.0);
        match transfer.status {
            TransferStatus::Paid => {
                self.paid += amount;
                self.paid_in_violation += if transfer.is_in_violation { amount } else { 0 };
            }
            TransferStatus::Pending => self.pending += amount,
            TransferStatus::Failed | TransferStatus::Repeated => {}
        }
    }

    pub(crate) fn figures(&self, currency: Currency) -> Sums<String> {
        let figure = |sum: i128| currency.figure(sum).to_string();
        Sums {
            allowed: figure(self.allowed),
            blocked: figure(self.blocked),
            blocked_by_ticket: figure(self.blocked_by_ticket),
            paid: figure(self.paid),
            paid_in_violation: figure(self.paid_in_violation),
            pending: figure(self.pending),
        }
    }
}

impl Totals {
    pub(crate) fn within(period: Period) -> Self {
        Self { within: period, ..Self::default() }
    }

    /// Whether the observation is in the period, if it comes next.
    pub(crate) fn covers(&self, observation: &Observation) -> bool {
        self.within.contains(self.clock.peek(observation))
    }

    /// Whether the ticket has an observation in the period.
    pub(crate) fn is_about(&self, ticket: Ticket) -> bool {
        self.within == Period::ALL || self.active.contains(&ticket)
    }

    pub(crate) fn add(&mut self, sourced: &SourcedObservation, outcome: &Outcome) {
        if let Some(filing) = outcome.filing {
            let decision = outcome.decision().map(|decision| (decision.verdict(), decision.money));
            self.note(sourced.observation, sourced.record, filing, decision, outcome.violations().count());
        }
    }

    /// As [`Totals::add`], for an observation that was judged before.
    pub(crate) fn note(
        &mut self,
        observation: &Observation,
        record: &str,
        filing: Filing,
        decision: Option<(Verdict, Option<Money>)>,
        violations: usize,
    ) {
        self.transfers.note(observation, record, filing.attempt, violations > 0);
        if !self.add_observation(observation) {
            return;
        }
        self.active.extend(filing.ticket.filter(|_| self.within != Period::ALL));
        self.violations += violations as u64;
        let Some((verdict, money)) = decision else { return };
        let allowed = verdict == Verdict::Allow;
        *if allowed { &mut self.allowed } else { &mut self.blocked } += 1;
        if let Some(money) = money {
            let sums = self.money.entry(money.currency).or_default();
            *if allowed { &mut sums.allowed } else { &mut sums.blocked } += i128::from(money.amount.0);
            self.last_blocked.extend(filing.ticket.filter(|_| !allowed).map(|ticket| (ticket, money)));
        }
    }

    /// For an observation whose outcome is not counted. It says whether that is in the period.
    pub(crate) fn add_observation(&mut self, observation: &Observation) -> bool {
        if !self.within.contains(self.clock.advance(observation)) {
            return false;
        }
        self.observations += 1;
        if let Some(at) = observation.at() {
            self.period = Some(self.period.map_or((at, at), |(from, to)| (from.min(at), to.max(at))));
        }
        true
    }

    /// Adds a ticket's money, once the log has ended.
    pub(crate) fn add_ticket(&mut self, view: View, ticket: Ticket) {
        let mut money = std::mem::take(&mut self.money);
        self.add_ticket_to(&mut money, view, ticket, |_| {});
        self.money = money;
    }

    /// As [`Totals::add_ticket`], into other sums. `added` is shown each transfer that counts.
    pub(crate) fn add_ticket_to(
        &self,
        money: &mut BTreeMap<Currency, Sums<i128>>,
        view: View,
        ticket: Ticket,
        mut added: impl FnMut(&Transfer),
    ) {
        for transfer in self.transfers.of_ticket(view, ticket) {
            if transfer.status >= TransferStatus::Pending && self.within.contains(transfer.at) {
                money.entry(transfer.money.currency).or_default().add_transfer(&transfer);
                added(&transfer);
            }
        }
        if let Some(blocked) = self.last_blocked.get(&ticket) {
            money.entry(blocked.currency).or_default().blocked_by_ticket += i128::from(blocked.amount.0);
        }
    }

    pub(crate) fn sums(&self) -> impl Iterator<Item = (Currency, &Sums<i128>)> {
        self.money.iter().map(|(currency, sums)| (*currency, sums))
    }

    pub(crate) fn by_currency(&self) -> impl Iterator<Item = (String, Sums<String>)> {
        self.sums().map(|(currency, sums)| (currency.to_string(), sums.figures(currency)))
    }
}
