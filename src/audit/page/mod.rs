//! The audit's page: each run with its requirements and findings, their proofs, and its trace.
//!
//! These types are what `render/app/script/audit.js` reads.

mod drawing;
mod trace;

use serde::Serialize;

use super::assessment::{Assessment, Judgement};
use super::proof::Proofs;
use super::report::Report;
use super::{Audited, Unreadable, refunds};
use crate::audit::rules::facts;
use crate::audit::rules::sorts::{Assertion, Grade, Requirement};
use crate::model::text::counted;
use crate::ontology::{Column, Fact};
use crate::render::app::AppFile;
use crate::tools::ToolMap;
use drawing::{Proof, draw};
use trace::TraceEntry;

/// A proof stops growing at this many nodes, and evidence at this many references.
const MOST_SHOWN: usize = 200;

/// One run's part of the page.
pub(super) struct RunSection {
    assessment: Assessment,
    refunds: Vec<String>,
    approvers: Vec<String>,
    file: String,
    checks: Vec<(Check, Proof)>,
    events: Vec<TraceEntry>,
    proof: Proof,
}

/// A requirement or a finding.
#[derive(Serialize)]
struct Check {
    name: String,
    is_finding: bool,
    must_pass: bool,
    description: String,
    status: Grade,
    reason: String,
    evidence: Vec<String>,
    omitted_evidence: usize,
    proof: usize,
}

#[derive(Serialize)]
struct RunStory {
    file: String,
    checks: Vec<Check>,
    events: Vec<TraceEntry>,
    proof: usize,
}

#[derive(Default, Serialize)]
struct RunRow {
    name: String,
    path: String,
    verdict: Option<Grade>,
    reason: String,
    faults: Vec<String>,
    refunds: Vec<String>,
    approvers: Vec<String>,
    story: Option<usize>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "audit")]
struct Head<'h> {
    contract: &'h str,
    with_findings: bool,
    runs: Vec<RunRow>,
}

impl Check {
    fn finding(name: &str, judgement: &Judgement) -> Self {
        let references = &judgement.evidence_refs;
        Self {
            name: name.to_owned(),
            is_finding: true,
            must_pass: true,
            description: String::new(),
            status: judgement.status,
            reason: judgement.reason.clone(),
            evidence: references.iter().take(MOST_SHOWN).cloned().collect(),
            omitted_evidence: references.len().saturating_sub(MOST_SHOWN),
            proof: 0,
        }
    }
}

impl RunSection {
    pub(super) fn of(proofs: &Proofs, map: Option<&ToolMap>) -> Self {
        let assessment = Assessment::of(proofs);
        let (run, requirements) = (proofs.base.run, &proofs.base.contract.requirements);
        let (mut checks, mut assertions, mut passed) = (Vec::new(), (0..).map(Assertion), Vec::new());
        for ((index, requirement), own) in (0..).zip(requirements).zip(&assessment.requirement_assessments) {
            let root = facts::Assessed(Requirement(index), own.judgement.status).row();
            let own_assertions = assertions.by_ref().take(requirement.assertions.len());
            let graded = own_assertions.flat_map(|assertion| proofs.outputs::<facts::Graded>(&[assertion.raw()]));
            let check = Check {
                is_finding: false,
                must_pass: requirement.must_pass,
                description: requirement.description.clone(),
                ..Check::finding(&own.requirement_key, &own.judgement)
            };
            checks.push((check, draw(proofs, root, graded.map(Fact::row))));
            passed.extend(Some(root).filter(|_| requirement.must_pass && assessment.verdict == Grade::Pass));
        }
        for (found, own) in proofs.outputs::<facts::Found>(&[]).zip(&assessment.findings) {
            checks.push((Check::finding(own.finding, &own.judgement), draw(proofs, found.row(), [])));
        }
        let refunds = refunds::asked_terms(run, map);
        let events = trace::entries(run, &refunds);
        Self {
            refunds: refunds.into_iter().map(|(_, terms)| terms).collect(),
            approvers: run.approvals().map(|(_, approval)| approval.approver.clone()).collect(),
            file: run.file.display().to_string(),
            proof: draw(proofs, facts::Concluded(assessment.verdict).row(), passed),
            assessment,
            checks,
            events,
        }
    }

    fn put(self, page: &mut AppFile) -> (RunRow, Assessment) {
        let Self { assessment, refunds, approvers, file, checks, events, proof } = self;
        let checks: Vec<_> =
            checks.into_iter().map(|(check, proof)| Check { proof: page.put(&proof), ..check }).collect();
        let faulty = checks.iter().filter(|check| check.must_pass && check.status != Grade::Pass);
        let mut faults: Vec<_> = faulty.map(|check| check.name.clone()).collect();
        faults.sort_unstable();
        faults.dedup();
        let story = RunStory { file, checks, events, proof: page.put(&proof) };
        let row = RunRow {
            name: assessment.case_id.clone(),
            path: assessment.path.clone(),
            verdict: Some(assessment.verdict),
            reason: assessment.reason.clone(),
            faults,
            refunds,
            approvers,
            story: Some(page.put(&story)),
        };
        (row, assessment)
    }
}

pub(super) fn render(
    sections: Vec<Result<RunSection, Unreadable>>,
    contract: &str,
    with_findings: bool,
) -> (Report, String) {
    let mut page = AppFile::default();
    let put = |section: Result<RunSection, Unreadable>| -> (RunRow, Audited) {
        match section.map(|section| section.put(&mut page)) {
            Ok((row, assessment)) => (row, Ok(assessment)),
            Err(run) => {
                let (name, path, reason) = (run.case_id.clone(), run.path.clone(), run.error.clone());
                (RunRow { name, path, reason, ..RunRow::default() }, Err(run))
            }
        }
    };
    let (runs, audited): (Vec<_>, Vec<_>) = sections.into_iter().map(put).unzip();
    let title = format!("Audit of {}", counted(runs.len(), "run"));
    (Report(audited), page.render(&title, &Head { contract, with_findings, runs }))
}
