//! What pages ask of an engine, beside what proofs do.

use super::judge::Mode;
use super::state::{Hold, Usage};
use super::{Engine, Reason, TicketReport, View};
use crate::model::Time;
use crate::ontology::sorts::{Customer, Obs, Order, Person, Receipt, Sort, Ticket};

impl<'e> View<'e> {
    /// An id, without the copy that [`View::show`] makes.
    #[inline]
    pub(crate) fn id(self, sort: Sort, number: u32) -> &'e str {
        let names = &self.state.names;
        let interner = match sort {
            Sort::Ticket => &names.tickets,
            Sort::Order => &names.orders,
            Sort::Customer => &names.customers,
            Sort::Person => &names.people,
            Sort::Receipt => &names.receipts,
            _ => &names.words,
        };
        interner.text(number)
    }

    pub(crate) fn receipt_named(self, id: &str) -> Option<Receipt> {
        self.state.names.receipts.find(id).map(Receipt)
    }

    pub(crate) fn customer_named(self, id: &str) -> Option<Customer> {
        self.state.names.customers.find(id).map(Customer)
    }

    /// As [`View::ticket_named`], also while only a hold has named it.
    pub(crate) fn ticket_held(self, id: &str) -> Option<Ticket> {
        self.state.names.tickets.find(id).map(Ticket)
    }

    /// The number of the order's first payer.
    pub(crate) fn payer(self, order: Order) -> Option<u32> {
        self.state.orders[order].payers().first()
    }

    /// In no fixed order.
    pub(crate) fn holds(self) -> impl Iterator<Item = &'e Hold> {
        self.state.holds.all()
    }

    /// The newest few in each status, on each subject that bears on the ticket.
    pub(crate) fn holds_on(self, ticket: Ticket) -> Vec<Hold> {
        const MOST: usize = 10;
        let mut holds = Vec::new();
        for subject in self.subjects_of(ticket) {
            self.state.holds.each_on(subject, &self.state.orders, MOST, |hold| holds.push(*hold));
        }
        holds.sort_unstable_by_key(|hold| hold.observation);
        holds.dedup_by_key(|hold| hold.observation);
        holds
    }

    /// Those in force, each with the requester that it names.
    pub(crate) fn freezes_in_force(self) -> impl Iterator<Item = (Option<Person>, Obs)> {
        self.state.freezes.iter().map(|(requester, since)| (*requester, *since))
    }

    /// The reasons of the block that the last `payout.shadowed` overruled.
    pub(crate) fn shadowed_last(self) -> &'e [&'static str] {
        &self.state.shadow.last
    }

    /// What each budget has used of the ledger that the ticket's current version goes into.
    pub(crate) fn budgets_used(self, ticket: Ticket, now: Time) -> impl Iterator<Item = i128> {
        let (state, version) = (self.state, self.current(ticket));
        self.policy().budgets.iter().enumerate().filter_map(move |(place, budget)| {
            let usage =
                Usage { budget: place, ledger: self.ledger_key(budget.cap.per, &version?.terms), now, left_out: None };
            Some(state.budgets.used(&usage, &state.tickets, &state.orders))
        })
    }
}

impl Engine {
    /// For an engine that has seen only an excerpt of a log: what the rest had used of each budget at this time.
    pub(crate) fn carry_into_budgets(&mut self, at: Time, used: Vec<i128>) {
        self.state.budgets.carry(at, used);
    }

    /// The roles whose approval the ticket waits for now. A role that must follow another waits its turn.
    pub(crate) fn awaited_roles(&self, ticket: Ticket, report: &TicketReport) -> Vec<String> {
        if report.status() != "awaiting_approval" {
            return Vec::new();
        }
        let (of_tiers, of_own_rules): (Vec<&Reason>, _) = report.reasons().iter().partition(|it| it.row().is_some());
        let unmet: Vec<_> = of_tiers.into_iter().flat_map(Reason::roles_needed).collect();
        let order = if unmet.len() > 1 { self.judge(Mode::Memoised).role_order(ticket) } else { Vec::new() };
        let must_wait = |role: &String| order.iter().any(|(earlier, later)| later == role && unmet.contains(&earlier));
        let next = unmet.iter().copied().filter(|role| !must_wait(role));
        let mut roles: Vec<_> = next.chain(of_own_rules.into_iter().flat_map(Reason::roles_needed)).cloned().collect();
        roles.sort_unstable();
        roles.dedup();
        roles
    }
}
