//! What `verify` found, as text, JSON Lines or JUnit XML.

use std::io::{self, Write};

use serde_json::json;

use super::{Difference, Finding, Fixture, QuickSearch, Verification};
use crate::model::text::counted;
use crate::render::json_lines;
use crate::render::junit::{self, Case, CaseResult};
use crate::render::terminal::{BAD, CAUTION, GOOD, Safe};

const NO_FIXTURES: &str = "no fixture was found; a fixture is NAME.jsonl with NAME.expected.json beside it";

fn case(fixture: &Fixture, finding: &Finding) -> Case {
    let result = match finding {
        Finding::Passed | Finding::Blessed => CaseResult::Passed,
        Finding::Differs(differences) => CaseResult::Failed(differences.iter().flat_map(Difference::lines).collect()),
        Finding::Unpaired(cause) => CaseResult::Failed(vec![cause.clone()]),
        Finding::Unreadable(failure) => CaseResult::Error(failure.lines()),
    };
    let file = if matches!(finding, Finding::Blessed) { &fixture.expected } else { &fixture.log };
    Case { name: file.display().to_string(), result }
}

fn search_case(policy: &str, search: &QuickSearch) -> Case {
    let name = format!("quick search of {policy}");
    match &search.counterexample {
        Some(lines) => Case { name, result: CaseResult::Failed(lines.clone()) },
        None => Case { name: format!("{name}: nothing in {}", search.extent), result: CaseResult::Passed },
    }
}

impl Verification {
    /// Each fixture and each search, with whether it was blessed.
    fn cases(&self) -> impl Iterator<Item = (Case, bool)> {
        let fixtures =
            self.findings.iter().map(|(fixture, found)| (case(fixture, found), matches!(found, Finding::Blessed)));
        fixtures.chain(self.searches.iter().map(|(policy, search)| (search_case(policy, search), false)))
    }

    pub(crate) fn text(&self, out: &mut impl Write) -> io::Result<()> {
        for (Case { name, result }, blessed) in self.cases() {
            let (style, word, lines) = match result {
                CaseResult::Passed if blessed => (CAUTION, "wrote", vec![]),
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
        self.coverage.iter().try_for_each(|coverage| coverage.text(out))?;
        let (total, failed) = (self.findings.len(), self.failed());
        let policies: Vec<_> = self.policies.iter().map(String::as_str).collect();
        writeln!(out, "\nPolicies: {}", Safe(policies.join(", ")))?;
        write!(out, "{}: {} passed, {failed} failed", counted(total, "fixture"), total - failed)?;
        match self.counterexamples() {
            0 => writeln!(out),
            found => writeln!(out, "; {}", counted(found, "counterexample")),
        }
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
            json_lines::write_line(out, &record)?;
        }
        for (policy, QuickSearch { finding, covered, .. }) in &self.searches {
            json_lines::write_line(
                out,
                &json!({"type": "search", "policy": policy, "finding": finding, "covered": covered}),
            )?;
        }
        self.coverage.iter().try_for_each(|coverage| json_lines::write_line(out, &coverage.to_json()))?;
        let (total, failed) = (self.findings.len(), self.failed());
        let summary = json!({"type": "summary", "ok": self.passed(), "fixtures": total, "passed": total - failed, "failed": failed, "counterexamples": self.counterexamples(),
            "policies": self.policies});
        json_lines::write_line(out, &summary)
    }

    pub(crate) fn junit(&self, out: &mut impl Write) -> io::Result<()> {
        let mut cases: Vec<_> = self.cases().map(|(case, _)| case).collect();
        if cases.is_empty() {
            cases.push(Case { name: "fixtures".to_owned(), result: CaseResult::Failed(vec![NO_FIXTURES.to_owned()]) });
        }
        junit::write(out, "countersign verify", &cases)
    }
}
