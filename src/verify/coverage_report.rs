//! The table of `verify --coverage`.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde_json::{Value, json};

use super::Coverage;
use crate::render::terminal::{CAUTION, FAINT, HEADING, Safe};

impl Coverage {
    pub(super) fn text(&self, out: &mut impl Write) -> io::Result<()> {
        let heading = "Fixtures that fire each rule, and that fail with it off";
        writeln!(out, "\n{HEADING}{heading}\n{:<36}{:>6}{:>6}{HEADING:#}", "", "fire", "fail")?;
        for group in self.invariants.keys().copied().chain(["supporting", "status", "intents"]) {
            let rules = || self.rules.iter().filter(|rule| rule.group == group);
            let fired: BTreeSet<_> = rules().flat_map(|rule| &rule.fired_by).collect();
            let caught: BTreeSet<_> = rules().flat_map(|rule| &rule.caught_by).collect();
            writeln!(out, "{HEADING}{group:<36}{:>6}{:>6}{HEADING:#}", fired.len(), caught.len())?;
            for rule in rules() {
                let (fired, caught) = (rule.fired_by.len(), rule.caught_by.len());
                writeln!(
                    out,
                    "  {:<34}{fired:>6}{caught:>6}  {FAINT}{}:{}{FAINT:#}",
                    rule.rule,
                    Safe(&rule.file),
                    rule.line
                )?;
            }
        }
        writeln!(out)?;
        let gaps = [
            ("that no fixture fires", self.unfired()),
            ("that can be switched off with no fixture failing", self.unnoticed()),
        ];
        gaps.iter().try_for_each(|(what, rules)| match rules.is_empty() {
            true => writeln!(out, "Rules {what}: none"),
            false => writeln!(out, "{CAUTION}Rules {what}{CAUTION:#}: {}", rules.join(", ")),
        })
    }

    pub(super) fn to_json(&self) -> Value {
        json!({
            "type": "coverage", "invariants": self.invariants, "rules": self.rules,
            "unfired": self.unfired(), "unnoticed": self.unnoticed(),
        })
    }
}
