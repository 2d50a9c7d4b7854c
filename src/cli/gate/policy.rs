//! `countersign policy show`, `apply` and `history`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::StoreFlag;
use crate::cli::{Exit, Format};
use crate::failure::Failure;
use crate::gate::store::Missing;
use crate::gate::{PolicyChange, Preview, policy_history};
use crate::input::load_policy;
use crate::model::text::counted;
use crate::render::json_lines;
use crate::render::terminal::{self, HEADING, Safe, warn};
use crate::{Policy, Verdict};

/// How many differing verdicts the text lists.
const SHOWN: usize = 20;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    store: StoreFlag,
    /// text is for people; json is JSON Lines
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Say what the policy in force enforces, and print its text and its rule files
    Show {
        /// An earlier policy, by its number in `policy history`
        number: Option<usize>,
    },
    /// Say what a policy changes and which recent verdicts would have differed, then put it in force for every gate
    Apply(Apply),
    /// List every policy that the store has had, with what each changed
    History,
}

#[derive(clap::Args)]
struct Apply {
    /// The policy, in RON
    #[arg(value_name = "FILE")]
    policy: PathBuf,
    /// How many of the latest payout requests to judge again
    #[arg(long, value_name = "N", default_value_t = 1000)]
    last: usize,
    /// Only say what would change
    #[arg(long)]
    dry_run: bool,
    /// Do not ask, even on a terminal
    #[arg(long, short)]
    yes: bool,
}

pub(super) fn run(args: &Args) -> Result<Exit, Failure> {
    let out = &mut terminal::output(args.format == Format::Text);
    let printed = match &args.action {
        Action::Apply(apply) => return run_apply(args, apply, out),
        Action::Show { number } => {
            let history = history(args)?;
            let number = number.unwrap_or(history.len());
            let unknown =
                || Failure::new(format_args!("the store's policies are numbered from 1 to {}", history.len()));
            show(out, number, history.get(number.wrapping_sub(1)).ok_or_else(unknown)?, args.format)
        }
        Action::History => list(out, &history(args)?, args.format),
    };
    Exit::Fine.after(printed.and_then(|()| out.flush()))
}

fn history(args: &Args) -> Result<Vec<PolicyChange>, Failure> {
    let location = args.store.prepare(Missing::Refuse)?;
    let history = policy_history(&location).map_err(|cause| Failure::at(&location, cause))?;
    match history.is_empty() {
        true => Err(Failure::at(&location, "the store has no policy yet; give it one with `countersign policy apply`")),
        false => Ok(history),
    }
}

fn heading(out: &mut impl Write, number: usize, PolicyChange { line, at, policy }: &PolicyChange) -> io::Result<()> {
    writeln!(
        out,
        "{HEADING}{number}. Policy {}{HEADING:#}, from {} (line {line} of the log)",
        Safe(policy.name()),
        at.spoken()
    )
}

fn indented(out: &mut impl Write, lines: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
    lines.into_iter().try_for_each(|line| writeln!(out, "  {}", Safe(line.as_ref().replace('\t', "    "))))
}

/// With the policy's text under `policy`, and its rule files under `rules`.
fn described(number: usize, PolicyChange { line, at, policy }: &PolicyChange) -> Value {
    let mut described = policy.change_payload();
    (described["number"], described["line"]) = (number.into(), (*line).into());
    (described["name"], described["at"]) = (policy.name().into(), at.to_string().into());
    described["enforces"] = policy.in_words().into();
    described
}

fn show(out: &mut impl Write, number: usize, change: &PolicyChange, format: Format) -> io::Result<()> {
    if format == Format::Json {
        return json_lines::write_line(out, &described(number, change));
    }
    heading(out, number, change)?;
    indented(out, change.policy.in_words())?;
    let files = change.policy.rule_files().iter().map(|file| (file.name.as_str(), &file.text));
    [("Its text", &change.policy.text)].into_iter().chain(files).try_for_each(|(name, text)| {
        writeln!(out, "\n{HEADING}{}{HEADING:#}", Safe(name))?;
        indented(out, text.lines())
    })
}

fn list(out: &mut impl Write, history: &[PolicyChange], format: Format) -> io::Result<()> {
    for (place, change) in history.iter().enumerate() {
        let changes = changes(history[..place].last().map(|before| &before.policy), &change.policy);
        if format == Format::Json {
            let mut described = described(place + 1, change);
            described["changes"] = changes.into();
            json_lines::write_line(out, &described)?;
        } else {
            heading(out, place + 1, change)?;
            indented(out, changes)?;
        }
    }
    Ok(())
}

fn changes(old: Option<&Policy>, new: &Policy) -> Vec<String> {
    old.map_or_else(|| new.in_words().iter().map(|line| format!("+ {line}")).collect(), |old| new.changes_from(old))
}

fn run_apply(args: &Args, apply: &Apply, out: &mut impl Write) -> Result<Exit, Failure> {
    let policy = load_policy(&apply.policy)?;
    let (location, mut writer) = args.store.open(if apply.dry_run { Missing::Refuse } else { Missing::Create })?;
    let (is_text, name) = (args.format == Format::Text, Safe(policy.name()));
    let mut report = json!({"name": policy.name(), "changes": [], "requests": 0, "differences": [], "applied": false});
    let mut said = format!("Policy {name} is in force already.");
    if !writer.enforces(&policy) {
        policy.warnings().iter().for_each(warn);
        let changes = changes(writer.policy(), &policy);
        let preview = writer.preview(&policy, apply.last).map_err(|cause| Failure::at(&location, cause))?;
        if is_text {
            let old = writer.policy().map_or("no policy".to_owned(), |old| format!("policy {}", old.name()));
            let heading = writeln!(out, "{HEADING}From {} to policy {name}{HEADING:#}", Safe(old));
            let printed = heading.and_then(|()| indented(out, &changes)).and_then(|()| differences(out, &preview));
            // A reader that has left, as `head` does, must not keep the policy from being applied.
            Exit::Fine.after(printed.and_then(|()| out.flush()))?;
        }
        (report["changes"], report["requests"]) = (changes.into(), preview.requests.into());
        report["differences"] = preview.differences.iter().map(|(old, new)| json!({"old": old, "new": new})).collect();
        said = "Nothing was changed.".to_owned();
        if !apply.dry_run && (apply.yes || !is_text || is_confirmed()?) {
            writer.replace_policy(&policy).map_err(|cause| Failure::at(&location, cause))?;
            (report["applied"], said) = (true.into(), format!("Policy {name} is now in force, for every gate."));
        }
    }
    let printed = if is_text { writeln!(out, "{said}") } else { json_lines::write_line(out, &report) };
    Exit::Fine.after(printed.and_then(|()| out.flush()))
}

fn differences(out: &mut impl Write, Preview { requests, differences }: &Preview) -> io::Result<()> {
    if *requests == 0 {
        return writeln!(out, "\nThe store has no verdicts to try it on yet.");
    }
    let (differing, requests) = (differences.len(), counted(*requests, "verdict"));
    writeln!(out, "\n{HEADING}{differing} of the last {requests} would have differed.{HEADING:#}")?;
    for (served, new) in differences.iter().rev().take(SHOWN) {
        let lifted = served["reasons"].as_array().into_iter().flatten().filter_map(|it| it["reason"].as_str());
        let (change, reasons): (_, Vec<_>) = match new.verdict() {
            Verdict::Allow => {
                ("was blocked, and would be allowed", lifted.map(|it| format!("no longer: {it}")).collect())
            }
            Verdict::Block => (
                "was allowed, and would be blocked",
                new.reasons().iter().map(|it| format!("{} [{}]", it.message(), it.name())).collect(),
            ),
        };
        let money = new.money.map(|money| format!(", {money}")).unwrap_or_default();
        indented(out, [format!("{} ({}{money}, {}) {change}", new.observation(), new.ticket(), new.at.spoken())])?;
        indented(out, reasons.iter().map(|reason| format!("    {reason}")))?;
    }
    if differing > SHOWN {
        writeln!(out, "  and {} more; --format json lists every one", differing - SHOWN)?;
    }
    writeln!(out)
}

/// A script is not asked.
fn is_confirmed() -> Result<bool, Failure> {
    if !io::stdin().is_terminal() {
        return Ok(true);
    }
    terminal::remark("Put it in force? [y/N]");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).map_err(|cause| Failure::at("cannot read the answer", cause))?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
