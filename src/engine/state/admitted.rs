//! An observation that has been admitted: checked against the log so far, with its ids interned.

use std::sync::Arc;

use super::holds::HoldId;
use super::orders::Payment;
use super::tickets::{Review, Terms};
use crate::Policy;
use crate::model::{Amount, Currency, Money, Time};
use crate::ontology::sorts::{
    Attempt, Customer, End, Field, HoldStatus, Label, Method, Obs, Order, Person, Receipt, Report, Step, Ticket, Value,
};

pub(crate) struct Admitted {
    pub(crate) at: Time,
    /// The ticket that it is about. A hold is about no ticket, even if that is its subject.
    pub(crate) ticket: Option<Ticket>,
    pub(crate) effect: Effect,
}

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

/// HoldStatus of an attempt's outcome.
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
pub(crate) struct Filing {
    pub(crate) observation: Obs,
    pub(crate) ticket: Option<Ticket>,
    pub(crate) attempt: Option<Attempt>,
    /// The order as written, for news of an order, or a refund that is set aside.
    pub(crate) order: Option<Order>,
}

impl Admitted {
    /// The attempt that it is about.
    #[inline]
    pub(crate) fn attempt(&self) -> Option<Attempt> {
        match &self.effect {
            Effect::Payout { attempt, .. } => Some(*attempt),
            Effect::Reported(reported) | Effect::Outside(_, reported) => Some(reported.attempt),
            _ => None,
        }
    }

    #[inline]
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

impl Stated {
    /// Each bound field that is stated, with its value and the version's.
    #[inline]
    pub(crate) fn beside(&self, terms: &Terms) -> impl Iterator<Item = (Field, Value, Value)> + use<> {
        let (stated, terms) = (*self, *terms);
        Field::ALL.iter().filter_map(move |field| {
            let (value, requested) = match field {
                Field::Customer => (Value::Customer(stated.customer?), Value::Customer(terms.customer)),
                Field::Order => (Value::Order(stated.order?), Value::Order(terms.order)),
                Field::Amount => (Value::Amount(stated.amount?), Value::Amount(terms.money.amount)),
                Field::Currency => (Value::Currency(stated.currency?), Value::Currency(terms.money.currency)),
                Field::Method => (Value::Method(stated.method?), Value::Method(terms.method)),
            };
            Some((*field, value, requested))
        })
    }
}
