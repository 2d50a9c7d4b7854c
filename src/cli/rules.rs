//! `countersign rules`.

use std::io::{self, Write};

use super::{Exit, Format};
use crate::failure::Failure;
use crate::ontology::{Purpose, Rule, RuleId, Switches};
use crate::render::json_lines;
use crate::render::terminal::{self, FAINT, HEADING};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Show only these reasons or rules, with their Datalog
    #[arg(value_name = "REASON|RULE")]
    names: Vec<String>,
    /// text is for people; json is one line a rule
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let named = Switches::without(&args.names).map_err(Failure::new)?;
    let chosen = RuleId::all().filter(|rule| args.names.is_empty() || named.is_off(*rule));
    let mut rules: Vec<_> = chosen.map(RuleId::get).collect();
    rules.sort_by_key(|rule| (rule.program != "payout", rule.program, stratum(rule)));
    Exit::Fine.after(match args.format {
        Format::Text => text(&mut terminal::styled_output(), &rules, !args.names.is_empty()),
        Format::Json => json(&mut terminal::plain_output(), &rules),
    })
}

fn stratum(rule: &Rule) -> usize {
    rule.head.get().stratum
}

fn text(out: &mut impl Write, rules: &[&Rule], with_source: bool) -> io::Result<()> {
    for group in rules.chunk_by(|one, other| (one.program, stratum(one)) == (other.program, stratum(other))) {
        writeln!(out, "{HEADING}Program {}, stratum {}{HEADING:#}", group[0].program, stratum(group[0]))?;
        for rule in group {
            let gives = match rule.head.get().purpose {
                Purpose::Reason { invariant, name, .. } => format!("  reason {name} of {invariant}"),
                Purpose::Status(name) => format!("  status {name}"),
                Purpose::Intent(name) => format!("  intent {name}"),
                Purpose::Alert(name) => format!("  alert {name}"),
                _ => String::new(),
            };
            writeln!(
                out,
                "  {}{FAINT}{gives}  {}:{}{FAINT:#}\n      {}",
                rule.name, rule.file, rule.line, rule.sentence
            )?;
            rule.text.lines().filter(|_| with_source).try_for_each(|line| writeln!(out, "      | {line}"))?;
        }
    }
    out.flush()
}

fn json(out: &mut impl Write, rules: &[&Rule]) -> io::Result<()> {
    for rule in rules {
        let record = serde_json::json!({
            "rule": rule.name, "program": rule.program, "stratum": stratum(rule), "gives": rule.head.get().purpose.name(),
            "sentence": rule.sentence, "text": rule.text, "file": rule.file, "line": rule.line,
        });
        json_lines::write_line(out, &record)?;
    }
    out.flush()
}
