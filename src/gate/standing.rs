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

/// An attempt that holds money until someone says what became of it.
#[derive(Serialize)]
pub(super) struct UnsettledAttempt {
    ticket: String,
    attempt: String,
    state: &'static str,
    allowed: bool,
    #[serde(flatten)]
    bound: Option<VersionTerms>,
    authorized_at: Option<String>,
}

/// Those that are open or unknown, and those that are said to be paid though they broke a rule and were not allowed.
pub(super) fn unsettled(ledger: &Ledger, ticket: Ticket) -> impl Iterator<Item = Attempt> {
    let file = ledger.engine.view().ticket(ticket);
    let disallowed = file.in_state(AttemptState::Paid).filter(|attempt| ledger.disallowed.contains(attempt));
    file.in_state(AttemptState::Unknown).chain(file.in_state(AttemptState::Open)).chain(disallowed)
}

impl TicketStanding {
    pub(super) fn of(ledger: &Ledger, ticket: Ticket) -> Self {
        Self::with_report(ledger, ticket, ledger.engine.ticket_report(ticket, ledger.now()))
    }

    /// If the ticket has this intent or, with none given, any intent or an alert.
    pub(super) fn if_due(ledger: &Ledger, ticket: Ticket, intent: Option<&str>) -> Option<Self> {
        let report = ledger.engine.ticket_report(ticket, ledger.now());
        let is_due = report.intents().iter().any(|due| intent.is_none_or(|intent| intent == *due));
        (is_due || (intent.is_none() && !report.alerts().is_empty())).then(|| Self::with_report(ledger, ticket, report))
    }

    pub(super) fn if_alerted(ledger: &Ledger, ticket: Ticket) -> Option<Self> {
        let report = ledger.engine.ticket_report(ticket, ledger.now());
        (!report.alerts().is_empty()).then(|| Self::with_report(ledger, ticket, report))
    }

    pub(super) fn alert_count(&self) -> u64 {
        self.report.alerts().len() as u64
    }

    fn with_report(ledger: &Ledger, ticket: Ticket, report: TicketReport) -> Self {
        let view = ledger.engine.view();
        let current = view.current(ticket).map(|version| VersionTerms::of(view, version));
        Self { report, current, unsettled_attempts: UnsettledAttempt::on(ledger, ticket).collect() }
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
    pub(super) fn on(ledger: &Ledger, ticket: Ticket) -> impl Iterator<Item = Self> {
        let view = ledger.engine.view();
        unsettled(ledger, ticket).map(move |attempt| (attempt, view.attempt(attempt))).map(move |(attempt, file)| {
            Self {
                ticket: view.name(ticket),
                attempt: view.attempt_id(attempt).to_owned(),
                state: match file.state {
                    AttemptState::Open => "open",
                    AttemptState::Paid => "paid",
                    _ => "unknown",
                },
                allowed: file.allowed,
                bound: file.version.map(|version| VersionTerms::of(view, view.version(version))),
                authorized_at: file.authorized.map(|at| at.to_string()),
            }
        })
    }
}
