//! Debug builds add up the attempts again, and compare the result with each ledger.

use foldhash::{HashMap, HashSet};

use super::State;
use super::budgets::Charge;
use super::orders::OrderRoot;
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
    for root in state.orders.ids().map(|order| state.orders.root(order)).collect::<HashSet<_>>() {
        details_equal_their_attempts(state, root);
    }
    for ticket in state.tickets.existing().map(|ticket| &state.tickets[ticket]) {
        for wanted in AttemptState::ALL.iter().filter(|wanted| **wanted != AttemptState::None) {
            let all = ticket.attempts.iter().rev().map(|(_, attempt)| *attempt);
            let in_state = all.filter(|attempt: &Attempt| state.attempt(*attempt).state == *wanted);
            assert!(ticket.in_state(*wanted).eq(in_state), "a ticket's {wanted:?} attempts are listed wrongly");
        }
    }
}

fn details_equal_their_attempts(state: &State, root: OrderRoot) {
    let Some(details) = &state.orders[root].details else { return };
    let attempts: HashSet<_> = state.orders[root].attempts.iter().copied().collect();
    let bound =
        attempts.iter().map(|it| state.attempt(*it)).filter_map(|it| Some((it, &state.tickets[it.version?].terms)));
    let on_order = bound.filter(|(_, terms)| state.orders.root(terms.order) == root);
    for total in &details.running_totals {
        let correction: i128 = on_order.clone().map(|(file, terms)| total.correction_for(file, terms)).sum();
        assert_eq!(total.correction, correction, "a running total's correction differs from its attempts");
    }
    let mut by_method = HashMap::default();
    for (file, terms) in on_order {
        let amount = if file.is_committed() { file.money(terms).amount.0 } else { 0 };
        *by_method.entry((terms.method, terms.money.currency)).or_default() += i128::from(amount);
    }
    for ((method, currency), sum) in by_method {
        assert_eq!(details.refunded_by(method, currency), sum, "a method's ledger differs from its attempts");
    }
}
