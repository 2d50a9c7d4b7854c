//! Tells what a search found as a short story, or says how far it looked.

use std::io::{self, Write};

use serde_json::{Value, json};

use super::{Bounds, Counterexamples, Covered, Finding, StoryLine};
use crate::model::text::counted;
use crate::render::json_lines;
use crate::render::terminal::{FAINT, Safe};

/// A longer story is told by its start and its end.
const LONGEST_STORY: usize = 40;

pub(crate) const VACUOUS: &str = "no payout was ever allowed, so the search shows nothing; the rules may block every payout, or need more than the search plays";

impl Counterexamples {
    pub(crate) fn has_failed(&self) -> bool {
        self.is_vacuous || !self.findings.is_empty()
    }

    pub(crate) fn unfired_in_words(&self) -> Option<String> {
        (!self.unfired.is_empty()).then(|| format!("own rules that it never saw fire: {}", self.unfired.join(", ")))
    }

    /// How far it looked, on one line.
    pub(crate) fn extent(&self) -> String {
        let extent = format!("{} states and {} walks", self.covered.states, self.covered.walks);
        [extent].into_iter().chain(self.unfired_in_words()).collect::<Vec<_>>().join("; ")
    }

    /// Every finding with its story, or why finding nothing is a failure.
    pub(crate) fn failure_in_words(&self) -> Option<Vec<String>> {
        let told = self.findings.iter().flat_map(|finding| {
            let opening = format!("a counterexample to {}: {}", finding.property(), finding.breach.harm);
            [opening].into_iter().chain(finding.story())
        });
        let lines = told.chain(self.is_vacuous.then(|| VACUOUS.to_owned())).chain(self.unfired_in_words());
        self.has_failed().then(|| lines.collect())
    }
}

impl Finding {
    /// Such as `the invariant requires_approval` or `the claim "daily"`.
    pub(crate) fn property(&self) -> String {
        match self.breach.is_claim {
            true => format!("the claim {:?}", self.breach.property),
            false => format!("the invariant {}", self.breach.property),
        }
    }

    pub(crate) fn size(&self) -> String {
        counted(self.lines.iter().filter(|scene| scene.observation.is_some()).count(), "observation")
    }

    pub(crate) fn story(&self) -> Vec<String> {
        let line = |StoryLine { observation, sentence }: &StoryLine| match observation {
            Some(observation) => format!("{:<4} {sentence}.", observation.id()),
            None => format!("     {sentence}:"),
        };
        let mut lines: Vec<_> = self.lines.iter().map(line).collect();
        if lines.len() > LONGEST_STORY {
            let middle = LONGEST_STORY / 3..lines.len() - LONGEST_STORY / 3;
            let gap = format!("     ... and so on, for {} ...", counted(middle.len(), "more step"));
            lines.splice(middle, [gap]);
        }
        lines
    }

    /// As an ordinary log.
    pub(crate) fn write_log(&self, out: &mut impl Write) -> io::Result<()> {
        self.lines.iter().flat_map(|scene| &scene.observation).try_for_each(|line| json_lines::write_line(out, line))
    }

    pub(crate) fn write_story(&self, out: &mut impl Write) -> io::Result<()> {
        self.story().iter().try_for_each(|line| writeln!(out, "  {}", Safe(line)))
    }

    /// The log, for a reader who did not ask for a file.
    pub(crate) fn show_log(&self, out: &mut impl Write) -> io::Result<()> {
        if self.lines.len() > LONGEST_STORY {
            return writeln!(out, "{FAINT}--out saves the whole log.{FAINT:#}");
        }
        let mut log = Vec::new();
        self.write_log(&mut log)?;
        writeln!(out, "{FAINT}The log, which --out saves:{FAINT:#}")?;
        String::from_utf8_lossy(&log).lines().try_for_each(|line| writeln!(out, "{}", Safe(line)))
    }

    pub(crate) fn to_json(&self) -> Value {
        let log: Vec<_> = self.lines.iter().flat_map(|scene| &scene.observation).collect();
        let kind = if self.breach.is_claim { "claim" } else { "invariant" };
        json!({"kind": kind, "property": self.breach.property, "harm": self.breach.harm, "story": self.story(), "log": log})
    }
}

/// The bounds of a search that found nothing.
pub(crate) fn bounds_in_words(covered: &Covered, asked: &Bounds) -> Vec<String> {
    let Covered { depth, states, walks, walk_steps, longest_walk, seed } = *covered;
    let mut lines = vec![
        format!("exhaustive to depth {depth}: {} covered", counted(states, "distinct state")),
        format!("{} with seed {seed}: {walk_steps} steps, the longest {longest_walk}", counted(walks, "random walk")),
    ];
    if depth < asked.depth {
        lines.insert(
            1,
            format!("depth {} would pass the bound of {} states; --states raises it", depth + 1, asked.states),
        );
    }
    lines
}
