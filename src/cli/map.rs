//! `countersign map`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use serde::Serialize;

use super::Exit;
use super::logs::ReadFlags;
use crate::Observation;
use crate::failure::Failure;
use crate::input::load_policy;
use crate::mapping::Mapping;
use crate::model::text::counted;
use crate::render::json_lines;
use crate::render::terminal::{self, BAD};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Print a log as native observations, to see what its mapping makes of it
    Map(Args),
}

#[derive(clap::Args)]
pub(super) struct Args {
    /// Logs to read; - is standard input; MAPPING=LOG gives one its own mapping
    #[arg(required_unless_present = "show", value_name = "LOG")]
    logs: Vec<PathBuf>,
    /// Print a built-in mapping instead, to copy and change
    #[arg(long, value_name = "NAME", conflicts_with = "logs", value_parser = PossibleValuesParser::new(Mapping::built_in_names()))]
    show: Option<String>,
    /// A policy whose rules declare kinds or fields that the logs have
    #[arg(long, value_name = "FILE", conflicts_with = "show")]
    policy: Option<PathBuf>,
    #[command(flatten)]
    read: ReadFlags,
}

#[derive(Serialize)]
struct Line<'o> {
    #[serde(flatten)]
    observation: &'o Observation,
    #[serde(skip_serializing_if = "Option::is_none")]
    received_at: Option<String>,
}

impl Command {
    pub(super) fn run(self) -> Result<Exit, Failure> {
        let Self::Map(args) = self;
        match args.show.as_deref().and_then(Mapping::built_in) {
            Some(mapping) => Exit::Fine.after(io::stdout().write_all(mapping.text.as_bytes())),
            None => map(&args),
        }
    }
}

fn map(args: &Args) -> Result<Exit, Failure> {
    let (mut input, mut out) = (args.read.input(&args.logs)?, terminal::plain_output());
    if let Some(policy) = &args.policy {
        input.vocabulary = load_policy(policy)?.vocabulary().clone();
    }
    // A bar would be drawn across the observations.
    input.options.progress &= !io::stdout().is_terminal();
    let read = input.read(|item| {
        let line = Line { observation: item.observation, received_at: item.received_at.map(|time| time.to_string()) };
        json_lines::write_line(&mut out, &line)?;
        Ok(if item.before_wait { out.flush() } else { Ok(()) }?)
    })?;
    let printed = out.flush();
    read.ignored_sentences().for_each(terminal::notice);
    if read.incomplete {
        terminal::remark(format_args!(
            "{BAD}INCOMPLETE{BAD:#}: {} passed over",
            counted(read.bad_records, "bad record")
        ));
    }
    if read.incomplete { Exit::BadInput } else { Exit::Fine }.after(printed)
}
