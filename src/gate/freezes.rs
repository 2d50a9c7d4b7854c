//! Freezes and resumes payouts from the command line. Each is a line of the log, so it outlasts every restart.

use std::collections::BTreeSet;

use serde_json::json;

use super::refusal::Refusal;
use super::store::StoreError;
use super::submission::Submission;
use super::writer::Writer;
use crate::model::Kind;
use crate::model::text::{folded, nearest, quoted};

/// The actor of a freeze from the command line. No token can pass for it, as no token's name has a colon.
const OPERATOR_ACTOR: &str = "gate:operator";

impl Writer {
    /// The requester of each freeze in force. None stands for all payouts.
    pub(crate) fn freezes(&self) -> Vec<Option<String>> {
        self.ledger.engine.view().freezes()
    }

    /// A warning if no refund was asked for under this name, as a misspelt freeze stops nothing.
    pub(crate) fn warning_if_unknown(&self, requester: &str) -> Option<String> {
        let (view, name) = (self.ledger.engine.view(), folded(requester));
        let versions = view.tickets().flat_map(|ticket| view.versions(ticket));
        let known: BTreeSet<_> = versions.map(|version| view.name(version.terms.requester)).collect();
        if known.iter().any(|known| folded(known) == name) {
            return None;
        }
        let guess =
            nearest(&name, known.iter().map(String::as_str)).map(|it| format!("; the nearest name is {}", quoted(it)));
        Some(format!(
            "no refund in the log has the requester {}, so this freeze stops nothing so far{}",
            quoted(requester),
            guess.unwrap_or_default()
        ))
    }

    /// States `payouts.frozen` or `payouts.resumed`, and gives the answer's warnings.
    pub(crate) fn state_freeze(
        &mut self,
        kind: Kind,
        requester: Option<&str>,
        reason: Option<&str>,
    ) -> Result<Vec<String>, StoreError> {
        let stated = [("requester", requester), ("reason", reason)].into_iter();
        let payload: serde_json::Map<_, _> =
            stated.filter_map(|(key, text)| Some((key.into(), text?.into()))).collect();
        self.transact(|batch, time| {
            let sent = json!({"id": batch.ledger.free_id(kind.name()), "kind": kind.name(), "payload": payload});
            let mut submission =
                Submission::from_json(&sent.to_string(), Some(OPERATOR_ACTOR)).map_err(StoreError::failed)?;
            Ok(batch.add(&mut submission, None, time)?.map_err(Refusal::into_store_error)?.warnings)
        })
    }
}
