//! The answer to "why?". It serializes to `explain --format json`.

use serde::Serialize;

use super::guards::Guard;
use super::near_miss::NearMiss;
use super::remedy::Remedy;
use super::timeline::TimelineEntry;
use super::{Graph, NodeId};
use crate::{Alert, Reason, Record, Verdict};

#[derive(Default, Serialize)]
#[serde(tag = "type", rename = "explanation")]
pub(crate) struct Explanation {
    /// None if a whole ticket is explained.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) observation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ticket: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) attempt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) status: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) intents: Option<Vec<&'static str>>,
    /// Why it is blocked, waits, or is a violation.
    pub(crate) reasons: Vec<Reason>,
    /// The `watch` rules that held on the request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) watched: Vec<Reason>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) alerts: Vec<Alert>,
    /// The decisions and violations, as `replay` prints them.
    pub(crate) records: Vec<Record>,
    pub(crate) guards: Vec<Guard>,
    pub(crate) near_misses: Vec<NearMiss>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) remedy: Option<Remedy>,
    /// The ids of the source observations, in the order of the log, without the one explained.
    pub(crate) evidence: Vec<String>,
    pub(crate) timeline: Vec<TimelineEntry>,
    /// The name of the policy in force.
    pub(crate) policy: String,
    /// The rules that were switched off.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) without: Vec<String>,
    /// What it leaves out, if it was made from an excerpt of a long log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) abridged: Option<String>,
    pub(crate) graph: Graph,
    /// The conclusion in `graph`.
    #[serde(skip)]
    pub(crate) root: NodeId,
    /// The conclusion of each of a ticket's judgements.
    #[serde(skip)]
    pub(crate) judged: Vec<NodeId>,
}

impl Explanation {
    pub(crate) fn has_violation(&self) -> bool {
        self.records.iter().any(|record| matches!(record, Record::Violation(_)))
    }
}
