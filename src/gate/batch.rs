//! The observations that share one commit, while the store's lock is held.

use super::answer::{Answer, Answers};
use super::ledger::{Judged, Ledger, unreadable};
use super::refusal::Refusal;
use super::store::{LogRow, Store, StoreError};
use super::submission::{self, IMPORT_ACTOR, Submission};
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
        let answer = match self.ledger.judge(submission, token, time) {
            Ok(Judged::New(row, answer)) => {
                self.rows.push(row);
                answer
            }
            Ok(Judged::Repeat(position)) => Answer::repeat(self.row(position)?.records),
            Err(refusal) => return Ok(Err(refusal)),
        };
        Ok(Ok(answer.with_warnings_of(submission)))
    }

    /// Adds them in order, and stops at the first that is refused: it may be the hold that the next should meet.
    pub(super) fn add_all(
        &mut self,
        submissions: Vec<Submission>,
        token: Option<&Token>,
        time: Time,
    ) -> Result<Answers, StoreError> {
        let mut answers = Answers::default();
        for mut submission in submissions {
            match self.add(&mut submission, token, time)? {
                Ok(answer) => answers.taken.push(answer),
                Err(refusal) => return Ok(Answers { refusal: Some(refusal), ..answers }),
            }
        }
        Ok(answers)
    }

    /// The answer that [`Batch::add`] would give, but never `proceed`. It changes nothing, and so needs no lock.
    pub(super) fn check(
        &mut self,
        submission: &mut Submission,
        token: Option<&Token>,
        time: Time,
    ) -> Result<Result<Answer, Refusal>, StoreError> {
        let answer = match self.ledger.admit(submission, token, time) {
            Ok(Some(position)) => Ok(Answer::repeat(self.row(position)?.records)),
            Ok(None) => {
                submission.stamp(self.ledger.now());
                let outcome = self.ledger.engine.check(&submission.observation).map_err(Refusal::from);
                outcome.map(|outcome| Answer { verdict: None, ..Answer::first(&outcome) })
            }
            Err(refusal) => Err(refusal),
        };
        Ok(answer.map(|answer| answer.with_warnings_of(submission)))
    }

    /// The observation that this actor sent with this id, or else that an import brought, with the id and the time
    /// that it was sent with.
    pub(super) fn sent_as(&mut self, id: &str, actor: &str) -> Result<Option<Observation>, StoreError> {
        let position_of = |actor| self.ledger.callers.position_of(self.ledger.engine.view(), id, actor);
        let Some(position) = position_of(actor).or_else(|| position_of(IMPORT_ACTOR)) else { return Ok(None) };
        submission::as_sent(&self.row(position)?.line, id).map(Some).map_err(|cause| unreadable(position, cause))
    }

    fn row(&mut self, position: u64) -> Result<LogRow, StoreError> {
        if let Some(row) = self.rows.iter().find(|row| row.position == position) {
            return Ok(row.clone());
        }
        self.store.rows(position - 1, position)?.pop().ok_or_else(|| unreadable(position, "it is missing"))
    }
}
