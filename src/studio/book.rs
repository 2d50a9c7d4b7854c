//! Studio over logs that are in memory.

use foldhash::HashMap;

use super::{Findings, Index, Logged, Studio};
use crate::engine::Filing;
use crate::input::Period;
use crate::model::Time;
use crate::ontology::sorts::Obs;
use crate::provenance::{SourcedObservation, Tracer};
use crate::{Engine, Observation, Record};

/// It follows a [`Tracer`], which has the records.
pub(crate) struct Book {
    /// An engine that has seen nothing.
    pub(crate) fresh: Engine,
    index: Index,
    findings: HashMap<Obs, Findings>,
    next: Obs,
    now: Time,
}

impl Book {
    /// It counts only what falls in the period and, with `only`, on that ticket.
    pub(crate) fn new(fresh: Engine, period: Period, only: Option<String>) -> Self {
        Self {
            fresh,
            index: Index::within(period, only),
            findings: HashMap::default(),
            next: Obs(0),
            now: Time::default(),
        }
    }

    /// Call this each time that the tracer has been given an observation, with the records that it gave.
    pub(crate) fn note(&mut self, Tracer { engine, log, .. }: &Tracer, records: &[Record]) {
        let place = std::mem::replace(&mut self.next, engine.view().next_observation());
        if place == self.next {
            return;
        }
        let (line, findings) = (&log[place], Findings::of(records));
        let filing = Filing { observation: place, ticket: line.ticket(), attempt: line.attempt(), order: line.order() };
        self.index.note(engine.view(), (&line.observation, log.sourced(place).record), filing, &findings);
        // The log has the verdict, which is all that a plain allow says.
        if !findings.reasons.is_empty() || !findings.watched.is_empty() {
            self.findings.insert(place, findings);
        }
    }

    /// Whether the observation is in the period, if it comes next.
    pub(super) fn covers(&self, observation: &Observation) -> bool {
        self.index.tally.totals.covers(observation)
    }

    /// Works out where each ticket stands at this time.
    pub(crate) fn close(&mut self, tracer: &Tracer, now: Time) {
        self.now = now;
        self.index.refresh(&tracer.engine, now, 0, |_, _, _| {});
    }

    pub(crate) fn studio<'b>(&'b self, tracer: &'b Tracer) -> Studio<'b> {
        Studio { engine: &tracer.engine, index: &self.index, now: self.now }
    }

    pub(crate) fn read(&self, Tracer { log, .. }: &Tracer, places: &[Obs]) -> Vec<Logged> {
        let logged = |place: &Obs| {
            let SourcedObservation { observation, file, line, record, mapped_by, .. } = log.sourced(*place);
            let plain = || Findings { verdict: log[*place].verdict, ..Findings::default() };
            Logged {
                place: *place,
                observation: observation.clone(),
                file: file.to_owned(),
                line,
                record: record.to_owned(),
                mapped_by: mapped_by.map(|(mapping, entry)| (mapping.to_owned(), entry.to_owned())),
                findings: self.findings.get(place).cloned().unwrap_or_else(plain),
            }
        };
        places.iter().map(logged).collect()
    }
}
