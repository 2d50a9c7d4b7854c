//! Which kinds of observation feed each base fact of the program `payout`, and which way.
//!
//! `UP` adds a row or makes a sum grow, `DOWN` takes a row away, and `BOTH` can do either or replace a row.
//! The tests hold this complete, and check it against the engine.

use crate::ontology::facts::*;
use crate::ontology::sorts::{AttemptState, Family};
use crate::ontology::{Column, Fact, RelationId};
use crate::own_rules::influence::{AUTHORIZING, JOINING_ORDERS, OUTCOMES, STATING_TERMS, STATING_TOTAL, Sign};

const UP: Sign = Sign::UP;
const DOWN: Sign = Sign::DOWN;
const BOTH: Sign = Sign::BOTH;

type Kinds = (&'static [&'static str], Sign);

/// Another version has other terms, and so another order, other approvals and other tiers.
const NEW_VERSION: Kinds = (&STATING_TERMS, BOTH);
const REQUEST: &[&str] = &["refund.requested"];
/// A report that does not fit, or contradicts an earlier one, leaves an attempt unknown.
const REPORTS: &[&str] = &["payout.succeeded", "payout.failed", "refund.observed"];
const SUMS: &[Kinds] = &[NEW_VERSION, (&AUTHORIZING, UP), (&OUTCOMES, BOTH), (&JOINING_ORDERS, UP)];
/// A budget of requests moves an attempt to the time and the version of its authorization.
const BUDGETS: &[Kinds] = &[NEW_VERSION, (&AUTHORIZING, BOTH), (&OUTCOMES, BOTH), (&JOINING_ORDERS, UP)];

pub(super) struct Feed {
    pub(super) fact: RelationId,
    /// If it is only about the rows that have this value in this column.
    pub(super) only: Option<(&'static str, i64)>,
    pub(super) kinds: &'static [Kinds],
}

/// The signs allow these, but `approval_missing` depends only on whether an approval stands.
pub(super) const IMPOSSIBLE: [(&str, &str, Sign); 4] = [
    ("approval.granted", "approval_missing", UP),
    ("approval.revoked", "approval_missing", DOWN),
    ("ticket.reopened", "approval_missing", DOWN),
    ("refund.proposed", "approval_missing", BOTH),
];

fn feed<F: Fact>(kinds: &'static [Kinds]) -> Feed {
    Feed { fact: F::RELATION, only: None, kinds }
}

impl Feed {
    fn only(self, column: &'static str, value: impl Column) -> Self {
        Self { only: Some((column, value.raw())), ..self }
    }
}

pub(super) fn feeds() -> Vec<Feed> {
    vec![
        // The question and the policy. No caller's observation changes those with no kinds.
        feed::<Payout>(&[]),
        feed::<Now>(&[]),
        feed::<StatesLabel>(&[]),
        feed::<States>(&[NEW_VERSION]),
        feed::<Requires>(&[]),
        feed::<Supported>(&[NEW_VERSION]),
        feed::<TierOver>(&[NEW_VERSION]),
        feed::<TierRole>(&[NEW_VERSION]),
        feed::<TierOrder>(&[NEW_VERSION]),
        feed::<SumLimit>(&[NEW_VERSION]),
        feed::<CountLimit>(&[NEW_VERSION]),
        // The ticket.
        feed::<Current>(&[NEW_VERSION]),
        feed::<ForCustomer>(&[(REQUEST, BOTH)]),
        feed::<ByMethod>(&[(REQUEST, BOTH)]),
        feed::<Requester>(&[(REQUEST, UP)]),
        feed::<Proposer>(&[(&["refund.proposed"], UP)]),
        feed::<Proposal>(&[(&["refund.proposed"], UP)]),
        feed::<Ended>(&[(&["ticket.resolved", "ticket.rejected"], UP), (&["ticket.reopened"], DOWN)]),
        feed::<Reopened>(&[(&["ticket.reopened"], UP)]),
        feed::<Sealed>(&[(&STATING_TERMS, UP), (&["refund.proposed", "approval.granted", "refund.observed"], UP)]),
        // Reviews.
        feed::<Approval>(&[NEW_VERSION, (&["approval.granted"], UP)]),
        feed::<Revoked>(&[NEW_VERSION, (&["approval.revoked"], UP)]),
        feed::<Expires>(&[NEW_VERSION, (&["approval.granted"], UP)]),
        feed::<Rejection>(&[NEW_VERSION, (&["approval.rejected"], UP)]),
        feed::<FirstRejection>(&[(&["approval.rejected"], UP)]),
        feed::<Reduction>(&[(&["approval.reduced"], UP)]),
        // Holds and freezes. A hold stays with a ticket through every later version.
        feed::<Hold>(&[(REQUEST, UP), (&JOINING_ORDERS, UP), (&["order.reassigned"], UP)]),
        feed::<Hold>(&[(&["dispute.opened"], UP), (&["dispute.closed"], BOTH)]).only("family", Family::Dispute),
        feed::<Hold>(&[(&["fraud.flagged"], UP), (&["fraud.cleared"], DOWN)]).only("family", Family::Fraud),
        // Once two orders are one, the later word on a hold that both have is the one that counts.
        feed::<Hold>(&[(&JOINING_ORDERS, DOWN)]),
        feed::<AllFrozen>(&[(&["payouts.frozen"], UP), (&["payouts.resumed"], DOWN)]),
        feed::<RequesterFrozen>(&[(&["payouts.frozen"], UP), (&["payouts.resumed"], DOWN), (REQUEST, UP)]),
        // Attempts.
        feed::<OwnState>(&[(&AUTHORIZING, UP), (&OUTCOMES, UP)]),
        feed::<Dispatched>(&[(&["payout.dispatched"], UP)]),
        feed::<HadAllow>(&[(&["payout.requested"], UP)]),
        feed::<Superseded>(&[(&STATING_TERMS, UP)]),
        feed::<OnTicket>(&[(&AUTHORIZING, UP), (&OUTCOMES, DOWN), (&["refund.observed"], UP)])
            .only("state", AttemptState::Open),
        feed::<OnTicket>(&[(&["payout.timed_out"], UP), (&["payout.reconciled"], DOWN), (REPORTS, BOTH)])
            .only("state", AttemptState::Unknown),
        feed::<OnTicket>(&[(&["payout.reconciled"], BOTH), (REPORTS, BOTH)]).only("state", AttemptState::Paid),
        feed::<UnknownOnOrder>(&[
            (REQUEST, BOTH),
            (&JOINING_ORDERS, UP),
            (&["payout.timed_out"], UP),
            (&["payout.reconciled"], DOWN),
            (REPORTS, BOTH),
        ]),
        // Orders and budgets.
        feed::<OrderTotal>(&[(REQUEST, BOTH), (&STATING_TOTAL, BOTH), (&JOINING_ORDERS, BOTH)]),
        feed::<OrderSum>(SUMS),
        feed::<StatedSum>(SUMS),
        feed::<StatedSum>(&[(&["order.refunded"], BOTH), (&JOINING_ORDERS, BOTH)]),
        feed::<MethodTotal>(&[(REQUEST, BOTH), (&["capture.observed"], BOTH), (&JOINING_ORDERS, BOTH)]),
        feed::<MethodSum>(SUMS),
        feed::<PaidBy>(&[(REQUEST, BOTH), (&["order.reassigned"], BOTH), (&JOINING_ORDERS, BOTH)]),
        feed::<PaidWith>(&[(REQUEST, BOTH), (&STATING_TOTAL, BOTH), (&JOINING_ORDERS, BOTH)]),
        feed::<RefundableUntil>(&[(REQUEST, BOTH), (&STATING_TOTAL, BOTH), (&JOINING_ORDERS, BOTH)]),
        feed::<BudgetSum>(BUDGETS),
        feed::<BudgetCount>(BUDGETS),
    ]
}
