//! An engine, with the chronicle of what it was given.

use super::{Chronicle, Sighting};
use crate::engine::slice::Derivation;
use crate::model::Time;
use crate::ontology::sorts::{Obs, Ticket};
use crate::{Engine, Error, Outcome, Record, TicketReport};

pub(crate) struct Tracer {
    pub(crate) engine: Engine,
    pub(crate) chronicle: Chronicle,
}

/// What the rules saw and derived for one question, with the engine as it was then.
pub(crate) struct Judgement<'j> {
    pub(crate) engine: &'j Engine,
    pub(crate) chronicle: &'j Chronicle,
    pub(crate) question: Question<'j>,
    pub(crate) ticket: Option<Ticket>,
    pub(crate) runs: &'j [Derivation],
}

#[derive(Clone, Copy)]
pub(crate) enum Question<'q> {
    Observation(Obs, &'q [Record]),
    Status(&'q TicketReport),
}

impl Tracer {
    /// The engine must have seen nothing.
    pub(crate) fn new(engine: Engine, breadth: usize) -> Self {
        let mut tracer = Self { engine, chronicle: Chronicle::default() };
        tracer.engine.proof_breadth = breadth;
        tracer
    }

    /// At the speed of a plain replay.
    pub(crate) fn observe(&mut self, sighting: &Sighting) -> Result<Outcome, Error> {
        self.chronicle.open(sighting);
        let outcome = self.engine.observe(sighting.observation);
        self.chronicle.file(outcome.as_ref().ok());
        outcome
    }

    /// Also shows `inspect` the judgement, unless the observation is a redelivery.
    pub(crate) fn trace<T>(
        &mut self,
        sighting: &Sighting,
        inspect: impl FnOnce(&Judgement) -> T,
    ) -> Result<(Outcome, Option<T>), Error> {
        self.chronicle.open(sighting);
        let chronicle = &self.chronicle;
        let traced = self.engine.observe_traced(sighting.observation, |engine, entry, records, runs| {
            let question = Question::Observation(engine.next_observation(), records);
            inspect(&Judgement { engine, chronicle, question, ticket: entry.ticket, runs: &runs })
        });
        self.chronicle.file(traced.as_ref().ok().map(|(outcome, _)| outcome));
        traced
    }

    /// Shows `inspect` how the ticket's status is derived now.
    pub(crate) fn trace_status<T>(&self, ticket: Ticket, inspect: impl FnOnce(&Judgement, &TicketReport) -> T) -> T {
        self.trace_status_at(ticket, self.engine.now(), inspect)
    }

    pub(crate) fn trace_status_at<T>(
        &self,
        ticket: Ticket,
        now: Time,
        inspect: impl FnOnce(&Judgement, &TicketReport) -> T,
    ) -> T {
        let Self { engine, chronicle } = self;
        let (report, runs) = engine.ticket_report_traced(ticket, now);
        let question = Question::Status(&report);
        inspect(&Judgement { engine, chronicle, question, ticket: Some(ticket), runs: &runs }, &report)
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
