//! Writes the observations, and the files that follow from them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};

use foldhash::HashMap;
use serde::Serialize;

use super::graphs::Graphs;
use super::manifest::Origin;
use super::own_facts::{OwnFact, own_facts};
use super::policies::Policies;
use super::staging::{StagedFile, Staging};
use super::{FACTS, OBSERVATIONS, REGISTER, REPORT, SOURCES, VERDICTS, stored_name};
use crate::input::Period;
use crate::model::Time;
use crate::model::text::sha256;
use crate::ontology::sorts::Sort;
use crate::ontology::{Row, RuleId};
use crate::provenance::results::Results;
use crate::provenance::{Graph, Judgement, SourcedObservation};
use crate::render::json_lines::write_line;
use crate::render::record_lines;
use crate::studio::report::PayoutPage;
use crate::{Error, Outcome};

pub(super) struct Contents {
    pub(super) results: Results,
    /// How many observations came from each source.
    pub(super) by_file: HashMap<String, u64>,
    observations: StagedFile,
    sources: StagedFile,
    verdicts: StagedFile,
    /// Room for one line.
    line: Vec<u8>,
    /// A compact bundle has none.
    proofs: Option<Proofs>,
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
    pub(super) fn new(staging: &Staging, results: Results, is_compact: bool) -> io::Result<Self> {
        let open = |name| staging.open(&stored_name(name, is_compact));
        let page = || PayoutPage::new(results.tracer.engine.clone(), results.totals.within, results.only.clone());
        let proofs = || io::Result::Ok(Proofs { facts: open(FACTS)?, graphs: Graphs::new(staging)?, page: page() });
        let proofs = (!is_compact).then(proofs).transpose()?;
        Ok(Self {
            results,
            by_file: HashMap::default(),
            observations: open(OBSERVATIONS)?,
            sources: open(SOURCES)?,
            verdicts: open(VERDICTS)?,
            line: Vec::new(),
            proofs,
        })
    }

    /// The inner error is the engine's refusal. With `reread`, the verdicts come from the line as it is written,
    /// which is all that a check will have: that matters where the observation is no longer as it was read.
    pub(super) fn add(
        &mut self,
        sourced: &SourcedObservation,
        reread: Option<&Policies>,
    ) -> io::Result<Result<Outcome, Error>> {
        let mut text = std::mem::take(&mut self.line);
        text.clear();
        sourced.observation.write_json(&mut text)?;
        let mut text = String::from_utf8(text).map_err(io::Error::other)?;
        if !self.results.totals.covers(sourced.observation) {
            text.insert_str(text.len() - 1, r#","context":true"#);
        }
        let (proofs, mut written) = (&mut self.proofs, Ok(()));
        let judged = reread.map(|policies| policies.read(&text)).transpose().and_then(|reread| {
            let observation = reread.as_ref().unwrap_or(sourced.observation);
            self.results.observe(&SourcedObservation { observation, ..*sourced }, |judgement| {
                if let Some(proofs) = proofs {
                    written = proofs.add(judgement).map(|graph| proofs.page.add_proof(judgement, &graph));
                }
            })
        });
        written?;
        if let Some(outcome) = judged.as_ref().ok().filter(|outcome| !outcome.is_redelivery()) {
            self.write_observation(sourced, text)?;
            self.proofs.iter_mut().for_each(|proofs| proofs.page.note(&self.results.tracer, outcome.records()));
            self.line.clear();
            outcome.records().iter().try_for_each(|record| record_lines::record(&mut self.line, record))?;
            self.verdicts.out.write_all(&self.line)?;
        }
        Ok(judged)
    }

    fn write_observation(&mut self, sourced: &SourcedObservation, text: String) -> io::Result<()> {
        match self.by_file.get_mut(sourced.file) {
            Some(count) => *count += 1,
            None => drop(self.by_file.insert(sourced.file.to_owned(), 1)),
        }
        let digest = |text: &str| self.proofs.is_some().then(|| sha256(text));
        let origin = Origin {
            observation: sourced.observation.id().into(),
            observation_sha256: digest(&text),
            file: sourced.file.into(),
            line: sourced.line,
            mapped_by: sourced.mapped_by.map(|(mapping, entry)| (Cow::from(mapping), Cow::from(entry))),
            sha256: digest(sourced.record),
            record: sourced.record.into(),
        };
        [&text, "\n"].iter().try_for_each(|part| self.observations.out.write_all(part.as_bytes()))?;
        self.line = text.into_bytes();
        self.line.clear();
        origin.write_line(&mut self.line)?;
        self.sources.out.write_all(&self.line)
    }

    /// `source` and `notices` head the page.
    pub(super) fn finish(
        self,
        staging: &mut Staging,
        now: Time,
        source: &str,
        notices: Vec<String>,
    ) -> io::Result<Results> {
        let Self { mut results, observations, sources, mut verdicts, mut line, proofs, .. } = self;
        let tickets = results.end(now);
        for ticket in tickets.iter().filter(|_| states_statuses(results.totals.within)) {
            line.clear();
            record_lines::ticket(&mut line, &results.tracer.engine.ticket_report(*ticket, now))?;
            verdicts.out.write_all(&line)?;
        }
        [observations, sources, verdicts].into_iter().try_for_each(|file| staging.close(file).map(drop))?;
        let Some(mut proofs) = proofs else { return Ok(results) };
        for ticket in &tickets {
            results.tracer.trace_status_at(*ticket, now, |judgement, _| proofs.add(judgement))?;
        }
        staging.close(proofs.facts)?;
        proofs.graphs.finish(staging)?;
        let mut register = staging.open(REGISTER)?;
        results.write_register(&mut register.out, &tickets)?;
        staging.close(register)?;
        staging.put(REPORT, proofs.page.render(&results.tracer, now, source, &notices))?;
        Ok(results)
    }
}

/// A status has no time, so it is not among a period's verdicts.
pub(super) fn states_statuses(period: Period) -> bool {
    period == Period::ALL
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
