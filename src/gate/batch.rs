//! The observations that share one commit, while the store's lock is held.

use super::answer::Answer;
use super::ledger::{Judged, Ledger, unreadable};
use super::refusal::Refusal;
use super::store::{LogRow, Store, StoreError};
use super::submission::{self, Submission};
use super::tokens::Token;
use crate::Observation;
use crate::model::Time;

pub(super) struct Batch<'b> {
    pub(super) ledger: &'b mut Ledger,
    pub(super) store: &'b mut dyn Store,
    /// In the ledger, and not yet in the store.
    pub(super) rows: Vec<LogRow>,
}

impl Batch<'_> {
    /// A refusal concerns this observation alone. An error of the store ends the batch.
    pub(super) fn add(
        &mut self,
        submission: &mut Submission,
        token: Option<&Token>,
        time: Time,
    ) -> Result<Result<Answer, Refusal>, StoreError> {
        let mut answer = match self.ledger.judge(submission, token, time) {
            Ok(Judged::New(row, answer)) => {
                self.rows.push(row);
                answer
            }
            Ok(Judged::Repeat(position)) => Answer::repeat(self.row(position)?.records),
            Err(refusal) => return Ok(Err(refusal)),
        };
        answer.warnings.splice(..0, submission.warnings.drain(..));
        Ok(Ok(answer))
    }

    /// The observation that this actor sent with this id, with the id and the time that it was sent with.
    pub(super) fn sent_as(&mut self, id: &str, actor: &str) -> Result<Option<Observation>, StoreError> {
        let Some(position) = self.ledger.callers.position_of(self.ledger.engine.view(), id, actor) else {
            return Ok(None);
        };
        submission::as_sent(&self.row(position)?.line, id).map(Some).map_err(|cause| unreadable(position, cause))
    }

    fn row(&mut self, position: u64) -> Result<LogRow, StoreError> {
        if let Some(row) = self.rows.iter().find(|row| row.position == position) {
            return Ok(row.clone());
        }
        self.store.rows(position - 1, position)?.pop().ok_or_else(|| unreadable(position, "it is missing"))
    }
}
