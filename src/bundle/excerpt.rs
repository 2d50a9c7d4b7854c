//! The part of a log from which one ticket's verdicts, sums and status follow just as from the whole.

use crate::engine::Basis;
use crate::input::Period;
use crate::model::Time;
use crate::ontology::sorts::Obs;
use crate::provenance::evidence::{Cited, Search};
use crate::provenance::results::{Detail, Results};
use crate::provenance::{BREADTH, FULL_PROOFS, Judgement, SourcedObservation};
use crate::{Engine, Error};

pub(super) struct Excerpt {
    ticket: String,
    pub(super) results: Results,
    cited: Cited,
    /// Each judgement in words, with its figures.
    account: Vec<String>,
}

fn retell(judgement: &Judgement) -> String {
    let facts = judgement.runs.iter().flat_map(|run| &run.facts);
    let sums = facts.filter(|(_, basis)| matches!(basis, Basis::Sum { .. }));
    let sums: Vec<_> = sums.map(|(row, _)| judgement.view.sentence(row)).collect();
    serde_json::to_string(&(judgement.records(), sums)).unwrap_or_default()
}

impl Excerpt {
    pub(super) fn new(fresh: Engine, ticket: &str) -> Self {
        let mut results = Results::new(fresh, Detail::Proofs, Some(ticket), Period::ALL);
        results.tracer.breadth = usize::MAX;
        Self { ticket: ticket.to_owned(), results, cited: Cited::default(), account: Vec::new() }
    }

    pub(super) fn observe(&mut self, sourced: &SourcedObservation) -> Result<(), Error> {
        let Self { results, cited, account, .. } = self;
        if account.len() >= FULL_PROOFS {
            results.tracer.breadth = BREADTH;
        }
        let note = |judgement: &Judgement| {
            cited.absorb(&judgement.proof().1.cited);
            account.push(retell(judgement));
        };
        results.observe(sourced, note).map(drop)
    }

    /// Adds the ticket's status and its rows of the register. None if the log has no such ticket.
    fn close(&mut self, now: Time) -> Option<()> {
        let (tickets, mut register) = (self.results.end(now), Vec::new());
        self.results.write_register(&mut register, &tickets).ok()?;
        self.results.tracer.trace_status_at(*tickets.first()?, now, |judgement, report| {
            self.cited.absorb(&judgement.proof().1.cited);
            self.account.extend([retell(judgement), serde_json::to_string(report).unwrap_or_default()]);
        });
        self.account.push(String::from_utf8_lossy(&register).into_owned());
        Some(())
    }

    /// None if the log has no such ticket.
    pub(super) fn pick(&mut self, fresh: &Engine) -> Option<Vec<Obs>> {
        let now = self.results.now();
        self.close(now)?;
        let (view, log) = (self.results.tracer.engine.view(), &self.results.tracer.log);
        let ticket = view.ticket_named(&self.ticket)?;
        Some(Search { view, log, ticket, cited: &self.cited, judged: None }.narrowest(|picked| {
            let mut again = Self::new(fresh.clone(), &self.ticket);
            picked.iter().all(|place| again.observe(&log.sourced(*place)).is_ok())
                && again.close(now).is_some()
                && again.account == self.account
        }))
    }
}
