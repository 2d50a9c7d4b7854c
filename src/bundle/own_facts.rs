//! The rows that own rules matched and derived, for `facts.jsonl` and the register.

use std::collections::{BTreeMap, BTreeSet};

use crate::ontology::sorts::{Attempt, Obs};
use crate::own_rules::{Derivation, Detail, HeadProof, Origin, RowSource, Value};
use crate::provenance::Judgement;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct OwnFact<'j> {
    /// The clause that derived it. None for a row of the log.
    pub(super) rule: Option<&'j str>,
    pub(super) relation: &'j str,
    /// The observation or the attempt that the row is.
    pub(super) row: Option<String>,
    pub(super) values: BTreeMap<String, String>,
}

fn proofs<'j>(judgement: &Judgement<'j>) -> impl Iterator<Item = &'j HeadProof> + use<'j> {
    judgement.runs.iter().filter_map(|run| run.own.as_ref()).flat_map(|own| &own.proofs)
}

fn as_text<'v>(named: impl IntoIterator<Item = &'v (String, Value)>) -> BTreeMap<String, String> {
    named.into_iter().map(|(name, value)| (name.clone(), value.to_string())).collect()
}

fn derived(derivation: &Derivation, values: BTreeMap<String, String>) -> OwnFact<'_> {
    let name = derivation.clause.name.as_str();
    OwnFact { rule: Some(name), relation: name, row: None, values }
}

pub(super) fn own_facts<'j>(judgement: &Judgement<'j>) -> BTreeSet<OwnFact<'j>> {
    let Judgement { view, log, .. } = *judgement;
    let mut facts = BTreeSet::new();
    let Some(rules) = view.policy().rules.as_deref() else { return facts };
    for clause in proofs(judgement).flat_map(|proof| &proof.clauses) {
        if clause.holds {
            facts.insert(derived(clause, as_text(clause.steps.iter().flat_map(|step| &step.variables))));
        }
        facts.extend(clause.all_steps().into_iter().filter_map(|step| match &step.detail {
            Detail::Row(matched) => {
                let row = match matched.source {
                    RowSource::Payout => None,
                    RowSource::Observation(place) => Some(log[Obs(place)].observation.id().to_owned()),
                    RowSource::Attempt(attempt) => Some(view.name(Attempt(attempt))),
                };
                let relation = &rules.relations()[matched.relation].name;
                Some(OwnFact { rule: None, relation, row, values: as_text(&matched.fields) })
            }
            Detail::Tuple { values, derivation } => {
                let numbered = (1_usize..).zip(values).map(|(place, value)| (place.to_string(), value.to_string()));
                Some(derived(derivation, numbered.collect()))
            }
            _ => None,
        }));
    }
    facts
}

/// The approvals that serve a `require` which applies, and those that a rule matched as `approval`.
pub(super) fn approvals_of_own_rules(judgement: &Judgement) -> Vec<Obs> {
    let Some(rules) = judgement.view.policy().rules.as_deref() else { return Vec::new() };
    let serving = proofs(judgement).filter(|proof| proof.holds()).flat_map(|proof| proof.approvals.iter().copied());
    let enforced = proofs(judgement).filter(|proof| rules.heads()[proof.head].kind.is_enforced());
    let matched = enforced.flat_map(|proof| &proof.clauses).flat_map(Derivation::all_steps).filter_map(|step| {
        let Detail::Row(row) = &step.detail else { return None };
        let RowSource::Observation(place) = row.source else { return None };
        (rules.relations()[row.relation].origin == Origin::Approval).then_some(place)
    });
    serving.chain(matched).map(Obs).collect()
}
