//! An observation that has been admitted: checked against the log so far, with its ids interned.

use std::sync::Arc;

use super::holds::HoldId;
use super::orders::Payment;
use super::stated::{Reported, Stated};
use super::tickets::{Review, Terms};
use crate::Policy;
use crate::model::{Amount, Money, Seldom, Time};
use crate::ontology::sorts::{
    Attempt, Customer, End, HoldStatus, Label, Method, Obs, Order, Person, Receipt, Step, Ticket,
};
use crate::own_rules::RequestValues;

#[derive(Default)]
pub(crate) struct Admitted {
    pub(crate) at: Time,
    /// The ticket that it is about. A hold is about no ticket, even if that is its subject.
    pub(crate) ticket: Option<Ticket>,
    pub(crate) effect: Effect,
    /// History takes effect, and is not judged.
    pub(crate) is_history: bool,
    /// For a refund request or a payout, what it states for the declared fields of a request.
    pub(crate) declared: Seldom<RequestValues>,
    /// That of a `policy.changed`.
    pub(crate) policy: Seldom<Arc<Policy>>,
}

/// It has a tag of its own, since one that is hidden in a field takes longer to read.
#[derive(Default)]
#[repr(u8)]
pub(crate) enum Effect {
    OrderPaid(Payment),
    Linked {
        order: Order,
        payment: Order,
    },
    Reassigned {
        order: Order,
        customer: Customer,
    },
    RunningTotal {
        order: Order,
        money: Money,
    },
    /// `id` is the index of the capture's id.
    Captured {
        order: Order,
        id: u32,
        money: Money,
        method: Method,
        failed: bool,
    },
    Opened(Ticket),
    Reopened(Ticket),
    Ended(Ticket, End),
    Notified(Ticket),
    Requested {
        ticket: Ticket,
        terms: Terms,
        label: Option<Label>,
    },
    Proposed {
        ticket: Ticket,
        agent: Person,
        money: Money,
    },
    Granted(Review),
    Reduced(Review, Amount),
    Rejected(Review),
    Revoked {
        ticket: Ticket,
        reviewer: Person,
    },
    Hold(HoldId, HoldStatus),
    Frozen(Option<Person>),
    Resumed(Option<Person>),
    Payout {
        step: Step,
        attempt: Attempt,
        stated: Stated,
    },
    Shadowed(Attempt),
    Reported(Reported),
    /// A `refund.observed` that matches no attempt, and so starts a ticket of its own.
    Outside(Terms, Reported),
    /// A `refund.observed` that could be about several attempts.
    SetAside {
        order: Order,
        money: Money,
        receipt: Receipt,
    },
    PolicyChanged,
    /// An observation of a declared kind, which only own rules read.
    #[default]
    Declared,
}

/// What an observation was filed under.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Filing {
    pub(crate) observation: Obs,
    pub(crate) ticket: Option<Ticket>,
    pub(crate) attempt: Option<Attempt>,
    /// The order as written, for news of an order, or a refund that is set aside.
    pub(crate) order: Option<Order>,
}

impl Admitted {
    /// Whether it asks the rules a question.
    #[inline]
    pub(crate) fn is_judged(&self) -> bool {
        let asks = matches!(
            self.effect,
            Effect::Payout { .. } | Effect::Reported(_) | Effect::Outside(..) | Effect::Ended(..)
        );
        asks && !self.is_history
    }

    /// The attempt that it is about.
    #[inline]
    pub(crate) fn attempt(&self) -> Option<Attempt> {
        match &self.effect {
            Effect::Payout { attempt, .. } | Effect::Shadowed(attempt) => Some(*attempt),
            Effect::Reported(reported) | Effect::Outside(_, reported) => Some(reported.attempt),
            _ => None,
        }
    }

    #[inline(always)]
    pub(crate) fn filing(&self, observation: Obs) -> Filing {
        let order = match &self.effect {
            Effect::OrderPaid(Payment { order, .. })
            | Effect::Linked { order, .. }
            | Effect::Reassigned { order, .. }
            | Effect::RunningTotal { order, .. }
            | Effect::Captured { order, .. }
            | Effect::SetAside { order, .. } => Some(*order),
            _ => None,
        };
        Filing { observation, ticket: self.ticket, attempt: self.attempt(), order }
    }
}
