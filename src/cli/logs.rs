//! The flags of every command that reads logs.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::thread;

use crate::failure::Failure;
use crate::input::{Input, ReadOptions};
use crate::ontology::Switches;
use crate::replay::Replay;

/// How logs are read.
#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub(super) struct ReadFlags {
    /// Threads to work on [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    threads: Option<u16>,
}

/// Logs, and the policy to judge them by.
#[derive(clap::Args)]
pub(super) struct LogArgs {
    /// Logs to read; - is standard input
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
        Ok(ReadOptions { threads, progress: true })
    }

    pub(super) fn input(&self, logs: &[PathBuf]) -> Result<Input, Failure> {
        Ok(Input::new(logs, self.options()?))
    }
}

impl LogArgs {
    pub(super) fn replay(&self) -> Result<Replay, Failure> {
        let input = self.read.input(&self.logs)?;
        match self.policy_from_log {
            true => Ok(Replay::following_the_log(input)),
            false => Replay::new(input, self.policy.as_deref()),
        }
    }
}

impl WithoutFlag {
    pub(super) fn switches(&self) -> Result<Switches, Failure> {
        Switches::without(&self.without).map_err(|cause| Failure::at("--without", cause))
    }
}
