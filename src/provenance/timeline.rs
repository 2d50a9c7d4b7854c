//! Observations told as events, for people.

use serde::Serialize;

use super::ObservationLog;
use crate::Verdict;
use crate::ontology::sorts::Obs;
use crate::render::narration;

#[derive(Serialize)]
pub(crate) struct TimelineEntry {
    pub(crate) observation: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) at: Option<String>,
    pub(crate) kind: String,
    pub(crate) message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) violation: bool,
    pub(crate) file: String,
    pub(crate) line: u64,
}

impl TimelineEntry {
    pub(crate) fn of(log: &ObservationLog, observation: Obs) -> Self {
        let (line, sourced) = (&log[observation], log.sourced(observation));
        Self {
            observation: line.observation.id().to_owned(),
            at: line.observation.at().map(|at| at.to_string()),
            kind: line.observation.kind_name().to_owned(),
            message: narration::narrate(sourced.observation, sourced.record),
            verdict: line.verdict,
            violation: line.violates,
            file: sourced.file.to_owned(),
            line: sourced.line,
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
