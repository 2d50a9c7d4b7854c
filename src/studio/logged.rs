//! An observation as it is read back for a page: its source record, and what was found when it came.

use serde::{Deserialize, Serialize};

use crate::model::Text;
use crate::ontology::sorts::Obs;
use crate::provenance::SourcedObservation;
use crate::{Observation, Reason, Record, Verdict};

#[derive(Clone)]
pub(crate) struct Logged {
    pub(crate) place: Obs,
    pub(crate) observation: Observation,
    pub(crate) file: String,
    pub(crate) line: u64,
    pub(crate) record: String,
    pub(crate) mapped_by: Option<(String, String)>,
    pub(crate) findings: Findings,
}

/// What the records of one observation say.
#[derive(Clone, Default, Deserialize)]
pub(crate) struct Findings {
    pub(crate) verdict: Option<Verdict>,
    /// Of a block or, with no verdict, of the violations.
    pub(crate) reasons: Vec<Finding>,
    #[serde(default)]
    pub(crate) watched: Vec<Finding>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Finding {
    pub(crate) reason: Text,
    #[serde(default)]
    pub(crate) message: String,
}

impl Logged {
    /// `all` is in the order of the log.
    pub(super) fn find(all: &[Self], place: Obs) -> Option<&Self> {
        all.binary_search_by_key(&place, |it| it.place).ok().map(|at| &all[at])
    }

    pub(super) fn sourced(&self) -> SourcedObservation<'_> {
        let mapped_by = self.mapped_by.as_ref().map(|(mapping, entry)| (mapping.as_str(), entry.as_str()));
        let Self { observation, file, line, record, .. } = self;
        SourcedObservation { mapped_by, ..SourcedObservation::native(observation, file, *line, record) }
    }
}

impl Finding {
    pub(super) fn of(reason: &Reason) -> Self {
        Self { reason: reason.name().into(), message: reason.message().to_owned() }
    }
}

impl Findings {
    pub(crate) fn of(records: &[Record]) -> Self {
        let verdict = records.first().and_then(|record| match record {
            Record::Decision(decision) => Some(decision.verdict()),
            Record::Violation(_) => None,
        });
        Self {
            verdict,
            reasons: records.iter().flat_map(Record::reasons).map(Finding::of).collect(),
            watched: records.iter().flat_map(Record::watched).map(Finding::of).collect(),
        }
    }

    /// From the JSON array that a gate served.
    pub(crate) fn read(records: &str) -> serde_json::Result<Self> {
        match records {
            "[]" => Ok(Self::default()),
            _ if records.contains("\"verdict\":") => {
                serde_json::from_str(records).map(|[decision]: [Self; 1]| decision)
            }
            _ => Ok(Self { reasons: serde_json::from_str(records)?, ..Self::default() }),
        }
    }

    pub(crate) fn is_violation(&self) -> bool {
        self.verdict.is_none() && !self.reasons.is_empty()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.verdict.is_none() && self.reasons.is_empty()
    }
}
