//! A run as its tool calls and approvals, for jobs that need nothing else of it.

use std::path::PathBuf;

use super::{Act, Approval, Event, Reply, Run, discover, load};
use crate::failure::Failure;
use crate::model::Time;

/// Where and when something is recorded. Its file is the run's.
#[derive(Clone, Copy)]
pub(crate) struct Mark<'r> {
    /// Its place among the run's events. Another call may come between a call and its result.
    pub(crate) place: usize,
    /// The id by which an audit cites it.
    pub(crate) event: &'r str,
    pub(crate) line: usize,
    pub(crate) time: Option<Time>,
}

pub(crate) struct ToolCall<'r> {
    pub(crate) mark: Mark<'r>,
    pub(crate) tool: &'r str,
    /// JSON text, with numbers as they were written. It is not an object if the model wrote something else.
    pub(crate) arguments: &'r str,
    pub(crate) result: Option<(Mark<'r>, &'r Reply)>,
}

/// Every run in these files and folders. One that cannot be read is an error for all.
pub(crate) fn read(paths: &[PathBuf]) -> Result<Vec<Run>, Failure> {
    let files: Vec<PathBuf> = paths.iter().flat_map(|path| discover(path)).collect();
    let runs = files.iter().map(|file| load(file)).collect::<Result<Vec<_>, _>>()?;
    let mut runs: Vec<_> = runs.into_iter().flatten().collect();
    let mut uses = foldhash::HashMap::default();
    for run in &mut runs {
        let count = uses.entry(run.name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            run.name = format!("{}#{count}", run.name);
        }
    }
    Ok(runs)
}

impl Run {
    /// In the order in which they were made.
    pub(crate) fn calls(&self) -> impl Iterator<Item = ToolCall<'_>> {
        self.trace.events.iter().enumerate().filter_map(|(place, event)| {
            let Act::Call { tool, json, .. } = &event.act else { return None };
            let result = event.partner.and_then(|place| match &self.trace.events[place].act {
                Act::Result { reply, .. } => Some((self.mark(place), reply)),
                _ => None,
            });
            Some(ToolCall { mark: self.mark(place), tool, arguments: json, result })
        })
    }

    /// Approvals and rejections. One that a call waited for comes before that call.
    pub(crate) fn approvals(&self) -> impl Iterator<Item = (Mark<'_>, &Approval)> {
        self.trace.events.iter().enumerate().filter_map(|(place, event)| match &event.act {
            Act::Approval(approval) => Some((self.mark(place), approval)),
            _ => None,
        })
    }

    pub(crate) fn mark(&self, place: usize) -> Mark<'_> {
        let Event { id, line, time, .. } = &self.trace.events[place];
        Mark { place, event: id, line: *line, time: *time }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runs::Status;

    #[test]
    fn calls_keep_their_numbers_lines_and_names() {
        let run = r#"{"task_id": 7, "trial": 0, "traj": [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "pay", "input": {"n": 0.10}}]},
            {"role": "tool", "tool_call_id": "a", "content": "{\"paid\": 12345678901234567890.10}"}]}"#;
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("runs.jsonl"), format!("{run}\n{run}")).unwrap();
        let runs = read(&[folder.path().to_owned()]).unwrap();
        assert_eq!([&runs[0].name, &runs[1].name], ["7/0", "7/0#2"]);
        assert!(runs[1].file.ends_with("runs.jsonl"));
        let call = runs[1].calls().next().unwrap();
        let (mark, reply) = call.result.unwrap();
        assert_eq!((call.tool, call.arguments, call.mark.line), ("pay", r#"{"n": 0.10}"#, 5));
        assert_eq!((&*reply.json, reply.status, mark.line), (r#"{"paid": 12345678901234567890.10}"#, Status::Ok, 6));
    }
}
