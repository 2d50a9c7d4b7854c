//! The CSV register for finance: a row for each transfer, and one for each attempt that made none.

use std::collections::BTreeSet;
use std::io::{self, Write};

use foldhash::HashMap;

use super::Judgement;
use super::totals::Totals;
use super::transfers::{Transfer, TransferStatus};
use crate::engine::{VersionId, View};
use crate::model::{Field, Kind, Time};
use crate::ontology::sorts::{Attempt, AttemptState, NONE, Obs, Ticket};
use crate::ontology::{Fact, Premise, facts};
use crate::own_rules::{Derivation, Detail, HeadProof, Origin, RowSource};
use crate::render::terminal::Safe;
use crate::{Decision, Observation, Outcome, TicketReport, Verdict};

const COLUMNS: [&str; 20] = [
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
    "requested",
    "attempt_state",
    "paid_in_violation",
];

/// What starts a formula in a spreadsheet.
const FORMULA: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

#[derive(Default)]
pub(crate) struct Register {
    /// Each attempt's allow, or else its last block.
    decided: HashMap<Attempt, Decided>,
    violations: HashMap<Attempt, BTreeSet<&'static str>>,
    alerts: HashMap<Ticket, BTreeSet<&'static str>>,
}

struct Decided {
    decision: Decision,
    version: Option<VersionId>,
    approvals: Vec<Obs>,
}

type Row = [String; COLUMNS.len()];

/// Whether the register needs to see how the observation is judged. Tracing is slow, and few payouts have approvals.
pub(crate) fn may_rest_on_approvals(view: View, observation: &Observation) -> bool {
    let ticket = || view.ticket_named(observation.text(Field::Ticket)?);
    observation.kind() == Kind::PayoutRequested && ticket().is_some_and(|it| !view.ticket(it).approvals.is_empty())
}

/// The approvals by which the required roles were met, in the order of the log.
pub(crate) fn approvals_relied_on(judgement: &Judgement) -> Vec<Obs> {
    let met = judgement.runs.iter().flat_map(|run| &run.firings).filter(|it| facts::Met::of(&it.head).is_some());
    let sound = met.flat_map(|firing| &firing.premises).filter_map(|premise| match premise {
        Premise::Holds(row) => facts::Sound::of(row).map(|sound| sound.0),
        Premise::Absent(..) => None,
    });
    sound.chain(approvals_of_own_rules(judgement)).collect::<BTreeSet<_>>().into_iter().collect()
}

pub(crate) fn own_proofs<'j>(judgement: &Judgement<'j>) -> impl Iterator<Item = &'j HeadProof> + use<'j> {
    judgement.runs.iter().filter_map(|run| run.own.as_ref()).flat_map(|own| &own.proofs)
}

/// The approvals that serve a `require` which applies, and those that a rule matched as `approval`.
fn approvals_of_own_rules(judgement: &Judgement) -> Vec<Obs> {
    let Some(rules) = judgement.view.policy().rules.as_deref() else { return Vec::new() };
    let serving = own_proofs(judgement).filter(|proof| proof.holds()).flat_map(|proof| proof.approvals.iter().copied());
    let enforced = own_proofs(judgement).filter(|proof| rules.heads()[proof.head].kind.is_enforced());
    let matched = enforced.flat_map(|proof| &proof.clauses).flat_map(Derivation::all_steps).filter_map(|step| {
        let Detail::Row(row) = &step.detail else { return None };
        let RowSource::Observation(place) = row.source else { return None };
        (rules.relations()[row.relation].origin == Origin::Approval).then_some(place)
    });
    serving.chain(matched).map(Obs).collect()
}

/// Text that a spreadsheet will not run, even one that splits on semicolons.
fn inert(text: &str) -> String {
    let safe = Safe(text).to_string();
    let is_formula = |part: &str| part.trim_start_matches([' ', '"']).starts_with(FORMULA);
    let parts: Vec<_> =
        safe.split(';').map(|part| format!("{}{part}", if is_formula(part) { "'" } else { "" })).collect();
    parts.join(";")
}

fn write_rows(out: impl Write, width: usize, rows: impl Iterator<Item = Row>) -> io::Result<()> {
    // The crate's own conversion would hide a closed pipe.
    let cause = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(&COLUMNS[..width]).map_err(cause)?;
    for row in rows {
        csv.write_record(row[..width].iter().map(|cell| inert(cell))).map_err(cause)?;
    }
    csv.flush()
}

fn attempts(view: View, tickets: &[Ticket]) -> impl Iterator<Item = Attempt> {
    tickets.iter().flat_map(move |ticket| &view.ticket(*ticket).attempts).map(|(_, attempt)| *attempt)
}

pub(crate) fn transfer_state(transfer: &Transfer, of_attempt: AttemptState) -> &'static str {
    match (transfer.status, of_attempt) {
        (TransferStatus::Paid, _) => "paid",
        (TransferStatus::Pending, AttemptState::Unknown) => "unknown",
        (TransferStatus::Pending, _) => "open",
        (TransferStatus::Repeated, _) => "repeated",
        (TransferStatus::Failed, _) => "failed",
    }
}

fn state_name(state: AttemptState) -> &'static str {
    match state {
        AttemptState::None => "none",
        AttemptState::Open => "open",
        AttemptState::Unknown => "unknown",
        AttemptState::Paid => "paid",
        AttemptState::Failed => "failed",
    }
}

impl Register {
    pub(crate) fn add(&mut self, view: View, outcome: &Outcome, approvals: Vec<Obs>) {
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

    pub(crate) fn add_alerts(&mut self, ticket: Ticket, report: &TicketReport) {
        for alert in report.alerts() {
            self.alerts.entry(ticket).or_default().insert(alert.name());
        }
    }

    /// The rows that fall in the period of the totals. Those whose `state` is `paid` add up to what was paid.
    pub(crate) fn write(&self, out: impl Write, view: View, tickets: &[Ticket], totals: &Totals) -> io::Result<()> {
        let rows = attempts(view, tickets).flat_map(|attempt| {
            let mut transfers = totals.transfers.of_attempt(view, attempt);
            let is_plain = transfers.iter().all(|transfer| transfer.status == TransferStatus::Failed);
            let (file, asked) = (view.attempt(attempt), self.decided.get(&attempt).map(|it| it.decision.at));
            let began = if file.state == AttemptState::None { asked } else { Some(file.started_at) };
            let plain = (is_plain && totals.within.contains(began.unwrap_or_default())).then(|| {
                let failed = transfers.first().filter(|_| file.first_receipt.is_none());
                self.row(view, attempt, failed)
            });
            transfers.retain(|transfer| !is_plain && totals.within.contains(transfer.at));
            transfers.into_iter().map(move |transfer| self.row(view, attempt, Some(&transfer))).chain(plain)
        });
        write_rows(out, COLUMNS.len(), rows)
    }

    /// As bundles of formats 1 and 2 have it: a row for each attempt, in the first `width` columns.
    pub(crate) fn write_by_attempt(
        &self,
        out: impl Write,
        view: View,
        tickets: &[Ticket],
        width: usize,
    ) -> io::Result<()> {
        write_rows(out, width, attempts(view, tickets).map(|attempt| self.row(view, attempt, None)))
    }

    fn row(&self, view: View, attempt: Attempt, transfer: Option<&Transfer>) -> Row {
        let (file, decided) = (view.attempt(attempt), self.decided.get(&attempt));
        let terms = file.version.or(decided.and_then(|it| it.version)).map(|version| &view.version(version).terms);
        let decision = decided.map(|decided| &decided.decision);
        let approvals = view.ticket(file.ticket).approvals.iter();
        let relied_on = approvals.filter(|it| decided.is_some_and(|by| by.approvals.contains(&it.observation)));
        let approvers = relied_on.map(|it| format!("{} ({})", view.name(it.reviewer), view.name(it.role)));
        let spaced = |names: &BTreeSet<&str>| names.iter().copied().collect::<Vec<_>>().join(" ");
        // A log with no times gives every observation the time zero.
        let time = |time: Option<Time>| time.filter(|time| *time != Time::default()).map(|time| time.to_string());
        let (money, state, paid_at, receipt) = match transfer {
            Some(transfer) => {
                let state = transfer_state(transfer, file.state);
                (Some(transfer.money), state, transfer.at, transfer.receipt.as_ref().map(ToString::to_string))
            }
            None => {
                let receipt = file.first_receipt.map(|receipt| view.name(receipt));
                (terms.map(|terms| file.money(terms)), state_name(file.state), file.paid_date, receipt)
            }
        };
        let is_in_violation = state == "paid" && transfer.is_some_and(|transfer| transfer.is_in_violation);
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
            time((state == "paid").then_some(paid_at)),
            terms.map(|terms| view.name(terms.requester)),
            Some(approvers.collect::<Vec<_>>().join(", ")),
            receipt,
            self.violations.get(&attempt).map(spaced),
            self.alerts.get(&file.ticket).filter(|_| file.is_committed()).map(spaced),
            terms.map(|terms| terms.money.to_string()),
            Some(state_name(file.state).to_owned()),
            money.filter(|_| is_in_violation).map(|money| money.figure().to_string()),
        ];
        cells.map(Option::unwrap_or_default)
    }
}
