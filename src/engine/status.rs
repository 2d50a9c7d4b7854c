//! Each ticket's status and intents, derived on demand.

use super::entry::Stated;
use super::judge::Runner;
use super::payout_slice::Question;
use super::slice::{Basis, Derivation, Slice};
use super::{Engine, TicketReport};
use crate::model::Time;
use crate::ontology::programs::{PAYOUT, STATUS};
use crate::ontology::sorts::{Refusal, State, Step, Ticket};
use crate::ontology::{Fact, Purpose, Row, facts};

/// The status of a ticket for which the rule that gives one is switched off.
const UNDETERMINED: &str = "undetermined";

impl Engine {
    /// Every ticket's status and intents, in the order of their ids.
    /// "Now" is the greatest `at` that the engine has seen.
    pub fn tickets(&self) -> impl Iterator<Item = TicketReport> {
        self.tickets_by_id().into_iter().map(|ticket| self.ticket_report(ticket, self.now()))
    }

    /// One ticket's status and intents, if an observation other than a hold has named it.
    pub fn ticket(&self, id: &str) -> Option<TicketReport> {
        self.ticket_named(id).map(|ticket| self.ticket_report(ticket, self.now()))
    }

    pub(crate) fn ticket_named(&self, id: &str) -> Option<Ticket> {
        self.names.tickets.find(id.trim()).map(Ticket).filter(|ticket| self.tickets[*ticket].exists)
    }

    pub(crate) fn tickets_by_id(&self) -> Vec<Ticket> {
        let name = |ticket: Ticket| self.names.tickets.text(ticket.0);
        // The first bytes settle most comparisons without reading the names again.
        let start =
            |ticket| name(ticket).bytes().chain([0; 8]).take(8).fold(0, |start, byte| (start << 8) | u64::from(byte));
        let mut keyed: Vec<_> = self.tickets.existing().map(|ticket| (start(ticket), ticket)).collect();
        keyed.sort_by(|one, other| one.0.cmp(&other.0).then_with(|| name(one.1).cmp(name(other.1))));
        keyed.into_iter().map(|(_, ticket)| ticket).collect()
    }

    pub(crate) fn ticket_report(&self, ticket: Ticket, now: Time) -> TicketReport {
        self.derive_status(ticket, now, &mut Runner::plain())
    }

    /// As [`Engine::ticket_report`], with the runs behind it.
    pub(crate) fn ticket_report_traced(&self, ticket: Ticket, now: Time) -> (TicketReport, Vec<Derivation>) {
        let mut runner = Runner::tracing();
        (self.derive_status(ticket, now, &mut runner), runner.into_derivations())
    }

    fn derive_status(&self, ticket: Ticket, now: Time, runner: &mut Runner) -> TicketReport {
        let version = self.tickets.current(ticket);
        let mut rows = runner.run(self, &STATUS, |slice| self.slice_status(ticket, now, slice));
        let mut refusals = Vec::new();
        if rows.iter().any(|row| facts::ToJudge::of(row).is_some()) {
            let stated = &Stated::default();
            let fresh = Question { step: Step::Request, ticket, attempt: None, now, stated, version };
            refusals = runner.run(self, &PAYOUT, |slice| self.slice_payout(&fresh, slice));
            rows = runner.run(self, &STATUS, |slice| {
                self.slice_status(ticket, now, slice);
                slice.add(facts::Judged(ticket), Basis::This);
                refusals.iter().for_each(|row| slice.add(facts::Refused(refusal(row)), Basis::This));
            });
        }
        let (mut status, mut intents) = (UNDETERMINED, Vec::new());
        for row in rows {
            match row.relation.get().purpose {
                Purpose::Status(name) => status = name,
                Purpose::Intent(name) => intents.push(name),
                _ => {}
            }
        }
        intents.sort_unstable();
        TicketReport {
            ticket: self.names.tickets.text(ticket.0).into(),
            status,
            intents,
            reasons: self.reasons(&refusals),
            money: version.map(|version| version.terms.money),
        }
    }

    fn slice_status(&self, ticket: Ticket, now: Time, slice: &mut Slice) {
        let file = &self.tickets[ticket];
        slice.add(facts::TheTicket(ticket), Basis::This);
        self.slice_closing(ticket, slice);
        if let Some(version) = self.tickets.current(ticket) {
            let (money, order) = (version.terms.money, version.terms.order);
            let current = facts::Current(version.label, money.amount, money.currency, order);
            slice.add(current, Basis::Observation(version.started));
        }
        if let Some(observation) = file.notified {
            slice.add(facts::Notified(ticket), Basis::Observation(observation));
        }
        for state in [State::Unknown, State::Paid, State::Failed] {
            for attempt in file.in_state(state).take(slice.width(1)) {
                slice.add(facts::OnTicket(attempt, state), Basis::Attempt(attempt));
            }
        }
        // If any open attempt is unauthorized or overdue, this one is.
        let Some(oldest) = file.in_state(State::Open).min_by_key(|open| self.attempt(*open).authorized) else { return };
        slice.add(facts::OnTicket(oldest, State::Open), Basis::Attempt(oldest));
        if let Some(authorized) = self.attempt(oldest).authorized {
            slice.add(facts::Authorized(oldest), Basis::Attempt(oldest));
            slice.add(facts::DueBy(oldest, authorized.plus(self.policy.reconcile_after)), Basis::Attempt(oldest));
            slice.add(facts::Now(now), Basis::This);
        }
    }
}

fn refusal(reason: &Row) -> Refusal {
    match reason.relation.get().purpose.name() {
        Some(name) if name.starts_with("approval_") => Refusal::Approval,
        _ => Refusal::Other,
    }
}
