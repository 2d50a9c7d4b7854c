//! The HTML report: an entry for each run, requirement and finding, with its proof and the run's trace.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::assessment::{Assessment, Judgement, words};
use super::citation::Citation;
use super::proof::{Proofs, items_in};
use super::report::Report;
use super::{Audited, Unreadable};
use crate::audit::rules::sorts::{Assertion, Grade, Requirement};
use crate::audit::rules::{facts, sorts_of};
use crate::model::text::counted;
use crate::ontology::{Column, Fact, Firing, Premise, RelationId, Row, say};
use crate::render::page::{Event, Page, PageEntry, Proof, ProofNode, Table, Tone};
use crate::runs::{Act, Decision, Status};

const CATEGORIES: [(&str, Tone); 4] =
    [("PASS", Tone::Good), ("NEEDS_REVIEW", Tone::Caution), ("FAIL", Tone::Bad), ("unreadable", Tone::Grave)];
/// A proof stops growing at this many nodes, and a note at this many references.
const MOST_SHOWN: usize = 200;

/// One run's part of the page.
pub(super) struct RunSection {
    assessment: Assessment,
    entries: Vec<PageEntry>,
    timeline: Vec<Event>,
}

struct ProofBuilder<'p, 'r> {
    proofs: &'p Proofs<'r>,
    proof: Proof,
    places: HashMap<Premise, usize>,
    due: VecDeque<(Row, usize)>,
}

fn tone(grade: Grade) -> Tone {
    CATEGORIES[grade as usize].1
}

impl RunSection {
    pub(super) fn of(proofs: &Proofs) -> Self {
        let assessment = Assessment::of(proofs);
        let (run, requirements) = (proofs.base.run, &proofs.base.contract.requirements);
        let (mut entries, mut assertions, mut grades) = (Vec::new(), (0..).map(Assertion), Vec::new());
        for ((index, requirement), own) in (0..).zip(requirements).zip(&assessment.requirement_assessments) {
            let root = facts::Assessed(Requirement(index), own.judgement.status).row();
            let own_assertions = assertions.by_ref().take(requirement.assertions.len());
            let graded = own_assertions.flat_map(|assertion| proofs.outputs::<facts::Graded>(&[assertion.raw()]));
            let proof = draw(proofs, root, own.judgement.status, graded.map(Fact::row));
            let mut entry = entry(&assessment, &own.requirement_key, &own.judgement, proof);
            entry.notes.insert(0, requirement.description.clone());
            entries.push(entry);
            grades.extend(Some(root).filter(|_| requirement.must_pass && assessment.verdict == Grade::Pass));
        }
        for (found, own) in proofs.outputs::<facts::Found>(&[]).zip(&assessment.findings) {
            let proof = draw(proofs, found.row(), found.1, []);
            entries.push(entry(&assessment, &format!("finding {}", own.finding), &own.judgement, proof));
        }
        let whole = PageEntry {
            category: assessment.verdict as usize,
            title: assessment.case_id.clone(),
            keywords: assessment.path.clone(),
            figure: "run".to_owned(),
            summary: assessment.reason.clone(),
            notes: vec![format!("{}: {}", assessment.path, assessment.reason)],
            proof: draw(proofs, facts::Concluded(assessment.verdict).row(), assessment.verdict, grades),
            ..PageEntry::default()
        };
        entries.insert(0, whole);
        Self { assessment, entries, timeline: run.trace.events.iter().map(moment).collect() }
    }
}

fn entry(run: &Assessment, name: &str, judgement: &Judgement, proof: Proof) -> PageEntry {
    let references = &judgement.evidence_refs;
    let mut cited = references.iter().take(MOST_SHOWN).cloned().collect::<Vec<_>>().join(", ");
    if references.len() > MOST_SHOWN {
        cited += &format!(" and {} more", references.len() - MOST_SHOWN);
    }
    let evidence = (!cited.is_empty()).then(|| format!("Evidence: {cited}"));
    let event = references.iter().rev().find_map(|reference| reference.strip_prefix("event:"));
    PageEntry {
        category: judgement.status as usize,
        title: format!("{}: {name}", run.case_id),
        summary: judgement.reason.clone(),
        keywords: format!("{} {cited}", run.path),
        notes: [judgement.reason.clone()].into_iter().chain(evidence).collect(),
        event: event.unwrap_or_default().to_owned(),
        proof,
        ..PageEntry::default()
    }
}

fn moment(event: &crate::runs::Event) -> Event {
    let tone = match &event.act {
        Act::Approval(approval) if approval.decision == Decision::Approved => Tone::Good,
        Act::Approval(_) => Tone::Bad,
        Act::Result { reply, .. } if reply.status == Status::Error => Tone::Caution,
        _ => Tone::Plain,
    };
    Event { id: event.id.clone(), time: String::new(), label: event.to_string(), tone }
}

/// A pass rests on the absence of failures, so `beside` adds what did pass.
fn draw(proofs: &Proofs, root: Row, grade: Grade, beside: impl IntoIterator<Item = Row>) -> Proof {
    let mut drawing =
        ProofBuilder { proofs, proof: Proof::default(), places: HashMap::default(), due: VecDeque::new() };
    drawing.place(Premise::Holds(root));
    (drawing.proof.nodes[0].kind, drawing.proof.nodes[0].tone) = ("verdict", tone(grade));
    let mut beside: Vec<_> = beside.into_iter().take(MOST_SHOWN).collect();
    while let Some((row, place)) = drawing.due.pop_front() {
        if drawing.proof.nodes.len() < MOST_SHOWN {
            proofs.firings_of(row).iter().for_each(|firing| drawing.support(firing, place));
        } else if !proofs.firings_of(row).is_empty() {
            drawing.proof.nodes[place].detail += "\n\nThe proof is too large to show what this rests on.";
        }
        if drawing.due.is_empty() {
            beside.retain(|row| !drawing.places.contains_key(&Premise::Holds(*row)));
            for row in beside.drain(..) {
                let place = drawing.place(Premise::Holds(row));
                drawing.proof.edges.push((place, 0));
            }
        }
    }
    drawing.proof
}

impl ProofBuilder<'_, '_> {
    fn support(&mut self, firing: &Firing, head: usize) {
        let (rule, place) = (firing.rule.get(), self.proof.nodes.len());
        let detail = format!("{}\n\n{}\n\n{}:{}", rule.sentence, rule.text, rule.file, rule.line);
        self.proof.nodes.push(ProofNode { kind: "rule", label: rule.name.to_owned(), detail, tone: Tone::Plain });
        self.proof.edges.push((place, head));
        for premise in &firing.premises {
            let from = self.place(*premise);
            self.proof.edges.push((from, place));
        }
    }

    fn place(&mut self, premise: Premise) -> usize {
        if let Some(place) = self.places.get(&premise) {
            return *place;
        }
        let place = self.proof.nodes.len();
        let (kind, label, detail) = match premise {
            Premise::Holds(row) => {
                self.due.push_back((row, place));
                let (kind, detail) = self.source(&row);
                (kind, self.sentence(row.relation, &row.values.map(Some)), detail)
            }
            Premise::Absent(relation, pattern) => {
                let label = format!("not so: {}", self.sentence(relation, &pattern));
                ("absence", label, "This speaks of the recording, not of the world.".to_owned())
            }
        };
        self.proof.nodes.push(ProofNode { kind, label, detail, tone: Tone::Plain });
        self.places.insert(premise, place);
        place
    }

    /// The kind of node for a row, and where it came from.
    fn source(&self, row: &Row) -> (&'static str, String) {
        let (base, relation) = (&self.proofs.base, format!("relation {}", row.relation.get().name));
        let cited = |citation: Citation| {
            Some(citation.reference(base.run)).filter(|_| citation.existing(base.run) == Some(citation))
        };
        let references: Vec<_> = items_in(row).filter_map(|item| cited(base.citation(item))).collect();
        match self.proofs.firings_of(*row) {
            [_, ..] => ("derived", relation),
            [] if references.is_empty() => ("fact", relation),
            [] => ("observation", format!("{}\n\n{relation}", references.join("\n"))),
        }
    }

    fn sentence(&self, relation: RelationId, values: &[Option<i64>]) -> String {
        say(relation.get(), values, |column, raw| self.proofs.base.show(sorts_of(relation)[column], raw))
    }
}

pub(super) fn bind(sheets: Vec<Result<RunSection, Unreadable>>, subtitle: String) -> (Report, Page) {
    let mut page = Page::new(format!("Audit of {}", counted(sheets.len(), "run")), &CATEGORIES);
    let mut add = |sheet: Result<RunSection, Unreadable>| -> Audited {
        let RunSection { assessment, entries, timeline } = sheet.inspect_err(|run| {
            let (title, summary, notes) = (run.path.clone(), run.error.clone(), vec![run.error.clone()]);
            let fault = ProofNode { kind: "error", label: run.error.clone(), detail: String::new(), tone: Tone::Grave };
            let proof = Proof { nodes: vec![fault], edges: Vec::new() };
            page.add(&PageEntry {
                category: CATEGORIES.len() - 1,
                title,
                summary,
                notes,
                proof,
                ..PageEntry::default()
            });
        })?;
        let shared = Some(page.reserve_timeline());
        page.fill_timeline(&timeline);
        entries.into_iter().for_each(|entry| page.add(&PageEntry { timeline: shared, ..entry }));
        Ok(assessment)
    };
    let report = Report(sheets.into_iter().map(&mut add).collect());
    let verdicts = [Grade::Pass, Grade::Fail, Grade::Review].map(|grade| (words(grade), report.count(grade)));
    let mut findings = std::collections::BTreeMap::new();
    for found in report.0.iter().flatten().flat_map(|run| &run.findings) {
        *findings.entry(found.finding).or_insert(0) += 1;
    }
    page.tables = vec![table("Verdict", "Runs", verdicts, false), table("Finding", "Times", findings, true)];
    page.notices.extend(report.errors().take(10).map(|error| format!("Not audited: {error}")));
    page.subtitle = subtitle;
    (report, page)
}

fn table(
    caption: &'static str,
    column: &'static str,
    counts: impl IntoIterator<Item = (&'static str, usize)>,
    searches: bool,
) -> Table {
    let rows = counts.into_iter().map(|(name, count)| vec![name.to_owned(), count.to_string()]).collect();
    Table { caption, columns: vec![column], rows, searches }
}
