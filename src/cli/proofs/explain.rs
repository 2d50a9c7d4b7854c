//! `countersign explain`.

use std::io::Write;

use crate::cli::Exit;
use crate::cli::logs::JudgeArgs;
use crate::failure::Failure;
use crate::model::text::quoted;
use crate::provenance::{Explainer, Topic, diagram, explanation_text as text, read_whole};
use crate::render::{json_lines, terminal};
use crate::replay::json;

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
    judged: JudgeArgs,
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
    let worlds = args.judged.worlds()?;
    let id = args.observation.as_ref().or(args.ticket.as_ref()).cloned().unwrap_or_default();
    let noun = if args.observation.is_some() { "observation" } else { "ticket" };
    let mut found = Vec::new();
    for replay in worlds.each() {
        let topic = if args.observation.is_some() { Topic::Observation(id.clone()) } else { Topic::Ticket(id.clone()) };
        let mut explainer = Explainer::new(replay.engine(), topic);
        read_whole(&replay.input, |sourced| Ok(explainer.observe(sourced)?))?;
        found.extend(explainer.finish().map(|explanation| (replay.input.run_name(), explanation)));
    }
    let fault = |cause| Failure::at(format_args!("--{noun}"), cause);
    if found.len() > 1 {
        let runs: Vec<_> = found.iter().filter_map(|(run, _)| *run).take(20).collect();
        return Err(fault(format!("several runs have {}; choose one with --run: {}", quoted(&id), runs.join(", "))));
    }
    let missing = format!("the log has no {noun} {}; `countersign replay` lists the payouts and tickets", quoted(&id));
    let (run, explanation) = found.pop().ok_or_else(|| fault(missing))?;
    let mut out = terminal::output(args.format == Format::Text);
    let warning = text::warning(&explanation.without);
    let printed = match args.format {
        Format::Text => run
            .iter()
            .try_for_each(|run| writeln!(out, "Run {}", terminal::Safe(run)))
            .and_then(|()| text::write(&mut out, &explanation)),
        Format::Json => match run {
            Some(run) => json::of_run(&mut out, run, &explanation),
            None => json_lines::write_line(&mut out, &explanation),
        },
        Format::Dot => diagram::dot(&mut out, &explanation.graph, warning.as_deref()),
        Format::Mermaid => diagram::mermaid(&mut out, &explanation.graph, warning.as_deref()),
    };
    Exit::found_if(explanation.has_violation()).after(printed.and_then(|()| out.flush()))
}
