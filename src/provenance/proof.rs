//! Follows the recorded firings from a derived fact down to the base facts.

use foldhash::{HashMap, HashSet};

use super::graph::Source;
use super::{Graph, Judgement, Node, NodeId, NodeKind};
use crate::engine::{Basis, Derivation};
use crate::ontology::sorts::{Attempt, Obs};
use crate::ontology::{Fact, Firing, Premise, Purpose, RelationId, Row, facts};

/// Adds the proof of one judgement to a graph.
pub(super) struct Prover<'p> {
    pub(super) judgement: &'p Judgement<'p>,
    pub(super) graph: &'p mut Graph,
    pub(super) cited: Cited,
    /// The node of each premise of each run.
    proved: HashMap<(usize, Premise), Option<NodeId>>,
    /// The nodes that belong to this proof alone.
    local: usize,
}

/// What a proof rests on.
#[derive(Default)]
pub(crate) struct Cited {
    pub(super) observations: HashSet<Obs>,
    pub(super) attempts: HashSet<Attempt>,
    /// A proof shows one match, but the judgement may have read more.
    pub(super) read_by_own_rules: HashSet<Obs>,
}

/// The rows of a relation in a run, given or derived, sorted.
pub(super) fn rows_of(run: &Derivation, relation: RelationId) -> Vec<Row> {
    let all = run.facts.iter().map(|(row, _)| row).chain(run.firings.iter().map(|firing| &firing.head));
    let mut rows: Vec<_> = all.filter(|row| row.relation == relation).copied().collect();
    rows.sort_unstable();
    rows.dedup();
    rows
}

impl<'p> Prover<'p> {
    pub(super) fn new(judgement: &'p Judgement<'p>, graph: &'p mut Graph) -> Self {
        Self { judgement, graph, cited: Cited::default(), proved: HashMap::default(), local: 0 }
    }

    /// A node that belongs to this proof alone.
    pub(super) fn node(&mut self, kind: NodeKind, name: impl Into<String>, label: impl Into<String>) -> Node {
        self.local += 1;
        let id = match (self.judgement.this(), self.judgement.ticket) {
            (Some(this), _) => format!("{}:{}.{}", kind.name(), this.0 + 1, self.local),
            (None, ticket) => format!("{}:t{}.{}", kind.name(), ticket.map_or(0, |ticket| ticket.0 + 1), self.local),
        };
        Node::new(id, kind, name, label)
    }

    pub(super) fn add(&mut self, kind: NodeKind, name: impl Into<String>, label: impl Into<String>) -> NodeId {
        let node = self.node(kind, name, label);
        self.graph.add(node)
    }

    /// Makes a premise of a run support a node.
    pub(super) fn support(&mut self, run: usize, premise: Premise, supported: NodeId) {
        if let Some(node) = self.premise(run, premise) {
            self.graph.link(node, supported);
        }
    }

    /// None for an absence that says nothing worth reading.
    pub(super) fn premise(&mut self, run: usize, premise: Premise) -> Option<NodeId> {
        if let Some(known) = self.proved.get(&(run, premise)) {
            return *known;
        }
        let node = match premise {
            Premise::Holds(row) => Some(self.row(run, row)),
            Premise::Absent(relation, pattern) => self.absence(relation, &pattern),
        };
        self.proved.insert((run, premise), node);
        node
    }

    fn row(&mut self, run: usize, row: Row) -> NodeId {
        let (relation, derivation) = (row.relation.get(), &self.judgement.runs[run]);
        let (kind, name) = match relation.purpose {
            Purpose::Input => (NodeKind::Fact, relation.name),
            Purpose::Reason { name, .. } => (NodeKind::Reason, name),
            purpose => (NodeKind::Derived, purpose.name().unwrap_or(relation.name)),
        };
        let node = self.add(kind, name, self.judgement.view.sentence(&row));
        // Firings are sorted, so of several rules that give a row, the first in the ontology is told.
        let first = derivation.firings.partition_point(|firing| firing.head < row);
        if let Some(firing) = derivation.firings.get(first).filter(|firing| firing.head == row) {
            self.firing(run, firing, node);
        } else if let Some((_, basis)) = derivation.facts.iter().find(|(fact, _)| *fact == row) {
            self.basis(&row, basis, node);
        }
        node
    }

    fn firing(&mut self, run: usize, firing: &Firing, head: NodeId) {
        let rule = firing.rule.get();
        let source = Source { file: rule.file.to_owned(), line: rule.line as u64, sha256: None, mapped_by: None };
        let node = self.node(NodeKind::Rule, rule.name, rule.sentence);
        let node = self.graph.add(Node { text: rule.text.to_owned(), source: Some(source), ..node });
        self.graph.link(node, head);
        firing.premises.iter().for_each(|premise| self.support(run, *premise, node));
    }

    fn basis(&mut self, row: &Row, basis: &Basis, fact: NodeId) {
        let mut premises = Vec::new();
        match basis {
            Basis::This => premises.extend(self.judgement.this().map(|this| self.observation(this))),
            Basis::Beside(earlier) => {
                premises.extend(self.judgement.this().into_iter().chain([*earlier]).map(|it| self.observation(it)));
            }
            Basis::Observation(observation) => premises.push(self.observation(*observation)),
            Basis::Observations(all) => premises.extend(all.iter().map(|observation| self.observation(*observation))),
            Basis::Under(observation, clause) => {
                premises.extend([self.observation(*observation), self.clause(*clause)])
            }
            Basis::Policy(clause) => premises.push(self.clause(*clause)),
            Basis::Attempt(attempt) => premises.push(self.attempt(*attempt)),
            Basis::Sum { start, attempts, complete } => {
                premises.extend(start.map(|start| self.observation(start)));
                premises.extend(self.this_payout());
                premises.extend(attempts.iter().map(|attempt| self.attempt(*attempt)));
                if !complete {
                    let label = "further attempts, which `countersign explain --observation` lists";
                    premises.push(self.add(NodeKind::History, "further_attempts", label));
                }
            }
        }
        if facts::DueBy::of(row).is_some() {
            premises.push(self.reconcile_after());
        }
        premises.into_iter().for_each(|premise| self.graph.link(premise, fact));
    }

    /// The observation that gives the amount that is judged.
    fn this_payout(&mut self) -> Option<NodeId> {
        let Judgement { view, ticket, .. } = *self.judgement;
        let version = ticket.and_then(|ticket| view.current(ticket));
        version.map(|version| version.started).or(self.judgement.this()).map(|started| self.observation(started))
    }
}
