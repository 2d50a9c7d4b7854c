//! Reads logs: streams them in chunks, parses on several threads, and hands over observations in order.
//!
//! Bytes are decoded (`decode`), cut into records (`cut`), parsed or mapped (`chunk`, on `workers`),
//! put in order (`log`) and merged (`merge`). A [`Replay`] gives them to an engine, under the policy that applies.

mod chunk;
mod cut;
mod decode;
mod entry;
mod joins;
mod log;
mod merge;
mod modes;
mod period;
mod policy_file;
#[cfg(test)]
mod properties;
mod replay;
mod report;
mod run_log;
mod source;
mod stages;
mod text_file;
mod times;
mod workers;
mod years;

use std::io;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use cut::Table;
pub(crate) use entry::Upcoming;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jiff::tz::TimeZone;
pub(crate) use period::{LogClock, Period};
pub(crate) use policy_file::{POLICY_FILE, PolicyOrigin, choose_policy, load_policy};
pub(crate) use replay::Replay;
pub(crate) use report::ReadReport;
pub(crate) use run_log::{RunEntry, RunLog};
pub(crate) use source::{Source, first_text, load_mapping};
pub(crate) use text_file::read_text;

use crate::failure::Failure;
use crate::mapping::{Mapping, ProviderMode};
use crate::model::{Time, Vocabulary};
use crate::{Error, Observation};

/// The logs that a command reads, and how.
#[derive(Clone)]
pub(crate) struct Input {
    pub(crate) sources: Vec<Source>,
    pub(crate) options: ReadOptions,
    /// What the policy that will judge the logs declares.
    pub(crate) vocabulary: Arc<Vocabulary>,
    /// A recorded run, which is then read in place of the one source.
    run: Option<Arc<RunLog>>,
    /// What is read in place of the sources, which then only give their names.
    feed: Option<Arc<dyn Feed>>,
    /// Whether the command is much slower than a replay, so that a short log needs a progress bar too.
    pub(crate) is_slow: bool,
    /// If not, as for a file that is only compared, its order is of no concern and it may give no observation.
    pub(crate) is_judged: bool,
    /// A command may read its logs more than once, but tells of their faults once.
    was_read: Arc<AtomicBool>,
}

#[derive(Clone)]
pub(crate) struct ReadOptions {
    pub(crate) threads: NonZeroUsize,
    /// Show a progress bar, if standard error is a terminal.
    pub(crate) progress: bool,
    /// For each log that names none of its own. `None` is the native format.
    pub(crate) mapping: Option<Arc<Mapping>>,
    pub(crate) sort: bool,
    /// For times that have no offset.
    pub(crate) zone: Option<TimeZone>,
    pub(crate) keep_going: bool,
    /// With none, a provider's test events count until its first live one.
    pub(crate) provider_mode: Option<ProviderMode>,
    pub(crate) tell: fn(Notice),
}

/// Observations that were read once and stored with their sources, as in a bundle.
pub(crate) trait Feed: Send + Sync {
    fn observations(&self) -> u64;

    /// It advances the bar by one for each observation.
    fn read(
        &self,
        input: &Input,
        progress: &ProgressBar,
        each: &mut dyn FnMut(&Item) -> Result<(), Stop>,
    ) -> Result<ReadReport, Failure>;
}

/// What the user should hear of, whatever the command prints.
pub(crate) enum Notice<'n> {
    /// It was passed over, since the options say to keep going.
    BadRecord(&'n Failure),
    Warning(&'n str),
}

/// One observation, with where it came from.
pub(crate) struct Item<'r> {
    pub(crate) observation: &'r Observation,
    /// Its place in [`Input::sources`].
    pub(crate) source: usize,
    /// The line on which its record starts.
    pub(crate) line: u64,
    /// A text, and where the record is in it. To cut it out means to read it, which is often not needed.
    pub(crate) record: (&'r str, Range<usize>),
    /// The mapping and the entry of it that made the observation. None if the record is native JSON.
    pub(crate) mapped_by: Option<(&'r str, &'r str)>,
    pub(crate) received_at: Option<Time>,
    /// Whether the next item must come from a pipe, and so may be long in coming: a time to flush output.
    pub(crate) before_wait: bool,
    /// What is likely to come next.
    pub(crate) upcoming: Upcoming<'r>,
}

/// Why the consumer of an item could not take it.
pub(crate) enum Stop {
    /// The fault is the item's, and the reader adds its place.
    Refused(Error),
    Failed(Failure),
}

impl<'r> Item<'r> {
    /// The record as it was written.
    pub(crate) fn record(&self) -> &'r str {
        &self.record.0[self.record.1.clone()]
    }
}

impl Input {
    /// `-` is standard input.
    pub(crate) fn new(paths: &[PathBuf], options: ReadOptions) -> Self {
        let logs: Vec<_> = paths.iter().map(|path| (path.clone(), options.mapping.clone())).collect();
        Self::of(source::named(logs), options)
    }

    fn of(sources: Vec<Source>, options: ReadOptions) -> Self {
        let (vocabulary, was_read) = Default::default();
        Self { sources, options, vocabulary, run: None, feed: None, is_slow: false, is_judged: true, was_read }
    }

    /// `names` are those of the logs that the feed at `path` was made from.
    pub(crate) fn fed(path: &Path, names: Vec<String>, options: ReadOptions, feed: Arc<dyn Feed>) -> Self {
        let source = |name| Source { path: Some(path.to_owned()), name, mapping: None, header: Arc::default() };
        Self { feed: Some(feed), ..Self::of(names.into_iter().map(source).collect(), options) }
    }

    pub(crate) fn is_fed(&self) -> bool {
        self.feed.is_some()
    }

    /// From a command line, where `MAPPING=LOG` gives a log its own mapping.
    pub(crate) fn from_arguments(arguments: &[PathBuf], options: ReadOptions) -> Result<Self, Failure> {
        let logs = arguments.iter().map(|argument| source::split(argument, options.mapping.as_ref()));
        let sources = source::named(logs.collect::<Result<_, _>>()?);
        if sources.iter().filter(|source| source.path.is_none()).count() > 1 {
            return Err(Failure::new("standard input (-) can be read only once"));
        }
        Ok(Self::of(sources, options))
    }

    /// The name and the text of each mapping in use, other than the native one.
    pub(crate) fn mappings(&self) -> Vec<(&str, &str)> {
        let mut distinct = Vec::new();
        for mapping in self.sources.iter().filter_map(|source| source.mapping.as_deref()) {
            let pair = (mapping.name.as_str(), mapping.text.as_str());
            distinct.extend((!distinct.contains(&pair)).then_some(pair));
        }
        distinct
    }

    /// Gives `each` every observation in the order of the log. It stops at the first fault, unless it is to keep going.
    pub(crate) fn read(&self, mut each: impl FnMut(&Item) -> Result<(), Stop>) -> Result<ReadReport, Failure> {
        let (progress, is_first) = (self.progress_bar(), !self.was_read.swap(true, Ordering::Relaxed));
        let tell = |notice: Notice| {
            if is_first {
                progress.suspend(|| (self.options.tell)(notice));
            }
        };
        let report = match (&self.run, &self.feed) {
            (Some(run), _) => run.read(self, &tell, &mut each),
            (_, Some(feed)) => feed.read(self, &progress, &mut each),
            _ => merge::read(self, &progress, &tell, each),
        };
        progress.finish_and_clear();
        report.inspect(|report| report.warnings.iter().for_each(|warning| tell(Notice::Warning(warning))))
    }

    fn progress_bar(&self) -> ProgressBar {
        let share = if self.is_slow { 16 } else { 1 };
        if let Some(feed) = &self.feed {
            return self.options.bar(
                feed.observations(),
                50_000 / share,
                "{wide_bar} {human_pos} of {human_len} observations",
            );
        }
        let total = self.sources.iter().map(Source::size).sum::<Option<u64>>().filter(|_| self.run.is_none());
        self.options.bar(total.unwrap_or(0), (8 << 20) / share, "{wide_bar} {bytes} of {total_bytes}")
    }
}

impl ReadOptions {
    pub(crate) fn progress_of_writing(&self, observations: usize) -> ProgressBar {
        self.bar(observations as u64, 3_000, "{wide_bar} {human_pos} of {human_len} observations written")
    }

    fn bar(&self, total: u64, worth_showing: u64, template: &str) -> ProgressBar {
        match ProgressStyle::with_template(template) {
            Ok(style) if self.progress && total > worth_showing => {
                ProgressBar::new(total).with_style(style).with_finish(ProgressFinish::AndClear)
            }
            _ => ProgressBar::hidden(),
        }
    }
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            threads: NonZeroUsize::MIN,
            progress: false,
            mapping: None,
            sort: false,
            zone: None,
            keep_going: false,
            provider_mode: None,
            tell: |_| {},
        }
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
