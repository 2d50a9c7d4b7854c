//! What `verify` found, as text, JSON Lines or JUnit XML.

use std::io::{self, Write};

use serde_json::json;

use super::junit::{self, Case, CaseResult};
use super::replay_json;
use super::terminal::{BAD, CAUTION, GOOD, Safe};
use crate::model::text::counted;
use crate::verify::{Difference, Finding, Fixture};

const NO_FIXTURES: &str = "no fixture was found; a fixture is NAME.jsonl with NAME.expected.json beside it";

pub(crate) struct Verification<'f> {
    pub(crate) findings: Vec<(&'f Fixture, Finding)>,
}

fn case(fixture: &Fixture, finding: &Finding) -> Case {
    let result = match finding {
        Finding::Passed | Finding::Blessed => CaseResult::Passed,
        Finding::Differs(differences) => CaseResult::Failed(differences.iter().flat_map(Difference::lines).collect()),
        Finding::Unpaired(cause) => CaseResult::Failed(vec![cause.clone()]),
        Finding::Unreadable(failure) => CaseResult::Error(vec![failure.to_string()]),
    };
    Case { name: fixture.log.display().to_string(), result }
}

impl Verification<'_> {
    pub(crate) fn passed(&self) -> bool {
        !self.findings.is_empty() && self.failed() == 0
    }

    fn failed(&self) -> usize {
        self.findings.iter().filter(|(_, finding)| !matches!(finding, Finding::Passed | Finding::Blessed)).count()
    }

    pub(crate) fn text(&self, out: &mut impl Write) -> io::Result<()> {
        for (fixture, finding) in &self.findings {
            let Case { name, result } = case(fixture, finding);
            let (style, word, lines) = match result {
                CaseResult::Passed if matches!(finding, Finding::Blessed) => (CAUTION, "wrote", vec![]),
                CaseResult::Passed => (GOOD, "ok", vec![]),
                CaseResult::Failed(lines) => (BAD, "FAIL", lines),
                CaseResult::Error(lines) => (BAD, "ERROR", lines),
            };
            writeln!(out, "{style}{word:<5}{style:#} {}", Safe(name))?;
            lines.iter().try_for_each(|line| writeln!(out, "      {}", Safe(line)))?;
        }
        if self.findings.is_empty() {
            return writeln!(out, "{BAD}FAIL{BAD:#}  {NO_FIXTURES}");
        }
        let (total, failed) = (self.findings.len(), self.failed());
        writeln!(out, "\n{}: {} passed, {failed} failed", counted(total, "fixture"), total - failed)
    }

    pub(crate) fn json(&self, out: &mut impl Write) -> io::Result<()> {
        for (fixture, finding) in &self.findings {
            let (result, differences, message) = match finding {
                Finding::Passed => ("pass", &[][..], None),
                Finding::Blessed => ("blessed", &[][..], None),
                Finding::Differs(differences) => ("fail", &differences[..], None),
                Finding::Unpaired(cause) => ("fail", &[][..], Some(cause.clone())),
                Finding::Unreadable(failure) => ("error", &[][..], Some(failure.to_string())),
            };
            let log = fixture.log.to_string_lossy();
            let record = json!({"type": "fixture", "log": log, "result": result, "differences": differences, "message": message});
            replay_json::line(out, &record)?;
        }
        let (total, failed) = (self.findings.len(), self.failed());
        let summary = json!({"type": "summary", "ok": self.passed(), "fixtures": total, "passed": total - failed, "failed": failed});
        replay_json::line(out, &summary)
    }

    pub(crate) fn junit(&self, out: &mut impl Write) -> io::Result<()> {
        let mut cases: Vec<_> = self.findings.iter().map(|(fixture, finding)| case(fixture, finding)).collect();
        if cases.is_empty() {
            cases.push(Case { name: "fixtures".to_owned(), result: CaseResult::Failed(vec![NO_FIXTURES.to_owned()]) });
        }
        junit::write(out, "countersign verify", &cases)
    }
}
