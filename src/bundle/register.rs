//! The CSV register for finance: one row for each attempt to pay.

use std::collections::BTreeSet;
use std::io::{self, Write};

use foldhash::HashMap;

use super::own_facts::approvals_of_own_rules;
use crate::engine::{VersionId, View};
use crate::model::Time;
use crate::ontology::sorts::{Attempt, AttemptState, NONE, Obs, Ticket};
use crate::ontology::{Fact, Premise, facts};
use crate::provenance::Judgement;
use crate::render::terminal::Safe;
use crate::{Decision, Outcome, TicketReport, Verdict};

const COLUMNS: [&str; 17] = [
    "ticket",
    "attempt",
    "order",
    "customer",
    "amount",
    "currency",
    "state",
    "verdict",
    "reasons",
    "observation",
    "requested_at",
    "paid_at",
    "requester",
    "approvers",
    "receipt",
    "violations",
    "alerts",
];

/// What starts a formula in a spreadsheet.
const FORMULA: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

#[derive(Default)]
pub(super) struct Register {
    /// Each attempt's allow, or else its last block.
    decided: HashMap<Attempt, Decided>,
    violations: HashMap<Attempt, BTreeSet<&'static str>>,
    alerts: HashMap<Ticket, BTreeSet<&'static str>>,
    /// Release 1 did not write the last column.
    pub(super) leaves_out_alerts: bool,
}

struct Decided {
    decision: Decision,
    version: Option<VersionId>,
    approvals: Vec<Obs>,
}

/// The approvals by which the required roles were met, in the order of the log.
pub(super) fn approvals_relied_on(judgement: &Judgement) -> Vec<Obs> {
    let met = judgement.runs.iter().flat_map(|run| &run.firings).filter(|it| facts::Met::of(&it.head).is_some());
    let sound = met.flat_map(|firing| &firing.premises).filter_map(|premise| match premise {
        Premise::Holds(row) => facts::Sound::of(row).map(|sound| sound.0),
        Premise::Absent(..) => None,
    });
    sound.chain(approvals_of_own_rules(judgement)).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Text that a spreadsheet will not run, even one that splits on semicolons.
fn inert(text: &str) -> String {
    let safe = Safe(text).to_string();
    let is_formula = |part: &str| part.trim_start_matches([' ', '"']).starts_with(FORMULA);
    let parts: Vec<_> =
        safe.split(';').map(|part| format!("{}{part}", if is_formula(part) { "'" } else { "" })).collect();
    parts.join(";")
}

impl Register {
    pub(super) fn add(&mut self, view: View, outcome: &Outcome, approvals: Vec<Obs>) {
        let Some(attempt) = outcome.filing.and_then(|filing| filing.attempt) else { return };
        for violation in outcome.violations() {
            self.violations.entry(attempt).or_default().insert(violation.reason().name());
        }
        let is_settled = self.decided.get(&attempt).is_some_and(|known| known.decision.verdict() == Verdict::Allow);
        if let Some(decision) = outcome.decision().filter(|_| !is_settled) {
            let version = view.ticket(view.attempt(attempt).ticket).current();
            self.decided.insert(attempt, Decided { decision: decision.clone(), version, approvals });
        }
    }

    pub(super) fn add_alerts(&mut self, ticket: Ticket, report: &TicketReport) {
        for alert in report.alerts() {
            self.alerts.entry(ticket).or_default().insert(alert.name());
        }
    }

    pub(super) fn write(&self, out: impl Write, view: View, tickets: &[Ticket]) -> io::Result<()> {
        let mut csv = csv::Writer::from_writer(out);
        let width = COLUMNS.len() - usize::from(self.leaves_out_alerts);
        csv.write_record(&COLUMNS[..width])?;
        for (_, attempt) in tickets.iter().flat_map(|ticket| &view.ticket(*ticket).attempts) {
            csv.write_record(self.row(view, *attempt)[..width].iter().map(|cell| inert(cell)))?;
        }
        csv.flush()
    }

    fn row(&self, view: View, attempt: Attempt) -> [String; COLUMNS.len()] {
        let (file, decided) = (view.attempt(attempt), self.decided.get(&attempt));
        let terms = file.version.or(decided.and_then(|it| it.version)).map(|version| &view.version(version).terms);
        let (decision, money) = (decided.map(|decided| &decided.decision), terms.map(|terms| file.money(terms)));
        let approvals = view.ticket(file.ticket).approvals.iter();
        let relied_on = approvals.filter(|it| decided.is_some_and(|by| by.approvals.contains(&it.observation)));
        let approvers = relied_on.map(|it| format!("{} ({})", view.name(it.reviewer), view.name(it.role)));
        let spaced = |names: &BTreeSet<&str>| names.iter().copied().collect::<Vec<_>>().join(" ");
        // A log with no times gives every observation the time zero.
        let time = |time: Option<Time>| time.filter(|time| *time != Time::default()).map(|time| time.to_string());
        let state = match file.state {
            AttemptState::None => "none",
            AttemptState::Open => "open",
            AttemptState::Unknown => "unknown",
            AttemptState::Paid => "paid",
            AttemptState::Failed => "failed",
        };
        let cells = [
            Some(view.name(file.ticket)),
            Some(view.attempt_id(attempt).to_owned()),
            terms.map(|terms| view.name(terms.order)),
            terms.filter(|terms| terms.customer.0 != NONE).map(|terms| view.name(terms.customer)),
            money.map(|money| money.figure().to_string()),
            money.map(|money| money.currency.to_string()),
            Some(state.to_owned()),
            decision.map(|decision| decision.verdict().name().to_owned()),
            decision.map(|decision| decision.reason_names().join(" ")),
            decision.map(|decision| decision.observation().to_owned()),
            time(decision.map(|decision| decision.at)),
            time((file.state == AttemptState::Paid).then_some(file.paid_date)),
            terms.map(|terms| view.name(terms.requester)),
            Some(approvers.collect::<Vec<_>>().join(", ")),
            file.first_receipt.map(|receipt| view.name(receipt)),
            self.violations.get(&attempt).map(spaced),
            self.alerts.get(&file.ticket).filter(|_| file.is_committed()).map(spaced),
        ];
        cells.map(Option::unwrap_or_default)
    }
}
