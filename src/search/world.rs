//! What has really happened: who did what, and which money was sent. It knows nothing of the engine.

use std::collections::BTreeMap;

use super::moves::{Deed, Move, News, Person, Sale, Target, Terms, Turn};
use crate::model::{Money, Time};

/// 2026-01-01T00:00:00Z.
const START: Time = Time(1_767_225_600_000_000_000);

#[derive(Clone, Hash)]
pub(super) struct World {
    pub(super) now: Time,
    pub(super) sales: Vec<(Sale, Time)>,
    /// The last turn of each hold, by whether it is for fraud and by its target.
    pub(super) holds: BTreeMap<(bool, Target), Turn>,
    pub(super) tickets: Vec<Case>,
    pub(super) sends: Vec<Send>,
    /// The terms of the latest request or sale, which the next are varied from.
    pub(super) last_terms: Option<Terms>,
    pub(super) cast: Cast,
}

/// How many orders, customers and agents have appeared. The next number is a new one.
#[derive(Clone, Copy, Default, Hash)]
pub(super) struct Cast {
    pub(super) orders: usize,
    pub(super) customers: usize,
    pub(super) agents: usize,
}

/// The history of one ticket.
#[derive(Clone, Default, Hash)]
pub(super) struct Case {
    /// Each version's label and terms.
    pub(super) versions: Vec<(usize, Terms)>,
    /// The agents who asked or proposed.
    pub(super) parties: Vec<usize>,
    pub(super) proposed: Vec<Money>,
    pub(super) signatures: Vec<Signature>,
    /// The label and the role of each rejection.
    pub(super) rejections: Vec<(usize, usize)>,
    pub(super) closed: bool,
    /// For each attempt, when and for what it was asked for.
    pub(super) asks: Vec<Option<(Time, Terms)>>,
}

#[derive(Clone, Copy, Hash)]
pub(super) struct Signature {
    pub(super) by: Person,
    pub(super) role: usize,
    /// Its place among the ticket's versions.
    pub(super) version: usize,
    pub(super) at: Time,
}

/// A payout that was allowed, and so went to the provider.
#[derive(Clone, Hash)]
pub(super) struct Send {
    pub(super) ticket: usize,
    pub(super) attempt: usize,
    pub(super) terms: Terms,
    /// The roles that had signed it off.
    pub(super) signed_by: Vec<usize>,
    pub(super) fate: Fate,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Fate {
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

static UNTOUCHED: Case = Case {
    versions: Vec::new(),
    parties: Vec::new(),
    proposed: Vec::new(),
    signatures: Vec::new(),
    rejections: Vec::new(),
    closed: false,
    asks: Vec::new(),
};

impl Default for World {
    fn default() -> Self {
        let (sales, holds, tickets, sends, last_terms, cast) = Default::default();
        Self { now: START, sales, holds, tickets, sends, last_terms, cast }
    }
}

impl World {
    pub(super) fn case(&self, ticket: usize) -> &Case {
        self.tickets.get(ticket).unwrap_or(&UNTOUCHED)
    }

    pub(super) fn send(&self, ticket: usize, attempt: usize) -> Option<&Send> {
        self.sends.iter().rev().find(|send| (send.ticket, send.attempt) == (ticket, attempt))
    }

    /// The provider speaks only of what was sent, and never against what it said before.
    pub(super) fn permits(&self, step: &Move) -> bool {
        match step {
            Move::Wait(span) => self.now.plus(*span) < Time::NEVER,
            Move::On(ticket, Deed::Report { attempt, news }) => self.send(*ticket, *attempt).is_some_and(|send| {
                !matches!((send.fate, news.paid()), (Fate::Paid { .. }, Some(false)) | (Fate::Unpaid, Some(true)))
            }),
            _ => true,
        }
    }

    /// `sent` is for a payout request that was allowed: the roles that had signed it off.
    pub(super) fn record(&mut self, step: &Move, sent: Option<Vec<usize>>) {
        if let Some(ticket) = step.ticket().filter(|ticket| *ticket >= self.tickets.len()) {
            self.tickets.resize_with(ticket + 1, Case::default);
        }
        match *step {
            Move::Wait(span) => self.now = self.now.plus(span),
            Move::PayOrder(sale) => {
                let Sale { order, money, customer, method, .. } = sale;
                self.meet(Terms { order, money, customer, method, requester: 0 });
                self.sales.push((sale, self.now));
            }
            Move::Hold { fraud, on, turn } => drop(self.holds.insert((fraud, on), turn)),
            Move::On(ticket, Deed::Report { attempt, news }) => self.hear(ticket, attempt, news),
            Move::On(ticket, Deed::Payout { attempt, .. }) => self.ask(ticket, attempt, sent),
            Move::On(ticket, deed) => {
                if let Deed::Request { terms, .. } = deed {
                    self.meet(terms);
                }
                self.tickets[ticket].record(deed, self.now);
            }
        }
    }

    fn meet(&mut self, terms: Terms) {
        self.last_terms = Some(terms);
        self.cast.orders = self.cast.orders.max(terms.order + 1);
        self.cast.customers = self.cast.customers.max(terms.customer.map_or(0, |customer| customer + 1));
        self.cast.agents = self.cast.agents.max(terms.requester + 1);
    }

    fn ask(&mut self, ticket: usize, attempt: usize, sent: Option<Vec<usize>>) {
        let case = &mut self.tickets[ticket];
        if case.asks.len() <= attempt {
            case.asks.resize(attempt + 1, None);
        }
        let Some(terms) = case.terms() else { return };
        if sent.is_some() || case.asks[attempt].is_none() {
            case.asks[attempt] = Some((self.now, terms));
        }
        let fate = Fate::Undecided { timed_out: false };
        self.sends.extend(sent.map(|signed_by| Send { ticket, attempt, terms, signed_by, fate }));
    }

    fn hear(&mut self, ticket: usize, attempt: usize, news: News) {
        let mut sends = self.sends.iter_mut().rev();
        let Some(send) = sends.find(|send| (send.ticket, send.attempt) == (ticket, attempt)) else { return };
        let named = !matches!(news, News::Observed { named: false, .. });
        send.fate = match (send.fate, news.paid()) {
            (Fate::Paid { at, traceable }, Some(true)) => Fate::Paid { at, traceable: traceable || named },
            (_, Some(true)) => Fate::Paid { at: self.now, traceable: named },
            (_, Some(false)) => Fate::Unpaid,
            (Fate::Undecided { .. }, None) if news == News::TimedOut => Fate::Undecided { timed_out: true },
            (fate, None) => fate,
        };
    }
}

impl Case {
    pub(super) fn terms(&self) -> Option<Terms> {
        self.versions.last().map(|(_, terms)| *terms)
    }

    pub(super) fn label(&self) -> usize {
        self.versions.last().map_or(1, |(label, _)| *label)
    }

    fn record(&mut self, deed: Deed, now: Time) {
        match deed {
            Deed::Request { terms, label } => {
                self.involve(terms.requester);
                let same_terms = self.terms().is_some_and(|old| Terms { requester: terms.requester, ..old } == terms);
                if !same_terms || label.is_some_and(|label| label != self.label()) {
                    self.versions.push((label.unwrap_or(self.versions.len() + 1), terms));
                }
            }
            Deed::Propose { agent, money } => {
                self.involve(agent);
                self.proposed.extend((!self.proposed.contains(&money)).then_some(money));
            }
            Deed::Approve(review) => {
                let seen = self.versions.iter().position(|(label, _)| review.label.is_none_or(|meant| meant == *label));
                self.signatures.extend(seen.map(|version| Signature {
                    by: review.by,
                    role: review.role,
                    version,
                    at: now,
                }));
            }
            Deed::Reject(review) => self.rejections.push((review.label.unwrap_or(self.label()), review.role)),
            Deed::Revoke(person) => self.signatures.retain(|signature| signature.by != person),
            Deed::Close { .. } => self.closed = true,
            Deed::Payout { .. } | Deed::Report { .. } => {}
        }
    }

    fn involve(&mut self, agent: usize) {
        self.parties.extend((!self.parties.contains(&agent)).then_some(agent));
    }
}
