//! The policies that a store has had, and what a new one would have made of its recent requests.

use std::collections::VecDeque;

use serde_json::Value;

use super::ledger::{POLICY_ACTOR, each_recorded, unreadable};
use super::refusal::Refusal;
use super::store::{Location, LogReader, LogRow, StoreError, Tip};
use super::submission;
use super::writer::Writer;
use crate::model::{Kind, Time};
use crate::{Decision, Engine, Policy, Record};

pub(crate) struct PolicyChange {
    /// Its line in the log.
    pub(crate) line: u64,
    pub(crate) at: Time,
    pub(crate) policy: Policy,
}

/// How a policy would have judged the last requests, each on what had really happened before it.
pub(crate) struct Preview {
    pub(crate) requests: usize,
    /// For each verdict that differs: the decision that was served, and the policy's.
    pub(crate) differences: Vec<(Value, Decision)>,
}

/// Oldest first, so the last is in force. It checks the whole log on the way.
pub(crate) fn policy_history(location: &Location) -> Result<Vec<PolicyChange>, StoreError> {
    let mut store = location.connect()?;
    let (tip, mut changes) = (store.head()?.tip, Vec::new());
    for page in LogReader::new(&mut *store, Tip::default(), tip) {
        for LogRow { position, line, .. } in page?.iter().filter(|row| submission::actor(&row.line) == POLICY_ACTOR) {
            let change = submission::read(line).map_err(|cause| unreadable(*position, cause))?;
            let policy = Policy::from_change(&change).map_err(|cause| unreadable(*position, cause))?;
            changes.push(PolicyChange { line: *position, at: change.at().unwrap_or_default(), policy });
        }
    }
    Ok(changes)
}

impl Writer {
    pub(crate) fn preview(&self, policy: &Policy, last: usize) -> Result<Preview, StoreError> {
        let (mut engine, mut recent) = (Engine::new(policy.clone()).taking_unfit_observations(), VecDeque::new());
        each_recorded(&mut *self.location.connect()?, Tip::default(), self.ledger.tip, |row, observation, served| {
            let unreadable = |cause| unreadable(row.position, cause);
            if served.is_some()
                && let Some(Record::Decision(decision)) = engine.rehearse(observation).map_err(unreadable)?.pop()
            {
                let was = || serde_json::from_str::<Value>(&row.records).unwrap_or_default()[0].take();
                recent.push_back((served != Some(decision.verdict())).then(|| (was(), decision)));
                recent.drain(..recent.len().saturating_sub(last));
            }
            match observation.kind() {
                Kind::PolicyChanged => Ok(()),
                _ => engine.restore(observation, served).map(drop).map_err(unreadable),
            }
        })?;
        Ok(Preview { requests: recent.len(), differences: recent.into_iter().flatten().collect() })
    }

    /// Puts the policy in force, unless someone else has changed it since this writer last looked.
    pub(crate) fn replace_policy(&mut self, policy: &Policy) -> Result<(), StoreError> {
        let seen = self.ledger.engine.policy().clone();
        self.transact(|batch, time| {
            if !batch.ledger.engine.policy().is_same_as(&seen) {
                return Err(StoreError::failed(
                    "the policy was changed meanwhile, so nothing was done; run this again",
                ));
            }
            batch.rows.extend(batch.ledger.change_policy(policy, time).map_err(Refusal::into_store_error)?);
            Ok(())
        })
    }
}
