//! What differs between a run's snapshots.

use super::rules::sorts::Change;
use crate::runs::{Collection, Moment, Record, Run, json};

/// Each record that differs between the snapshots, as it was last seen. A missing collection counts as empty.
pub(super) fn changes<'r>(run: &'r Run, name: &str) -> impl Iterator<Item = (Change, &'r Record)> + use<'r> {
    let [before, after] = Moment::BOTH.map(|moment| run.collection(moment, name));
    let records = |collection: Option<&'r Collection>| collection.into_iter().flat_map(|found| &found.records);
    let kept = records(after).filter_map(move |record| match before.and_then(|old| old.get(record.id())) {
        None => Some((Change::Added, record)),
        Some(old) => (!json::same_objects(&old.fields, &record.fields)).then_some((Change::Modified, record)),
    });
    let removed = records(before).filter(move |record| after.and_then(|new| new.get(record.id())).is_none());
    kept.chain(removed.map(|record| (Change::Removed, record)))
}
