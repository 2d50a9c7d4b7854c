//! A recorded agent run: its trace, and the state before and after.

mod calls;
mod chat;
mod folder;
pub(crate) mod json;
mod native;
mod node;
mod reply;
pub(crate) mod scalars;
mod snapshot;
pub(crate) mod source;
mod spans;
pub(crate) mod task;
mod trace;
mod trajectory;

use std::path::PathBuf;

pub(crate) use calls::{Mark, ToolCall, read};
pub(crate) use folder::{discover, load, own_name};
pub(crate) use snapshot::{Collection, Moment, Record, Snapshot};
pub(crate) use trace::{Act, Approval, Asked, Decision, Event, Reply, Status, Trace, spells_tool};

pub(crate) struct Run {
    /// The folder's or file's own name, and which run of the file this is.
    pub(crate) case_id: String,
    /// The same, with its path.
    pub(crate) path: String,
    /// What the file calls it, such as a benchmark's `task_id/trial`, or else the `case_id`.
    pub(crate) name: String,
    /// The file that holds its trace.
    pub(crate) file: PathBuf,
    pub(crate) trace: Trace,
    /// The initial and the final one.
    snapshots: [Option<Snapshot>; 2],
}

impl Run {
    pub(crate) fn snapshot(&self, moment: Moment) -> Option<&Snapshot> {
        self.snapshots[moment as usize].as_ref()
    }

    pub(crate) fn collection(&self, moment: Moment, name: &str) -> Option<&Collection> {
        self.snapshot(moment)?.collections.get(name)
    }

    /// The collection before and after, if both snapshots have it.
    pub(crate) fn both(&self, name: &str) -> Option<(&Collection, &Collection)> {
        self.collection(Moment::Initial, name).zip(self.collection(Moment::Final, name))
    }
}
