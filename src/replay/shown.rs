//! What `replay` shows of a log when it is given a period.

use std::collections::BTreeMap;

use foldhash::HashSet;

use crate::input::{LogClock, Period};
use crate::ontology::sorts::Ticket;
use crate::{Engine, Observation, Outcome, Summary, TicketReport, Verdict};

/// The records whose `at` is in the period, and the tickets that have an observation in it.
#[derive(Default)]
pub(crate) struct Shown {
    period: Period,
    clock: LogClock,
    tickets: HashSet<Ticket>,
    observations: u64,
    allowed: u64,
    blocked: u64,
    violations: u64,
    watched: BTreeMap<&'static str, u64>,
}

impl Shown {
    pub(crate) fn new(period: Period) -> Self {
        Self { period, ..Self::default() }
    }

    /// Give it every observation. It says whether this one is shown.
    #[inline]
    pub(crate) fn takes(&mut self, observation: &Observation, outcome: &Outcome) -> bool {
        self.period == Period::ALL || self.count(observation, outcome)
    }

    fn count(&mut self, observation: &Observation, outcome: &Outcome) -> bool {
        let Some(filing) = outcome.filing else { return false };
        if !self.period.contains(self.clock.advance(observation)) {
            return false;
        }
        self.tickets.extend(filing.ticket);
        self.observations += 1;
        self.violations += outcome.violations().count() as u64;
        if let Some(decision) = outcome.decision() {
            *if decision.verdict() == Verdict::Allow { &mut self.allowed } else { &mut self.blocked } += 1;
            decision.watched().iter().for_each(|rule| *self.watched.entry(rule.name()).or_default() += 1);
        }
        true
    }

    pub(crate) fn has(&self, ticket: Ticket) -> bool {
        self.period == Period::ALL || self.tickets.contains(&ticket)
    }

    /// By id.
    fn tickets(&self, engine: &Engine) -> Vec<Ticket> {
        let mut tickets = engine.view().tickets_by_id();
        tickets.retain(|ticket| self.has(*ticket));
        tickets
    }

    /// Where they stand at the end of the log.
    pub(crate) fn reports(&self, engine: &Engine) -> impl ExactSizeIterator<Item = TicketReport> {
        self.tickets(engine).into_iter().map(|ticket| engine.ticket_report(ticket, engine.view().now()))
    }

    /// Its counts of observations and verdicts are the period's.
    pub(crate) fn summary(&self, engine: &Engine) -> Summary {
        let mut summary = engine.summary();
        if self.period != Period::ALL {
            (summary.observations, summary.violations) = (self.observations, self.violations);
            (summary.allowed, summary.blocked) = (self.allowed, self.blocked);
            summary.watched.iter_mut().for_each(|(rule, count)| *count = self.watched.get(rule).copied().unwrap_or(0));
            summary.warnings.extend((self.observations == 0).then(|| self.period.is_empty_in_words()));
        }
        summary
    }
}
