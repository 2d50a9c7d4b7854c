//! Runs the rules on an observation's slices, and turns what they derive into records.

use super::entry::{Act, Entry, Stated};
use super::payout_slice::Question;
use super::record::Records;
use super::slice::{Basis, Derivation, Slice};
use super::tickets::Version;
use super::{Decision, Engine, Reason, Record, Verdict, Violation};
use crate::ontology::programs::{OUTCOME, PAYOUT};
use crate::ontology::sorts::{Attempt, Label, NONE, Report, Step, Ticket};
use crate::ontology::{Program, Purpose, Row, facts};

/// Runs programs, and keeps their derivations if a proof is wanted.
pub(super) struct Runner(Option<Vec<Derivation>>);

impl Runner {
    pub(super) fn plain() -> Self {
        Self(None)
    }

    pub(super) fn tracing() -> Self {
        Self(Some(Vec::new()))
    }

    pub(super) fn into_derivations(self) -> Vec<Derivation> {
        self.0.unwrap_or_default()
    }

    pub(super) fn run(
        &mut self,
        engine: &Engine,
        program: &'static Program,
        gather: impl FnOnce(&mut Slice),
    ) -> Vec<Row> {
        let mut slice = Slice::new(self.0.is_some(), engine.proof_breadth);
        gather(&mut slice);
        let Some(derivations) = &mut self.0 else {
            let outputs = program.run(&slice.facts, &engine.off);
            slice.recycle();
            return outputs;
        };
        let (outputs, firings) = program.trace(&slice.facts, &engine.off);
        let facts = slice.facts.into_iter().zip(slice.bases.unwrap_or_default()).collect();
        derivations.push(Derivation { program: program.name, facts, firings, outputs: outputs.clone() });
        outputs
    }
}

impl Engine {
    pub(super) fn judge(&self, id: &str, entry: &Entry, runner: &mut Runner) -> Records {
        let Some(ticket) = entry.ticket else { return Records::new() };
        let mut payout = |step, attempt, stated, version| {
            let question = Question { step, ticket, attempt: Some(attempt), now: entry.at, stated, version };
            let mut rows = runner.run(self, &PAYOUT, |slice| self.slice_payout(&question, slice));
            if step != Step::Request {
                rows.extend(runner.run(self, &OUTCOME, |slice| self.slice_gate(step, attempt, slice)));
            }
            rows
        };
        let (attempt, rows) = match &entry.act {
            Act::Payout { step, attempt, stated } => {
                let rows = payout(*step, *attempt, stated, self.tickets.current(ticket));
                if *step == Step::Request {
                    return Records::from([Record::Decision(self.decision(id, entry, *attempt, &rows))]);
                }
                (Some(*attempt), rows)
            }
            Act::Outside(terms, reported) if reported.report != Report::Failed => {
                let version = Version { label: Label(NONE), terms: *terms, started: self.next_observation() };
                (Some(reported.attempt), payout(Step::Outside, reported.attempt, &Stated::default(), Some(&version)))
            }
            Act::Reported(reported) => (
                Some(reported.attempt),
                runner.run(self, &OUTCOME, |slice| self.slice_report(reported, entry.at, slice)),
            ),
            Act::Ended(_, end) => {
                let rows = runner.run(self, &OUTCOME, |slice| {
                    slice.add(facts::Ending(*end), Basis::This);
                    self.slice_closing(ticket, slice);
                });
                (None, rows)
            }
            _ => return Records::new(),
        };
        if rows.is_empty() { Records::new() } else { self.violations(id, entry, ticket, attempt, &rows) }
    }

    /// The verdict alone, with no sentences.
    pub(super) fn allows(&self, entry: &Entry) -> bool {
        let (Some(ticket), Act::Payout { step, attempt, stated }) = (entry.ticket, &entry.act) else { return false };
        let version = self.tickets.current(ticket);
        let question = Question { step: *step, ticket, attempt: Some(*attempt), now: entry.at, stated, version };
        Runner::plain().run(self, &PAYOUT, |slice| self.slice_payout(&question, slice)).is_empty()
    }

    fn decision(&self, id: &str, entry: &Entry, attempt: Attempt, rows: &[Row]) -> Decision {
        let file = self.attempt(attempt);
        Decision {
            observation: id.into(),
            ticket: self.names.tickets.text(file.ticket.0).into(),
            attempt: self.names.words.text(file.name).into(),
            verdict: if rows.is_empty() { Verdict::Allow } else { Verdict::Block },
            reasons: self.reasons(rows),
            at: entry.at,
            money: self.tickets.current(file.ticket).map(|version| version.terms.money),
        }
    }

    /// One violation for each reason name, in the order of the names.
    fn violations(&self, id: &str, entry: &Entry, ticket: Ticket, attempt: Option<Attempt>, rows: &[Row]) -> Records {
        let mut reasons = self.reasons(rows);
        reasons.sort_by_key(|reason| reason.name);
        reasons.dedup_by(|later, first| {
            let repeats = later.name == first.name;
            if repeats {
                first.message = format!("{}; {}", first.message, later.message);
            }
            repeats
        });
        let version = match (&entry.act, attempt) {
            (Act::Reported(_), Some(attempt)) => self.version_for(self.attempt(attempt)),
            _ => self.tickets[ticket].current(),
        };
        let money = match &entry.act {
            Act::Outside(terms, _) => Some(terms.money),
            _ => version.map(|version| self.tickets[version].terms.money),
        };
        let violation = |reason| Violation {
            observation: id.into(),
            ticket: self.names.tickets.text(ticket.0).into(),
            attempt: attempt.map(|attempt| self.names.words.text(self.attempt(attempt).name).into()),
            reason,
            at: entry.at,
            money,
        };
        reasons.into_iter().map(|reason| Record::Violation(Box::new(violation(reason)))).collect()
    }

    /// Of several rows for one reason the last is told: the latest approval, hold or attempt.
    pub(super) fn reasons(&self, rows: &[Row]) -> Vec<Reason> {
        let mut told: Vec<(&Row, &'static str, &'static str, Option<usize>)> = Vec::new();
        for row in rows {
            let Purpose::Reason { invariant, name, each } = row.relation.get().purpose else { continue };
            let key = |row: &Row, each: Option<usize>| each.map(|column| row.values[column]);
            match told.iter_mut().find(|(known, _, other, by)| *other == name && key(known, *by) == key(row, each)) {
                Some(known) => known.0 = row,
                None => told.push((row, invariant, name, each)),
            }
        }
        let reason = |(row, invariant, name, each): (&Row, _, _, Option<usize>)| {
            let relation = row.relation.get();
            let about = each.map(|at| (relation.columns[at], self.show(relation.sorts[at], row.values[at])));
            Reason { invariant, name, about, message: self.sentence(row), row: *row }
        };
        told.into_iter().map(reason).collect()
    }
}
