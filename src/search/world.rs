//! What has really happened: who did what, and which money was sent. It knows nothing of the engine.

use std::collections::{BTreeMap, BTreeSet};

use super::moves::{
    HoldChange, Move, NAMED, OrderEvent, Person, ProviderReport, Review, Sale, Target, Terms, TicketAction,
};
use super::order_history::{OrderHistory, UNSOLD, sum_in};
use crate::limits;
use crate::model::{Amount, Currency, Money, Time};

/// 2026-01-01T00:00:00Z.
pub(super) const START: Time = Time(1_767_225_600_000_000_000);
/// In the year 2223, which leaves room for the times in declared fields.
const END: Time = Time(8_000_000_000_000_000_000);

#[derive(Clone, Hash)]
pub(super) struct World {
    pub(super) now: Time,
    pub(super) orders: BTreeMap<usize, OrderHistory>,
    /// The agents whose payouts are frozen. None stands for a freeze of everyone's.
    pub(super) frozen: BTreeSet<Option<usize>>,
    /// The last change to each hold, by whether it is for fraud and by its target.
    pub(super) holds: BTreeMap<(bool, Target), HoldChange>,
    pub(super) tickets: Vec<TicketHistory>,
    pub(super) sends: Vec<SentPayout>,
    /// The terms of the latest request or sale. The next request's terms are variations of these.
    pub(super) last_terms: Option<Terms>,
    pub(super) introduced: Introduced,
    /// The times at which anything was observed, if own rules have windows.
    pub(super) moments: Vec<Time>,
    /// The choice for each setting of the menu that was changed.
    picks: BTreeMap<usize, usize>,
}

/// How many orders, customers and agents have appeared. The next number is a new one.
#[derive(Clone, Copy, Default, Hash)]
pub(super) struct Introduced {
    pub(super) orders: usize,
    pub(super) customers: usize,
    pub(super) agents: usize,
}

/// The history of one ticket.
#[derive(Clone, Default, Hash)]
pub(super) struct TicketHistory {
    /// Each version's label and terms.
    pub(super) versions: Vec<(usize, Terms)>,
    /// The agents who asked or proposed.
    pub(super) parties: Vec<usize>,
    /// Those of them who asked.
    pub(super) requesters: BTreeSet<usize>,
    pub(super) proposed: Vec<Money>,
    pub(super) approvals: Vec<Approval>,
    /// The label and the role of each rejection.
    pub(super) rejections: Vec<(usize, usize)>,
    /// The amount and the role of each reduction that took effect.
    pub(super) reductions: Vec<(Amount, usize)>,
    pub(super) closed: bool,
    /// For each attempt, when and for what it was asked for.
    pub(super) asks: Vec<Option<(Time, Terms)>>,
}

#[derive(Clone, Copy, Hash)]
pub(super) struct Approval {
    pub(super) by: Person,
    pub(super) role: usize,
    /// Its place among the ticket's versions.
    pub(super) version: usize,
    pub(super) at: Time,
}

/// A payout that was allowed, and so went to the provider.
#[derive(Clone, Hash)]
pub(super) struct SentPayout {
    pub(super) ticket: usize,
    pub(super) attempt: usize,
    pub(super) terms: Terms,
    /// The roles that had signed it off.
    pub(super) signed_by: Vec<usize>,
    pub(super) fate: PayoutState,
    /// Whether a running total has left it out, as having failed.
    is_written_off: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum PayoutState {
    /// Nothing final was said, so it may yet pay.
    Undecided {
        timed_out: bool,
    },
    /// `traceable` is whether a report said which attempt it was.
    Paid {
        at: Time,
        traceable: bool,
    },
    Unpaid,
}

static UNTOUCHED: TicketHistory = TicketHistory {
    versions: Vec::new(),
    parties: Vec::new(),
    requesters: BTreeSet::new(),
    proposed: Vec::new(),
    approvals: Vec::new(),
    rejections: Vec::new(),
    reductions: Vec::new(),
    closed: false,
    asks: Vec::new(),
};

impl World {
    pub(super) fn starting_at(now: Time) -> Self {
        let (orders, frozen, holds, tickets, sends, last_terms, introduced, moments, picks) = Default::default();
        Self { now, orders, frozen, holds, tickets, sends, last_terms, introduced, moments, picks }
    }

    pub(super) fn pick_of(&self, setting: usize) -> usize {
        self.picks.get(&setting).copied().unwrap_or(0)
    }

    pub(super) fn history(&self, ticket: usize) -> &TicketHistory {
        self.tickets.get(ticket).unwrap_or(&UNTOUCHED)
    }

    pub(super) fn order(&self, order: usize) -> &OrderHistory {
        self.orders.get(&order).unwrap_or(&UNSOLD)
    }

    /// The terms of each payout on the order that has paid or may yet.
    pub(super) fn live_refunds(&self, order: usize) -> impl Iterator<Item = &Terms> {
        let live = self.sends.iter().filter(move |send| send.terms.order == order && send.fate != PayoutState::Unpaid);
        live.map(|send| &send.terms)
    }

    /// The provider's running total. It has every payout from the moment that it is sent, until it fails.
    pub(super) fn refunded(&self, order: usize, currency: Currency) -> i128 {
        let elsewhere = self.order(order).refunded_elsewhere.iter().copied();
        sum_in(currency, self.live_refunds(order).map(|terms| terms.money).chain(elsewhere))
    }

    pub(super) fn send(&self, ticket: usize, attempt: usize) -> Option<&SentPayout> {
        self.sends.iter().rev().find(|send| (send.ticket, send.attempt) == (ticket, attempt))
    }

    /// Whether a move is possible. The provider reports only on payouts that were sent, and never contradicts itself.
    pub(super) fn permits(&self, step: &Move) -> bool {
        match step {
            Move::Wait(span) => self.now.plus(*span) < END,
            Move::On(ticket, TicketAction::Report { attempt, news }) => {
                self.send(*ticket, *attempt).is_some_and(|send| match (send.fate, news.paid()) {
                    (PayoutState::Paid { .. }, Some(false)) | (PayoutState::Unpaid, Some(true)) => false,
                    // A report dated now would say that it failed after a total that had already left it out.
                    (_, Some(false)) => !send.is_written_off,
                    _ => true,
                })
            }
            Move::OnOrder(order, OrderEvent::Capture(capture)) => self.order(*order).capture(capture.id).is_none(),
            Move::OnOrder(order, OrderEvent::FailCapture { id }) => self.order(*order).capture(*id).is_some(),
            Move::OnOrder(order, OrderEvent::RefundElsewhere(money)) => {
                let total = self.refunded(*order, money.currency) + i128::from(money.amount.0);
                total / 10_000 < limits::AMOUNT_UNITS.into()
            }
            _ => true,
        }
    }

    /// `sent` is for a payout request that was allowed: the roles that had signed it off.
    pub(super) fn record(&mut self, step: &Move, sent: Option<Vec<usize>>) {
        if let Some(ticket) = step.ticket().filter(|ticket| *ticket >= self.tickets.len()) {
            self.tickets.resize_with(ticket + 1, TicketHistory::default);
        }
        match *step {
            Move::Wait(span) => self.now = self.now.plus(span),
            Move::Event { .. } => {}
            Move::Set { setting, pick } => drop(self.picks.insert(setting, pick)),
            Move::PayOrder(sale) => {
                let Sale { order, money, customer, method, .. } = sale;
                let fields = self.last_terms.map(|terms| terms.fields).unwrap_or_default();
                self.meet(Terms { order, money, customer, method, requester: 0, fields });
                let history = self.orders.entry(order).or_default();
                history.sales.push((sale, self.now));
                history.is_linked |= sale.names_charge;
            }
            Move::OnOrder(order, event) => self.change_order(order, event),
            Move::Freeze { requester, frozen: true } => drop(self.frozen.insert(requester)),
            Move::Freeze { requester, frozen: false } => drop(self.frozen.remove(&requester)),
            Move::Hold { fraud, on, turn } => drop(self.holds.insert((fraud, on), turn)),
            Move::On(ticket, TicketAction::Report { attempt, news }) => self.hear(ticket, attempt, news),
            Move::On(ticket, TicketAction::Payout { attempt, .. }) => self.ask(ticket, attempt, sent),
            Move::On(ticket, action) => {
                if let TicketAction::Request { terms, .. } = action {
                    self.meet(terms);
                }
                self.tickets[ticket].record(action, self.now);
            }
        }
    }

    fn change_order(&mut self, order: usize, event: OrderEvent) {
        self.orders.entry(order).or_default().record(event, self.now);
        match event {
            OrderEvent::Reassign { customer } => {
                self.introduced.customers = self.introduced.customers.max(after(customer))
            }
            OrderEvent::RefundElsewhere(_) => {
                for send in self.sends.iter_mut().filter(|send| send.terms.order == order) {
                    send.is_written_off = send.fate == PayoutState::Unpaid;
                }
            }
            _ => {}
        }
    }

    fn meet(&mut self, terms: Terms) {
        self.last_terms = Some(terms);
        self.introduced.orders = self.introduced.orders.max(after(terms.order));
        self.introduced.customers = self.introduced.customers.max(terms.customer.map_or(0, after));
        self.introduced.agents = self.introduced.agents.max(after(terms.requester));
    }

    fn ask(&mut self, ticket: usize, attempt: usize, sent: Option<Vec<usize>>) {
        let history = &mut self.tickets[ticket];
        if history.asks.len() <= attempt {
            history.asks.resize(attempt + 1, None);
        }
        let Some(terms) = history.terms() else { return };
        if sent.is_some() || history.asks[attempt].is_none() {
            history.asks[attempt] = Some((self.now, terms));
        }
        let fate = PayoutState::Undecided { timed_out: false };
        self.sends.extend(sent.map(|signed_by| SentPayout {
            ticket,
            attempt,
            terms,
            signed_by,
            fate,
            is_written_off: false,
        }));
    }

    fn hear(&mut self, ticket: usize, attempt: usize, news: ProviderReport) {
        let mut sends = self.sends.iter_mut().rev();
        let Some(send) = sends.find(|send| (send.ticket, send.attempt) == (ticket, attempt)) else { return };
        let named = !matches!(news, ProviderReport::Observed { named: false, .. });
        send.fate = match (send.fate, news.paid()) {
            (PayoutState::Paid { at, traceable }, Some(true)) => {
                PayoutState::Paid { at, traceable: traceable || named }
            }
            (_, Some(true)) => PayoutState::Paid { at: self.now, traceable: named },
            (_, Some(false)) => PayoutState::Unpaid,
            (PayoutState::Undecided { .. }, None) if news == ProviderReport::TimedOut => {
                PayoutState::Undecided { timed_out: true }
            }
            (fate, None) => fate,
        };
    }
}

/// The first number that is still new once this one has appeared.
fn after(number: usize) -> usize {
    if number < NAMED { number + 1 } else { 0 }
}

impl TicketHistory {
    pub(super) fn terms(&self) -> Option<Terms> {
        self.versions.last().map(|(_, terms)| *terms)
    }

    pub(super) fn label(&self) -> usize {
        self.versions.last().map_or(1, |(label, _)| *label)
    }

    fn record(&mut self, action: TicketAction, now: Time) {
        match action {
            TicketAction::Request { terms, label } => {
                self.involve(terms.requester);
                self.requesters.insert(terms.requester);
                let same_terms = self.terms().is_some_and(|old| Terms { requester: terms.requester, ..old } == terms);
                if !same_terms || label.is_some_and(|label| label != self.label()) {
                    self.versions.push((label.unwrap_or(self.versions.len() + 1), terms));
                }
            }
            TicketAction::Propose { agent, money } => {
                self.involve(agent);
                self.proposed.extend((!self.proposed.contains(&money)).then_some(money));
            }
            TicketAction::Approve(review @ Review { by, role, .. }) => {
                self.approvals.extend(self.reviewed(review).map(|version| Approval { by, role, version, at: now }));
            }
            TicketAction::Reduce(review @ Review { by, role, .. }, amount) => {
                let version = self.versions.len();
                let is_of_current = self.reviewed(review).is_some_and(|seen| seen + 1 == version);
                if let Some(terms) = self.terms().filter(|terms| is_of_current && amount < terms.money.amount) {
                    self.versions.push((version + 1, Terms { money: amount.of(terms.money.currency), ..terms }));
                    self.approvals.push(Approval { by, role, version, at: now });
                    self.reductions.push((amount, role));
                }
            }
            TicketAction::Reopen => {
                if std::mem::take(&mut self.closed) {
                    self.approvals.clear();
                }
            }
            TicketAction::Reject(review) => self.rejections.push((review.label.unwrap_or(self.label()), review.role)),
            TicketAction::Revoke(person) => self.approvals.retain(|signature| signature.by != person),
            TicketAction::Close { .. } => self.closed = true,
            TicketAction::Payout { .. } | TicketAction::Report { .. } => {}
        }
    }

    /// The place of the version that the reviewer saw.
    fn reviewed(&self, review: Review) -> Option<usize> {
        self.versions.iter().position(|(label, _)| review.label.is_none_or(|meant| meant == *label))
    }

    fn involve(&mut self, agent: usize) {
        self.parties.extend((!self.parties.contains(&agent)).then_some(agent));
    }
}
