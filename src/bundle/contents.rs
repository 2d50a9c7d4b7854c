//! Writes the observations, and the files that follow from them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use super::graphs::Graphs;
use super::manifest::Origin;
use super::own_facts::{OwnFact, own_facts};
use super::policies::Policies;
use super::results::Results;
use super::staging::{StagedFile, Staging};
use super::{FACTS, OBSERVATIONS, REGISTER, REPORT, SOURCES, VERDICTS};
use crate::Record;
use crate::model::Time;
use crate::model::text::sha256;
use crate::ontology::sorts::Sort;
use crate::ontology::{Row, RuleId};
use crate::provenance::payout_page::{PayoutPage, needs_attention};
use crate::provenance::{Graph, Judgement, SourcedObservation};
use crate::render::json_lines::write_line;

pub(super) struct Contents {
    results: Results,
    observations: StagedFile,
    sources: StagedFile,
    verdicts: StagedFile,
    proofs: Proofs,
}

/// The files that hold what the rules saw.
struct Proofs {
    facts: StagedFile,
    graphs: Graphs,
    page: PayoutPage,
}

/// A line of `facts.jsonl`.
#[derive(Serialize)]
struct FactLine<'f> {
    /// None for a fact behind a ticket's status.
    observation: Option<&'f str>,
    ticket: Option<&'f str>,
    relation: &'f str,
    values: BTreeMap<&'f str, String>,
    /// The rule that derived it. None for a base fact.
    rule: Option<&'f str>,
    /// The observation or the attempt that an own rule matched.
    #[serde(skip_serializing_if = "Option::is_none")]
    row: Option<&'f str>,
}

impl Contents {
    pub(super) fn new(staging: &Staging, results: Results) -> io::Result<Self> {
        Ok(Self {
            results,
            observations: staging.open(OBSERVATIONS)?,
            sources: staging.open(SOURCES)?,
            verdicts: staging.open(VERDICTS)?,
            proofs: Proofs { facts: staging.open(FACTS)?, graphs: Graphs::new(staging)?, page: PayoutPage::new() },
        })
    }

    /// Returns the records that it gave.
    pub(super) fn add(&mut self, sourced: &SourcedObservation, policies: &Policies) -> io::Result<Vec<Record>> {
        let text = serde_json::to_string(sourced.observation)?;
        writeln!(self.observations.out, "{text}")?;
        let origin = Origin {
            observation: sourced.observation.id().into(),
            observation_sha256: sha256(&text),
            file: sourced.file.into(),
            line: sourced.line,
            mapped_by: sourced.mapped_by.map(|(mapping, entry)| (Cow::from(mapping), Cow::from(entry))),
            sha256: sha256(sourced.record),
            record: sourced.record.into(),
        };
        write_line(&mut self.sources.out, &origin)?;
        let refused = |error| io::Error::other(format!("{}:{}: {error}", sourced.file, sourced.line));
        // The verdicts come from the line as it is written, which is all that a check will have.
        let observation = &policies.read(&text).map_err(refused)?;
        let (proofs, mut written) = (&mut self.proofs, Ok(()));
        let records = self.results.observe(&SourcedObservation { observation, ..*sourced }, |judgement| {
            written = proofs.add(judgement).map(|graph| proofs.page.add(judgement, &graph));
        });
        let records = records.map_err(refused)?;
        records.iter().try_for_each(|record| write_line(&mut self.verdicts.out, record))?;
        written.map(|()| records)
    }

    /// `source` and `notices` head the page.
    pub(super) fn finish(
        mut self,
        staging: &mut Staging,
        now: Time,
        source: &str,
        notices: Vec<String>,
    ) -> io::Result<Results> {
        let ending = self.results.end(now)?;
        for ticket in ending.tickets {
            self.results.tracer.trace_status_at(ticket, now, |judgement, report| {
                let graph = self.proofs.add(judgement)?;
                if needs_attention(report) {
                    self.proofs.page.add_ticket(judgement, report, &graph);
                }
                write_line(&mut self.verdicts.out, report)
            })?;
        }
        let Self { results, observations, sources, verdicts, proofs } = self;
        [observations, sources, verdicts, proofs.facts]
            .into_iter()
            .try_for_each(|file| staging.close(file).map(drop))?;
        proofs.graphs.finish(staging)?;
        staging.put(REGISTER, ending.register)?;
        staging.put(REPORT, proofs.page.render(&results.tracer, &results.totals, source, notices))?;
        Ok(results)
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        self.results.tracer.engine.summary().warnings
    }
}

impl Proofs {
    fn add(&mut self, judgement: &Judgement) -> io::Result<Graph> {
        let Judgement { view, log, runs, .. } = *judgement;
        let given = runs.iter().flat_map(|run| &run.facts).map(|(row, _)| (*row, None));
        let derived = runs.iter().flat_map(|run| &run.firings).map(|firing| (firing.head, Some(firing.rule)));
        let mut facts: Vec<(Row, Option<RuleId>)> = given.chain(derived).collect();
        facts.sort_unstable_by_key(|(row, rule)| (rule.is_some(), *row, *rule));
        facts.dedup();
        let observation = judgement.this().map(|this| log[this].observation.id());
        let ticket = judgement.ticket.map(|ticket| view.ticket_id(ticket));
        for (row, rule) in facts {
            let relation = row.relation.get();
            let shown = row.relation.sorts().iter().zip(row.values).map(|(sort, value)| match sort {
                Sort::Time => Time(value).to_string(),
                _ => view.show(*sort, value),
            });
            let (values, rule) = (relation.columns.iter().copied().zip(shown).collect(), rule.map(|it| it.get().name));
            write_line(
                &mut self.facts.out,
                &FactLine { observation, ticket, relation: relation.name, values, rule, row: None },
            )?;
        }
        for OwnFact { rule, relation, row, values } in own_facts(judgement) {
            let (values, row) = (values.iter().map(|(name, text)| (&**name, text.clone())).collect(), row.as_deref());
            write_line(&mut self.facts.out, &FactLine { observation, ticket, relation, values, rule, row })?;
        }
        let (graph, _) = judgement.proof();
        self.graphs.add(&graph).map(|()| graph)
    }
}
