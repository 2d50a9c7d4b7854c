//! Debug builds add up the attempts again, and compare the result with each ledger.

use foldhash::HashMap;

use super::State;
use super::budgets::Charge;
use crate::ontology::sorts::{Attempt, AttemptState};

/// A log is checked after each of its first observations, and then each time that it doubles.
const ALWAYS_UP_TO: usize = 128;

pub(super) fn ledgers_equal_their_attempts(state: &State) {
    let observations = state.fingerprints.len();
    if observations > ALWAYS_UP_TO && !observations.is_power_of_two() {
        return;
    }
    for (budget, kept) in state.budgets.totals() {
        let mut sums = HashMap::default();
        for charge in state.attempts.iter().filter_map(|it| Charge::of(budget, it, &state.tickets, &state.orders)) {
            *sums.entry(charge.ledger).or_default() += i128::from(charge.weight);
        }
        assert_eq!(kept, sums, "the ledgers of budget {:?} differ from its attempts", budget.cap.name);
    }
    let mut refunded = HashMap::default();
    for file in state.attempts.iter().filter(|file| file.is_committed()) {
        let Some(terms) = file.version.map(|version| &state.tickets[version].terms) else { continue };
        let money = file.money(terms);
        *refunded.entry((state.orders.root(terms.order), money.currency)).or_default() += i128::from(money.amount.0);
    }
    let kept: HashMap<_, _> = state.orders.refund_ledgers().filter(|(_, sum)| *sum != 0).collect();
    assert_eq!(kept, refunded, "the orders' ledgers differ from their attempts");
    for ticket in state.tickets.existing().map(|ticket| &state.tickets[ticket]) {
        for wanted in AttemptState::ALL.iter().filter(|wanted| **wanted != AttemptState::None) {
            let all = ticket.attempts.iter().rev().map(|(_, attempt)| *attempt);
            let in_state = all.filter(|attempt: &Attempt| state.attempt(*attempt).state == *wanted);
            assert!(ticket.in_state(*wanted).eq(in_state), "a ticket's {wanted:?} attempts are listed wrongly");
        }
    }
}
