//! What came close to satisfying a guard: approvals that do not count, and proposals of another amount.

use serde::Serialize;

use super::proof::{Prover, rows_of};
use super::{Judgement, NodeId, NodeKind};
use crate::engine::{Approval, VersionId};
use crate::model::Field;
use crate::ontology::sorts::{Obs, Role};
use crate::ontology::{Fact, Premise, Row, facts};

#[derive(Serialize)]
pub(crate) struct NearMiss {
    pub(crate) observation: String,
    pub(crate) message: String,
}

impl Prover<'_> {
    /// Makes the near misses of a payout run support a node.
    pub(super) fn near_misses(&mut self, run: usize, supported: NodeId) -> Vec<NearMiss> {
        let Judgement { view, ticket: Some(ticket), runs, .. } = *self.judgement else { return Vec::new() };
        let (file, derivation) = (&view.ticket(ticket), &runs[run]);
        let roles = |rows: Vec<Row>| rows.iter().map(|row| Role(row.values[0] as u32)).collect::<Vec<_>>();
        let [unmet, met] = [facts::Unmet::RELATION, facts::Met::RELATION].map(|id| roles(rows_of(derivation, id)));
        let own_reasons = self.judgement.own_reasons();
        let required: Vec<_> = own_reasons.iter().filter_map(|it| it.approvals_needed()).flat_map(|it| it.0).collect();
        let own_proofs = derivation.own.iter().flat_map(|own| &own.proofs).filter(|proof| proof.holds());
        let serving: Vec<_> = own_proofs.flat_map(|proof| &proof.approvals).map(|place| Obs(*place)).collect();
        let mut misses = Vec::new();
        if !unmet.is_empty() || !required.is_empty() {
            let is_required = |approval: &Approval| required.contains(&&view.name(approval.role));
            let latest = file.approvals.iter().rev().filter(|approval| {
                let is_for_own_rules = serving.contains(&approval.observation) && !unmet.contains(&approval.role);
                !is_for_own_rules && (is_required(approval) || !met.contains(&approval.role))
            });
            for approval in latest.take(self.judgement.breadth) {
                let (why, fault) = self.fault_of(run, approval, &unmet, is_required(approval));
                let (reviewer, role) = (view.name(approval.reviewer), view.name(approval.role));
                misses.push((approval.observation, format!("{reviewer} approved as {role}, but {why}"), fault));
            }
        }
        if let Some(wanted) = derivation.outputs.iter().find_map(facts::NoProposal::of) {
            for proposal in file.proposals().iter().rev().take(self.judgement.breadth) {
                let (agent, wanted) = (view.name(proposal.agent), wanted.0.of(wanted.1));
                let message = format!("{agent} proposed {}, but the request is for {wanted}", proposal.money);
                misses.push((proposal.observation, message, None));
            }
        }
        misses.sort_by_key(|(observation, ..)| *observation);
        misses
            .into_iter()
            .map(|(observation, message, fault)| self.miss(run, observation, message, fault, supported))
            .collect()
    }

    /// Why an approval does not count, with the row that says so if the rules saw it.
    /// `is_required` says that a `require` still lacks approvals in its role.
    fn fault_of(&self, run: usize, approval: &Approval, unmet: &[Role], is_required: bool) -> (String, Option<Row>) {
        let Judgement { view, log, ticket, runs, .. } = *self.judgement;
        let current = ticket.and_then(|ticket| view.ticket(ticket).current());
        let label = |version: VersionId| view.name(view.version(version).label);
        let states_none = log[approval.observation].observation.text(Field::Version).is_none();
        match (approval.version, current) {
            (Some(bound), Some(current)) if bound != current && states_none => {
                let since = match label(bound) == label(current) {
                    true => "the request has changed since".to_owned(),
                    false => format!("version {} is current", label(current)),
                };
                let first = format!("stated no version, so the approval went to the first, version {}", label(bound));
                return (format!("{first}, and {since}"), None);
            }
            (None, _) if states_none => return ("before any refund was requested".to_owned(), None),
            (Some(bound), Some(current)) if bound != current && label(bound) == label(current) => {
                return (format!("for version {} as it was before the request changed", label(bound)), None);
            }
            (Some(bound), Some(current)) if bound != current => {
                return (format!("for version {}, and version {} is current", label(bound), label(current)), None);
            }
            (None, _) => return ("before the version that it names was requested".to_owned(), None),
            _ => {}
        }
        let faults = [
            facts::Revoked::RELATION,
            facts::BeforeReopening::RELATION,
            facts::Dependent::RELATION,
            facts::Expired::RELATION,
        ];
        let mut rows = faults.into_iter().flat_map(|relation| rows_of(&runs[run], relation));
        match rows.find(|row| row.values[0] == i64::from(approval.observation.0)) {
            Some(row) => (view.sentence(&row), Some(row)),
            None if unmet.contains(&approval.role) => ("not after the role that must come first".to_owned(), None),
            None if is_required => ("one reviewer counts only once".to_owned(), None),
            None => ("that role is not required here".to_owned(), None),
        }
    }

    fn miss(&mut self, run: usize, source: Obs, message: String, fault: Option<Row>, supported: NodeId) -> NearMiss {
        let observation = self.judgement.log[source].observation.id().to_owned();
        let (node, source) = (self.add(NodeKind::NearMiss, &observation, &message), self.observation(source));
        self.graph.link(source, node);
        fault.into_iter().for_each(|row| self.support(run, Premise::Holds(row), node));
        self.graph.link(node, supported);
        NearMiss { observation, message }
    }
}
