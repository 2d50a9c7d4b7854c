//! Words for what is missing. They speak of the log, never of the world.

use super::proof::{Prover, rows_of};
use super::{Judgement, NodeId, NodeKind};
use crate::engine::Clause;
use crate::model::text::counted;
use crate::ontology::sorts::{Family, Subject};
use crate::ontology::{Fact, RelationId, Sentence, facts};

/// Where something is missing from.
#[derive(Clone, Copy)]
enum Scope {
    Ticket,
    Order,
    Log,
    /// The payout itself, or the policy, which the sentence names.
    Named,
}

/// A relation, the columns that must be known, and what to say if it has no such row.
/// The first that fits is used. An empty sentence is not worth a node.
const WORDING: &[(&str, &[&str], &str, Scope)] = &[
    ("Current", &[], "no refund request", Scope::Ticket),
    ("Proposal", &["amount"], "no proposal of {amount:currency}", Scope::Ticket),
    ("Ended", &["end"], "no record of being {end}", Scope::Ticket),
    ("Ended", &[], "no resolution or rejection", Scope::Ticket),
    ("Sealed", &[], "", Scope::Ticket),
    ("Notified", &[], "no notice to the customer", Scope::Ticket),
    ("Approval", &[], "no approval of the current version", Scope::Ticket),
    ("Revoked", &["approval"], "no revocation of approval {approval}", Scope::Log),
    ("Expires", &[], "", Scope::Named),
    ("Rejection", &[], "no reviewer's rejection of the current version", Scope::Ticket),
    ("FirstRejection", &[], "", Scope::Ticket),
    ("Reopened", &[], "", Scope::Ticket),
    ("BeforeReopening", &[], "", Scope::Ticket),
    ("Reduction", &[], "", Scope::Ticket),
    ("LaterReduction", &[], "no earlier reduction to less than this amount", Scope::Ticket),
    ("AllFrozen", &[], "no freeze in force on all payouts", Scope::Log),
    ("RequesterFrozen", &[], "no freeze in force on a requester of this refund", Scope::Log),
    ("StatedSum", &[], "", Scope::Order),
    ("MethodTotal", &[], "no capture by the method requested", Scope::Order),
    ("Hold", &[], "", Scope::Log),
    ("OwnState", &[], "no earlier state of this attempt", Scope::Log),
    ("OnTicket", &["state"], "no {state} attempt", Scope::Ticket),
    ("OnTicket", &[], "no open, unknown or paid attempt", Scope::Ticket),
    ("UnknownOnOrder", &[], "no attempt of another ticket with an unknown outcome", Scope::Order),
    ("Dispatched", &[], "no earlier dispatch of this attempt", Scope::Log),
    ("HadAllow", &["attempt"], "no allow verdict for {attempt}", Scope::Log),
    ("HadAllow", &[], "", Scope::Log),
    ("Authorized", &["attempt"], "no allow verdict or dispatch for {attempt}", Scope::Log),
    ("Superseded", &[], "no change to the request since the attempt was allowed", Scope::Log),
    ("StatesLabel", &[], "the payout states no version, so it is for the current one", Scope::Named),
    ("States", &[], "the payout states no terms of its own, so it is for those requested", Scope::Named),
    ("OrderTotal", &[], "no payment, and so no total to check,", Scope::Order),
    ("PaidBy", &[], "no payment that names a customer", Scope::Order),
    ("PaidWith", &["matches"], "no payment by the method requested", Scope::Order),
    ("PaidWith", &[], "no payment that names a method", Scope::Order),
    ("RefundableUntil", &[], "", Scope::Named),
    ("BudgetSum", &[], "no budget of the policy limits amounts in this currency", Scope::Named),
    ("BudgetCount", &[], "no budget of the policy limits the number of payouts", Scope::Named),
    ("Supported", &["currency"], "{currency} is not among the policy's currencies", Scope::Named),
    ("TierOver", &[], "the policy has no approval tier in this currency", Scope::Named),
    ("HadReceipt", &["receipt"], "no receipt {receipt} for this attempt", Scope::Log),
    ("Refused", &["refusal"], "a fresh attempt would not be refused {refusal}", Scope::Named),
    ("Refused", &[], "no rule stands against a fresh attempt", Scope::Named),
    ("Outranked", &["tier"], "the amount reaches no tier above {tier}", Scope::Named),
    ("TierNeeds", &[], "no tier of the policy asks for a role at this amount", Scope::Named),
    ("Precedes", &["later"], "no role must approve before the {later}", Scope::Named),
    ("Standing", &["role"], "no standing approval of the current version by the {role}", Scope::Ticket),
    ("Dependent", &["approval"], "no other part played by the reviewer of {approval}", Scope::Ticket),
    ("Dependent", &["role"], "no approval as {role} by someone who played another part", Scope::Ticket),
    ("Sound", &["role"], "no approval as {role} that is independent and in order", Scope::Ticket),
    ("Expired", &["approval"], "approval {approval} has not expired", Scope::Named),
    ("Met", &["role"], "no approval as {role} that is sound and unexpired", Scope::Ticket),
    ("Reused", &["attempt"], "no earlier use of {attempt}", Scope::Log),
];

impl Prover<'_> {
    pub(super) fn absence(&mut self, id: RelationId, pattern: &[Option<i64>]) -> Option<NodeId> {
        let (relation, view) = (id.get(), self.judgement.view);
        let is_known =
            |column: &&str| relation.columns.iter().zip(pattern).any(|(at, is)| at == column && is.is_some());
        let wording = WORDING.iter().find(|(name, known, ..)| *name == relation.name && known.iter().all(is_known));
        let label = match wording {
            Some((_, _, "", _)) => return None,
            Some((_, _, sentence, scope)) => {
                view.say(id, &Sentence::about(id, sentence), pattern) + &self.within(*scope)
            }
            None => format!("no sign that {}{}", view.say(id, id.sentence(), pattern), self.within(Scope::Log)),
        };
        let node = self.add(NodeKind::Absence, relation.name, label);
        if id == facts::Supported::RELATION {
            let clause = self.clause(Clause::Currencies);
            self.graph.link(clause, node);
        }
        Some(node)
    }

    /// For each family, the subjects of the ticket on which no such hold is active.
    pub(super) fn absent_holds(&mut self, run: usize) -> Vec<NodeId> {
        let Judgement { view, ticket, .. } = *self.judgement;
        let subjects = ticket.map(|ticket| view.subjects_of(ticket)).unwrap_or_default();
        let active = rows_of(&self.judgement.runs[run], facts::Active::RELATION);
        let mut nodes = Vec::new();
        for family in [Family::Dispute, Family::Fraud] {
            let is_free = |subject: &&Subject| {
                let mut holds = active.iter().filter_map(facts::Active::of);
                !holds.any(|hold| hold.1 == family && view.subject_root(hold.2) == view.subject_root(**subject))
            };
            let free: Vec<_> = subjects.iter().filter(is_free).map(|subject| view.name(*subject)).collect();
            if !free.is_empty() {
                let (family, within) = (view.name(family), self.within(Scope::Log));
                let label = format!("no active {family} on {}{within}", free.join(" or "));
                nodes.push(self.add(NodeKind::Absence, "Active", label));
            }
        }
        nodes
    }

    /// To end a sentence about what the log lacks.
    pub(super) fn in_the_log(&self) -> String {
        self.within(Scope::Log)
    }

    fn within(&self, scope: Scope) -> String {
        let Judgement { view, ticket, .. } = *self.judgement;
        let version = ticket.and_then(|ticket| view.current(ticket));
        let on = match (scope, ticket, version) {
            (Scope::Named, ..) => return String::new(),
            (Scope::Ticket, Some(ticket), _) => format!(" on {}", view.name(ticket)),
            (Scope::Order, _, Some(version)) => format!(" on order {}", view.name(version.terms.order)),
            _ => String::new(),
        };
        let seen = counted(view.next_observation().0 + self.judgement.log.skipped, "observation");
        format!("{on} in the {seen} {}", if self.judgement.this().is_some() { "before this one" } else { "of the log" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ontology::{RELATIONS, RuleId};

    #[test]
    fn the_wording_names_real_relations_and_columns() {
        for (name, known, ..) in WORDING {
            let relation = RELATIONS.iter().find(|relation| relation.name == *name).expect(name);
            assert!(known.iter().all(|column| relation.columns.contains(column)), "{name}");
        }
    }

    #[test]
    fn every_negation_in_the_payout_rules_has_words() {
        let guarding = RuleId::all().filter(|rule| ["payout", "outcome", "status"].contains(&rule.get().program));
        for atom in guarding.flat_map(|rule| rule.get().body).filter(|atom| atom.negated) {
            let name = atom.relation.get().name;
            assert!(WORDING.iter().any(|(worded, ..)| *worded == name), "no words for a missing {name}");
        }
    }
}
