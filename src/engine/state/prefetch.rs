//! Gets ready for observations that are about to come. It changes no result.

use super::State;
use crate::Observation;
use crate::model::{Field, Growth};
use crate::ontology::sorts::Customer;

/// The processor waits to find each slot's page, and can look for several at once. So it fetches in rounds.
const ROUND: usize = 16;
/// How many observations ahead a round starts.
const NEAREST: usize = 4;
/// A customer's first step comes this much earlier.
const CUSTOMERS_LEAD: usize = 2 * ROUND;
pub(crate) const LOOK_AHEAD: usize = NEAREST + ROUND + CUSTOMERS_LEAD;

#[derive(Clone, Default)]
pub(super) struct Fetching {
    /// How many of the observations to come have been in a round.
    covered: usize,
    /// Other known ids were used a moment ago, but a customer seldom was. So each takes several rounds, as one
    /// fetch leads to the next: its slot, its ledgers and where its text is, and then that text.
    customer_hashes: Vec<u32>,
    customers: Vec<Customer>,
}

impl State {
    /// Has memory made ready on another thread.
    #[cold]
    pub(crate) fn expect_growth(&mut self, growth: Growth) {
        let names = &mut self.names;
        names.observations.expect_growth(growth);
        for interner in [&mut names.tickets, &mut names.orders, &mut names.customers, &mut names.receipts] {
            interner.expect_growth(growth);
        }
        self.fingerprints.expect_growth(growth);
        self.attempts.expect_growth(growth);
        self.tickets.expect_growth(growth);
        self.orders.expect_growth(growth);
        self.receipts.expect_growth(growth);
        self.budgets.expect_growth(growth);
        self.expect_growth_of_own_tables(growth);
    }

    /// Starts to bring into the cache what the next observations will look up.
    #[inline(always)]
    pub(crate) fn prefetch<'o>(&mut self, upcoming: impl Fn(usize) -> Option<&'o Observation>) {
        self.fetching.covered = self.fetching.covered.saturating_sub(1);
        if self.fetching.covered <= NEAREST {
            self.fetch_round(upcoming);
        }
    }

    #[inline(never)]
    fn fetch_round<'o>(&mut self, upcoming: impl Fn(usize) -> Option<&'o Observation>) {
        let (names, Fetching { covered, customer_hashes, customers }) = (&self.names, &mut self.fetching);
        for customer in customers.drain(..) {
            names.customers.prefetch_text(customer.0);
        }
        for customer in customer_hashes.drain(..).filter_map(|hash| names.customers.guess(hash)).map(Customer) {
            self.budgets.prefetch(customer);
            customers.push(customer);
        }
        // Which fields one has is hard to predict. So a needless step costs less than to ask whether it is needed.
        let hash = Observation::likely_hash;
        for observation in (*covered..NEAREST + ROUND).map_while(&upcoming) {
            names.observations.prefetch(observation.hashed_id().hash);
            names.tickets.prefetch_slot(hash(observation, Field::Ticket));
            names.orders.prefetch_slot(hash(observation, Field::Order));
            names.receipts.prefetch_slot(hash(observation, Field::Receipt));
            let customer = upcoming(*covered + CUSTOMERS_LEAD).map_or(0, |later| hash(later, Field::Customer));
            names.customers.prefetch_slot(customer);
            customer_hashes.push(customer);
            customer_hashes.truncate(customer_hashes.len() - usize::from(customer == 0));
            *covered += 1;
        }
    }
}
