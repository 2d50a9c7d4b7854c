//! An observation that has been admitted: checked against the log so far, with its ids interned.

use std::sync::Arc;

use super::holds::HoldId;
use super::orders::Payment;
use super::tickets::Terms;
use crate::Policy;
use crate::model::{Amount, Currency, Money, Time};
use crate::ontology::sorts::{
    Attempt, Customer, End, Label, Method, News, Obs, Order, Person, Receipt, Report, Role, Step, Ticket,
};

pub(crate) struct Entry {
    pub(crate) at: Time,
    /// The ticket that it is about. A hold is about no ticket, even if that is its subject.
    pub(crate) ticket: Option<Ticket>,
    pub(crate) act: Act,
}

pub(crate) enum Act {
    OrderPaid(Payment),
    Opened(Ticket),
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
    Rejected(Review),
    Revoked {
        ticket: Ticket,
        reviewer: Person,
    },
    Hold(HoldId, News),
    Payout {
        step: Step,
        attempt: Attempt,
        stated: Stated,
    },
    Reported(Reported),
    /// A `refund.observed` that matches no attempt, and so starts a ticket of its own.
    Outside(Terms, Reported),
    /// A `refund.observed` that could be about several attempts.
    SetAside {
        order: Order,
        money: Money,
        receipt: Receipt,
    },
    PolicyChanged(Arc<Policy>),
}

pub(crate) struct Review {
    pub(crate) ticket: Ticket,
    pub(crate) reviewer: Person,
    pub(crate) role: Role,
    pub(crate) label: Option<Label>,
}

/// What a payout or a receipt says of the version.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stated {
    pub(crate) label: Option<Label>,
    pub(crate) customer: Option<Customer>,
    pub(crate) order: Option<Order>,
    pub(crate) amount: Option<Amount>,
    pub(crate) currency: Option<Currency>,
    pub(crate) method: Option<Method>,
}

/// News of an attempt's outcome.
pub(crate) struct Reported {
    pub(crate) attempt: Attempt,
    pub(crate) report: Report,
    pub(crate) stated: Stated,
    pub(crate) receipt: Option<Receipt>,
    /// Whether the attempt was picked as the only candidate.
    pub(crate) guessed: bool,
}

/// What an observation was filed under.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Touched {
    pub(crate) observation: Obs,
    pub(crate) ticket: Option<Ticket>,
    pub(crate) attempt: Option<Attempt>,
    /// The order as written, for an `order.paid` or a refund that is set aside.
    pub(crate) order: Option<Order>,
}

impl Entry {
    pub(super) fn touched(&self, observation: Obs) -> Touched {
        let (attempt, order) = match &self.act {
            Act::Payout { attempt, .. } => (Some(*attempt), None),
            Act::Reported(reported) | Act::Outside(_, reported) => (Some(reported.attempt), None),
            Act::OrderPaid(Payment { order, .. }) | Act::SetAside { order, .. } => (None, Some(*order)),
            _ => (None, None),
        };
        Touched { observation, ticket: self.ticket, attempt, order }
    }
}
