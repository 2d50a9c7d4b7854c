//! `countersign verify`.

use std::io::Write;
use std::path::PathBuf;

use super::logs::ReadFlags;
use super::{Exit, TestFormat};
use crate::failure::Failure;
use crate::report::terminal;
use crate::report::verification::Verification;
use crate::verify::{self, Finding};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Logs, or folders to search for them
    #[arg(value_name = "PATH", default_value = "fixtures")]
    paths: Vec<PathBuf>,
    /// The policy [default: policy.ron beside each log, else the built-in one]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Write each expected file from what the log gives now
    #[arg(long)]
    bless: bool,
    /// text is for people; json is JSON Lines; junit is for CI systems
    #[arg(long, value_enum, default_value_t)]
    format: TestFormat,
    #[command(flatten)]
    read: ReadFlags,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let (options, policy) = (args.read.options()?, args.policy.as_deref());
    let fixtures = verify::discover(&args.paths)?;
    let findings: Vec<_> =
        fixtures.iter().map(|fixture| (fixture, fixture.check(policy, &options, args.bless))).collect();
    let report = Verification { findings };
    let exit = match report.findings.iter().any(|(_, finding)| matches!(finding, Finding::Unreadable(_))) {
        true => Exit::BadInput,
        false => Exit::found_if(!report.passed()),
    };
    let mut out: Box<dyn Write> = match args.format {
        TestFormat::Text => Box::new(terminal::styled_output()),
        TestFormat::Json | TestFormat::Junit => Box::new(terminal::plain_output()),
    };
    let printed = match args.format {
        TestFormat::Text => report.text(&mut out),
        TestFormat::Json => report.json(&mut out),
        TestFormat::Junit => report.junit(&mut out),
    };
    exit.after(printed.and_then(|()| out.flush()))
}
