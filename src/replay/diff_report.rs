//! What `diff` found in past logs: the verdicts that would change.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::{Value, json};

use super::diff::{ReplayDiff, Shift, awaited_roles};
use crate::model::text::counted;
use crate::render::json_lines;
use crate::render::terminal::{BAD, HEADING, Safe};
use crate::{Policy, Verdict};

/// How many changed verdicts the text lists.
const SHOWN: usize = 50;

pub(crate) fn heading(out: &mut impl Write, [old, new]: [&Policy; 2]) -> io::Result<()> {
    writeln!(out, "From policy {} to policy {}", Safe(old.name()), Safe(new.name()))?;
    let (before, after) = (old.in_words(), new.in_words());
    before.iter().filter(|line| !after.contains(line)).try_for_each(|line| writeln!(out, "  - {}", Safe(line)))?;
    after.iter().filter(|line| !before.contains(line)).try_for_each(|line| writeln!(out, "  + {}", Safe(line)))
}

pub(crate) fn text(out: &mut impl Write, diff: &ReplayDiff) -> io::Result<()> {
    for (verdict, title) in
        [(Verdict::Allow, "Blocked before, allowed now"), (Verdict::Block, "Allowed before, blocked now")]
    {
        let Shift { requests, money } = diff.shift_to(verdict);
        if requests == 0 {
            continue;
        }
        let sums = money.iter().map(|(currency, sum)| format!(", {} {currency}", currency.figure(*sum)));
        writeln!(out, "\n{HEADING}{title}: {}{}{HEADING:#}", counted(requests, "request"), sums.collect::<String>())?;
        let mut by_lack = BTreeMap::new();
        for [_, new] in diff.changes.iter().filter(|[_, new]| verdict == Verdict::Block && new.verdict() == verdict) {
            *by_lack.entry(awaited_roles(new)).or_insert(0_u64) += 1;
        }
        for (roles, count) in by_lack {
            let lack = roles.map_or("now blocked".to_owned(), |roles| format!("now needs {}", roles.join(", and ")));
            writeln!(out, "  {}: {}", Safe(lack), counted(count, "request"))?;
        }
        for [old, new] in diff.changes.iter().filter(|[_, new]| new.verdict() == verdict).take(SHOWN) {
            super::text::decision(out, new)?;
            old.reasons().iter().try_for_each(|reason| {
                writeln!(out, "      - before: {} [{}]", Safe(reason.message()), reason.name())
            })?;
        }
        if requests > SHOWN {
            writeln!(out, "  and {} more; --format json lists every one", requests - SHOWN)?;
        }
    }
    let [old, new] = &diff.summaries;
    let (changed, requests) = (diff.changes.len(), counted(old.allowed + old.blocked, "verdict"));
    writeln!(
        out,
        "\n{changed} of {requests} would change. Violations: {} before, {} now.",
        old.violations, new.violations
    )?;
    if diff.read.incomplete {
        writeln!(out, "{BAD}INCOMPLETE{BAD:#}: bad records were passed over")?;
    }
    Ok(())
}

pub(crate) fn json(out: &mut impl Write, diff: &ReplayDiff) -> io::Result<()> {
    for [old, new] in &diff.changes {
        json_lines::write_line(
            out,
            &json!({"type": "change", "observation": new.observation(), "old": old, "new": new, "now_needs": awaited_roles(new)}),
        )?;
    }
    let shift = |verdict| {
        let Shift { requests, money } = diff.shift_to(verdict);
        let sums = money.iter().map(|(currency, sum)| (currency.to_string(), currency.figure(*sum).to_string().into()));
        json!({"requests": requests, "money": Value::Object(sums.collect())})
    };
    let [old, new] = &diff.summaries;
    let summary = json!({
        "type": "summary", "changed": diff.changes.len(), "newly_allowed": shift(Verdict::Allow),
        "newly_awaiting_approval": diff.changes.iter().filter(|[_, new]| awaited_roles(new).is_some()).count(),
        "newly_blocked": shift(Verdict::Block), "old": old, "new": new, "incomplete": diff.read.incomplete,
    });
    json_lines::write_line(out, &summary)
}
