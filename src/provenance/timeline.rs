//! Observations told as events, for people.

use serde::Serialize;

use super::{Chronicle, Sighting};
use crate::Verdict;
use crate::ontology::sorts::Obs;
use crate::render::narration;

#[derive(Serialize)]
pub(crate) struct Moment {
    pub(crate) observation: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) at: Option<String>,
    pub(crate) kind: &'static str,
    pub(crate) message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) violation: bool,
    pub(crate) file: String,
    pub(crate) line: u64,
}

impl Moment {
    pub(crate) fn of(chronicle: &Chronicle, observation: Obs) -> Self {
        let (line, sighting) = (&chronicle[observation], chronicle.sighting(observation));
        Self {
            observation: line.observation.id().to_owned(),
            at: line.observation.at().map(|at| at.to_string()),
            kind: line.observation.kind().name(),
            message: narrate(&sighting),
            verdict: line.verdict,
            violation: line.violates,
            file: sighting.file.to_owned(),
            line: sighting.line,
        }
    }

    /// `2026-03-02 10:45:00`, in UTC.
    pub(crate) fn time(&self) -> String {
        self.at.as_deref().unwrap_or_default().replace('T', " ").replace('Z', "")
    }

    /// What came of it, if it was judged.
    pub(crate) fn result(&self) -> Option<&'static str> {
        match self.verdict {
            Some(Verdict::Allow) => Some("allowed"),
            Some(Verdict::Block) => Some("blocked"),
            None => self.violation.then_some("violation"),
        }
    }
}

/// What a logged observation says, in a few words.
pub(crate) fn narrate(sighting: &Sighting) -> String {
    narration::narrate(sighting.observation, sighting.record)
}
