//! What each attempt adds to each budget.

use std::sync::Arc;

use prefetch_index::prefetch_index;

use super::attempts::AttemptFile;
use super::orders::Orders;
use super::tickets::{Terms, Tickets};
use crate::Policy;
use crate::model::{Growth, Time, Window, WindowSums};
use crate::ontology::sorts::{Attempt, AttemptState, Customer};
use crate::policy::{Budget, Counts, Per};

/// One set of ledgers for each budget of a policy.
#[derive(Clone)]
pub(crate) struct Budgets {
    policy: Arc<Policy>,
    /// By budget, and then by key.
    ledgers: Vec<Vec<Window>>,
    charges: WindowSums<i64, i128>,
    /// For an excerpt of a log: what the rest had used of each budget, as if all at one time.
    carried: (Time, Vec<i128>),
}

/// Which of a budget's ledgers a refund goes into: that of its customer, requester or order, or the only one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LedgerKey(usize);

/// An attempt's line in a budget.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Charge {
    pub(super) ledger: LedgerKey,
    pub(super) date: Time,
    pub(super) weight: i64,
}

/// A question about what a budget has used.
pub(crate) struct Usage<'u> {
    pub(crate) budget: usize,
    pub(crate) ledger: LedgerKey,
    pub(crate) now: Time,
    pub(crate) left_out: Option<(Attempt, &'u AttemptFile)>,
}

impl LedgerKey {
    #[inline]
    pub(crate) fn of(per: Per, terms: &Terms, orders: &Orders) -> Self {
        match per {
            Per::Customer => Self::of_customer(terms.customer),
            Per::Requester => Self(terms.requester.0 as usize),
            Per::Order => Self(orders.root(terms.order).0 as usize),
            Per::All => Self(0),
        }
    }

    /// "No customer" is the greatest index, so it wraps to ledger 0.
    #[inline]
    fn of_customer(customer: Customer) -> Self {
        Self(customer.0.wrapping_add(1) as usize)
    }
}

impl Charge {
    #[inline(always)]
    pub(super) fn of(budget: &Budget, file: &AttemptFile, tickets: &Tickets, orders: &Orders) -> Option<Self> {
        let (date, version) = match (budget.counts, file.state) {
            (Counts::Requested, _) => file.requested?,
            (_, AttemptState::Paid) => (file.paid_date, file.version?),
            // However old it is, it may still pay, so it is in every window.
            (Counts::Committed, AttemptState::Open | AttemptState::Unknown) => (Time::NEVER, file.version?),
            _ => return None,
        };
        let terms = &tickets[version].terms;
        let money = if budget.counts == Counts::Requested { terms.money } else { file.money(terms) };
        let ledger = LedgerKey::of(budget.cap.per, terms, orders);
        Some(Self { ledger, date, weight: budget.cap.limit.weight(money)? })
    }
}

impl Budgets {
    pub(super) fn new(policy: Arc<Policy>) -> Self {
        let (charges, carried) = Default::default();
        Self { ledgers: vec![Vec::new(); policy.budgets.len()], policy, charges, carried }
    }

    pub(super) fn expect_growth(&mut self, growth: Growth) {
        self.charges.expect_growth(growth);
    }

    /// Fetches the customer's ledger in each budget that has one for each customer.
    #[inline(always)]
    pub(super) fn prefetch(&self, customer: Customer) {
        for (_, ledgers) in self.policy.budgets.iter().zip(&self.ledgers).filter(|(it, _)| it.cap.per == Per::Customer)
        {
            prefetch_index(ledgers, LedgerKey::of_customer(customer).0);
        }
    }

    pub(crate) fn carry(&mut self, at: Time, used: Vec<i128>) {
        self.carried = (at, used);
    }

    /// What a budget has used that no attempt here accounts for.
    #[inline]
    pub(crate) fn carried(&self, usage: &Usage) -> i128 {
        let (at, used) = &self.carried;
        used.get(usage.budget).copied().filter(|_| *at >= self.window_of(usage).1).unwrap_or_default()
    }

    /// Moves an attempt's line in each budget from what it was to what it is.
    pub(super) fn recharge(
        &mut self,
        attempt: Attempt,
        change: [Option<&AttemptFile>; 2],
        tickets: &Tickets,
        orders: &Orders,
    ) {
        for (budget, ledgers) in self.policy.budgets.iter().zip(&mut self.ledgers) {
            let before = change[0].and_then(|file| Charge::of(budget, file, tickets, orders));
            let after = change[1].and_then(|file| Charge::of(budget, file, tickets, orders));
            if before == after {
                continue;
            }
            if let Some(Charge { ledger, date, .. }) = before {
                self.charges.remove(&mut ledgers[ledger.0], (date, attempt.0));
            }
            if let Some(Charge { ledger, date, weight }) = after {
                if ledgers.len() <= ledger.0 {
                    ledgers.resize((ledger.0 + 1).next_power_of_two(), Window::default());
                }
                self.charges.insert(&mut ledgers[ledger.0], (date, attempt.0), weight);
            }
        }
    }

    pub(crate) fn used(&self, usage: &Usage, tickets: &Tickets, orders: &Orders) -> i128 {
        let (budget, start) = self.window_of(usage);
        let own = usage.left_out.and_then(|(_, file)| Charge::of(budget, file, tickets, orders));
        let own = own.filter(|own| own.ledger == usage.ledger && own.date >= start).map_or(0, |own| own.weight);
        self.charges.sum_since(self.ledger(usage), start, None) - i128::from(own) + self.carried(usage)
    }

    /// The latest `most` of the attempts behind [`Budgets::used`].
    pub(crate) fn users(&self, usage: &Usage, most: usize) -> Vec<Attempt> {
        let (_, start) = self.window_of(usage);
        let attempts = self.charges.entries_since(self.ledger(usage), start).map(Attempt);
        attempts.filter(|attempt| usage.left_out.is_none_or(|(own, _)| own != *attempt)).take(most).collect()
    }

    /// Each budget, with what each of its ledgers that is not empty adds up to.
    #[cfg(debug_assertions)]
    pub(super) fn totals(&self) -> impl Iterator<Item = (&Budget, foldhash::HashMap<LedgerKey, i128>)> {
        let totals = |ledgers: &Vec<Window>| {
            let all = (0..).map(LedgerKey).zip(ledgers.iter().copied());
            let used = all.filter(|(_, ledger)| self.charges.entries_since(*ledger, Time::DAWN).next().is_some());
            used.map(|(key, ledger)| (key, self.charges.sum_since(ledger, Time::DAWN, None))).collect()
        };
        self.policy.budgets.iter().zip(self.ledgers.iter().map(totals))
    }

    #[inline]
    fn ledger(&self, usage: &Usage) -> Window {
        self.ledgers[usage.budget].get(usage.ledger.0).copied().unwrap_or_default()
    }

    fn window_of(&self, usage: &Usage) -> (&Budget, Time) {
        let budget = &self.policy.budgets[usage.budget];
        (budget, usage.now.minus(budget.cap.window))
    }
}
