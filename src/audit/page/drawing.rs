//! The proof of one conclusion of an audit, as the graph that the page shows.

use std::collections::VecDeque;

use foldhash::HashMap;
use serde::Serialize;

use super::MOST_SHOWN;
use super::trace::shown;
use crate::audit::citation::Citation;
use crate::audit::proof::{Proofs, items_in};
use crate::audit::rules::sorts_of;
use crate::ontology::{Firing, Premise, RelationId, Row};
use crate::runs::Run;

/// The first node is the conclusion, and an edge leads from a premise to what it supports.
#[derive(Default, Serialize)]
pub(super) struct Proof {
    nodes: Vec<ProofNode>,
    edges: Vec<(usize, usize)>,
    abridged: Option<&'static str>,
}

#[derive(Default, Serialize)]
struct ProofNode {
    kind: &'static str,
    name: &'static str,
    label: String,
    text: String,
    source: Option<Source>,
}

#[derive(Serialize)]
struct Source {
    file: &'static str,
    line: usize,
}

struct ProofBuilder<'p, 'r> {
    proofs: &'p Proofs<'r>,
    proof: Proof,
    places: HashMap<Premise, usize>,
    due: VecDeque<(Row, usize)>,
}

/// A pass rests on the absence of failures, so `beside` adds what did pass.
pub(super) fn draw(proofs: &Proofs, root: Row, beside: impl IntoIterator<Item = Row>) -> Proof {
    let mut drawing =
        ProofBuilder { proofs, proof: Proof::default(), places: HashMap::default(), due: VecDeque::new() };
    drawing.place(Premise::Holds(root));
    let mut beside: Vec<_> = beside.into_iter().take(MOST_SHOWN).collect();
    while let Some((row, place)) = drawing.due.pop_front() {
        if drawing.proof.nodes.len() < MOST_SHOWN {
            proofs.firings_of(row).iter().for_each(|firing| drawing.support(firing, place));
        } else if !proofs.firings_of(row).is_empty() {
            drawing.proof.abridged = Some("This proof is too large to show whole, so its deepest steps are left out.");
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

/// A reference, with the event or the record that it names.
fn cited_text(citation: Citation, run: &Run) -> String {
    let record = match citation {
        Citation::Event(place) => run.trace.events[place].record.as_deref().map(shown),
        Citation::Record(moment, name, id) | Citation::Field(moment, name, id, _) => {
            let record = run.collection(moment, name).and_then(|collection| collection.get(id));
            record.and_then(|record| serde_json::to_string(&record.fields).ok()).as_deref().map(shown)
        }
        Citation::Trajectory | Citation::Collection(..) | Citation::Diff(_) => None,
    };
    std::iter::once(citation.reference(run)).chain(record).collect::<Vec<_>>().join("\n")
}

impl ProofBuilder<'_, '_> {
    fn support(&mut self, firing: &Firing, head: usize) {
        let (rule, place) = (firing.rule.get(), self.proof.nodes.len());
        let (label, text) = (rule.sentence.to_owned(), rule.text.to_owned());
        let source = Some(Source { file: rule.file, line: rule.line });
        self.proof.nodes.push(ProofNode { kind: "rule", name: rule.name, label, text, source });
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
        let node = match premise {
            Premise::Holds(row) => {
                self.due.push_back((row, place));
                self.node_of(&row)
            }
            Premise::Absent(relation, pattern) => {
                let label = format!("not so in the recording: {}", self.sentence(relation, &pattern));
                ProofNode { kind: "absence", name: relation.get().name, label, ..ProofNode::default() }
            }
        };
        self.proof.nodes.push(node);
        self.places.insert(premise, place);
        place
    }

    fn node_of(&self, row: &Row) -> ProofNode {
        let (base, label) = (&self.proofs.base, self.sentence(row.relation, &row.values.map(Some)));
        let node = ProofNode { kind: "derived", name: row.relation.get().name, label, ..ProofNode::default() };
        if !self.proofs.firings_of(*row).is_empty() {
            return node;
        }
        let cited = items_in(row).map(|item| base.citation(item)).filter(|it| it.existing(base.run) == Some(*it));
        let text = cited.map(|citation| cited_text(citation, base.run)).collect::<Vec<_>>().join("\n\n");
        ProofNode { kind: if text.is_empty() { "fact" } else { "observation" }, text, ..node }
    }

    fn sentence(&self, relation: RelationId, values: &[Option<i64>]) -> String {
        relation.sentence().say(values, |column, raw| self.proofs.base.show(sorts_of(relation)[column], raw).into())
    }
}
