//! Replays the log as it is beside the log as it would be, to find the rows to change and to be sure that no verdict does.

use std::collections::BTreeMap;

use super::scrub::Scrubber;
use crate::gate::answer::Answer;
use crate::gate::ledger::{each_recorded, empty_engine, unreadable};
use crate::gate::store::{LogRow, Store, StoreError, Tip};
use crate::gate::submission;
use crate::model::Kind;
use crate::{Outcome, Reason, Record};

#[derive(Default)]
pub(super) struct Plan {
    /// The new records of each row that changes, by its position.
    pub(super) records: BTreeMap<u64, String>,
    /// The rows that will still have the id or an address.
    pub(super) leftovers: Vec<u64>,
    pub(super) changes_a_policy: bool,
    /// The first row that would be judged otherwise. The rest of the plan is then not made.
    pub(super) first_difference: Option<u64>,
}

impl Plan {
    pub(super) fn make(scrubber: Scrubber, store: &mut dyn Store, end: Tip) -> Result<Self, StoreError> {
        let (mut plan, mut before, mut after) = (Self::default(), empty_engine(), empty_engine());
        each_recorded(store, Tip::default(), end, |row, observation, _| {
            if plan.first_difference.is_some() {
                return Ok(());
            }
            let line = scrubber.line(&row.line, observation).map_err(|cause| unreadable(row.position, cause))?;
            let old = before.observe(observation).map_err(|cause| unreadable(row.position, cause))?;
            let new = match &line {
                Some(line) => submission::read(line).and_then(|scrubbed| after.observe(&scrubbed)),
                None => after.observe(observation),
            };
            let Some(new) = new.ok().filter(|new| findings(new) == findings(&old)) else {
                plan.first_difference = Some(row.position);
                return Ok(());
            };
            let records = records_of(row, line.is_some(), [&old, &new], scrubber);
            let subject = scrubber.subject;
            let tells = |json: &&String| {
                subject.is_told_by_json(json) || (subject.name.is_searchable() && subject.name.is_in(json))
            };
            if [line.as_ref().unwrap_or(&row.line), &records].iter().any(tells) {
                plan.leftovers.push(row.position);
            }
            if line.is_some() || records != row.records {
                plan.changes_a_policy |= observation.kind() == Kind::PolicyChanged;
                plan.records.insert(row.position, records);
            }
            Ok(())
        })?;
        Ok(plan)
    }
}

/// All of an outcome that is not a name or a sentence.
fn findings(outcome: &Outcome) -> (bool, bool, Vec<&'static str>) {
    let watched = outcome.decision().into_iter().flat_map(|decision| decision.watched());
    let reasons = outcome.records().iter().flat_map(Record::reasons).chain(watched);
    (outcome.is_redelivery(), outcome.proceed(), reasons.map(Reason::name).collect())
}

/// A sentence can name the customer on someone else's line too, as an own rule's may.
fn records_of(row: &LogRow, is_changed: bool, outcomes: [&Outcome; 2], scrubber: Scrubber) -> String {
    if row.records == "[]" {
        return row.records.clone();
    }
    match outcomes.map(|outcome| Answer::first(outcome).records) {
        [old, new] if old == row.records => new,
        [old, new] if old != new || (is_changed && scrubber.subject.is_told_by_json(&row.records)) => {
            scrubber.records(&row.records)
        }
        _ => row.records.clone(),
    }
}
