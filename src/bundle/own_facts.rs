//! The rows that own rules matched and derived, for `facts.jsonl`.

use std::collections::{BTreeMap, BTreeSet};

use crate::ontology::sorts::{Attempt, Obs};
use crate::own_rules::{Derivation, Detail, RowSource, Value};
use crate::provenance::Judgement;
use crate::provenance::register::own_proofs;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct OwnFact<'j> {
    /// The clause that derived it. None for a row of the log.
    pub(super) rule: Option<&'j str>,
    pub(super) relation: &'j str,
    /// The observation or the attempt that the row is.
    pub(super) row: Option<String>,
    pub(super) values: BTreeMap<String, String>,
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
    for clause in own_proofs(judgement).flat_map(|proof| &proof.clauses) {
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
