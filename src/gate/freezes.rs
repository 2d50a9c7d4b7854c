//! Freezes and resumes payouts from the command line. Each is a line of the log, so it outlasts every restart.

use serde_json::json;

use super::refusal::Refusal;
use super::store::StoreError;
use super::submission::Submission;
use super::writer::Writer;
use crate::model::Kind;

/// No token's name has a colon.
const OPERATOR_ACTOR: &str = "gate:operator";

impl Writer {
    /// The requester of each freeze in force. None stands for all payouts.
    pub(crate) fn freezes(&self) -> Vec<Option<String>> {
        self.ledger.engine.view().freezes()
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
            Ok(batch.add(&mut submission, None, time)?.map_err(Refusal::into_failure)?.warnings)
        })
    }
}
