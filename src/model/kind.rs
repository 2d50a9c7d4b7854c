//! The kinds of observation, and the fields that the rules read from each.

macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal),* $(,)? } $(or $other:ident = $other_text:literal)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) enum $name { $($variant,)* $($other)? }

        impl $name {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            pub(crate) const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* $(Self::$other => $other_text)? }
            }

            #[inline]
            pub(crate) fn from_exact_name(name: &str) -> Option<Self> {
                match name {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// Ignores letter case and surrounding space.
            pub(crate) fn from_name(name: &str) -> Option<Self> {
                let loosely = || Self::ALL.iter().copied().find(|known| known.name().eq_ignore_ascii_case(name.trim()));
                Self::from_exact_name(name).or_else(loosely)
            }
        }
    };
}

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
    /// A payload field that the rules read.
    Field {
        Ticket = "ticket",
        Attempt = "attempt",
        Order = "order",
        Payment = "payment",
        Customer = "customer",
        Amount = "amount",
        Currency = "currency",
        Method = "method",
        Version = "version",
        Requester = "requester",
        Agent = "agent",
        Reviewer = "reviewer",
        Role = "role",
        Dispute = "dispute",
        Flag = "flag",
        Receipt = "receipt",
        Outcome = "outcome",
        Status = "status",
        Policy = "policy",
        Capture = "capture",
    }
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

impl Kind {
    /// The most fields that a kind has.
    pub(crate) const MOST_FIELDS: usize = 8;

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

    pub(crate) fn required(self) -> &'static [Field] {
        let (fields, required) = self.layout();
        &fields[..required]
    }

    /// The field's place in [`Kind::fields`].
    #[inline]
    pub(crate) fn slot(self, field: Field) -> Option<usize> {
        const SLOTS: [[u8; Field::ALL.len()]; Kind::ALL.len() + 1] = {
            let mut slots = [[u8::MAX; Field::ALL.len()]; Kind::ALL.len() + 1];
            let mut kind = 0;
            while kind < Kind::ALL.len() {
                let (fields, mut slot) = (Kind::ALL[kind].fields(), 0);
                while slot < fields.len() {
                    slots[kind][fields[slot] as usize] = slot as u8;
                    slot += 1;
                }
                kind += 1;
            }
            slots
        };
        Some(usize::from(SLOTS[self as usize][field as usize])).filter(|slot| *slot < Self::MOST_FIELDS)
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

impl Field {
    /// What a hold can be about. The first that is present is its subject.
    pub(crate) const SUBJECTS: [Self; 3] = [Self::Order, Self::Ticket, Self::Customer];

    pub(crate) fn ignores_case(self) -> bool {
        matches!(self, Self::Requester | Self::Agent | Self::Reviewer | Self::Role | Self::Method)
    }
}
