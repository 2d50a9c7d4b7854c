//! What the gate answers once an observation is in the log.

use super::refusal::Refusal;
use super::submission::Submission;
use crate::{Decision, Outcome, Verdict};

pub(super) struct Answer {
    /// A JSON array.
    pub(super) records: String,
    pub(super) replayed: bool,
    /// Only a first answer has one, so only a first answer can say `proceed`.
    pub(super) verdict: Option<Verdict>,
    pub(super) violations: u64,
    pub(super) warnings: Vec<String>,
}

/// What became of several observations that were sent together.
#[derive(Default)]
pub(super) struct Answers {
    pub(super) taken: Vec<Answer>,
    /// Why the next was not taken. Those after it were not tried.
    pub(super) refusal: Option<Refusal>,
}

impl Answer {
    pub(super) fn first(outcome: &Outcome) -> Self {
        Self {
            records: serde_json::to_string(outcome.records()).expect("records have only text keys"),
            replayed: false,
            verdict: outcome.decision().map(Decision::verdict),
            violations: outcome.violations().count() as u64,
            warnings: outcome.warnings().map(str::to_owned).collect(),
        }
    }

    pub(super) fn repeat(records: String) -> Self {
        Self { records, replayed: true, verdict: None, violations: 0, warnings: Vec::new() }
    }

    pub(super) fn with_warnings_of(mut self, submission: &mut Submission) -> Self {
        self.warnings.splice(..0, submission.warnings.drain(..));
        self
    }

    pub(super) fn proceed(&self) -> bool {
        self.verdict == Some(Verdict::Allow)
    }
}
