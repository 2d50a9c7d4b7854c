//! Gets ready for observations that are about to come. It changes no result.

use super::State;
use crate::Observation;
use crate::model::Field;
use crate::ontology::sorts::Customer;

/// How many observations to prefetch for at once. Given many more, the processor drops some of the requests.
pub(crate) const STRIDE: usize = 8;

/// Other known ids were used a moment ago, but a customer seldom was. So each is fetched in three steps, a stride apart.
#[derive(Clone, Default)]
pub(super) struct Fetching {
    hashes: ([u32; STRIDE], usize),
    customers: ([u32; STRIDE], usize),
}

impl State {
    /// Makes room for this many times what it holds, so that nothing need be moved or split into pages later.
    #[cold]
    pub(crate) fn expect_growth(&mut self, times: usize) {
        let names = &mut self.names;
        for interner in [&mut names.observations, &mut names.tickets, &mut names.orders, &mut names.receipts] {
            interner.expect_growth(times);
        }
        self.fingerprints.expect_growth(times);
        self.attempts.expect_growth(times);
        self.tickets.expect_growth(times);
        self.orders.expect_growth(times);
    }

    /// Starts to bring into the cache what a stride of observations will look up. They should come after two more strides.
    #[inline(never)]
    pub(crate) fn prefetch<'o>(&mut self, upcoming: impl Iterator<Item = &'o Observation>) {
        let (names, Fetching { hashes, customers }) = (&self.names, &mut self.fetching);
        for customer in &customers.0[..std::mem::take(&mut customers.1)] {
            names.customers.prefetch_text(*customer);
            self.budgets.ledgers_of(Customer(*customer)).for_each(|(windows, ledger)| windows.prefetch_end(ledger));
        }
        for customer in hashes.0.iter().take(std::mem::take(&mut hashes.1)).filter_map(|it| names.customers.guess(*it))
        {
            self.budgets.ledgers_of(Customer(customer)).for_each(|(windows, ledger)| windows.prefetch_root(ledger));
            customers.0[customers.1] = customer;
            customers.1 += 1;
        }
        for observation in upcoming {
            // To fetch a needless slot costs less than to ask whether it is needed.
            let hash = |field| observation.hash_of(field).unwrap_or_default();
            observation.hashed_id().prefetch_text();
            names.observations.prefetch_slot(observation.hashed_id().hash);
            names.tickets.prefetch_slot(hash(Field::Ticket));
            names.orders.prefetch_slot(hash(Field::Order));
            names.receipts.prefetch_slot(hash(Field::Receipt));
            names.customers.prefetch_slot(hash(Field::Customer));
            hashes.0[hashes.1 % STRIDE] = hash(Field::Customer);
            hashes.1 += usize::from(hash(Field::Customer) != 0);
        }
    }
}
