//! Runs the rules on a question's slices, and turns what they derive into records.

use super::record::{Alert, Decision, Reason, Record, Records, TicketReport, Verdict, Violation};
use super::slicer::{Derivation, Question, Slice, Slicer};
use super::state::{Admitted, Effect, Stated, Version};
use super::view::View;
use crate::model::Time;
use crate::ontology::sorts::{Attempt, Label, NONE, Refusal, Report, Step, Ticket};
use crate::ontology::{Fact, Program, Purpose, Row, facts, gather, programs};

/// The status of a ticket for which the rule that gives one is switched off.
const UNDETERMINED: &str = "undetermined";

/// How programs are run. Every mode gives the same records.
#[derive(Clone, Copy)]
pub(super) enum Mode {
    Memoised,
    #[cfg(test)]
    Unmemoised,
    /// Keeps each run for a proof, which shows at most this many like facts.
    Traced {
        breadth: usize,
    },
}

pub(super) struct Judge<'j> {
    view: View<'j>,
    mode: Mode,
    derivations: Vec<Derivation>,
}

/// Runs a program on the inputs that it declares.
macro_rules! run {
    ($judge:expr, $program:ident, $slicer:expr) => {{
        let mut slice = $judge.new_slice();
        gather!($program, $slicer, slice);
        $judge.run(&programs::$program, slice)
    }};
}

impl<'j> Judge<'j> {
    #[inline]
    pub(super) fn new(view: View<'j>, mode: Mode) -> Self {
        Self { view, mode, derivations: Vec::new() }
    }

    pub(super) fn into_derivations(self) -> Vec<Derivation> {
        self.derivations
    }

    /// The decision or the violations that an observation gives.
    #[inline]
    pub(super) fn records(&mut self, id: &str, admitted: &Admitted) -> Records {
        let rows = self.objections(admitted);
        match (&admitted.effect, admitted.ticket) {
            (Effect::Payout { step: Step::Request, attempt, .. }, _) => {
                Records::from([Record::Decision(self.decision(id, admitted.at, *attempt, &rows))])
            }
            (_, Some(ticket)) if !rows.is_empty() => self.violations(id, admitted, ticket, &rows),
            _ => Records::new(),
        }
    }

    /// The reasons that the rules derive against an observation.
    #[inline]
    pub(super) fn objections(&mut self, admitted: &Admitted) -> Vec<Row> {
        let (view, Some(ticket)) = (self.view, admitted.ticket) else { return Vec::new() };
        let slicer = |question| Slicer::new(view, question, admitted.at, ticket, view.current(ticket));
        match &admitted.effect {
            Effect::Payout { step, attempt, stated } => {
                self.payout(*step, slicer(Question::Payout { step: *step, attempt: Some(*attempt), stated }))
            }
            Effect::Outside(terms, reported) if reported.report != Report::Failed => {
                let version = Version { label: Label(NONE), terms: *terms, started: view.next_observation() };
                let (step, stated) = (Step::Outside, &Stated::default());
                let question = Question::Payout { step, attempt: Some(reported.attempt), stated };
                self.payout(step, Slicer::new(view, question, admitted.at, ticket, Some(&version)))
            }
            Effect::Reported(reported) => self.outcome(&slicer(Question::Report(reported))),
            Effect::Ended(_, end) => self.outcome(&slicer(Question::Ending(*end))),
            _ => Vec::new(),
        }
    }

    pub(super) fn ticket_report(&mut self, ticket: Ticket, now: Time) -> TicketReport {
        let (view, version) = (self.view, self.view.current(ticket));
        let slicer = |question| Slicer::new(view, question, now, ticket, version);
        let (mut rows, mut objections) = (self.status(&slicer(Question::Status(None))), Vec::new());
        let (stated, refusals): (_, Vec<_>);
        if rows.iter().any(|row| facts::ToJudge::of(row).is_some()) {
            stated = Stated::default();
            let fresh = Question::Payout { step: Step::Request, attempt: None, stated: &stated };
            objections = self.payout(Step::Request, slicer(fresh));
            refusals = objections.iter().map(refusal).collect();
            rows = self.status(&slicer(Question::Status(Some(&refusals))));
        }
        let (mut status, mut intents, mut alerts) = (UNDETERMINED, Vec::new(), Vec::new());
        // Of several rows for one alert the last is told, as for a reason.
        for row in rows.chunk_by(|one, other| one.relation == other.relation).filter_map(<[Row]>::last) {
            match row.relation.get().purpose {
                Purpose::Status(name) => status = name,
                Purpose::Intent(name) => intents.push(name),
                Purpose::Alert(name) if !view.rulebook.is_release_1 => {
                    alerts.push(Alert { name, message: view.sentence(row) })
                }
                _ => {}
            }
        }
        intents.sort_unstable();
        TicketReport {
            ticket: view.ticket_id(ticket).into(),
            status,
            intents,
            alerts,
            reasons: self.reasons(&objections),
            money: version.map(|version| version.terms.money),
        }
    }

    fn payout(&mut self, step: Step, mut slicer: Slicer) -> Vec<Row> {
        // The payout program derives LeftOut too, so a proof has no need of this run.
        if slicer.attempt_is_on_file() && !run!(self.untraced(), LEFT_OUT, slicer).is_empty() {
            slicer.leave_out_the_attempt();
        }
        let mut rows = run!(self, PAYOUT, slicer);
        if step != Step::Request {
            rows.extend(self.outcome(&slicer));
        }
        rows
    }

    fn outcome(&mut self, slicer: &Slicer) -> Vec<Row> {
        run!(self, OUTCOME, slicer)
    }

    fn status(&mut self, slicer: &Slicer) -> Vec<Row> {
        run!(self, STATUS, slicer)
    }

    #[inline]
    fn untraced(&self) -> Self {
        Self::new(self.view, if matches!(self.mode, Mode::Traced { .. }) { Mode::Memoised } else { self.mode })
    }

    #[inline]
    fn new_slice(&self) -> Slice {
        Slice::new(if let Mode::Traced { breadth } = self.mode { Some(breadth) } else { None })
    }

    fn run(&mut self, program: &'static Program, slice: Slice) -> Vec<Row> {
        let off = self.view.switches();
        match self.mode {
            Mode::Memoised => program.run(slice.facts, off),
            #[cfg(test)]
            Mode::Unmemoised => program.run_afresh(slice.facts.rows(), off),
            Mode::Traced { .. } => {
                let (outputs, firings) = program.trace(slice.facts.rows(), off);
                let facts = slice.facts.rows().iter().copied().zip(slice.bases).collect();
                self.derivations.push(Derivation { program: program.name, facts, firings, outputs: outputs.clone() });
                outputs
            }
        }
    }

    fn decision(&self, id: &str, at: Time, attempt: Attempt, rows: &[Row]) -> Decision {
        let (view, ticket) = (self.view, self.view.attempt(attempt).ticket);
        Decision {
            observation: id.into(),
            ticket: view.ticket_id(ticket).into(),
            attempt: view.attempt_id(attempt).into(),
            verdict: if rows.is_empty() { Verdict::Allow } else { Verdict::Block },
            reasons: self.reasons(rows),
            at,
            money: view.current(ticket).map(|version| version.terms.money),
        }
    }

    /// One violation for each reason name, in the order of the names.
    fn violations(&self, id: &str, admitted: &Admitted, ticket: Ticket, rows: &[Row]) -> Records {
        let (view, mut reasons) = (self.view, self.reasons(rows));
        reasons.sort_by_key(|reason| reason.name);
        reasons.dedup_by(|later, first| {
            let repeats = later.name == first.name;
            if repeats {
                first.message = format!("{}; {}", first.message, later.message);
            }
            repeats
        });
        let terms = match &admitted.effect {
            Effect::Outside(terms, _) => Some(terms),
            Effect::Reported(reported) => {
                view.state.version_for(view.attempt(reported.attempt)).map(|version| &view.version(version).terms)
            }
            _ => view.current(ticket).map(|version| &version.terms),
        };
        let violation = |reason| Violation {
            observation: id.into(),
            ticket: view.ticket_id(ticket).into(),
            attempt: admitted.attempt().map(|attempt| view.attempt_id(attempt).into()),
            reason,
            at: admitted.at,
            money: terms.map(|terms| terms.money),
        };
        reasons.into_iter().map(|reason| Record::Violation(Box::new(violation(reason)))).collect()
    }

    /// Of several rows for one reason the last is told: the latest approval, hold or attempt.
    fn reasons(&self, rows: &[Row]) -> Vec<Reason> {
        let mut told: Vec<(&Row, &'static str, &'static str, Option<usize>)> = Vec::new();
        for row in rows {
            let Purpose::Reason { invariant, name, each, .. } = row.relation.get().purpose else { continue };
            let key = |row: &Row, each: Option<usize>| each.map(|column| row.values[column]);
            match told.iter_mut().find(|(known, _, other, by)| *other == name && key(known, *by) == key(row, each)) {
                Some(known) => known.0 = row,
                None => told.push((row, invariant, name, each)),
            }
        }
        let reason = |(row, invariant, name, each): (&Row, _, _, Option<usize>)| {
            let (columns, sorts) = (row.relation.get().columns, row.relation.sorts());
            let about = each.map(|at| (columns[at], self.view.show(sorts[at], row.values[at])));
            Reason { invariant, name, about, message: self.view.sentence(row), row: *row }
        };
        told.into_iter().map(reason).collect()
    }
}

fn refusal(reason: &Row) -> Refusal {
    if reason.relation.get().purpose.awaits_approval() { Refusal::Approval } else { Refusal::Other }
}
