//! Says in words what a policy enforces.

use std::fmt;

use super::{Budget, Cap, Claim, Counts, Limit, Per, Policy, Tier};
use crate::model::text::counted;

impl Policy {
    /// One sentence for each thing that the policy enforces or claims.
    pub(crate) fn in_words(&self) -> Vec<String> {
        let currencies: Vec<_> = self.currencies.iter().map(|currency| currency.code()).collect();
        let mut lines = vec![match currencies.is_empty() {
            true => "No currency is paid.".to_owned(),
            false => format!("Payouts are made in {} only.", currencies.join(", ")),
        }];
        let mut tiers: Vec<_> = self.tiers.iter().collect();
        tiers.sort_by_key(|tier| (tier.currency, tier.over));
        lines.extend(tiers.iter().map(|tier| format!("A refund {tier}.")));
        lines.push(match self.approval_ttl {
            _ if tiers.is_empty() && !self.rules.as_ref().is_some_and(|rules| rules.reads_approvals()) => {
                "No amount needs an approval.".to_owned()
            }
            Some(ttl) => format!("An approval expires after {ttl}."),
            None => "Approvals do not expire.".to_owned(),
        });
        lines.push(match self.fraud_blocks {
            true => "A dispute or a fraud flag blocks a payout.".to_owned(),
            false => "A dispute blocks a payout. A fraud flag does not.".to_owned(),
        });
        lines.push(
            "A ticket is paid once, and refunds stay within what the log shows was paid for the order.".to_owned(),
        );
        lines.extend(
            self.refund_window.map(|window| format!("An order can be refunded for {window} after it was paid.")),
        );
        let switches = [
            (self.require_proposal, "An agent must have proposed the amount."),
            (self.require_order, "The log must show that the order was paid."),
            (self.require_original_method, "A refund goes back by the method that paid the order."),
            (self.require_gate, "A refund that was never allowed here is a violation."),
        ];
        lines.extend(switches.iter().filter(|(on, _)| *on).map(|(_, sentence)| (*sentence).to_owned()));
        lines.extend(self.budgets.iter().map(|budget| format!("Budget {budget}.")));
        lines.push(format!("A payout with no outcome after {} is due for reconciliation.", self.reconcile_after));
        lines.extend(self.claims.iter().map(|claim| format!("Claimed, not enforced: {claim}.")));
        if let Some(rules) = &self.rules {
            lines.extend((0..rules.clause_count()).map(|clause| rules.in_words(clause)));
        }
        lines
    }

    /// What a change from `old` takes away and adds, in sentences. There is at least one.
    #[cfg(feature = "gate")]
    pub(crate) fn changes_from(&self, old: &Self) -> Vec<String> {
        let (before, after) = (old.in_words(), self.in_words());
        let removed = before.iter().filter(|line| !after.contains(line)).map(|line| format!("- {line}"));
        let added = after.iter().filter(|line| !before.contains(line)).map(|line| format!("+ {line}"));
        let mut changes: Vec<_> = removed.chain(added).collect();
        // A declaration has no sentence.
        let edited = self.rule_files().iter().filter(|file| !old.rule_files().contains(file));
        changes.extend(edited.map(|file| format!("The rule file {:?} is new or has changed.", file.name)));
        if changes.is_empty() {
            changes.push("Its text differs, but it enforces the same.".to_owned());
        }
        changes
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "over {} needs ", self.over.of(self.currency))?;
        match self.roles.is_empty() {
            true => out.write_str("no approval"),
            false => write!(out, "approval by {}", self.roles.join(", then ")),
        }
    }
}

impl fmt::Display for Cap {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let limit = match self.limit {
            Limit::Amount(money) => money.to_string(),
            Limit::Count(count) => counted(count, "payout"),
        };
        let per = match self.per {
            Per::Customer => "per customer",
            Per::Requester => "per requester",
            Per::Order => "per order",
            Per::All => "in all",
        };
        write!(out, "{:?}: at most {limit} {per} in any {}", self.name, self.window)
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let counts = match self.counts {
            Counts::Committed => "what is paid or may yet be",
            Counts::Settled => "only what is paid",
            Counts::Requested => "every request, blocked or not",
        };
        write!(out, "{}, counting {counts}", self.cap)
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.cap.fmt(out)?;
        self.unless_approved_by.iter().try_for_each(|role| write!(out, ", unless approved by {role}"))
    }
}
