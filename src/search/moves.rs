//! What anyone can do in the world. Tickets, orders, customers and people are numbers from zero.

use crate::model::{Amount, Money, Span};

/// Numbers from here on stand for the names that own rules spell out.
pub(super) const NAMED: usize = 1 << 20;

/// The name that a number has in a log.
pub(super) fn numbered(prefix: &str, number: usize) -> String {
    [prefix, itoa::Buffer::new().format(number + 1)].concat()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Move {
    Wait(Span),
    PayOrder(Sale),
    OnOrder(usize, OrderEvent),
    Hold {
        fraud: bool,
        on: Target,
        turn: HoldChange,
    },
    /// Stops or resumes one agent's payouts, or everyone's.
    Freeze {
        requester: Option<usize>,
        frozen: bool,
    },
    On(usize, TicketAction),
    /// An event that only own rules give a meaning, by its place in the menu.
    Event {
        kind: usize,
        topic: Topic,
        picks: Picks,
    },
    /// Chooses what later observations state in a declared field of a built-in kind, or as their `actor`.
    Set {
        setting: usize,
        pick: usize,
    },
}

/// The refund that an event is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Topic {
    pub(super) ticket: usize,
    pub(super) order: usize,
    pub(super) customer: usize,
    pub(super) requester: usize,
    pub(super) money: Money,
}

/// For each declared field, the place of its value among its choices. Fields past these keep their first choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Picks([u16; 12]);

impl Picks {
    pub(super) fn get(self, place: usize) -> usize {
        self.0.get(place).map_or(0, |pick| usize::from(*pick))
    }

    pub(super) fn with(mut self, place: usize, pick: usize) -> Self {
        if let (Some(kept), Ok(pick)) = (self.0.get_mut(place), u16::try_from(pick)) {
            *kept = pick;
        }
        self
    }
}

/// Something that happens to an order, other than its sale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum OrderEvent {
    /// The provider's id for its charge becomes known.
    Link,
    Capture(Capture),
    FailCapture {
        id: usize,
    },
    Reassign {
        customer: usize,
    },
    /// Someone refunds this much in the provider's dashboard, and only the provider's running total tells of it.
    RefundElsewhere(Money),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Capture {
    pub(super) id: usize,
    pub(super) money: Money,
    pub(super) method: Option<Method>,
    /// Whether it is reported under the provider's id for the charge, and not the order's own.
    pub(super) on_charge: bool,
}

/// Something done on a ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TicketAction {
    Request { terms: Terms, label: Option<usize> },
    Propose { agent: usize, money: Money },
    Approve(Review),
    Reduce(Review, Amount),
    Reject(Review),
    Revoke(Person),
    Close { resolved: bool },
    Reopen,
    Payout { attempt: usize, states: Option<Statement> },
    Report { attempt: usize, news: ProviderReport },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Sale {
    pub(super) order: usize,
    pub(super) money: Money,
    pub(super) customer: Option<usize>,
    pub(super) method: Option<Method>,
    /// Whether it gives the provider's id for the charge too.
    pub(super) names_charge: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Terms {
    pub(super) order: usize,
    pub(super) money: Money,
    pub(super) customer: Option<usize>,
    pub(super) method: Option<Method>,
    pub(super) requester: usize,
    /// The declared fields of the request.
    pub(super) fields: Picks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Review {
    pub(super) by: Person,
    /// Its place among the menu's roles.
    pub(super) role: usize,
    pub(super) label: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Person {
    Agent(usize),
    Reviewer(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Method {
    Card,
    Bank,
    Named(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Target {
    Order(usize),
    /// The order, by the provider's id for its charge.
    Charge(usize),
    Ticket(usize),
    Customer(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum HoldChange {
    Raise,
    Lift,
    /// Only a dispute can be lost.
    Lose,
}

/// What a payout request says of itself. The executor sends what it says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Statement {
    Label(usize),
    Amount(Amount),
    Customer(usize),
}

/// What the provider reports about a payout that was sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ProviderReport {
    Succeeded,
    Failed {
        receipt: bool,
    },
    TimedOut,
    /// Another refund failed, and the report names this attempt. It says nothing of this one.
    AnotherFailed,
    Reconciled {
        paid: bool,
    },
    /// A `refund.observed`, which is pending if `paid` is none. `named` gives it the ticket and attempt.
    Observed {
        paid: Option<bool>,
        named: bool,
    },
}

impl ProviderReport {
    pub(super) const ALL: [Self; 13] = [
        Self::Succeeded,
        Self::Failed { receipt: false },
        Self::Failed { receipt: true },
        Self::TimedOut,
        Self::AnotherFailed,
        Self::Reconciled { paid: true },
        Self::Reconciled { paid: false },
        Self::Observed { paid: Some(true), named: true },
        Self::Observed { paid: Some(true), named: false },
        Self::Observed { paid: Some(false), named: true },
        Self::Observed { paid: Some(false), named: false },
        Self::Observed { paid: None, named: true },
        Self::Observed { paid: None, named: false },
    ];

    /// Whether it says that the money moved, if it says either.
    pub(super) fn paid(self) -> Option<bool> {
        match self {
            Self::Succeeded => Some(true),
            Self::Failed { .. } => Some(false),
            Self::TimedOut | Self::AnotherFailed => None,
            Self::Reconciled { paid } => Some(paid),
            Self::Observed { paid, .. } => paid,
        }
    }
}

impl Move {
    pub(super) fn ticket(&self) -> Option<usize> {
        match self {
            Self::On(ticket, _) | Self::Hold { on: Target::Ticket(ticket), .. } => Some(*ticket),
            _ => None,
        }
    }

    pub(super) fn makes_observation(&self) -> bool {
        !matches!(self, Self::Wait(_) | Self::Set { .. })
    }

    pub(super) fn is_payout(&self) -> bool {
        matches!(self, Self::On(_, TicketAction::Payout { .. }))
    }
}
