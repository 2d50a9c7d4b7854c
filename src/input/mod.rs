//! Reads logs: streams them in chunks, parses on several threads, and hands over observations in order.

mod chunks;
mod text_file;

use std::fs::File;
use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressStyle};
pub(crate) use text_file::read_text;

use crate::failure::Failure;
use crate::{Error, Observation};

/// The logs that a command reads, and how.
#[derive(Clone)]
pub(crate) struct Input {
    pub(crate) sources: Vec<Source>,
    pub(crate) options: ReadOptions,
}

#[derive(Clone)]
pub(crate) struct Source {
    /// None for standard input.
    pub(crate) path: Option<PathBuf>,
    /// The FILE of `FILE:LINE` ids: the file's name, or its path if another source has that name.
    pub(crate) name: String,
}

#[derive(Clone)]
pub(crate) struct ReadOptions {
    pub(crate) threads: NonZeroUsize,
    /// Show a progress bar, if standard error is a terminal.
    pub(crate) progress: bool,
}

/// One observation, with where it came from.
pub(crate) struct Item<'r> {
    pub(crate) observation: &'r Observation,
    /// Its place in [`Input::sources`].
    pub(crate) source: usize,
    /// The line on which its record starts.
    pub(crate) line: u64,
    /// The record as it was written.
    pub(crate) record: &'r str,
    /// The mapping and the entry of it that made the observation. None if the record is native JSON.
    pub(crate) mapped_by: Option<(&'r str, &'r str)>,
}

/// Why the consumer of an item could not take it.
pub(crate) enum Stop {
    /// The fault is the item's, and the reader adds its place.
    Refused(Error),
    Failed(Failure),
}

/// What the reader has to say once it is done. It serializes into replay's summary.
#[derive(Default, serde::Serialize)]
pub(crate) struct ReadReport {
    /// Whether bad records were passed over, which makes the exit code 2.
    pub(crate) incomplete: bool,
    #[serde(skip)]
    pub(crate) warnings: Vec<String>,
}

impl Input {
    /// `-` is standard input.
    pub(crate) fn new(paths: &[PathBuf], options: ReadOptions) -> Self {
        let source = |path: &PathBuf| {
            if path == Path::new("-") {
                return Source { path: None, name: "stdin".to_owned() };
            }
            let is_unique = paths.iter().all(|other| other == path || other.file_name() != path.file_name());
            let name = path.file_name().filter(|_| is_unique).unwrap_or(path.as_os_str());
            Source { path: Some(path.clone()), name: name.to_string_lossy().into_owned() }
        };
        Self { sources: paths.iter().map(source).collect(), options }
    }

    /// The name and the text of each mapping in use, other than the native one.
    pub(crate) fn mappings(&self) -> Vec<(&str, &str)> {
        Vec::new()
    }

    /// Gives `each` every observation in the order of the log, and stops at the first fault.
    pub(crate) fn read(&self, mut each: impl FnMut(&Item) -> Result<(), Stop>) -> Result<ReadReport, Failure> {
        let progress = self.progress_bar();
        for (index, source) in self.sources.iter().enumerate() {
            let place = |line| format!("{}:{line}", source.place());
            for chunk in chunks::parse(source.open()?, &source.name, self.options.threads) {
                let chunk = chunk.map_err(|cause| Failure::at(source.place(), cause))?;
                for (line, record, observation) in chunk.records() {
                    let observation = observation.map_err(|error| Failure::at(place(line), error))?;
                    match each(&Item { observation, source: index, line, record, mapped_by: None }) {
                        Ok(()) => {}
                        Err(Stop::Refused(error)) => return Err(Failure::at(place(line), error)),
                        Err(Stop::Failed(failure)) => return Err(failure),
                    }
                }
                progress.inc(chunk.bytes());
            }
        }
        Ok(ReadReport::default())
    }

    fn progress_bar(&self) -> ProgressBar {
        const WORTH_SHOWING: u64 = 8 << 20;
        let sizes = self.sources.iter().map(|source| Some(source.path.as_ref()?.metadata().ok()?.len()));
        match (sizes.sum::<Option<u64>>(), ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}")) {
            (Some(total), Ok(style)) if self.options.progress && total > WORTH_SHOWING => {
                ProgressBar::new(total).with_style(style).with_finish(indicatif::ProgressFinish::AndClear)
            }
            _ => ProgressBar::hidden(),
        }
    }
}

impl Source {
    /// How errors name it.
    pub(crate) fn place(&self) -> String {
        self.path.as_ref().map_or_else(|| self.name.clone(), |path| path.display().to_string())
    }

    fn open(&self) -> Result<Box<dyn Read + Send>, Failure> {
        match &self.path {
            Some(path) => Ok(Box::new(File::open(path).map_err(|cause| Failure::in_file(path, cause))?)),
            None => Ok(Box::new(io::stdin())),
        }
    }
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self { threads: NonZeroUsize::MIN, progress: false }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.into())
    }
}
