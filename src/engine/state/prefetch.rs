//! Gets ready for observations that are about to come. It changes no result.

use super::State;
use super::tickets::Terms;
use crate::Observation;
use crate::model::Field;

/// How many observations ahead to prefetch, at the least and at the most.
const NEAREST: usize = 8;
pub(crate) const LOOK_AHEAD: usize = NEAREST + TOGETHER;
/// The processor waits to find each slot's page, and can look for several at once.
const TOGETHER: usize = 8;

/// Other known ids were used a moment ago, but a customer seldom was. So each is fetched in three steps.
#[derive(Clone, Default)]
pub(super) struct Fetching {
    calls: usize,
    customer: Option<u32>,
}

impl State {
    /// Has memory made ready on another thread, for this many times what it holds.
    #[cold]
    pub(crate) fn expect_growth(&mut self, times: usize) {
        let names = &mut self.names;
        for interner in
            [&mut names.observations, &mut names.tickets, &mut names.orders, &mut names.customers, &mut names.receipts]
        {
            interner.expect_growth(times);
        }
        self.fingerprints.expect_growth(times);
        self.attempts.expect_growth(times);
        self.tickets.expect_growth(times);
        self.orders.expect_growth(times);
        self.expect_growth_of_own_tables(times);
    }

    /// Starts to bring into the cache what the next observations will look up.
    #[inline(always)]
    pub(crate) fn prefetch<'o>(&mut self, upcoming: impl Fn(usize) -> Option<&'o Observation>) {
        let (customers, fetching) = (&self.names.customers, &mut self.fetching);
        fetching.customer.into_iter().for_each(|customer| customers.prefetch_text(customer));
        fetching.customer = upcoming(NEAREST / 2).and_then(|it| customers.guess(it.hash_of(Field::Customer)?));
        fetching.calls = (fetching.calls + 1) % TOGETHER;
        if fetching.calls == 0 {
            self.prefetch_slots((NEAREST..LOOK_AHEAD).filter_map(upcoming));
        }
    }

    #[inline(never)]
    fn prefetch_slots<'o>(&self, upcoming: impl Iterator<Item = &'o Observation>) {
        let names = &self.names;
        for observation in upcoming {
            names.observations.prefetch_slot(observation.hashed_id().hash);
            // To fetch a needless slot costs less than to ask whether it is needed.
            let hash = |field| observation.hash_of(field).unwrap_or_default();
            names.tickets.prefetch_slot(hash(Field::Ticket));
            names.orders.prefetch_slot(hash(Field::Order));
            names.receipts.prefetch_slot(hash(Field::Receipt));
            names.customers.prefetch_slot(hash(Field::Customer));
        }
    }

    /// For a refund request. Its payout will need its ledgers, which were seldom used a moment ago.
    #[inline(always)]
    pub(super) fn prefetch_ledgers(&self, terms: &Terms) {
        self.budgets.ledgers_of(terms, &self.orders).for_each(|(windows, ledger)| windows.prefetch_root(ledger));
    }

    /// For a payout request, before its other facts are gathered.
    #[inline(always)]
    pub(crate) fn prefetch_ledger_ends(&self, terms: &Terms) {
        for (windows, ledger) in self.budgets.ledgers_of(terms, &self.orders) {
            windows.prefetch_end(ledger);
        }
    }
}
