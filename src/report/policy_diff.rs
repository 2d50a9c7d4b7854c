//! What `diff` found: past verdicts that would change, or the smallest logs on which two policies differ.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::finding::bounds_in_words;
use super::terminal::{BAD, CAUTION, GOOD, HEADING, Safe};
use super::{replay_json, replay_text};
use crate::model::text::counted;
use crate::replay_diff::{ReplayDiff, Shift};
use crate::search::{Bounds, Search};
use crate::{Policy, Verdict};

/// How many changed verdicts the text lists.
const SHOWN: usize = 50;

/// The two directions, as the name of the policy that allows and the name of the one that blocks.
pub(crate) const DIRECTIONS: [[&str; 2]; 2] = [["new", "old"], ["old", "new"]];

pub(crate) fn heading(out: &mut impl Write, [old, new]: [&Policy; 2]) -> io::Result<()> {
    writeln!(out, "From policy {} to policy {}", Safe(old.name()), Safe(new.name()))?;
    let (before, after) = (old.in_words(), new.in_words());
    before.iter().filter(|line| !after.contains(line)).try_for_each(|line| writeln!(out, "  - {}", Safe(line)))?;
    after.iter().filter(|line| !before.contains(line)).try_for_each(|line| writeln!(out, "  + {}", Safe(line)))
}

pub(crate) fn past_text(out: &mut impl Write, diff: &ReplayDiff) -> io::Result<()> {
    for (verdict, title) in
        [(Verdict::Allow, "Blocked before, allowed now"), (Verdict::Block, "Allowed before, blocked now")]
    {
        let Shift { requests, money } = diff.shift_to(verdict);
        if requests == 0 {
            continue;
        }
        let sums = money.iter().map(|(currency, sum)| format!(", {} {currency}", currency.figure(*sum)));
        writeln!(out, "\n{HEADING}{title}: {}{}{HEADING:#}", counted(requests, "request"), sums.collect::<String>())?;
        for [old, new] in diff.changes.iter().filter(|[_, new]| new.verdict() == verdict).take(SHOWN) {
            replay_text::decision(out, new)?;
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

pub(crate) fn past_json(out: &mut impl Write, diff: &ReplayDiff) -> io::Result<()> {
    for [old, new] in &diff.changes {
        replay_json::line(out, &json!({"type": "change", "observation": new.observation(), "old": old, "new": new}))?;
    }
    let shift = |verdict| {
        let Shift { requests, money } = diff.shift_to(verdict);
        let sums = money.iter().map(|(currency, sum)| (currency.to_string(), currency.figure(*sum).to_string().into()));
        json!({"requests": requests, "money": Value::Object(sums.collect())})
    };
    let [old, new] = &diff.summaries;
    let summary = json!({
        "type": "summary", "changed": diff.changes.len(), "newly_allowed": shift(Verdict::Allow),
        "newly_blocked": shift(Verdict::Block), "old": old, "new": new, "incomplete": diff.read.incomplete,
    });
    replay_json::line(out, &summary)
}

/// `searches` are in the order of [`DIRECTIONS`].
pub(crate) fn possible_text(
    out: &mut impl Write,
    searches: &[Search; 2],
    bounds: &Bounds,
    saved: bool,
) -> io::Result<()> {
    for ([allows, blocks], Search { finding, covered }) in DIRECTIONS.iter().zip(searches) {
        let Some(finding) = finding else {
            writeln!(
                out,
                "\n{GOOD}No log was found{GOOD:#} on which the {allows} policy allows what the {blocks} one blocks:"
            )?;
            bounds_in_words(covered, bounds).iter().try_for_each(|line| writeln!(out, "  {line}"))?;
            continue;
        };
        writeln!(
            out,
            "\n{CAUTION}The {allows} policy allows what the {blocks} one blocks{CAUTION:#}, in {}:",
            finding.size()
        )?;
        finding.write_story(out)?;
        writeln!(out, "The {blocks} policy says: {}.", Safe(&finding.breach.harm))?;
        if !saved {
            finding.show_log(out)?;
        }
    }
    Ok(())
}

pub(crate) fn possible_json(out: &mut impl Write, searches: &[Search; 2]) -> io::Result<()> {
    for ([allows, blocks], Search { finding, covered }) in DIRECTIONS.iter().zip(searches) {
        let finding = finding.as_ref().map(|finding| {
            let told = finding.to_json();
            json!({"reasons": told["harm"], "story": told["story"], "log": told["log"]})
        });
        let record =
            json!({"type": "direction", "allows": allows, "blocks": blocks, "finding": finding, "covered": covered});
        replay_json::line(out, &record)?;
    }
    Ok(())
}
