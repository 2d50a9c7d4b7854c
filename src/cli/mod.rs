//! The command line: it parses, calls and prints. Not part of the library's API.

mod audit;
mod check;
mod completions;
mod counterexample;
mod dev;
mod diff;
mod finance;
#[cfg(feature = "gate")]
mod gate;
mod init;
mod logs;
mod map;
#[cfg(feature = "mcp")]
mod mcp;
mod output_file;
mod period;
mod proofs;
mod replay;
mod rules;
mod schema;
mod verify;

use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};

use crate::failure::Failure;
use crate::render::terminal;

const EXIT_CODES: &str = "Exit codes:
  0  nothing wrong; a blocked payout is not an error
  1  a violation, a failed fixture, a counterexample, a difference, a FAIL or a bad bundle
  2  bad input or usage
  3  NEEDS_REVIEW";

/// Guards refunds and payouts made by AI agents and people
#[derive(Parser)]
#[command(name = "countersign", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Judge every payout in a log, and say where each ticket stands
    Replay(replay::Args),
    /// Replay fixtures and compare them with their expected results
    Verify(verify::Args),
    /// Validate a policy, say what it enforces, and warn of likely mistakes
    Check(check::Args),
    /// Search a policy for a log in which an allowed payout breaks an invariant or a claim
    Counterexample(counterexample::Args),
    /// Show which verdicts differ between two policies
    Diff(diff::Args),
    /// Watch a policy, its rules and its fixtures, and check them on each save
    Dev(dev::Args),
    /// List the rules and their strata
    Rules(rules::Args),
    /// Write a policy and fixtures to start from
    Init(init::Args),
    #[command(flatten)]
    Proofs(proofs::Command),
    #[command(flatten)]
    Finance(finance::Command),
    #[command(flatten)]
    Map(map::Command),
    #[command(flatten)]
    Audit(audit::Command),
    #[cfg(feature = "gate")]
    #[command(flatten)]
    Gate(gate::Command),
    /// Guard an MCP server: ask the gate before each tool call that pays
    #[cfg(feature = "mcp")]
    Mcp(mcp::Args),
    /// Print the JSON Schema of observations, output records or contracts
    Schema(schema::Args),
    /// Print a script that completes commands and flags in your shell
    Completions(completions::Args),
}

/// How a command ended, as its exit code.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Fine = 0,
    /// A violation, a failed expectation, a counterexample, a difference, a FAIL or a bad bundle.
    Found = 1,
    BadInput = 2,
    NeedsReview = 3,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum TestFormat {
    #[default]
    Text,
    Json,
    Junit,
}

impl Exit {
    fn found_if(found: bool) -> Self {
        if found { Self::Found } else { Self::Fine }
    }

    /// This exit code, even if the reader of the output left before its end.
    fn after(self, printed: std::io::Result<()>) -> Result<Self, Failure> {
        match printed.map_err(Failure::from) {
            Ok(()) | Err(Failure::ClosedPipe) => Ok(self),
            Err(failure) => Err(failure),
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Replay(args) => replay::run(&args),
        Command::Verify(args) => verify::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Counterexample(args) => counterexample::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Dev(args) => dev::run(&args),
        Command::Rules(args) => rules::run(&args),
        Command::Init(args) => init::run(&args),
        Command::Proofs(command) => command.run(),
        Command::Finance(command) => command.run(),
        Command::Map(command) => command.run(),
        Command::Audit(command) => command.run(),
        #[cfg(feature = "gate")]
        Command::Gate(command) => command.run(),
        #[cfg(feature = "mcp")]
        Command::Mcp(args) => mcp::run(args),
        Command::Schema(args) => schema::run(&args),
        Command::Completions(args) => completions::run(&args),
    };
    let exit = match result {
        Ok(exit) => exit,
        Err(Failure::ClosedPipe) => Exit::Fine,
        Err(failure) => {
            terminal::complain_in_full(&failure);
            Exit::BadInput
        }
    };
    ExitCode::from(exit as u8)
}
