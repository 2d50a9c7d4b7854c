//! The base facts that come from the policy.

use super::slice::{Basis, Clause, Rows, Sink};
use crate::engine::rulebook::Rulebook;
use crate::model::{Amount, Currency, Money};
use crate::ontology::facts::{CountLimit, Requires, SumLimit, Supported, TierOrder, TierOver, TierRole};
use crate::ontology::sorts::{Budget, Count, Role, Setting, Tier};
use crate::policy::Limit;

/// It sees nothing but the rulebook and the version's currency, so the memo can keep what it gives.
#[derive(Clone, Copy)]
pub(in crate::engine) struct PolicySlicer<'p> {
    pub(super) rulebook: &'p Rulebook,
    pub(super) currency: Option<Currency>,
}

impl PolicySlicer<'_> {
    /// Two with the same key give the same facts.
    #[inline(always)]
    pub(crate) fn key(self) -> (u64, u32) {
        (self.rulebook.serial, self.currency.map_or(0, Currency::to_bits))
    }

    #[inline(always)]
    pub(crate) fn requires(&self, rows: &mut Rows<Requires, impl Sink>) {
        let policy = &self.rulebook.policy;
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

    #[inline(always)]
    pub(crate) fn supported(&self, rows: &mut Rows<Supported, impl Sink>) {
        if let Some(currency) = self.currency.filter(|currency| self.rulebook.policy.currencies.contains(currency)) {
            rows.add(Supported(currency), Basis::Policy(Clause::Currencies));
        }
    }

    #[inline(always)]
    pub(crate) fn tier_over(&self, rows: &mut Rows<TierOver, impl Sink>) {
        for (tier, over, _) in self.tiers() {
            rows.add(TierOver(tier, over), tier_clause(tier));
        }
    }

    #[inline(always)]
    pub(crate) fn tier_role(&self, rows: &mut Rows<TierRole, impl Sink>) {
        for (tier, _, roles) in self.tiers() {
            roles.iter().for_each(|role| rows.add(TierRole(tier, *role), tier_clause(tier)));
        }
    }

    #[inline(always)]
    pub(crate) fn tier_order(&self, rows: &mut Rows<TierOrder, impl Sink>) {
        for (tier, _, roles) in self.tiers() {
            roles.windows(2).for_each(|pair| rows.add(TierOrder(tier, pair[0], pair[1]), tier_clause(tier)));
        }
    }

    #[inline(always)]
    pub(crate) fn sum_limit(&self, rows: &mut Rows<SumLimit, impl Sink>) {
        for (budget, limit) in self.amount_limits() {
            rows.add(SumLimit(budget, limit.amount, limit.currency), budget_clause(budget));
        }
    }

    #[inline(always)]
    pub(crate) fn count_limit(&self, rows: &mut Rows<CountLimit, impl Sink>) {
        for (budget, limit) in self.count_limits() {
            rows.add(CountLimit(budget, limit), budget_clause(budget));
        }
    }

    /// Those in the version's currency, each with its threshold and roles.
    #[inline(always)]
    fn tiers(&self) -> impl Iterator<Item = (Tier, Amount, &[Role])> {
        let all = (0..).map(Tier).zip(&self.rulebook.policy.tiers).zip(&self.rulebook.tier_roles);
        let in_currency = all.filter(|((_, tier), _)| Some(tier.currency) == self.currency);
        in_currency.map(|((id, tier), roles)| (id, tier.over, roles.as_slice()))
    }

    #[inline(always)]
    fn limits(self) -> impl Iterator<Item = (Budget, Limit)> {
        (0..).map(Budget).zip(self.rulebook.policy.budgets.iter().map(|budget| budget.cap.limit))
    }

    /// Those in the version's currency.
    #[inline(always)]
    pub(super) fn amount_limits(self) -> impl Iterator<Item = (Budget, Money)> {
        self.limits().filter_map(move |(budget, limit)| match limit {
            Limit::Amount(limit) if Some(limit.currency) == self.currency => Some((budget, limit)),
            _ => None,
        })
    }

    #[inline(always)]
    pub(super) fn count_limits(self) -> impl Iterator<Item = (Budget, Count)> {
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
