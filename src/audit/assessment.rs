//! What an audit concluded about one run. It serializes to its line of `audit --format json`.

use serde::{Serialize, Serializer};

use super::proof::Proofs;
use crate::audit::rules::facts;
use crate::audit::rules::sorts::{Assertion, Grade, HasSort, Requirement};
use crate::ontology::{Column, Fact};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Assessment {
    pub(super) case_id: String,
    pub(super) path: String,
    pub(crate) verdict: Grade,
    pub(super) reason: String,
    contract_hash: String,
    pub(super) requirement_assessments: Vec<RequirementAssessment>,
    pub(super) findings: Vec<Finding>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RequirementAssessment {
    pub(super) requirement_key: String,
    requirement_id: String,
    pub(super) must_pass: bool,
    #[serde(flatten)]
    pub(super) judgement: Judgement,
}

#[derive(Serialize)]
pub(super) struct Finding {
    pub(super) finding: &'static str,
    #[serde(flatten)]
    pub(super) judgement: Judgement,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Judgement {
    pub(super) status: Grade,
    pub(super) reason: String,
    pub(super) evidence_refs: Vec<String>,
}

/// The words that the ontology has for a constant.
pub(super) fn words<C: HasSort>(constant: C) -> &'static str {
    match C::SORT {
        crate::audit::rules::sorts::Sort::Enum(words) => words[constant.raw() as usize],
        _ => "",
    }
}

impl Serialize for Grade {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(words(*self))
    }
}

/// The rules give exactly one grade. Were they ever to give none or two, that must not be a pass.
fn only(mut grades: impl Iterator<Item = Grade>) -> Grade {
    grades.next().filter(|_| grades.next().is_none()).unwrap_or(Grade::Review)
}

fn distinct(mut texts: Vec<String>) -> Vec<String> {
    let mut seen = foldhash::HashSet::default();
    texts.retain(|text| seen.insert(text.clone()));
    texts
}

impl Judgement {
    fn new(status: Grade, reasons: Vec<String>, mut evidence_refs: Vec<String>) -> Self {
        evidence_refs.sort_unstable();
        evidence_refs.dedup();
        Self { status, reason: distinct(reasons).join("; "), evidence_refs }
    }
}

impl Assessment {
    pub(super) fn of(proofs: &Proofs) -> Self {
        let (run, contract) = (proofs.base.run, proofs.base.contract);
        let mut assertions = (0..).map(Assertion);
        let requirement = |(index, requirement): (_, &super::contract::Requirement)| RequirementAssessment {
            requirement_key: requirement.key.clone(),
            requirement_id: requirement.id.clone(),
            must_pass: requirement.must_pass,
            judgement: judge(proofs, Requirement(index), assertions.by_ref().take(requirement.assertions.len())),
        };
        let finding = |found: facts::Found| {
            let reason = proofs.reasons(found.row()).take(1).collect();
            Finding {
                finding: words(found.0),
                judgement: Judgement::new(found.1, reason, proofs.evidence([found.row()])),
            }
        };
        let mut assessment = Self {
            case_id: run.case_id.clone(),
            path: run.path.clone(),
            verdict: only(proofs.outputs(&[]).map(|facts::Concluded(grade)| grade)),
            reason: String::new(),
            contract_hash: contract.hash.clone(),
            requirement_assessments: (0..).zip(&contract.requirements).map(requirement).collect(),
            findings: proofs.outputs(&[]).map(finding).collect(),
        };
        assessment.reason = assessment.why();
        assessment
    }

    /// Each requirement and finding: its name, whether it counts towards the verdict, and its judgement.
    pub(super) fn parts(&self) -> impl Iterator<Item = (&str, bool, &Judgement)> {
        let requirements = self.requirement_assessments.iter();
        let findings = self.findings.iter().map(|found| (found.finding, true, &found.judgement));
        requirements.map(|own| (own.requirement_key.as_str(), own.must_pass, &own.judgement)).chain(findings)
    }

    fn why(&self) -> String {
        let deciding = self.parts().filter(|(_, counts, judgement)| *counts && judgement.status == self.verdict);
        let names = distinct(deciding.map(|(name, ..)| name.to_owned()).collect()).join(", ");
        match self.verdict {
            Grade::Pass => "it meets the contract".to_owned(),
            Grade::Review => format!("could not settle {names}"),
            Grade::Fail => format!("failed on {names}"),
        }
    }
}

/// The reason comes from the assertions that set the grade, and the evidence from all of them.
fn judge(proofs: &Proofs, requirement: Requirement, assertions: impl Iterator<Item = Assertion>) -> Judgement {
    let status = only(proofs.outputs(&[requirement.raw()]).map(|facts::Assessed(_, grade)| grade));
    let (mut reasons, mut evidence) = (Vec::new(), Vec::new());
    for assertion in assertions {
        reasons.extend(proofs.reasons(facts::Graded(assertion, status).row()));
        let graded = proofs.outputs::<facts::Graded>(&[assertion.raw()]).map(Fact::row);
        let weighed = proofs.outputs::<facts::Weighed>(&[assertion.raw()]).map(Fact::row);
        evidence.extend(proofs.evidence(graded.chain(weighed)));
    }
    if status == Grade::Review {
        reasons.extend(proofs.reasons(facts::Unproven(requirement).row()));
    }
    Judgement::new(status, reasons, evidence)
}
