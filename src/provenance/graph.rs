//! The provenance graph. Each edge leads from a premise to what it supports.

use foldhash::{HashMap, HashSet};
use petgraph::Direction;
use petgraph::graph::DiGraph;
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

pub(crate) type NodeId = petgraph::graph::NodeIndex;

#[derive(Default)]
pub(crate) struct Graph {
    graph: DiGraph<Node, ()>,
    by_id: HashMap<String, NodeId>,
    links: HashSet<(NodeId, NodeId)>,
}

#[derive(Serialize)]
pub(crate) struct Node {
    pub(crate) id: String,
    pub(crate) kind: NodeKind,
    /// The observation, relation, rule, reason, invariant, clause, verdict or status that it stands for.
    pub(crate) name: String,
    pub(crate) label: String,
    /// The record, or the rule as it is written.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(crate) text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) source: Option<Source>,
    /// Whether it is a clause from one of the policy's rule files.
    #[serde(skip)]
    pub(crate) is_own_rule: bool,
}

#[derive(Serialize)]
pub(crate) struct Source {
    pub(crate) file: String,
    pub(crate) line: u64,
    /// Of an observation's record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) sha256: Option<String>,
    /// The mapping and its entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mapped_by: Option<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NodeKind {
    Observation,
    Policy,
    /// Something that the log or the rules do not show.
    Absence,
    /// A base fact.
    Fact,
    Attempt,
    Rule,
    Derived,
    Reason,
    /// A `watch` rule that held, or could not be run.
    Watched,
    NearMiss,
    /// An invariant that no reason stands against.
    Guard,
    /// Observations that set the scene, though no rule cites them.
    History,
    Verdict,
    Violation,
    Status,
}

#[derive(Serialize)]
pub(crate) struct Edge<'g> {
    pub(crate) from: &'g str,
    pub(crate) to: &'g str,
}

impl NodeKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Observation => "observation",
            Self::Policy => "policy",
            Self::Absence => "absence",
            Self::Fact => "fact",
            Self::Attempt => "attempt",
            Self::Rule => "rule",
            Self::Derived => "derived",
            Self::Reason => "reason",
            Self::Watched => "watched",
            Self::NearMiss => "near_miss",
            Self::Guard => "guard",
            Self::History => "history",
            Self::Verdict => "verdict",
            Self::Violation => "violation",
            Self::Status => "status",
        }
    }

    /// Whether such a node is the same, with the same id, in every proof that cites it.
    pub(crate) fn is_shared(self) -> bool {
        matches!(self, Self::Observation | Self::Policy | Self::Attempt | Self::Verdict | Self::Violation)
    }
}

impl Node {
    pub(super) fn new(id: String, kind: NodeKind, name: impl Into<String>, label: impl Into<String>) -> Self {
        Self { id, kind, name: name.into(), label: label.into(), text: String::new(), source: None, is_own_rule: false }
    }
}

impl Graph {
    pub(super) fn extend_label(&mut self, node: NodeId, more: &str) {
        self.graph[node].label.push_str(more);
    }

    pub(super) fn find(&self, id: &str) -> Option<NodeId> {
        self.by_id.get(id).copied()
    }

    pub(super) fn add(&mut self, node: Node) -> NodeId {
        let shared = node.kind.is_shared().then(|| node.id.clone());
        let added = self.graph.add_node(node);
        self.by_id.extend(shared.map(|id| (id, added)));
        added
    }

    pub(super) fn link(&mut self, premise: NodeId, supported: NodeId) {
        if self.links.insert((premise, supported)) {
            self.graph.add_edge(premise, supported, ());
        }
    }

    /// In the order in which they were added.
    pub(crate) fn nodes(&self) -> impl ExactSizeIterator<Item = &Node> {
        self.graph.raw_nodes().iter().map(|node| &node.weight)
    }

    /// Each premise and what it supports, by their places in [`Graph::nodes`].
    pub(crate) fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        self.graph.raw_edges().iter().map(|edge| (edge.source().index(), edge.target().index()))
    }

    pub(crate) fn edge(&self, (from, to): (usize, usize)) -> Edge<'_> {
        Edge { from: &self[NodeId::new(from)].id, to: &self[NodeId::new(to)].id }
    }

    /// In the order in which they were linked.
    pub(crate) fn premises(&self, node: NodeId) -> Vec<NodeId> {
        let mut premises: Vec<_> = self.graph.neighbors_directed(node, Direction::Incoming).collect();
        premises.reverse();
        premises
    }
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.graph[node]
    }
}

impl Serialize for NodeKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl Serialize for Graph {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(2))?;
        map.serialize_entry("nodes", &self.nodes().collect::<Vec<_>>())?;
        map.serialize_entry("edges", &self.edges().map(|edge| self.edge(edge)).collect::<Vec<_>>())?;
        map.end()
    }
}
