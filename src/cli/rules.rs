//! `countersign rules`.

#[cfg(feature = "gate")]
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use super::{Exit, Format};
use crate::composition::{self, Composition, Powers};
use crate::failure::Failure;
use crate::input::{POLICY_FILE, choose_policy};
use crate::ontology::{Purpose, Rule, RuleId};
use crate::own_rules::{OWN_RULES, OwnRules};
use crate::render::json_lines;
use crate::render::terminal::{self, FAINT, HEADING, Safe};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Show only these reasons or rules, with their Datalog
    #[arg(value_name = "REASON|RULE")]
    names: Vec<String>,
    /// The policy whose own rules to show too [default: policy.ron, if it is here]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Show which reasons each kind of observation can raise, and which it can lift
    #[arg(long, conflicts_with = "names")]
    composition: bool,
    /// With --composition, do so for each token of this store too, by its policy unless --policy is given
    #[cfg(feature = "gate")]
    #[arg(long, value_name = "FILE|URL", requires = "composition")]
    store: Option<OsString>,
    /// text is for people; json is one line for each rule, kind or token
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    #[cfg(feature = "gate")]
    if let Some(store) = &args.store {
        let (composition, tokens) = super::gate::composition_of_store(store, args.policy.as_deref())?;
        return Exit::Fine.after(write_composition(&composition, Some(&tokens), args.format));
    }
    let (policy, _) = choose_policy(args.policy.as_deref(), [POLICY_FILE.into()])?;
    if args.composition {
        return Exit::Fine.after(write_composition(&Composition::of(&policy), None, args.format));
    }
    let (named, _) = policy.rules_named(&args.names).map_err(Failure::new)?;
    let chosen = RuleId::all().filter(|rule| args.names.is_empty() || named.is_off(*rule));
    let mut rules: Vec<_> = chosen.map(RuleId::get).collect();
    rules.sort_by_key(|rule| (rule.program != "payout", rule.program, stratum(rule)));
    let out = &mut terminal::output(args.format == Format::Text);
    let printed = match args.format {
        Format::Text => text(out, &rules, !args.names.is_empty()),
        Format::Json => json(out, &rules),
    };
    Exit::Fine.after(printed.and_then(|()| policy.rules.iter().try_for_each(|own| own_rules(out, own, args))))
}

fn write_composition(composition: &Composition, tokens: Option<&[Powers]>, format: Format) -> io::Result<()> {
    let out = &mut terminal::output(format == Format::Text);
    if format == Format::Text {
        return composition::write_text(out, composition, tokens);
    }
    composition.kinds().try_for_each(|kind| json_lines::write_line(out, &kind))?;
    tokens.unwrap_or_default().iter().try_for_each(|token| json_lines::write_line(out, token))?;
    out.flush()
}

fn own_rules(out: &mut impl Write, rules: &OwnRules, args: &Args) -> io::Result<()> {
    let named: Vec<_> = args.names.iter().flat_map(|name| rules.clauses_meant_by(name)).collect();
    let chosen = (0..rules.clause_count()).filter(|number| args.names.is_empty() || named.contains(number));
    for (shown, number) in chosen.enumerate() {
        let (clause, head, sentence) = (rules.clause(number), rules.head_of(number), rules.in_words(number));
        let (keyword, place) = (head.map_or("helper", |head| head.kind.keyword()), &clause.location);
        if args.format == Format::Json {
            let record = serde_json::json!({
                "rule": clause.name, "program": OWN_RULES, "head": keyword, "gives": head.map(|head| head.name),
                "sentence": sentence, "text": clause.text, "file": place.file, "line": place.line,
            });
            json_lines::write_line(out, &record)?;
            continue;
        }
        if shown == 0 {
            writeln!(out, "{HEADING}Own rules{HEADING:#}")?;
        }
        writeln!(out, "  {}{FAINT}  {keyword}  {}{FAINT:#}\n      {}", clause.name, Safe(place), Safe(sentence))?;
        for line in clause.text.lines().filter(|_| !args.names.is_empty()) {
            writeln!(out, "      | {}", Safe(line))?;
        }
    }
    out.flush()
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
