//! Where tickets and attempts stand now, by the gate's clock.

use serde::Serialize;

use super::ledger::Ledger;
use crate::TicketReport;
use crate::engine::{Version, View};
use crate::ontology::sorts::{Attempt, AttemptState, Ticket};

/// A ticket's line in `replay`, with what a reviewer or an executor needs beside it.
#[derive(Serialize)]
pub(super) struct TicketStanding {
    #[serde(flatten)]
    report: TicketReport,
    #[serde(flatten)]
    current: Option<VersionTerms>,
    unsettled_attempts: Vec<UnsettledAttempt>,
}

#[derive(Serialize)]
struct VersionTerms {
    version: String,
    order: String,
    amount: String,
    currency: String,
}

/// An attempt whose money is reserved, and whose outcome is not known.
#[derive(Serialize)]
pub(super) struct UnsettledAttempt {
    ticket: String,
    attempt: String,
    state: &'static str,
    #[serde(flatten)]
    bound: Option<VersionTerms>,
    authorized_at: Option<String>,
}

pub(super) fn unsettled(view: View, ticket: Ticket) -> impl Iterator<Item = Attempt> {
    [AttemptState::Unknown, AttemptState::Open].into_iter().flat_map(move |state| view.ticket(ticket).in_state(state))
}

impl TicketStanding {
    pub(super) fn of(ledger: &Ledger, ticket: Ticket) -> Self {
        Self::with_report(ledger.engine.view(), ticket, ledger.engine.ticket_report(ticket, ledger.now()))
    }

    /// If the ticket has this intent or, with none given, any.
    pub(super) fn if_due(ledger: &Ledger, ticket: Ticket, intent: Option<&str>) -> Option<Self> {
        let report = ledger.engine.ticket_report(ticket, ledger.now());
        let is_due = report.intents().iter().any(|due| intent.is_none_or(|intent| intent == *due));
        is_due.then(|| Self::with_report(ledger.engine.view(), ticket, report))
    }

    fn with_report(view: View, ticket: Ticket, report: TicketReport) -> Self {
        let current = view.current(ticket).map(|version| VersionTerms::of(view, version));
        Self { report, current, unsettled_attempts: UnsettledAttempt::on(view, ticket).collect() }
    }
}

impl VersionTerms {
    fn of(view: View, version: &Version) -> Self {
        let money = version.terms.money;
        Self {
            version: view.name(version.label),
            order: view.name(version.terms.order),
            amount: money.figure().to_string(),
            currency: money.currency.to_string(),
        }
    }
}

impl UnsettledAttempt {
    pub(super) fn on(view: View, ticket: Ticket) -> impl Iterator<Item = Self> {
        unsettled(view, ticket).map(move |attempt| (attempt, view.attempt(attempt))).map(move |(attempt, file)| Self {
            ticket: view.name(ticket),
            attempt: view.attempt_id(attempt).to_owned(),
            state: if file.state == AttemptState::Open { "open" } else { "unknown" },
            bound: file.version.map(|version| VersionTerms::of(view, view.version(version))),
            authorized_at: file.authorized.map(|at| at.to_string()),
        })
    }
}
