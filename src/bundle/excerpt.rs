//! The part of a log from which one ticket's verdicts, sums and status follow just as from the whole.

use super::results::Results;
use crate::engine::slice::Basis;
use crate::model::Time;
use crate::ontology::sorts::Obs;
use crate::provenance::evidence::{Cited, Search};
use crate::provenance::{BREADTH, FULL_PROOFS, Judgement, Sighting};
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
    let sums: Vec<_> = sums.map(|(row, _)| judgement.engine.sentence(row)).collect();
    serde_json::to_string(&(judgement.records(), sums)).unwrap_or_default()
}

impl Excerpt {
    pub(super) fn new(fresh: Engine, ticket: &str) -> Self {
        let mut results = Results::new(fresh, Some(ticket));
        results.tracer.engine.proof_breadth = usize::MAX;
        Self { ticket: ticket.to_owned(), results, cited: Cited::default(), account: Vec::new() }
    }

    pub(super) fn observe(&mut self, sighting: &Sighting) -> Result<(), Error> {
        let Self { results, cited, account, .. } = self;
        if account.len() >= FULL_PROOFS {
            results.tracer.engine.proof_breadth = BREADTH;
        }
        let note = |judgement: &Judgement| {
            cited.absorb(&judgement.proof().1.cited);
            account.push(retell(judgement));
        };
        results.observe(sighting, note).map(drop)
    }

    /// Adds the ticket's status and its rows of the register. None if the log has no such ticket.
    fn close(&mut self, now: Time) -> Option<()> {
        let ending = self.results.end().ok()?;
        self.results.tracer.trace_status_at(*ending.tickets.first()?, now, |judgement, report| {
            self.cited.absorb(&judgement.proof().1.cited);
            self.account.extend([retell(judgement), serde_json::to_string(report).unwrap_or_default()]);
        });
        self.account.push(String::from_utf8_lossy(&ending.register).into_owned());
        Some(())
    }

    /// None if the log has no such ticket.
    pub(super) fn pick(&mut self, fresh: &Engine) -> Option<Vec<Obs>> {
        let now = self.results.now();
        self.close(now)?;
        let (engine, chronicle) = (&self.results.tracer.engine, &self.results.tracer.chronicle);
        let ticket = engine.ticket_named(&self.ticket)?;
        Some(Search { engine, chronicle, ticket, cited: &self.cited, judged: None }.narrowest(|picked| {
            let mut again = Self::new(fresh.clone(), &self.ticket);
            picked.iter().all(|place| again.observe(&chronicle.sighting(*place)).is_ok())
                && again.close(now).is_some()
                && again.account == self.account
        }))
    }
}
