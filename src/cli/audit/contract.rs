//! `countersign contract check` and `countersign contract draft`.

use std::io::{self, Write};
use std::path::PathBuf;

use crate::audit::contract::Contract;
use crate::audit::contract::draft::{self, Draft};
use crate::audit::contract::lint::{self, Flag};
use crate::cli::{Exit, Format};
use crate::failure::Failure;
use crate::model::text::counted;
use crate::render::json_lines;
use crate::render::terminal::{self, CAUTION, Safe, complain, notice, remark};
use crate::runs::task::{Task, Tools};

#[derive(clap::Subcommand)]
pub(in crate::cli) enum Command {
    /// Validate a contract, and flag ids and amounts that its task never mentions
    Check(CheckArgs),
    /// Have your own model write a contract from a task, and print it if it is valid
    Draft(DraftArgs),
}

#[derive(clap::Args)]
pub(in crate::cli) struct CheckArgs {
    /// The contract
    #[arg(value_name = "FILE")]
    contract: PathBuf,
    /// The task: a task.json, or its instruction as plain text
    #[arg(long, value_name = "FILE")]
    task: Option<PathBuf>,
    /// The agent's tools, to flag tools and arguments that do not exist
    #[arg(long, value_name = "FILE")]
    tools: Option<PathBuf>,
    /// text is for people; json is one object
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(clap::Args)]
pub(in crate::cli) struct DraftArgs {
    /// The task: a task.json, or its instruction as plain text
    #[arg(long, value_name = "FILE")]
    task: PathBuf,
    /// The agent's tools: a tool registry, or an OpenAI or Anthropic array of tools
    #[arg(long, value_name = "FILE")]
    tools: PathBuf,
    /// A shell command that reads a prompt on its input and writes the model's answer
    #[arg(long, value_name = "COMMAND")]
    with: String,
}

impl Command {
    pub(super) fn run(self) -> Result<Exit, Failure> {
        match self {
            Self::Check(args) => check(&args),
            Self::Draft(args) => draft(&args),
        }
    }
}

fn check(args: &CheckArgs) -> Result<Exit, Failure> {
    let contract = Contract::read(&args.contract)?;
    let task = args.task.as_deref().map(Task::read).transpose()?;
    let tools = args.tools.as_deref().map(Tools::read).transpose()?;
    let flags = lint::flags(&contract, task.as_ref(), tools.as_ref());
    if let Some(stated) = &contract.stale_hash {
        let (stated, hash) = (Safe(stated), &contract.hash);
        remark(format_args!(
            "{CAUTION}note{CAUTION:#}: the wrapper's contractHash is {stated}, but the contract's is {hash}"
        ));
    }
    Exit::found_if(!flags.is_empty()).after(match args.format {
        Format::Text => check_text(&mut terminal::styled_output(), args, &contract, &flags),
        Format::Json => {
            let (mut out, record) =
                (terminal::plain_output(), serde_json::json!({"contractHash": contract.hash, "flags": flags}));
            json_lines::write_line(&mut out, &record).and_then(|()| out.flush())
        }
    })
}

fn check_text(out: &mut impl Write, args: &CheckArgs, contract: &Contract, flags: &[Flag]) -> io::Result<()> {
    let ((requirements, assertions), name) = (contract.size(), Safe(args.contract.display()));
    writeln!(out, "{name} is valid: {}, {}", counted(requirements, "requirement"), counted(assertions, "assertion"))?;
    for flag in flags {
        writeln!(out, "{CAUTION}flag{CAUTION:#} {}", Safe(flag))?;
    }
    if args.task.is_some() && flags.is_empty() {
        writeln!(out, "The task mentions each of its ids and amounts.")?;
    }
    out.flush()
}

fn draft(args: &DraftArgs) -> Result<Exit, Failure> {
    let (task, tools) = (Task::read(&args.task)?, Tools::read(&args.tools)?);
    let retrying = |errors: &[String]| {
        remark("The first answer had errors, so the model is being asked once more:");
        errors.iter().for_each(|error| remark(format_args!("  {}", Safe(error))));
    };
    match draft::draft(&task, &tools, &args.with, retrying)? {
        Draft::Sound(contract) => {
            let mut out = terminal::plain_output();
            Exit::Fine.after(writeln!(out, "{:#}", contract.json()).and_then(|()| out.flush()))
        }
        Draft::Flagged(contract, flags) => {
            // On standard error, so that it is neither lost nor taken for a sound contract.
            format!("{:#}", contract.json()).lines().for_each(notice);
            flags.iter().for_each(complain);
            Ok(Exit::Found)
        }
        Draft::Invalid(failure) => Err(Failure::at("no valid contract after two tries", failure)),
    }
}
