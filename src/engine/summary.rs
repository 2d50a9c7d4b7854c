//! Totals for a log, and signs that the log may not mean what its author thinks.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde::Serialize;

use super::state::ShadowTotals;
use super::view::View;
use crate::model::text::counted;
use crate::ontology::sorts::{Family, Subject};
use crate::own_rules::HeadKind;

/// How many unmatched holds a warning names.
const NAMED_HOLDS: usize = 5;

/// Totals for everything that an engine has seen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename = "summary")]
#[non_exhaustive]
pub struct Summary {
    /// Observations that took effect.
    pub observations: u64,
    /// Payout requests that were allowed.
    pub allowed: u64,
    /// Payout requests that were blocked.
    pub blocked: u64,
    /// Violations.
    pub violations: u64,
    /// Observations that repeated an earlier one, and changed nothing.
    pub redelivered: u64,
    /// Observations that were imported as history, which count and are not judged.
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) history: u64,
    /// Provider reports that were placed on the only attempt that fits.
    pub placed_by_guess: u64,
    /// Provider reports that fit several attempts, and changed nothing.
    pub set_aside: u64,
    /// Refunds that the provider reported and no attempt accounts for.
    pub outside_refunds: u64,
    /// Those of them on an order for which the log has no payment.
    pub refunds_without_payment: u64,
    /// Disputes and fraud flags whose subject nothing else in the log names.
    pub unmatched_holds: u64,
    /// For each `watch` rule, the payout requests on which it held.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub watched: BTreeMap<&'static str, u64>,
    #[serde(skip_serializing_if = "ShadowTotals::is_empty")]
    pub(crate) shadowed: ShadowTotals,
    /// The name of the policy in force.
    pub policy: String,
    /// Sentences on what may be wrong with the log.
    pub warnings: Vec<String>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Summary {
    /// Adds the summary of another engine under the same policy.
    pub(crate) fn add(&mut self, other: Self) {
        self.observations += other.observations;
        self.allowed += other.allowed;
        self.blocked += other.blocked;
        self.violations += other.violations;
        self.redelivered += other.redelivered;
        self.history += other.history;
        self.placed_by_guess += other.placed_by_guess;
        self.set_aside += other.set_aside;
        self.outside_refunds += other.outside_refunds;
        self.refunds_without_payment += other.refunds_without_payment;
        self.unmatched_holds += other.unmatched_holds;
        other.watched.into_iter().for_each(|(rule, count)| *self.watched.entry(rule).or_default() += count);
        self.shadowed.add(other.shadowed);
        self.warnings.extend(other.warnings);
    }

    pub(super) fn of(view: View) -> Self {
        let state = view.state;
        let outside: Vec<_> = state.tickets.existing().filter(|ticket| state.tickets[*ticket].outside).collect();
        let first_versions = outside.iter().filter_map(|ticket| state.tickets[*ticket].versions.first());
        let unpaid =
            first_versions.filter(|first| state.orders[state.tickets[**first].terms.order].first_paid.is_none());
        let (unpaid, unmatched) = (unpaid.count(), unmatched_holds(view));
        let unplaced = state.receipts.unplaced().count();
        let mut warnings = Vec::new();
        if !unmatched.is_empty() {
            let more = if unmatched.len() > NAMED_HOLDS { ", ..." } else { "" };
            warnings.push(format!(
                "no known order, ticket or customer matches {}, so check the ids: {}{more}",
                counted(unmatched.len(), "hold"),
                unmatched[..unmatched.len().min(NAMED_HOLDS)].join(", "),
            ));
        }
        if unpaid > 0 {
            warnings.push(format!(
                "the charge lies outside the log for {}, so no order total was checked there",
                counted(unpaid, "refund"),
            ));
        }
        if unplaced > 0 {
            warnings.push(format!(
                "several attempts fit {} from the provider, still set aside; send ticket and attempt as metadata",
                counted(unplaced, "refund"),
            ));
        }
        if state.tally.history > 0 && !view.rulebook.follows_policy_changes {
            let history = counted(state.tally.history, "observation");
            warnings.push(format!("the actor gate:history marks {history} as history, which was not judged"));
        }
        let heads = view.policy().rules.iter().flat_map(|rules| rules.heads());
        let watches = heads.filter(|head| head.kind == HeadKind::Watch);
        Self {
            observations: state.fingerprints.len() as u64,
            allowed: state.tally.allowed,
            blocked: state.tally.blocked,
            violations: state.tally.violations,
            redelivered: state.tally.redelivered,
            history: state.tally.history,
            placed_by_guess: state.tally.guessed,
            set_aside: state.tally.set_aside,
            outside_refunds: outside.len() as u64,
            refunds_without_payment: unpaid as u64,
            unmatched_holds: unmatched.len() as u64,
            watched: watches.map(|head| (head.name, 0)).chain(state.tally.watched.clone()).collect(),
            shadowed: state.shadow.totals.clone(),
            policy: view.policy().name.clone(),
            warnings,
        }
    }
}

/// In the order of the log.
fn unmatched_holds(view: View) -> Vec<String> {
    let state = view.state;
    let (mut orders, mut customers) = (HashSet::default(), HashSet::default());
    let mut holds: Vec<_> = state.holds.all().collect();
    for hold in &holds {
        match hold.id.subject {
            Subject::Order(order) if state.orders[order].first_paid.is_none() => {
                orders.insert(state.orders.root(order));
            }
            Subject::Customer(customer) => drop(customers.insert(customer)),
            _ => {}
        }
    }
    for version in state.tickets.all_versions() {
        if orders.is_empty() && customers.is_empty() {
            break;
        }
        orders.remove(&state.orders.root(version.terms.order));
        customers.remove(&version.terms.customer);
    }
    if !customers.is_empty() {
        for payer in state.orders.customers() {
            customers.remove(&payer);
        }
    }
    holds.retain(|hold| match hold.id.subject {
        Subject::Order(order) => orders.contains(&state.orders.root(order)),
        Subject::Customer(customer) => customers.contains(&customer),
        Subject::Ticket(ticket) => !state.tickets[ticket].exists,
    });
    holds.sort_by_key(|hold| hold.first);
    let describe = |family: Family, subject, first| {
        format!("{} on {} ({})", view.name(family), view.name(subject), view.name(first))
    };
    holds.iter().map(|hold| describe(hold.id.family, hold.id.subject, hold.first)).collect()
}
