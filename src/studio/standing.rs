//! Keeps each ticket's tags up to date, so that a list need not judge every ticket.
//!
//! A ticket is judged again when an observation names it, its order or its customer. Time, budgets, freezes and
//! own rules change tickets that nothing has named, so a sweep also goes round those that are not settled.

use super::index::Index;
use super::tags::tag;
use crate::model::{Text, Time};
use crate::ontology::sorts::{AttemptState, Ticket};
use crate::{Engine, TicketReport};

/// The statuses of a refund that was asked for, and is neither paid nor closed.
pub(super) const UNSETTLED: [&str; 5] = ["awaiting_approval", "payable", "blocked", "in_flight", "outcome_unknown"];

pub(super) fn standing_tags(engine: &Engine, ticket: Ticket, report: &TicketReport) -> Vec<Text> {
    let mut tags = vec![tag("status", report.status())];
    tags.extend(report.intents().iter().map(|intent| tag("intent", intent)));
    tags.extend(report.alerts().iter().map(|alert| tag("alert", alert.name())));
    tags.extend(report.reasons().iter().map(|reason| tag("waiting", reason.name())));
    tags.extend(engine.awaited_roles(ticket, report).iter().map(|role| tag("awaits", role)));
    let is_owed = report.intents().iter().any(|intent| ["reconcile", "follow_up"].contains(intent));
    let kinds = [
        ("waiting", is_owed || UNSETTLED.contains(&report.status())),
        ("alerted", !report.alerts().is_empty()),
        ("outside", engine.view().ticket(ticket).outside),
    ];
    tags.extend(kinds.into_iter().filter(|(_, holds)| *holds).map(|(kind, _)| tag("is", kind)));
    tags
}

impl Index {
    /// Judges the stale tickets, and the next `sweep` of the unsettled ones.
    /// `changed` is given each that was stale or has other tags now, with its tags before and after.
    pub(crate) fn refresh(
        &mut self,
        engine: &Engine,
        now: Time,
        sweep: usize,
        mut changed: impl FnMut(Ticket, &[Text], &[Text]),
    ) {
        for _ in 0..sweep.min(self.unsettled.len()) {
            self.swept %= self.unsettled.len();
            let ticket = self.unsettled[self.swept];
            if self.judge(engine, ticket, now, &mut changed) {
                self.swept += 1;
            } else {
                self.unsettled.swap_remove(self.swept);
                self.tickets[ticket.0].is_swept = false;
            }
        }
        for ticket in std::mem::take(&mut self.stale) {
            let is_unsettled = self.judge(engine, ticket, now, &mut changed);
            let entry = &mut self.tickets[ticket.0];
            entry.is_stale = false;
            if is_unsettled && !std::mem::replace(&mut entry.is_swept, true) {
                self.unsettled.push(ticket);
            }
        }
    }

    /// Returns whether it can change though nothing names it.
    fn judge(
        &mut self,
        engine: &Engine,
        ticket: Ticket,
        now: Time,
        changed: &mut impl FnMut(Ticket, &[Text], &[Text]),
    ) -> bool {
        let file = engine.view().ticket(ticket);
        if !file.exists {
            return false;
        }
        let report = engine.ticket_report(ticket, now);
        let (entry, after) = (&mut self.tickets[ticket.0], self.tags.number(standing_tags(engine, ticket, &report)));
        let before = std::mem::replace(&mut entry.standing, after);
        if before != after || entry.is_stale {
            self.changes += 1;
            changed(ticket, self.tags.get(before), self.tags.get(after));
        }
        UNSETTLED.contains(&report.status()) || file.in_state(AttemptState::Open).next().is_some()
    }

    /// Where the ticket stood when it was last judged.
    pub(crate) fn standing(&self, ticket: Ticket) -> &[Text] {
        self.tags.get(self.tickets[ticket.0].standing)
    }
}
