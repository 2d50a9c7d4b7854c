//! Gets ready for observations that are about to come. It changes no result.

use super::State;
use super::tickets::Terms;
use crate::Observation;
use crate::model::Field;

/// How many observations ahead to prefetch.
pub(crate) const LOOK_AHEAD: usize = 4;

/// Other known ids were used a moment ago, but a customer seldom was. So each is fetched in three steps.
#[derive(Clone, Default)]
pub(super) struct Fetching {
    hash: Option<u32>,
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
    }

    /// Starts to bring into the cache what an observation will look up. Many requests at once would stall the processor.
    #[inline(always)]
    pub(crate) fn prefetch(&mut self, upcoming: &Observation) {
        let customers = &self.names.customers;
        self.fetching.customer.into_iter().for_each(|customer| customers.prefetch_text(customer));
        self.fetching.customer = self.fetching.hash.and_then(|hash| customers.guess(hash));
        let names = &self.names;
        names.observations.prefetch_slot(upcoming.hashed_id().hash);
        // To fetch a needless slot costs less than to ask whether it is needed.
        let hash = |field| upcoming.hash_of(field).unwrap_or_default();
        names.tickets.prefetch_slot(hash(Field::Ticket));
        names.orders.prefetch_slot(hash(Field::Order));
        names.receipts.prefetch_slot(hash(Field::Receipt));
        names.customers.prefetch_slot(hash(Field::Customer));
        self.fetching.hash = upcoming.hash_of(Field::Customer);
    }

    /// For a refund request. Its payout will need its ledgers, which were seldom used a moment ago.
    #[inline(always)]
    pub(super) fn prefetch_ledgers(&self, terms: &Terms) {
        self.budgets.ledgers_of(terms, &self.orders).for_each(|(windows, ledger)| windows.prefetch_root(ledger));
    }

    /// For a payout request, before its other facts are gathered.
    #[inline(always)]
    pub(crate) fn prefetch_ledger_ends(&self, terms: &Terms) {
        self.budgets.ledgers_of(terms, &self.orders).for_each(|(windows, ledger)| windows.prefetch_end(ledger));
    }
}
