//! An engine, with the log of what it was given.

use super::{ObservationLog, SourcedObservation};
use crate::engine::{Derivation, Trace, View};
use crate::model::Time;
use crate::ontology::sorts::{Obs, Ticket};
use crate::{Engine, Error, Outcome, Reason, Record, TicketReport, Verdict};

pub(crate) struct Tracer {
    pub(crate) engine: Engine,
    pub(crate) log: ObservationLog,
    /// How many like facts, or attempts of a sum, a proof shows.
    pub(crate) breadth: usize,
}

/// What the rules saw and derived for one question, with the engine as it was then.
pub(crate) struct Judgement<'j> {
    pub(crate) view: View<'j>,
    pub(crate) log: &'j ObservationLog,
    pub(crate) question: Question<'j>,
    pub(crate) ticket: Option<Ticket>,
    pub(crate) runs: &'j [Derivation],
    pub(crate) breadth: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Question<'q> {
    Observation(Obs, &'q [Record]),
    Status(&'q TicketReport),
}

impl Tracer {
    /// The engine must have seen nothing.
    pub(crate) fn new(engine: Engine, breadth: usize) -> Self {
        Self { engine, log: ObservationLog::default(), breadth }
    }

    /// At the speed of a plain replay.
    pub(crate) fn observe(&mut self, sourced: &SourcedObservation) -> Result<Outcome, Error> {
        self.log.open(sourced, self.engine.policy().vocabulary());
        sourced.upcoming.prepare(&mut self.engine);
        let outcome = self.engine.observe(sourced.observation);
        self.log.file(outcome.as_ref().ok());
        outcome
    }

    /// As [`Engine::restore`], for an excerpt. An observation that makes no sense without the rest is left out.
    pub(super) fn restore(&mut self, sourced: &SourcedObservation, verdict: Option<Verdict>, violates: bool) {
        self.log.open(sourced, self.engine.policy().vocabulary());
        let filing = self.engine.restore(sourced.observation, verdict).ok().flatten();
        let has_version = filing.and_then(|filing| self.engine.view().current(filing.ticket?)).is_some();
        self.log.file_as(filing, verdict.map(|verdict| (verdict, has_version)), violates);
    }

    /// Also shows `inspect` the judgement, unless the observation is a redelivery.
    pub(crate) fn trace<T>(
        &mut self,
        sourced: &SourcedObservation,
        inspect: impl FnOnce(&Judgement) -> T,
    ) -> Result<(Outcome, Option<T>), Error> {
        self.log.open(sourced, self.engine.policy().vocabulary());
        let (log, breadth) = (&self.log, self.breadth);
        let traced =
            self.engine.observe_traced(sourced.observation, breadth, |Trace { view, ticket, records, runs }| {
                let question = Question::Observation(view.next_observation(), records);
                inspect(&Judgement { view, log, question, ticket, runs: &runs, breadth })
            });
        self.log.file(traced.as_ref().ok().map(|(outcome, _)| outcome));
        traced
    }

    /// Shows `inspect` how the ticket's status is derived at this time.
    pub(crate) fn trace_status_at<T>(
        &self,
        ticket: Ticket,
        now: Time,
        inspect: impl FnOnce(&Judgement, &TicketReport) -> T,
    ) -> T {
        let (view, log, breadth) = (self.engine.view(), &self.log, self.breadth);
        let (report, runs) = self.engine.trace_ticket(ticket, now, breadth);
        let question = Question::Status(&report);
        inspect(&Judgement { view, log, question, ticket: Some(ticket), runs: &runs, breadth }, &report)
    }
}

impl Record {
    /// The `watch` rules that held, if it is a decision.
    pub(crate) fn watched(&self) -> &[Reason] {
        match self {
            Self::Decision(decision) => decision.watched(),
            Self::Violation(_) => &[],
        }
    }
}

impl Judgement<'_> {
    /// The observation that is judged. None for a ticket's status.
    pub(crate) fn this(&self) -> Option<Obs> {
        match self.question {
            Question::Observation(this, _) => Some(this),
            Question::Status(_) => None,
        }
    }

    pub(crate) fn records(&self) -> &[Record] {
        match self.question {
            Question::Observation(_, records) => records,
            Question::Status(_) => &[],
        }
    }
}
