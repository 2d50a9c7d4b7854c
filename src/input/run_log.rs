//! The observations of one recorded run, as a source of [`Input`].

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::{Input, Item, Notice, ReadReport, Stop, source};
use crate::failure::Failure;
use crate::{Error, Observation};

/// What a tool map made of a run.
#[derive(Default)]
pub(crate) struct RunLog {
    pub(crate) name: String,
    /// The tool map's name.
    pub(crate) map: String,
    pub(crate) entries: Vec<RunEntry>,
    /// The calls that the map refuses or does not list, by tool.
    pub(crate) unmatched: BTreeMap<String, u64>,
    pub(crate) warnings: Vec<String>,
}

pub(crate) struct RunEntry {
    pub(crate) observation: Result<Observation, Error>,
    /// The observation in the native format.
    pub(crate) record: String,
    pub(crate) tool: String,
    /// The line of the call, result or approval that it was made from.
    pub(crate) line: u64,
}

impl Input {
    /// An input with the same options that reads only this run.
    pub(crate) fn of_run(&self, file: &Path, run: RunLog) -> Self {
        Self {
            sources: source::named(vec![(file.to_owned(), None)]),
            run: Some(Arc::new(run)),
            was_read: Arc::default(),
            ..self.clone()
        }
    }

    /// None for logs.
    pub(crate) fn run_name(&self) -> Option<&str> {
        self.run.as_ref().map(|run| run.name.as_str())
    }
}

impl RunLog {
    pub(super) fn read(
        &self,
        input: &Input,
        tell: &dyn Fn(Notice),
        each: &mut dyn FnMut(&Item) -> Result<(), Stop>,
    ) -> Result<ReadReport, Failure> {
        let mut report = ReadReport::default();
        for RunEntry { observation, record, tool, line } in &self.entries {
            let mapped_by = Some((self.map.as_str(), tool.as_str()));
            let taken = observation.as_ref().map_err(|error| Stop::Refused(error.clone())).and_then(|observation| {
                each(&Item {
                    observation,
                    source: 0,
                    line: *line,
                    record: (record, 0..record.len()),
                    mapped_by,
                    received_at: None,
                    before_wait: false,
                    upcoming: Default::default(),
                })
            });
            match taken {
                Ok(()) => {}
                Err(Stop::Failed(failure)) => return Err(failure),
                Err(Stop::Refused(error)) => {
                    let place = format!("{}:{line}: run {}, {tool}", input.sources[0].place(), self.name);
                    let failure = Failure::at(place, error);
                    if !input.options.keep_going {
                        return Err(failure);
                    }
                    tell(Notice::BadRecord(&failure));
                    report.bad_records += 1;
                }
            }
        }
        report.incomplete = report.bad_records > 0;
        report.unmatched.clone_from(&self.unmatched);
        report.warnings.clone_from(&self.warnings);
        Ok(report)
    }
}
