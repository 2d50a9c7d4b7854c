//! A recorded agent run: its trace, and the state before and after.

mod chat;
mod folder;
mod native;
mod snapshot;
mod trace;
mod trajectory;

pub(super) use folder::{discover, load, own_name};
pub(super) use snapshot::{Collection, Moment, Record, Snapshot};
pub(super) use trace::{Act, Approval, Decision, Event, Status, Trace, spells_tool};

use super::json;
use crate::audit::rules::sorts::Change;

pub(super) struct Run {
    /// The folder's or file's own name, and which run of the file this is.
    pub(super) case_id: String,
    /// The same, with its path.
    pub(super) path: String,
    pub(super) trace: Trace,
    /// The initial and the final one.
    snapshots: [Option<Snapshot>; 2],
}

impl Run {
    pub(super) fn snapshot(&self, moment: Moment) -> Option<&Snapshot> {
        self.snapshots[moment as usize].as_ref()
    }

    pub(super) fn collection(&self, moment: Moment, name: &str) -> Option<&Collection> {
        self.snapshot(moment)?.collections.get(name)
    }

    /// The collection before and after, if both snapshots have it.
    pub(super) fn both(&self, name: &str) -> Option<(&Collection, &Collection)> {
        self.collection(Moment::Initial, name).zip(self.collection(Moment::Final, name))
    }

    /// Each record that differs between the snapshots, as it was last seen. A missing collection counts as empty.
    pub(super) fn changes<'r>(&'r self, name: &str) -> impl Iterator<Item = (Change, &'r Record)> + use<'r> {
        let [before, after] = Moment::BOTH.map(|moment| self.collection(moment, name));
        let records = |collection: Option<&'r Collection>| collection.into_iter().flat_map(|found| &found.records);
        let kept = records(after).filter_map(move |record| match before.and_then(|old| old.get(record.id())) {
            None => Some((Change::Added, record)),
            Some(old) => (!json::same_objects(&old.fields, &record.fields)).then_some((Change::Modified, record)),
        });
        let removed = records(before).filter(move |record| after.and_then(|new| new.get(record.id())).is_none());
        kept.chain(removed.map(|record| (Change::Removed, record)))
    }
}
