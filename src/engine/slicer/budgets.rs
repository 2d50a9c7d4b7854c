//! The base facts about what the policy's budgets have used.

use super::Slicer;
use super::slice::{Basis, Rows, Sink};
use crate::engine::state::Usage;
use crate::model::Amount;
use crate::ontology::Fact;
use crate::ontology::facts::{BudgetCount, BudgetSum};
use crate::ontology::sorts::{Budget, Count};

impl Slicer<'_> {
    #[inline(always)]
    pub(crate) fn budget_sum(&self, rows: &mut Rows<BudgetSum, impl Sink>) {
        for (budget, limit) in self.policy().amount_limits() {
            self.add_usage(budget, rows, |sum| BudgetSum(budget, Amount(sum), limit.currency));
        }
    }

    #[inline(always)]
    pub(crate) fn budget_count(&self, rows: &mut Rows<BudgetCount, impl Sink>) {
        for (budget, _) in self.policy().count_limits() {
            self.add_usage(budget, rows, |count| BudgetCount(budget, Count(count)));
        }
    }

    /// Adds what the budget has used, with this payout.
    #[inline(always)]
    fn add_usage<F: Fact>(&self, budget: Budget, rows: &mut Rows<F, impl Sink>, fact: impl FnOnce(i64) -> F) {
        let (state, budget) = (self.view.state, budget.0 as usize);
        let Some((version, _)) = self.version else { return };
        let cap = &self.view.policy().budgets[budget].cap;
        let ledger = self.view.ledger_key(cap.per, &version.terms);
        let usage = Usage { budget, ledger, now: self.now, left_out: self.left_out() };
        let weight = cap.limit.weight(version.terms.money).unwrap_or_default();
        let sum = Amount::saturating(state.budgets.used(&usage, &state.tickets, &state.orders) + i128::from(weight));
        rows.add_with(fact(sum.0), |breadth| {
            let mut attempts = state.budgets.users(&usage, breadth.saturating_add(1));
            let complete = attempts.len() <= breadth && state.budgets.carried(&usage) == 0;
            attempts.truncate(breadth);
            attempts.sort_by_key(|attempt| attempt.0);
            Basis::Sum { start: None, attempts, complete }
        });
    }
}
