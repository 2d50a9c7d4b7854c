//! Running totals of verdicts, by day, and what was reported of each payout's money.

use std::collections::BTreeMap;

use super::logged::Findings;
use crate::engine::{Filing, View};
use crate::model::{Amount, Currency, Money, Time};
use crate::ontology::sorts::Ticket;
use crate::provenance::totals::Totals;
use crate::provenance::transfers::TransferStatus;
use crate::{Observation, Verdict};

const DAY: i64 = 86_400_000_000_000;

#[derive(Default)]
pub(super) struct Tally {
    pub(super) totals: Totals,
    pub(super) days: BTreeMap<(Day, Currency), DaySums>,
}

/// Counted from 1970, in UTC.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Day(i64);

#[derive(Clone, Copy, Default)]
pub(super) struct DaySums {
    pub(super) allowed: Sum,
    pub(super) blocked: Sum,
    pub(super) paid: Sum,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    pub(super) count: u64,
    pub(super) amount: i128,
}

impl Day {
    pub(super) fn of(at: Time) -> Self {
        Self(at.0.div_euclid(DAY))
    }

    pub(super) fn date(self) -> String {
        Time(self.0.saturating_mul(DAY)).to_string().chars().take(10).collect()
    }
}

impl Sum {
    pub(super) fn add(&mut self, count: u64, amount: impl Into<i128>) {
        self.count += count;
        self.amount += amount.into();
    }
}

impl Tally {
    pub(super) fn note(
        &mut self,
        view: View,
        (observation, record): (&Observation, &str),
        filing: Filing,
        found: &Findings,
    ) {
        let money = filing.ticket.and_then(|ticket| view.current(ticket)).map(|version| version.terms.money);
        if let Some((verdict, money)) = found.verdict.zip(money).filter(|_| self.totals.covers(observation)) {
            let day = self.days.entry((Day::of(observation.at().unwrap_or(view.now())), money.currency)).or_default();
            if verdict == Verdict::Allow { &mut day.allowed } else { &mut day.blocked }.add(1, money.amount.0);
        }
        let violations = if found.is_violation() { found.reasons.len() } else { 0 };
        self.totals.note(observation, record, filing, found.verdict.map(|verdict| (verdict, money)), violations);
    }

    /// The money that left on a ticket, in each currency.
    pub(super) fn paid_on(&self, view: View, ticket: Ticket) -> Vec<Money> {
        let mut paid: BTreeMap<Currency, i128> = BTreeMap::new();
        for transfer in self.totals.transfers.of_ticket(view, ticket).filter(|it| it.status == TransferStatus::Paid) {
            *paid.entry(transfer.money.currency).or_default() += i128::from(transfer.money.amount.0);
        }
        paid.into_iter().map(|(currency, sum)| Amount::saturating(sum).of(currency)).collect()
    }
}
