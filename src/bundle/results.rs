//! What follows from a bundle's observations. Export writes it and a check derives it again, by this one path.

use crate::model::Time;
use crate::ontology::sorts::Ticket;
use crate::provenance::register::{Register, approvals_relied_on};
use crate::provenance::totals::Totals;
use crate::provenance::{BREADTH, Judgement, SourcedObservation, Topic, Tracer};
use crate::{Engine, Error, Record};

pub(super) struct Results {
    pub(super) tracer: Tracer,
    pub(super) totals: Totals,
    /// How many the tickets have, once the log has ended.
    pub(super) alerts: u64,
    pub(super) register: Register,
    /// The one ticket that the results are about, if not all.
    only: Option<String>,
}

/// What is known once the log has ended.
pub(super) struct Ending {
    pub(super) tickets: Vec<Ticket>,
    /// The text of `payouts.csv`.
    pub(super) register: Vec<u8>,
}

impl Results {
    /// The engine must have seen nothing.
    pub(super) fn new(engine: Engine, only: Option<&str>) -> Self {
        let (tracer, only) = (Tracer::new(engine, BREADTH), only.map(str::to_owned));
        Self { tracer, totals: Totals::default(), alerts: 0, register: Register::default(), only }
    }

    /// The records that belong in the bundle. If there are any, `inspect` sees how they were derived.
    pub(super) fn observe(
        &mut self,
        sourced: &SourcedObservation,
        inspect: impl FnOnce(&Judgement),
    ) -> Result<Vec<Record>, Error> {
        if let Some(only) = &self.only
            && !Topic::is_on_ticket(&mut self.tracer.engine, sourced.observation, only)?
        {
            if !self.tracer.observe(sourced)?.is_redelivery() {
                self.totals.add_observation(sourced.observation);
            }
            return Ok(Vec::new());
        }
        let (outcome, approvals) = self.tracer.trace(sourced, |judgement| {
            if !judgement.records().is_empty() {
                inspect(judgement);
            }
            approvals_relied_on(judgement)
        })?;
        self.totals.add(sourced, &outcome);
        self.register.add(self.tracer.engine.view(), &outcome, approvals.unwrap_or_default());
        Ok(outcome.records().to_vec())
    }

    /// Call it once.
    pub(super) fn end(&mut self, now: Time) -> std::io::Result<Ending> {
        let view = self.tracer.engine.view();
        let tickets = match &self.only {
            Some(only) => view.ticket_named(only).into_iter().collect(),
            None => view.tickets_by_id(),
        };
        for ticket in &tickets {
            self.totals.add_ticket(view, *ticket);
            let report = self.tracer.engine.ticket_report(*ticket, now);
            self.alerts += report.alerts().len() as u64;
            self.register.add_alerts(*ticket, &report);
        }
        let mut register = Vec::new();
        self.register.write(&mut register, view, &tickets, &self.totals)?;
        Ok(Ending { tickets, register })
    }

    pub(super) fn now(&self) -> Time {
        self.tracer.engine.view().now()
    }
}
