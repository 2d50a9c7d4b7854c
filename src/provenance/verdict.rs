//! The top of a proof: a verdict, a violation or a ticket's status, and what it rests on.

use std::collections::BTreeMap;

use super::guards::Guard;
use super::near_miss::NearMiss;
use super::proof::{Cited, Prover};
use super::tracer::Question;
use super::{Graph, Judgement, Node, NodeId, NodeKind};
use crate::model::Kind;
use crate::ontology::programs::PAYOUT;
use crate::ontology::sorts::{Obs, Ticket};
use crate::ontology::{Premise, Purpose};
use crate::{Record, TicketReport};

/// A judgement's place in a graph, and what was found on the way down from it.
pub(crate) struct Proved {
    pub(crate) root: NodeId,
    pub(crate) guards: Vec<Guard>,
    pub(crate) near_misses: Vec<NearMiss>,
    pub(crate) cited: Cited,
}

impl Judgement<'_> {
    /// A graph of its own, whose first node is the conclusion.
    pub(crate) fn proof(&self) -> (Graph, Proved) {
        let mut graph = Graph::default();
        let proved = self.prove(&mut graph, |_| Vec::new());
        (graph, proved)
    }

    /// Adds the proof to a graph. `scene` names further observations to hang under the conclusion.
    pub(crate) fn prove(&self, graph: &mut Graph, scene: impl FnOnce(&Cited) -> Vec<Obs>) -> Proved {
        let mut prover = Prover::new(self, graph);
        let root = match self.question {
            Question::Observation(this, records) => prover.conclusion(this, records),
            Question::Status(report) => prover.status(report),
        };
        let (mut guards, mut near_misses) = (Vec::new(), Vec::new());
        let is_outside = self.this().is_some_and(|this| self.log[this].observation.kind() == Kind::RefundObserved);
        let mut outputs = self.runs.iter().flat_map(|run| &run.outputs);
        let is_sound = !outputs.any(|row| is_reason(row.relation.get().purpose)) && self.own_reasons().is_empty();
        for (run, derivation) in self.runs.iter().enumerate() {
            let is_last = run + 1 == self.runs.len();
            let told = derivation.outputs.iter().filter(|row| match row.relation.get().purpose {
                Purpose::Status(_) | Purpose::Intent(_) | Purpose::Alert(_) => is_last,
                purpose => is_reason(purpose),
            });
            told.for_each(|row| prover.support(run, Premise::Holds(*row), root));
            if derivation.program == PAYOUT.name {
                prover.own_findings(root);
            }
            match derivation.program == PAYOUT.name && !is_outside {
                true if is_sound => guards = prover.guards(run, root),
                true => near_misses = prover.near_misses(run, root),
                false => {}
            }
        }
        let own = self.ticket.into_iter().flat_map(|ticket| self.log.on_ticket(ticket));
        let mut rest: Vec<_> = own.take(self.breadth).chain(self.this()).collect();
        rest.extend(scene(&prover.cited));
        prover.scene(rest, root);
        Proved { root, guards, near_misses, cited: prover.cited }
    }
}

fn is_reason(purpose: Purpose) -> bool {
    matches!(purpose, Purpose::Reason { .. })
}

impl Prover<'_> {
    fn conclusion(&mut self, this: Obs, records: &[Record]) -> NodeId {
        let id = self.judgement.log[this].observation.id();
        let mut broken = Vec::new();
        for record in records {
            match record {
                Record::Decision(decision) => {
                    let attempt = format!("attempt {} of {}", decision.attempt(), decision.ticket());
                    return self.verdict(this, decision.verdict(), &attempt);
                }
                Record::Violation(violation) => broken.push(violation.reason().name()),
            }
        }
        self.graph.add(match broken.join(", ") {
            none if none.is_empty() => {
                Node::new(format!("verdict:{id}"), NodeKind::Verdict, "none", format!("{id} broke no rule"))
            }
            names => {
                let label = format!("{id} shows a violation: {names}");
                Node::new(format!("violation:{id}"), NodeKind::Violation, names, label)
            }
        })
    }

    fn status(&mut self, report: &TicketReport) -> NodeId {
        let label = format!("the status of {} is {}", report.ticket(), report.status());
        self.add(NodeKind::Status, report.status(), label)
    }

    /// Hangs what the proof has not cited under the root, ticket by ticket.
    fn scene(&mut self, mut observations: Vec<Obs>, root: NodeId) {
        let Judgement { view, log, ticket: own, .. } = *self.judgement;
        observations.sort_unstable();
        observations.dedup();
        let mut groups: BTreeMap<(bool, Option<u32>), Vec<Obs>> = BTreeMap::new();
        for observation in observations {
            let line = &log[observation];
            let ticket = if Some(observation) == self.judgement.this() { own } else { line.ticket() };
            let has_records = line.verdict.is_some() || line.violates;
            let is_ticket_wide = self.judgement.this().is_none();
            if !self.cited.observations.contains(&observation) || (is_ticket_wide && own == ticket && has_records) {
                groups.entry((ticket != own, ticket.map(|ticket| ticket.0))).or_default().push(observation);
            }
        }
        for ((_, ticket), observations) in groups {
            let label = match ticket {
                Some(ticket) => format!("what else the log says of {}", view.ticket_id(Ticket(ticket))),
                None => "what else the log says of orders, holds and the policy".to_owned(),
            };
            let history = self.add(NodeKind::History, "history", label);
            self.graph.link(history, root);
            for observation in observations {
                let violation = self.graph.find(&format!("violation:{}", log[observation].observation.id()));
                let event = violation.filter(|violation| *violation != root).unwrap_or_else(|| self.event(observation));
                self.graph.link(event, history);
            }
        }
    }
}
