//! Likely mistakes in a policy that is valid.

use super::{Counts, Limit, Per, Policy, Tier};
use crate::model::Span;

impl Policy {
    pub(crate) fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.currencies.is_empty() {
            warnings.push("`currencies` is empty, so every payout is blocked.".to_owned());
        }
        if !self.require_order {
            warnings.push(
                "`require_order` is off, so an agent can name an order that has no dispute and no total. \
                 Turn it on if your log has order.paid."
                    .to_owned(),
            );
        }
        if self.approval_ttl == Some(Span(0)) {
            warnings.push("`approval_ttl` is zero, so every approval has expired when it is given.".to_owned());
        }
        self.warn_of_tiers(&mut warnings);
        self.warn_of_budgets(&mut warnings);
        warnings
    }

    fn warn_of_tiers(&self, warnings: &mut Vec<String>) {
        let enforces = self.rules.iter().flat_map(|rules| rules.heads()).any(|head| head.kind.is_enforced());
        if !enforces && self.budgets.is_empty() && self.tiers.iter().all(|tier| tier.roles.is_empty()) {
            warnings.push("There is no approval and no budget, so any amount can be paid unreviewed.".to_owned());
        }
        for tier in &self.tiers {
            let over = tier.over.of(tier.currency);
            if !self.currencies.contains(&tier.currency) {
                warnings.push(format!("The tier over {over} is in a currency that `currencies` does not list."));
            }
            if let Some(role) = tier.roles.iter().find(|role| role.contains(['|', ',', '/']) || role.contains(" or ")) {
                warnings.push(format!(
                    "The tier over {over} needs one role that is named {role:?}. For a choice of roles, write an own rule: \
                     require \"lead\" or \"manager\" for NAME."
                ));
            }
            warnings
                .extend(self.why_idle(tier).map(|cause| format!("The tier over {over} can never matter: {cause}.")));
            let lower = self.tiers.iter().filter(|lower| lower.currency == tier.currency && lower.over < tier.over);
            if let Some(dropped) = lower.flat_map(|lower| &lower.roles).find(|role| !tier.roles.contains(role)) {
                warnings.push(format!(
                    "The tier over {over} does not need {dropped}, though a lower tier does. Tiers do not add up."
                ));
            }
        }
        for claim in &self.claims {
            if let Some(role) = &claim.unless_approved_by
                && !self.tiers.iter().any(|tier| tier.roles.contains(role))
                && !self.rules.as_ref().is_some_and(|rules| rules.roles().contains(role))
            {
                warnings.push(format!("Claim {:?} names the role {role}, which no tier requires.", claim.cap.name));
            }
        }
    }

    fn why_idle(&self, tier: &Tier) -> Option<String> {
        let lower = self.tiers.iter().filter(|lower| lower.currency == tier.currency && lower.over < tier.over);
        if lower.max_by_key(|lower| lower.over).is_some_and(|lower| lower.roles == tier.roles) {
            return Some("the tier below it needs the same roles".to_owned());
        }
        let blocks_all =
            |limit| matches!(limit, Limit::Amount(most) if most.currency == tier.currency && most.amount <= tier.over);
        let budget = self.budgets.iter().find(|budget| blocks_all(budget.cap.limit))?;
        Some(format!("budget {:?} blocks every amount in it, approved or not", budget.cap.name))
    }

    fn warn_of_budgets(&self, warnings: &mut Vec<String>) {
        for budget in &self.budgets {
            let name = &budget.cap.name;
            match budget.counts {
                Counts::Settled => warnings.push(format!(
                    "Budget {name:?} counts only Settled payouts, so refunds in flight at once can overrun it. \
                     Use Committed."
                )),
                Counts::Requested => warnings.push(format!(
                    "Budget {name:?} counts blocked requests too, so retries under new attempt ids use it up."
                )),
                Counts::Committed => {}
            }
            if budget.cap.per == Per::Customer && !self.require_order {
                warnings.push(format!(
                    "Budget {name:?} is per customer, but with `require_order` off an agent can name a new customer."
                ));
            }
            let Limit::Amount(limit) = budget.cap.limit else { continue };
            if !self.currencies.contains(&limit.currency) {
                warnings.push(format!("Budget {name:?} is in {}, which `currencies` does not list.", limit.currency));
            }
        }
        for currency in self.currencies.iter().filter(|_| !self.budgets.is_empty()) {
            let money = currency.minor_unit().of(*currency);
            if self.budgets.iter().all(|budget| budget.cap.limit.weight(money).is_none()) {
                warnings.push(format!("No budget counts payouts in {currency}."));
            }
        }
    }
}
