//! The commands that audit agent runs.

mod contract;

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use super::{Exit, TestFormat};
use crate::audit::Auditor;
use crate::audit::Grade;
use crate::audit::contract::Contract;
use crate::audit::report::Report;
use crate::failure::Failure;
use crate::model::Vocabulary;
use crate::render::terminal::{self, complain, remark};
use crate::tools::ToolMap;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Decide whether a recorded agent run met its contract
    Audit(Args),
    /// Check or draft a contract for agent runs
    #[command(subcommand)]
    Contract(contract::Command),
}

#[derive(clap::Args)]
pub(super) struct Args {
    /// A run's folder, a folder of runs, or a trajectory file
    #[arg(value_name = "RUN_DIR", required = true)]
    runs: Vec<PathBuf>,
    /// The contract: compiled (version 1 or 2) or gold, bare or wrapped
    #[arg(long, value_name = "FILE")]
    contract: PathBuf,
    /// Also take as refunds the calls that pay by this tool map: stripe, paypal, adyen, square or a RON file
    #[arg(long, value_name = "NAME|FILE")]
    tools: Option<PathBuf>,
    /// Judge only what the contract asserts, and leave out the findings
    #[arg(long)]
    contract_only: bool,
    /// text is for people; json is one line a run; junit is for CI systems
    #[arg(long, value_enum, default_value_t)]
    format: TestFormat,
    /// Also write a page that shows the proof of each verdict
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl Command {
    pub(super) fn run(self) -> Result<Exit, Failure> {
        match self {
            Self::Audit(args) => audit(&args),
            Self::Contract(command) => command.run(),
        }
    }
}

fn audit(args: &Args) -> Result<Exit, Failure> {
    let tools = args.tools.as_deref().map(|name| ToolMap::load(name, Vocabulary::OPEN)).transpose()?;
    let auditor = Auditor::new(Contract::read(&args.contract)?, tools, !args.contract_only);
    let (report, written) = match &args.html {
        None => (auditor.audit(&args.runs), Ok(())),
        Some(path) => {
            let (report, page) = auditor.audit_with_page(&args.runs);
            (report, fs::write(path, page).map_err(|cause| Failure::in_file(path, cause)))
        }
    };
    let mut out = terminal::output(args.format == TestFormat::Text);
    let printed = match args.format {
        TestFormat::Text => report.text(&mut out),
        TestFormat::Json => report.json(&mut out),
        TestFormat::Junit => report.junit(&mut out),
    };
    let printed = printed.and_then(|()| out.flush());
    auditor.warnings().iter().for_each(terminal::warn);
    report.errors().for_each(complain);
    if args.format != TestFormat::Text && report.0.len() > 1 {
        remark(report.summary());
    }
    written.and(exit(&report).after(printed))
}

/// The gravest of the runs' own exit codes.
fn exit(report: &Report) -> Exit {
    if report.errors().next().is_some() {
        Exit::BadInput
    } else if report.count(Grade::Fail) > 0 {
        Exit::Found
    } else if report.count(Grade::Review) > 0 {
        Exit::NeedsReview
    } else {
        Exit::Fine
    }
}
