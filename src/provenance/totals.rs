//! Counts, the period covered and sums by currency, for the report page and a bundle's manifest.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::engine::View;
use crate::model::{Currency, Time};
use crate::ontology::sorts::{AttemptState, Ticket};
use crate::{Observation, Outcome, Verdict};

#[derive(Default)]
pub(crate) struct Totals {
    pub(crate) observations: u64,
    pub(crate) allowed: u64,
    pub(crate) blocked: u64,
    pub(crate) violations: u64,
    /// The least and the greatest `at`.
    pub(crate) period: Option<(Time, Time)>,
    money: BTreeMap<Currency, Sums<i128>>,
}

#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Sums<T> {
    /// Over requests, so an attempt that was blocked twice counts twice.
    pub(crate) allowed: T,
    pub(crate) blocked: T,
    /// Over attempts, by their last state.
    pub(crate) paid: T,
    /// Open or unknown.
    pub(crate) pending: T,
}

impl Totals {
    pub(crate) fn add(&mut self, observation: &Observation, outcome: &Outcome) {
        if outcome.is_redelivery() {
            return;
        }
        self.add_observation(observation);
        self.violations += outcome.violations().count() as u64;
        let Some(decision) = outcome.decision() else { return };
        let allowed = decision.verdict() == Verdict::Allow;
        *if allowed { &mut self.allowed } else { &mut self.blocked } += 1;
        if let Some(money) = decision.money {
            let sums = self.money.entry(money.currency).or_default();
            *if allowed { &mut sums.allowed } else { &mut sums.blocked } += i128::from(money.amount.0);
        }
    }

    /// For an observation whose outcome is not counted.
    pub(crate) fn add_observation(&mut self, observation: &Observation) {
        self.observations += 1;
        if let Some(at) = observation.at() {
            self.period = Some(self.period.map_or((at, at), |(from, to)| (from.min(at), to.max(at))));
        }
    }

    /// Adds a ticket's attempts, once the log has ended.
    pub(crate) fn add_ticket(&mut self, view: View, ticket: Ticket) {
        for file in view.ticket(ticket).attempts.iter().map(|(_, attempt)| view.attempt(*attempt)) {
            let Some(version) = file.version.filter(|_| file.is_committed()) else { continue };
            let money = file.money(&view.version(version).terms);
            let sums = self.money.entry(money.currency).or_default();
            *if file.state == AttemptState::Paid { &mut sums.paid } else { &mut sums.pending } +=
                i128::from(money.amount.0);
        }
    }

    pub(crate) fn by_currency(&self) -> impl Iterator<Item = (String, Sums<String>)> {
        self.money.iter().map(|(currency, sums)| {
            let [allowed, blocked, paid, pending] =
                [sums.allowed, sums.blocked, sums.paid, sums.pending].map(|sum| currency.figure(sum).to_string());
            (currency.to_string(), Sums { allowed, blocked, paid, pending })
        })
    }
}
