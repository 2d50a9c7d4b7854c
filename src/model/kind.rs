//! The kinds of observation, and the fields that the rules read from each.

use super::named::named;
use super::{Field, FieldSet};

named! {
    /// What an observation reports. `Declared` stands for every kind that own rules add, and is not in `ALL`.
    Kind {
        OrderPaid = "order.paid",
        TicketOpened = "ticket.opened",
        TicketResolved = "ticket.resolved",
        TicketRejected = "ticket.rejected",
        CustomerNotified = "customer.notified",
        RefundRequested = "refund.requested",
        RefundProposed = "refund.proposed",
        ApprovalGranted = "approval.granted",
        ApprovalRejected = "approval.rejected",
        ApprovalRevoked = "approval.revoked",
        DisputeOpened = "dispute.opened",
        DisputeClosed = "dispute.closed",
        FraudFlagged = "fraud.flagged",
        FraudCleared = "fraud.cleared",
        PayoutRequested = "payout.requested",
        PayoutDispatched = "payout.dispatched",
        PayoutSucceeded = "payout.succeeded",
        PayoutFailed = "payout.failed",
        PayoutTimedOut = "payout.timed_out",
        PayoutReconciled = "payout.reconciled",
        RefundObserved = "refund.observed",
        PolicyChanged = "policy.changed",
        OrderLinked = "order.linked",
        OrderReassigned = "order.reassigned",
        OrderRefunded = "order.refunded",
        CaptureObserved = "capture.observed",
        TicketReopened = "ticket.reopened",
        ApprovalReduced = "approval.reduced",
        PayoutsFrozen = "payouts.frozen",
        PayoutsResumed = "payouts.resumed",
        PayoutShadowed = "payout.shadowed",
    } or Declared = "declared"
}

named! {
    /// The value of an `outcome` or `status` field.
    Word {
        Won = "won",
        Lost = "lost",
        Paid = "paid",
        NotPaid = "not_paid",
        Pending = "pending",
        Succeeded = "succeeded",
        Failed = "failed",
    }
}

/// Each kind's fields, and those that it requires.
static SETS: [(FieldSet, FieldSet); Kind::ALL.len() + 1] = {
    let (mut sets, mut kinds) = ([(FieldSet::of(&[]), FieldSet::of(&[])); Kind::ALL.len() + 1], Kind::ALL);
    while let [kind, rest @ ..] = kinds {
        (sets[*kind as usize], kinds) = ((FieldSet::of(kind.fields()), FieldSet::of(kind.required())), rest);
    }
    sets
};

impl Kind {
    /// The kind's fields, and how many at the front are required.
    const fn layout(self) -> (&'static [Field], usize) {
        use Field::*;
        match self {
            Self::OrderPaid => (&[Order, Amount, Currency, Customer, Method, Payment], 3),
            Self::OrderLinked => (&[Order, Payment], 2),
            Self::OrderReassigned => (&[Order, Customer], 2),
            Self::OrderRefunded => (&[Order, Amount, Currency], 3),
            Self::CaptureObserved => (&[Order, Capture, Amount, Currency, Status, Method], 5),
            Self::TicketOpened
            | Self::TicketReopened
            | Self::TicketResolved
            | Self::TicketRejected
            | Self::CustomerNotified => (&[Ticket], 1),
            Self::RefundRequested => (&[Ticket, Requester, Order, Amount, Currency, Customer, Method, Version], 5),
            Self::RefundProposed => (&[Ticket, Agent, Amount, Currency], 4),
            Self::ApprovalGranted | Self::ApprovalRejected => (&[Ticket, Reviewer, Role, Version], 3),
            Self::ApprovalReduced => (&[Ticket, Reviewer, Role, Amount, Version], 4),
            Self::PayoutsFrozen | Self::PayoutsResumed => (&[Requester], 0),
            Self::ApprovalRevoked => (&[Ticket, Reviewer], 2),
            Self::DisputeOpened => (&[Order, Ticket, Customer, Dispute], 0),
            Self::DisputeClosed => (&[Outcome, Order, Ticket, Customer, Dispute], 1),
            Self::FraudFlagged | Self::FraudCleared => (&[Order, Ticket, Customer, Flag], 0),
            Self::PayoutRequested | Self::PayoutDispatched => {
                (&[Ticket, Attempt, Version, Customer, Order, Amount, Currency, Method], 2)
            }
            Self::PayoutSucceeded => (&[Ticket, Attempt, Amount, Currency, Receipt], 3),
            Self::PayoutFailed => (&[Ticket, Attempt, Receipt], 2),
            Self::PayoutTimedOut | Self::PayoutShadowed => (&[Ticket, Attempt], 2),
            Self::PayoutReconciled => (&[Ticket, Attempt, Outcome, Amount], 3),
            Self::RefundObserved => (&[Receipt, Order, Amount, Currency, Status, Ticket, Attempt], 5),
            Self::PolicyChanged => (&[Policy], 1),
            Self::Declared => (&[], 0),
        }
    }

    pub(crate) const fn fields(self) -> &'static [Field] {
        self.layout().0
    }

    pub(crate) const fn required(self) -> &'static [Field] {
        let (fields, required) = self.layout();
        fields.split_at(required).0
    }

    #[inline]
    pub(crate) fn has(self, field: Field) -> bool {
        self.field_set().has(field)
    }

    #[inline(always)]
    pub(super) fn field_set(self) -> FieldSet {
        SETS[self as usize].0
    }

    #[inline(always)]
    pub(super) fn required_set(self) -> FieldSet {
        SETS[self as usize].1
    }

    /// Whether this is about a dispute or a fraud flag, and so needs a subject.
    pub(crate) fn is_hold(self) -> bool {
        matches!(self, Self::DisputeOpened | Self::DisputeClosed | Self::FraudFlagged | Self::FraudCleared)
    }

    /// What the kind's `outcome` or `status` may be.
    pub(crate) fn words(self) -> &'static [Word] {
        match self {
            Self::DisputeClosed => &[Word::Won, Word::Lost],
            Self::PayoutReconciled => &[Word::Paid, Word::NotPaid],
            Self::CaptureObserved => &[Word::Succeeded, Word::Failed],
            Self::RefundObserved => &[Word::Pending, Word::Succeeded, Word::Failed],
            _ => &[],
        }
    }
}
