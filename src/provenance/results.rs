//! What follows from a log: its verdicts, totals and register. A bundle, its check and `register` share this one path.

use super::register::{Register, approvals_relied_on, may_rest_on_approvals};
use super::totals::Totals;
use super::{BREADTH, Judgement, SourcedObservation, Topic, Tracer};
use crate::input::Period;
use crate::model::Time;
use crate::ontology::sorts::Ticket;
use crate::{Engine, Error, Outcome};

pub(crate) struct Results {
    pub(crate) tracer: Tracer,
    pub(crate) totals: Totals,
    /// How many the tickets have, once the log has ended.
    pub(crate) alerts: u64,
    pub(crate) register: Register,
    detail: Detail,
    /// The one ticket that the results are about, if not all.
    pub(crate) only: Option<String>,
}

/// How much is kept. Each costs more than the one before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// The tracer's log and the register stay empty.
    Totals,
    Register,
    Proofs,
}

impl Results {
    /// The engine must have seen nothing.
    pub(crate) fn new(engine: Engine, detail: Detail, only: Option<&str>, period: Period) -> Self {
        Self {
            tracer: Tracer::new(engine, BREADTH),
            totals: Totals::within(period),
            alerts: 0,
            register: Register::default(),
            detail,
            only: only.map(str::to_owned),
        }
    }

    /// The outcome has no records if they are of another ticket or another time.
    /// With [`Detail::Proofs`], `inspect` sees how those that it has were derived.
    pub(crate) fn observe(
        &mut self,
        sourced: &SourcedObservation,
        inspect: impl FnOnce(&Judgement),
    ) -> Result<Outcome, Error> {
        let observation = sourced.observation;
        if let Some(only) = &self.only
            && !Topic::is_on_ticket(&mut self.tracer.engine, observation, only)?
        {
            let outcome = self.observe_untraced(sourced)?;
            if !outcome.is_redelivery() {
                self.totals.add_observation(observation);
            }
            return Ok(without_records(&outcome));
        }
        let is_covered = self.totals.covers(observation);
        let is_proved = self.detail == Detail::Proofs && is_covered;
        let has_register = self.detail != Detail::Totals;
        let (outcome, approvals) =
            if is_proved || has_register && may_rest_on_approvals(self.tracer.engine.view(), observation) {
                self.tracer.trace(sourced, |judgement| {
                    if is_proved && !judgement.records().is_empty() {
                        inspect(judgement);
                    }
                    approvals_relied_on(judgement)
                })?
            } else {
                (self.observe_untraced(sourced)?, None)
            };
        self.totals.add(sourced, &outcome);
        if has_register {
            self.register.add(self.tracer.engine.view(), &outcome, approvals.unwrap_or_default());
        }
        Ok(if is_covered { outcome } else { without_records(&outcome) })
    }

    fn observe_untraced(&mut self, sourced: &SourcedObservation) -> Result<Outcome, Error> {
        match self.detail {
            Detail::Totals => {
                sourced.upcoming.prepare(&mut self.tracer.engine);
                self.tracer.engine.observe(sourced.observation)
            }
            _ => self.tracer.observe(sourced),
        }
    }

    /// Call it once, when the log has ended. It returns the tickets that the results are about, by id.
    pub(crate) fn end(&mut self, now: Time) -> Vec<Ticket> {
        let view = self.tracer.engine.view();
        let mut tickets: Vec<_> = match &self.only {
            Some(only) => view.ticket_named(only).into_iter().collect(),
            None => view.tickets().collect(),
        };
        tickets.retain(|ticket| self.totals.is_about(*ticket));
        // In the order in which they were filed, since that of their ids would jump all over memory.
        for ticket in &tickets {
            self.totals.add_ticket(view, *ticket);
            let report = self.tracer.engine.nameless_report(*ticket, now);
            self.alerts += report.alerts().len() as u64;
            self.register.add_alerts(*ticket, &report);
        }
        view.by_id(tickets.into_iter())
    }

    pub(crate) fn write_register(&self, out: impl std::io::Write, tickets: &[Ticket]) -> std::io::Result<()> {
        self.register.write(out, self.tracer.engine.view(), tickets, &self.totals)
    }

    pub(crate) fn now(&self) -> Time {
        self.tracer.engine.view().now()
    }
}

fn without_records(outcome: &Outcome) -> Outcome {
    Outcome { filing: outcome.filing, ..Outcome::default() }
}
