//! The base facts that come from the policy, and what its budgets have used.

use super::Slicer;
use super::slice::{Basis, Clause, Rows};
use crate::engine::state::Usage;
use crate::model::{Amount, Currency, Money};
use crate::ontology::Fact;
use crate::ontology::facts::{
    BudgetCount, BudgetSum, CountLimit, Requires, SumLimit, Supported, TierOrder, TierOver, TierRole,
};
use crate::ontology::sorts::{Budget, Count, Role, Setting, Tier};
use crate::policy::Limit;

impl Slicer<'_> {
    #[inline]
    pub(crate) fn requires(&self, rows: &mut Rows<Requires>) {
        let policy = self.view.policy();
        for setting in Setting::ALL {
            let is_on = match setting {
                Setting::Proposal => policy.require_proposal,
                Setting::Order => policy.require_order,
                Setting::OriginalMethod => policy.require_original_method,
                Setting::Gate => policy.require_gate,
                Setting::FraudBlocks => policy.fraud_blocks,
            };
            if is_on {
                rows.add(Requires(*setting), Basis::Policy(Clause::Setting(*setting)));
            }
        }
    }

    #[inline]
    pub(crate) fn supported(&self, rows: &mut Rows<Supported>) {
        if let Some(currency) = self.currency().filter(|currency| self.view.policy().currencies.contains(currency)) {
            rows.add(Supported(currency), Basis::Policy(Clause::Currencies));
        }
    }

    #[inline]
    pub(crate) fn tier_over(&self, rows: &mut Rows<TierOver>) {
        for (tier, over, _) in self.tiers() {
            rows.add(TierOver(tier, over), tier_clause(tier));
        }
    }

    #[inline]
    pub(crate) fn tier_role(&self, rows: &mut Rows<TierRole>) {
        for (tier, _, roles) in self.tiers() {
            roles.iter().for_each(|role| rows.add(TierRole(tier, *role), tier_clause(tier)));
        }
    }

    #[inline]
    pub(crate) fn tier_order(&self, rows: &mut Rows<TierOrder>) {
        for (tier, _, roles) in self.tiers() {
            roles.windows(2).for_each(|pair| rows.add(TierOrder(tier, pair[0], pair[1]), tier_clause(tier)));
        }
    }

    #[inline]
    pub(crate) fn sum_limit(&self, rows: &mut Rows<SumLimit>) {
        for (budget, limit) in self.amount_limits() {
            rows.add(SumLimit(budget, limit.amount, limit.currency), budget_clause(budget));
        }
    }

    #[inline]
    pub(crate) fn count_limit(&self, rows: &mut Rows<CountLimit>) {
        for (budget, limit) in self.count_limits() {
            rows.add(CountLimit(budget, limit), budget_clause(budget));
        }
    }

    #[inline]
    pub(crate) fn budget_sum(&self, rows: &mut Rows<BudgetSum>) {
        for (budget, limit) in self.amount_limits() {
            self.add_usage(budget, rows, |sum| BudgetSum(budget, Amount(sum), limit.currency));
        }
    }

    #[inline]
    pub(crate) fn budget_count(&self, rows: &mut Rows<BudgetCount>) {
        for (budget, _) in self.count_limits() {
            self.add_usage(budget, rows, |count| BudgetCount(budget, Count(count)));
        }
    }

    /// Adds what the budget has used, with this payout.
    #[inline]
    fn add_usage<F: Fact>(&self, budget: Budget, rows: &mut Rows<F>, fact: impl FnOnce(i64) -> F) {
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

    #[inline]
    fn currency(&self) -> Option<Currency> {
        self.version.map(|(version, _)| version.terms.money.currency)
    }

    /// Those in the version's currency, each with its threshold and roles.
    #[inline]
    fn tiers(&self) -> impl Iterator<Item = (Tier, Amount, &[Role])> {
        let all = (0..).map(Tier).zip(&self.view.policy().tiers).zip(&self.view.rulebook.tier_roles);
        let in_currency = all.filter(|((_, tier), _)| Some(tier.currency) == self.currency());
        in_currency.map(|((id, tier), roles)| (id, tier.over, roles.as_slice()))
    }

    #[inline]
    fn limits(&self) -> impl Iterator<Item = (Budget, Limit)> {
        (0..).map(Budget).zip(self.view.policy().budgets.iter().map(|budget| budget.cap.limit))
    }

    /// Those in the version's currency.
    #[inline]
    fn amount_limits(&self) -> impl Iterator<Item = (Budget, Money)> {
        self.limits().filter_map(|(budget, limit)| match limit {
            Limit::Amount(limit) if Some(limit.currency) == self.currency() => Some((budget, limit)),
            _ => None,
        })
    }

    #[inline]
    fn count_limits(&self) -> impl Iterator<Item = (Budget, Count)> {
        self.limits().filter_map(|(budget, limit)| match limit {
            Limit::Count(limit) => Some((budget, Count(limit.into()))),
            Limit::Amount(_) => None,
        })
    }
}

fn tier_clause(tier: Tier) -> Basis {
    Basis::Policy(Clause::Tier(tier.0 as usize))
}

fn budget_clause(budget: Budget) -> Basis {
    Basis::Policy(Clause::Budget(budget.0 as usize))
}
