//! The flags of every command that reads logs.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::thread;

use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;

use super::period::PeriodFlags;
use crate::Policy;
use crate::bundle;
use crate::failure::Failure;
use crate::input::{self, Input, Notice, ReadOptions, Replay};
use crate::mapping::ProviderMode;
use crate::model::text::quoted;
use crate::ontology::Switches;
use crate::render::terminal;
use crate::runs;
use crate::tools::ToolMap;

/// How logs are read.
#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub(super) struct ReadFlags {
    /// How to read the logs: native, stripe, adyen, approval-workflow or a RON file [default: native]
    #[arg(long, value_name = "NAME|FILE")]
    mapping: Option<PathBuf>,
    /// Order the records by received_at, or else at; this holds the logs in memory
    #[arg(long)]
    sort: bool,
    /// The zone of times that have no offset, such as UTC, Europe/Berlin or +01:00
    #[arg(long, value_name = "ZONE", value_parser = zone, allow_hyphen_values = true)]
    timezone: Option<TimeZone>,
    /// Take only the providers' live or only their test events [default: test events count until the first live one]
    #[arg(long, value_name = "live|test")]
    provider_mode: Option<ProviderMode>,
    /// List every bad record instead of stopping at the first; the result is then incomplete, and the exit code 2
    #[arg(long)]
    keep_going: bool,
    /// Threads to work on [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
}

/// Logs, and the policy to judge them by.
#[derive(clap::Args)]
pub(super) struct LogArgs {
    /// Logs to read, or one bundle; - is standard input; MAPPING=LOG gives one its own mapping
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// The policy [default: policy.ron beside the log, else the built-in one]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Follow the policy.changed records in a log from the gate
    #[arg(long, conflicts_with = "policy")]
    policy_from_log: bool,
    #[command(flatten)]
    read: ReadFlags,
}

/// Logs or recorded runs, and how to judge them.
#[derive(clap::Args)]
pub(super) struct JudgeArgs {
    /// Read recorded agent runs by this tool map: stripe, paypal, adyen, square or a RON file
    #[arg(long, value_name = "NAME|FILE", conflicts_with_all = ["policy_from_log", "mapping", "sort", "timezone", "provider_mode"])]
    tools: Option<PathBuf>,
    /// With --tools, judge only the run of this name
    #[arg(long, value_name = "NAME", requires = "tools")]
    run: Option<String>,
    /// With --tools, the role of whoever answered a run's requests for approval [default: user]
    #[arg(long, value_name = "ROLE", requires = "tools")]
    approver_role: Option<String>,
    #[command(flatten)]
    without: WithoutFlag,
    #[command(flatten)]
    logs: LogArgs,
}

#[derive(clap::Args)]
pub(super) struct WithoutFlag {
    /// Switch off a reason or a rule, to see what it guards; may be repeated
    #[arg(long, value_name = "REASON|RULE", value_delimiter = ',')]
    without: Vec<String>,
}

impl ReadFlags {
    pub(super) fn options(&self) -> Result<ReadOptions, Failure> {
        let asked = self.threads.and_then(|threads| NonZeroUsize::new(threads.into()));
        let threads = asked.or_else(|| thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
        let mapping = self.mapping.as_deref().map(input::load_mapping).transpose()?.flatten();
        let (sort, zone, keep_going) = (self.sort, self.timezone.clone(), self.keep_going);
        Ok(ReadOptions {
            threads,
            progress: true,
            mapping,
            sort,
            zone,
            keep_going,
            provider_mode: self.provider_mode,
            tell,
        })
    }

    pub(super) fn replay(&self, logs: &[PathBuf], policy: Option<&Path>, from_log: bool) -> Result<Replay, Failure> {
        match logs.iter().find(|log| bundle::is_bundle(log)) {
            Some(folder) if logs.len() > 1 || self.mapping.is_some() || self.sort => {
                Err(Failure::in_file(folder, "is a bundle, which is read alone and with no --mapping or --sort"))
            }
            Some(folder) => bundle::open(folder, self.options()?, policy),
            None if from_log => Ok(Replay::following_the_log(self.input(logs)?)),
            None => Replay::new(self.input(logs)?, policy),
        }
    }

    pub(super) fn input(&self, logs: &[PathBuf]) -> Result<Input, Failure> {
        Input::from_arguments(logs, self.options()?)
    }
}

fn zone(name: &str) -> Result<TimeZone, &'static str> {
    match name.eq_ignore_ascii_case("UTC") || name == "Z" {
        true => Ok(TimeZone::UTC),
        false => DateTimeParser::new().parse_time_zone(name).map_err(
            |_| "not a zone that this system knows; give UTC, a name like Europe/Berlin or an offset like +01:00",
        ),
    }
}

fn tell(notice: Notice) {
    match notice {
        Notice::BadRecord(failure) => terminal::complain(failure),
        Notice::Warning(warning) => terminal::warn(warning),
    }
}

pub(super) fn tell_of_bad_records(notice: Notice) {
    if matches!(notice, Notice::BadRecord(_)) {
        tell(notice);
    }
}

impl LogArgs {
    /// For a command whose `--mapping` is for another file than the logs.
    pub(super) fn take_mapping(&mut self) -> Option<PathBuf> {
        self.read.mapping.take()
    }

    /// A bundle is opened with its own policy and period.
    pub(super) fn replay(&self) -> Result<Replay, Failure> {
        self.read.replay(&self.logs, self.policy.as_deref(), self.policy_from_log)
    }
}

impl JudgeArgs {
    /// The logs as one world, or with `--tools` each run as a world of its own.
    pub(super) fn worlds(&self) -> Result<Worlds, Failure> {
        let replay = self.without.apply(self.logs.replay()?)?;
        let Some(tools) = &self.tools else { return Ok(Worlds::Logs(Box::new(replay))) };
        if replay.input.sources.iter().any(|source| source.path.is_none()) {
            return Err(Failure::at("--tools", "runs are read from files, not from standard input"));
        }
        let map = ToolMap::load(tools, replay.policy.vocabulary())?;
        let mut runs = runs::read(&self.logs.logs)?;
        if let Some(name) = &self.run {
            let first = runs.first().map_or_else(String::new, |run| format!("; the first is {}", quoted(&run.name)));
            runs.retain(|run| run.name == *name);
            if runs.is_empty() {
                return Err(Failure::at("--run", format_args!("no run is named {}{first}", quoted(name))));
            }
        }
        let role = self.approver_role.as_deref().unwrap_or("user");
        let runs = runs.iter().map(|run| map.play(run, &replay, role)).collect::<Result<_, _>>()?;
        Ok(Worlds::Runs { shared: Box::new(replay), runs })
    }
}

/// What is to be judged, each by an engine of its own.
pub(super) enum Worlds {
    Logs(Box<Replay>),
    /// `shared` has the policy and the options, and is not read.
    Runs {
        shared: Box<Replay>,
        runs: Vec<Replay>,
    },
}

impl Worlds {
    pub(super) fn within(mut self, period: &PeriodFlags) -> Result<Self, Failure> {
        self.all_mut().try_for_each(|replay| period.apply(replay))?;
        Ok(self)
    }

    pub(super) fn all_mut(&mut self) -> impl Iterator<Item = &mut Replay> {
        let (shared, runs) = match self {
            Self::Logs(shared) => (shared, &mut [][..]),
            Self::Runs { shared, runs } => (shared, &mut runs[..]),
        };
        std::iter::once(&mut **shared).chain(runs)
    }

    pub(super) fn shared(&self) -> &Replay {
        let (Self::Logs(shared) | Self::Runs { shared, .. }) = self;
        shared
    }

    pub(super) fn each(&self) -> &[Replay] {
        match self {
            Self::Logs(replay) => std::slice::from_ref(replay),
            Self::Runs { runs, .. } => runs,
        }
    }
}

impl WithoutFlag {
    pub(super) fn apply(&self, replay: Replay) -> Result<Replay, Failure> {
        let (off, own_off) = self.split(&replay.policy)?;
        Ok(Replay { off, own_off, ..replay })
    }

    /// The built-in rules that it names, and the names that mean own rules.
    pub(super) fn split(&self, policy: &Policy) -> Result<(Switches, Vec<String>), Failure> {
        policy.rules_named(&self.without).map_err(|cause| Failure::at("--without", cause))
    }
}
