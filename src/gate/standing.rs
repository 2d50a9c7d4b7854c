//! Where tickets and attempts stand now, by the gate's clock.

use serde::Serialize;

use super::ledger::Ledger;
use crate::engine::tickets::Version;
use crate::ontology::sorts::{Attempt, State, Ticket};
use crate::{Engine, TicketReport};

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

pub(super) fn unsettled(engine: &Engine, ticket: Ticket) -> impl Iterator<Item = Attempt> {
    [State::Unknown, State::Open].into_iter().flat_map(move |state| engine.tickets[ticket].in_state(state))
}

impl TicketStanding {
    pub(super) fn of(ledger: &Ledger, ticket: Ticket) -> Self {
        Self::with_report(&ledger.engine, ticket, ledger.engine.ticket_report(ticket, ledger.now()))
    }

    /// If the ticket has this intent or, with none given, any.
    pub(super) fn if_due(ledger: &Ledger, ticket: Ticket, intent: Option<&str>) -> Option<Self> {
        let report = ledger.engine.ticket_report(ticket, ledger.now());
        let is_due = report.intents().iter().any(|due| intent.is_none_or(|intent| intent == *due));
        is_due.then(|| Self::with_report(&ledger.engine, ticket, report))
    }

    fn with_report(engine: &Engine, ticket: Ticket, report: TicketReport) -> Self {
        let current = engine.tickets.current(ticket).map(|version| VersionTerms::of(engine, version));
        Self { report, current, unsettled_attempts: UnsettledAttempt::on(engine, ticket).collect() }
    }
}

impl VersionTerms {
    fn of(engine: &Engine, version: &Version) -> Self {
        let money = version.terms.money;
        Self {
            version: engine.name(version.label),
            order: engine.name(version.terms.order),
            amount: money.figure().to_string(),
            currency: money.currency.to_string(),
        }
    }
}

impl UnsettledAttempt {
    pub(super) fn on(engine: &Engine, ticket: Ticket) -> impl Iterator<Item = Self> {
        unsettled(engine, ticket).map(|attempt| engine.attempt(attempt)).map(move |file| Self {
            ticket: engine.name(ticket),
            attempt: engine.names.words.text(file.name).to_owned(),
            state: if file.state == State::Open { "open" } else { "unknown" },
            bound: file.version.map(|version| VersionTerms::of(engine, &engine.tickets[version])),
            authorized_at: file.authorized.map(|at| at.to_string()),
        })
    }
}
