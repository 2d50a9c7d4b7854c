//! The policy: what a merchant requires of a payout. It is data, and enters the rules as facts.

mod advice;
mod file;
mod rules;
mod wording;

use std::io;
use std::sync::Arc;

use crate::Error;
use crate::model::{Amount, Currency, Money, Span, Vocabulary};
use crate::own_rules::OwnRules;

/// What a merchant requires of a payout: approvals, expiry, order checks and budgets.
#[derive(Clone, Debug)]
pub struct Policy {
    pub(crate) name: String,
    /// The RON that it was read from.
    pub(crate) text: String,
    pub(crate) currencies: Vec<Currency>,
    pub(crate) tiers: Vec<Tier>,
    pub(crate) approval_ttl: Option<Span>,
    pub(crate) refund_window: Option<Span>,
    pub(crate) reconcile_after: Span,
    pub(crate) require_proposal: bool,
    pub(crate) require_order: bool,
    pub(crate) require_original_method: bool,
    pub(crate) require_gate: bool,
    pub(crate) fraud_blocks: bool,
    pub(crate) budgets: Vec<Budget>,
    pub(crate) claims: Vec<Claim>,
    pub(crate) rules: Option<Arc<OwnRules>>,
    /// What its rules declare.
    vocabulary: Arc<Vocabulary>,
}

#[derive(Clone, Debug)]
pub(crate) struct Tier {
    pub(crate) currency: Currency,
    pub(crate) over: Amount,
    /// In the order in which they approve, with letter case folded.
    pub(crate) roles: Vec<String>,
}

/// So much per customer, requester or order in any window.
#[derive(Clone, Debug)]
pub(crate) struct Cap {
    pub(crate) name: String,
    pub(crate) per: Per,
    pub(crate) window: Span,
    pub(crate) limit: Limit,
}

#[derive(Clone, Debug)]
pub(crate) struct Budget {
    pub(crate) cap: Cap,
    pub(crate) counts: Counts,
}

/// What the author believes that the policy guarantees. Only the search reads it.
#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub(crate) cap: Cap,
    pub(crate) unless_approved_by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
pub(crate) enum Per {
    Customer,
    Requester,
    Order,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    Amount(Money),
    Count(u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
pub(crate) enum Counts {
    #[default]
    Committed,
    Settled,
    Requested,
}

const BUILT_IN: &str = r#"Policy(
    name: "built-in",
    currencies: ["USD"],
    approvals: [(currency: "USD", over: "100.00", roles: ["manager"])],
)
"#;

const CLOSED: &str = "Policy(name: \"none yet\", currencies: [])\n";

impl Policy {
    /// Reads and checks a policy written in RON.
    ///
    /// # Errors
    /// [`Error::Policy`], with the line where the fault has one. A policy that names rule files is refused:
    /// read it with [`Policy::from_ron_with_rules`].
    pub fn from_ron(text: &str) -> Result<Self, Error> {
        Self::from_ron_with_rules(text, |_| Err(io::Error::other("only the policy's own text was given")))
    }

    /// The name that reports give it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A policy that pays no currency, for a log that has not yet stated its own.
    pub(crate) fn closed() -> Self {
        Self::from_ron(CLOSED).expect("the closed policy is valid, and a test holds it so")
    }

    /// Whether a verdict can depend on time, so that every observation needs an `at`.
    pub(crate) fn needs_time(&self) -> bool {
        self.approval_ttl.is_some()
            || self.refund_window.is_some()
            || !self.budgets.is_empty()
            || self.rules.as_ref().is_some_and(|rules| rules.reads_time())
    }
}

/// The built-in policy: USD, and a manager's approval over 100.00.
impl Default for Policy {
    fn default() -> Self {
        Self::from_ron(BUILT_IN).expect("the built-in policy is valid, and a test holds it so")
    }
}

impl Limit {
    /// What a payout of this money adds. An amount limit ignores other currencies.
    pub(crate) fn weight(self, money: Money) -> Option<i64> {
        match self {
            Self::Amount(limit) => (limit.currency == money.currency).then_some(money.amount.0),
            Self::Count(_) => Some(1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_policies_in_the_source_are_valid() {
        assert_eq!(Policy::default().tiers[0].to_string(), "over 100.00 USD needs approval by manager");
        assert!(Policy::closed().currencies.is_empty());
    }
}
