//! `countersign explain`.

use std::io::Write;

use crate::cli::Exit;
use crate::cli::logs::{LogArgs, WithoutFlag};
use crate::failure::Failure;
use crate::model::text::quoted;
use crate::provenance::{Explainer, Topic, diagram, explanation_text as text};
use crate::render::{json_lines, terminal};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("topic").required(true))]
pub(in crate::cli) struct Args {
    /// The payout request, or other observation, to explain
    #[arg(long, value_name = "ID", group = "topic")]
    observation: Option<String>,
    /// The ticket to explain, from its opening to its status now
    #[arg(long, value_name = "ID", group = "topic")]
    ticket: Option<String>,
    /// text is for people; json is one object; dot and mermaid draw the proof
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    without: WithoutFlag,
    #[command(flatten)]
    logs: LogArgs,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Dot,
    Mermaid,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let replay = args.without.apply(args.logs.replay()?)?;
    let id = args.observation.as_ref().or(args.ticket.as_ref()).cloned().unwrap_or_default();
    let (noun, topic) = match args.observation {
        Some(_) => ("observation", Topic::Observation(id.clone())),
        None => ("ticket", Topic::Ticket(id.clone())),
    };
    let mut explainer = Explainer::new(replay.engine(), topic);
    super::read_all(&replay.input, |sourced| explainer.observe(sourced))?;
    let missing = format!("the log has no {noun} {}; `countersign replay` lists the payouts and tickets", quoted(&id));
    let explanation = explainer.finish().ok_or_else(|| Failure::at(format_args!("--{noun}"), missing))?;
    let mut out = terminal::output(args.format == Format::Text);
    let warning = text::warning(&explanation.without);
    let printed = match args.format {
        Format::Text => text::write(&mut out, &explanation),
        Format::Json => json_lines::write_line(&mut out, &explanation),
        Format::Dot => diagram::dot(&mut out, &explanation.graph, warning.as_deref()),
        Format::Mermaid => diagram::mermaid(&mut out, &explanation.graph, warning.as_deref()),
    };
    Exit::found_if(explanation.has_violation()).after(printed.and_then(|()| out.flush()))
}
