//! What `audit` found, as text, JSON Lines or JUnit XML.

use std::io::{self, Write};

use anstyle::Style;

use super::Audited;
use super::assessment::{Assessment, Judgement, words};
use crate::audit::rules::sorts::Grade;
use crate::model::text::counted;
use crate::render::json_lines;
use crate::render::junit::{self, Case, CaseResult};
use crate::render::terminal::{BAD, CAUTION, FAINT, GOOD, HEADING, Safe};

/// How many references and findings the text shows. JSON has them all.
const REFERENCES_SHOWN: usize = 6;
const FINDINGS_SHOWN: usize = 50;

pub(crate) struct Report(pub(crate) Vec<Audited>);

fn style(grade: Grade) -> Style {
    match grade {
        Grade::Pass => GOOD,
        Grade::Review => CAUTION,
        Grade::Fail => BAD,
    }
}

impl Report {
    pub(crate) fn count(&self, verdict: Grade) -> usize {
        self.0.iter().flatten().filter(|run| run.verdict == verdict).count()
    }

    pub(crate) fn errors(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|run| Some(run.as_ref().err()?.error.as_str()))
    }

    pub(crate) fn summary(&self) -> String {
        let counts =
            [Grade::Pass, Grade::Fail, Grade::Review].map(|grade| format!("{} {}", self.count(grade), words(grade)));
        let unreadable = match self.errors().count() {
            0 => String::new(),
            count => format!(", {count} unreadable"),
        };
        format!("{}: {}{unreadable}", counted(self.0.len(), "run"), counts.join(", "))
    }

    /// Of many runs, those that pass take one line each.
    pub(crate) fn text(&self, out: &mut impl Write) -> io::Result<()> {
        for run in &self.0 {
            match run {
                Ok(run) => {
                    let (style, verdict) = (style(run.verdict), words(run.verdict));
                    writeln!(out, "{style}{verdict}{style:#} {HEADING}{}{HEADING:#}: {}", Safe(&run.path), run.reason)?;
                    if self.0.len() == 1 || run.parts().any(|(_, _, judgement)| judgement.status != Grade::Pass) {
                        details(out, run)?;
                    }
                }
                Err(run) => {
                    writeln!(out, "{BAD}ERROR{BAD:#} {HEADING}{}{HEADING:#}: it cannot be read", Safe(&run.path))?
                }
            }
        }
        if self.0.len() > 1 {
            writeln!(out, "\n{}", self.summary())?;
        }
        Ok(())
    }

    pub(crate) fn json(&self, out: &mut impl Write) -> io::Result<()> {
        self.0.iter().try_for_each(|run| match run {
            Ok(assessment) => json_lines::write_line(out, assessment),
            Err(unreadable) => json_lines::write_line(out, unreadable),
        })
    }

    /// One test case for each run. NEEDS_REVIEW is an error, so that it never shows as green.
    pub(crate) fn junit(&self, out: &mut impl Write) -> io::Result<()> {
        let case = |run: &Audited| match run {
            Ok(run) => Case { name: run.path.clone(), result: case_result(run) },
            Err(run) => Case { name: run.path.clone(), result: CaseResult::Error(vec![run.error.clone()]) },
        };
        junit::write(out, "countersign audit", &self.0.iter().map(case).collect::<Vec<_>>())
    }
}

fn case_result(run: &Assessment) -> CaseResult {
    let parts = run.parts().filter(|(_, _, judgement)| judgement.status != Grade::Pass);
    let parts =
        parts.map(|(name, _, part)| format!("{} {name}: {} [{}]", words(part.status), part.reason, cited(part)));
    let lines = [format!("{}: {}", words(run.verdict), run.reason)].into_iter().chain(parts).collect();
    match run.verdict {
        Grade::Pass => CaseResult::Passed,
        Grade::Review => CaseResult::Error(lines),
        Grade::Fail => CaseResult::Failed(lines),
    }
}

fn details(out: &mut impl Write, run: &Assessment) -> io::Result<()> {
    for requirement in &run.requirement_assessments {
        let note = if requirement.must_pass { "" } else { " (need not pass)" };
        part(out, &format!("{}{note}", requirement.requirement_key), &requirement.judgement)?;
    }
    for found in run.findings.iter().take(FINDINGS_SHOWN) {
        part(out, &format!("finding {}", found.finding), &found.judgement)?;
    }
    match run.findings.len().saturating_sub(FINDINGS_SHOWN) {
        0 => Ok(()),
        more => writeln!(out, "  and {}; --format json lists them all", counted(more, "more finding")),
    }
}

fn part(out: &mut impl Write, name: &str, judgement: &Judgement) -> io::Result<()> {
    let (style, status) = (style(judgement.status), words(judgement.status));
    writeln!(out, "  {style}{status}{style:#} {name}\n      {}", Safe(&judgement.reason))?;
    match judgement.evidence_refs.is_empty() {
        true => Ok(()),
        false => writeln!(out, "      {FAINT}{}{FAINT:#}", Safe(cited(judgement))),
    }
}

fn cited(Judgement { evidence_refs: references, .. }: &Judgement) -> String {
    match references.split_at_checked(REFERENCES_SHOWN) {
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => references.join(", "),
    }
}
