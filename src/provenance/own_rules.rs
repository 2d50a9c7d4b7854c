//! Draws what a policy's own rules made of a payout: each clause, its conditions, and the rows that they matched.

use super::graph::Source;
use super::proof::{Prover, rows_of};
use super::tracer::Question;
use super::{Judgement, Node, NodeId, NodeKind};
use crate::engine::{self, OwnRun};
use crate::model::Field;
use crate::ontology::sorts::{Attempt, Obs};
use crate::ontology::{Fact, Premise, facts};
use crate::own_rules::{
    Derivation, Detail, Finding, HeadKind, HeadProof, Location, MatchedRow, Origin, OwnRules, ProofStep, RowSource,
    Type,
};
use crate::{Reason, Record};

/// The run of the payout program that own rules took part in.
#[derive(Clone, Copy)]
pub(super) struct OwnProofs<'j> {
    run: usize,
    own: &'j OwnRun,
    rules: &'j OwnRules,
}

impl<'j> Judgement<'j> {
    /// None unless own rules judged a payout.
    pub(super) fn own_proofs(&self) -> Option<OwnProofs<'j>> {
        let rules = self.view.policy().rules.as_deref()?;
        self.runs.iter().enumerate().find_map(|(run, it)| Some(OwnProofs { run, own: it.own.as_deref()?, rules }))
    }

    /// The reasons that no built-in rule derived.
    pub(super) fn own_reasons(&self) -> Vec<&'j Reason> {
        let all: Vec<_> = match self.question {
            Question::Observation(_, records) => records.iter().flat_map(Record::reasons).collect(),
            Question::Status(report) => report.reasons().iter().collect(),
        };
        all.into_iter().filter(|reason| reason.row().is_none()).collect()
    }
}

impl OwnProofs<'_> {
    /// Whether a rule of this invariant was run, or would have been if it were not switched off.
    pub(super) fn has_rule_of(self, invariant: &str) -> bool {
        self.own.proofs.iter().any(|proof| self.rules.heads()[proof.head].kind.invariant() == invariant)
    }
}

/// What is true of a condition, whether or not it holds.
fn in_words(step: &ProofStep) -> String {
    match &step.detail {
        _ if step.holds => step.words.clone(),
        Detail::Not(found) => found.iter().map(in_words).collect::<Vec<_>>().join(", and "),
        _ => match ["there is a ", "there is an "].iter().find_map(|start| step.words.strip_prefix(start)) {
            Some(row) => format!("there is no {row}"),
            None => format!("it is not so that {}", step.words),
        },
    }
}

fn source(location: &Location) -> Option<Source> {
    Some(Source { file: location.file.clone(), line: location.line as u64, sha256: None, mapped_by: None })
}

impl Prover<'_> {
    /// Makes the reasons of own rules, and what they watch, support the conclusion.
    pub(super) fn own_findings(&mut self, root: NodeId) {
        let proofs = self.judgement.own_proofs();
        for reason in self.judgement.own_reasons() {
            let node = self.add(NodeKind::Reason, reason.name(), reason.message());
            self.graph.link(node, root);
            match (&reason.origin, proofs) {
                (engine::Origin::OwnRule { head, clause } | engine::Origin::Require { head, clause, .. }, Some(it)) => {
                    self.fired(it, *head, *clause, node);
                }
                (engine::Origin::RuleFailed, Some(proofs)) => self.failed(proofs, node),
                _ => self.terms_of_payout(node),
            }
        }
        let Some(proofs @ OwnProofs { own, .. }) = proofs else { return };
        for Finding { name, head, clause, sentence, .. } in &own.judgement.watched {
            let node = self.add(NodeKind::Watched, *name, sentence);
            self.graph.link(node, root);
            self.fired(proofs, *head, *clause, node);
        }
        for (name, failure) in &own.judgement.unenforced_failures {
            let node = self.add(NodeKind::Watched, *name, format!("it could not be run: {failure}"));
            self.graph.link(node, root);
            let clauses = own.proofs.iter().filter(|proof| proof.name == *name).flat_map(|proof| &proof.clauses);
            clauses.filter(|it| it.failure.is_some()).for_each(|clause| self.own_clause(proofs, clause, node));
        }
        for read in &own.evidence {
            match *read {
                RowSource::Observation(place) => _ = self.cited.read_by_own_rules.insert(Obs(place)),
                RowSource::Attempt(attempt) => _ = self.cited.attempts.insert(Attempt(attempt)),
                RowSource::Payout => {}
            }
        }
    }

    /// Says why each own rule of the invariant gave no reason. Returns whether any of them is switched off.
    pub(super) fn own_rules_passed(&mut self, invariant: &str, guard: NodeId) -> bool {
        let Some(proofs @ OwnProofs { own, rules, .. }) = self.judgement.own_proofs() else { return false };
        let mut is_weakened = false;
        for proof in own.proofs.iter().filter(|proof| rules.heads()[proof.head].kind.invariant() == invariant) {
            let (head, name) = (&rules.heads()[proof.head], proof.name);
            if proof.clauses.len() < head.clauses.len() {
                let part = if proof.clauses.is_empty() { "the rule" } else { "a clause of" };
                let off = self.add(NodeKind::Absence, name, format!("{part} {name} is switched off"));
                self.graph.link(off, guard);
                is_weakened = true;
            }
            match proof.clauses.iter().find(|clause| clause.holds) {
                Some(_) if head.kind == HeadKind::Watch => {}
                Some(clause) => {
                    let node = self.add(NodeKind::Derived, name, format!("{name} applies, and has its approvals"));
                    self.graph.link(node, guard);
                    self.fired(proofs, proof.head, clause.clause.number, node);
                }
                None => proof.clauses.iter().for_each(|clause| self.did_not_fire(proofs, clause, guard)),
            }
        }
        is_weakened
    }

    fn did_not_fire(&mut self, proofs: OwnProofs, derivation: &Derivation, guard: NodeId) {
        let why = derivation.steps.last().map_or_else(|| "its proof could not be made".to_owned(), in_words);
        let name = &derivation.clause.name;
        let node = self.add(NodeKind::Derived, name, format!("{name} did not fire: {why}"));
        self.graph.link(node, guard);
        self.own_clause(proofs, derivation, node);
    }

    fn fired(&mut self, proofs: OwnProofs, head: usize, clause: usize, supported: NodeId) {
        let Some(proof) = proofs.own.proofs.iter().find(|proof| proof.head == head) else { return };
        if let Some(derivation) = proof.clauses.iter().find(|it| it.clause.number == clause) {
            self.own_clause(proofs, derivation, supported);
        }
        self.required_approvals(proofs, proof, supported);
    }

    /// For a `require`: the approvals that count, and how many are lacking.
    fn required_approvals(&mut self, proofs: OwnProofs, proof: &HeadProof, supported: NodeId) {
        let HeadKind::Require { count, roles } = &proofs.rules.heads()[proof.head].kind else { return };
        proof.approvals.iter().for_each(|approval| self.approval_counts(proofs, Obs(*approval), supported));
        let (found, roles) = (proof.approvals.len(), roles.join(" or "));
        if found < *count {
            let no = if found == 0 { "no" } else { "no further" };
            let label = format!("{no} approval as {roles} counts{}; it has {found} of {count}", self.in_the_log());
            let absence = self.add(NodeKind::Absence, "approval", label);
            self.graph.link(absence, supported);
        }
    }

    fn approval_counts(&mut self, proofs: OwnProofs, approval: Obs, supported: NodeId) {
        let counting = rows_of(&self.judgement.runs[proofs.run], facts::Counts::RELATION);
        match counting.into_iter().find(|row| facts::Counts::of(row).is_some_and(|counts| counts.0 == approval)) {
            Some(row) => self.support(proofs.run, Premise::Holds(row), supported),
            // The run shows only so many approvals.
            None => self.rests_on(approval, supported),
        }
    }

    /// `rule_failed` rests on the clauses that could not be run, and on the request, which may lack a declared field.
    fn failed(&mut self, proofs: OwnProofs, reason: NodeId) {
        let enforced = proofs.own.proofs.iter().filter(|proof| proofs.rules.heads()[proof.head].kind.is_enforced());
        for clause in enforced.flat_map(|proof| &proof.clauses).filter(|clause| clause.failure.is_some()) {
            self.own_clause(proofs, clause, reason);
        }
        self.terms_of_payout(reason);
    }

    fn terms_of_payout(&mut self, supported: NodeId) {
        let Judgement { view, ticket, .. } = *self.judgement;
        let started = ticket.and_then(|ticket| view.current(ticket)).map(|version| version.started);
        started.into_iter().chain(self.judgement.this()).for_each(|source| self.rests_on(source, supported));
    }

    fn rests_on(&mut self, observation: Obs, supported: NodeId) {
        let premise = self.observation(observation);
        self.graph.link(premise, supported);
    }

    fn own_clause(&mut self, proofs: OwnProofs, derivation: &Derivation, supported: NodeId) {
        let clause = &derivation.clause;
        let label = clause.description.clone().unwrap_or_else(|| proofs.rules.in_words(clause.number));
        let node = self.node(NodeKind::Rule, &clause.name, label);
        let (text, source) = (clause.text.clone(), source(&clause.location));
        let rule = self.graph.add(Node { text, source, is_own_rule: true, ..node });
        self.graph.link(rule, supported);
        if let Some(change) = self.judgement.log.policy_changes().last() {
            self.rests_on(*change, rule);
        }
        derivation.steps.iter().for_each(|step| self.condition(proofs, step, rule));
        if let Some(failure) = derivation.failure {
            self.note(format!("the proof stops here: {failure}"), rule);
        }
        self.joined_orders(proofs, derivation, rule);
    }

    /// A row may name the payout's order by another of its ids.
    fn joined_orders(&mut self, proofs: OwnProofs, derivation: &Derivation, rule: NodeId) {
        let names_an_order = |step: &&ProofStep| {
            let Detail::Row(row) = &step.detail else { return false };
            let mut orders =
                proofs.rules.relations()[row.relation].columns.iter().filter(|it| it.of_type == Type::Order);
            row.source != RowSource::Payout
                && orders.any(|order| row.fields.iter().any(|(name, _)| *name == order.name))
        };
        if proofs.rules.head_of(derivation.clause.number).is_none()
            || !derivation.all_steps().iter().any(names_an_order)
        {
            return;
        }
        let joins = proofs.own.evidence.iter().filter_map(|read| {
            let RowSource::Observation(place) = *read else { return None };
            let observation = &self.judgement.log[Obs(place)].observation;
            Some((Obs(place), observation.text(Field::Order)?, observation.text(Field::Payment)?))
        });
        for (place, order, payment) in joins.take(self.judgement.breadth).collect::<Vec<_>>() {
            let fact = self.add(NodeKind::Fact, "joined_orders", format!("{order} and {payment} are one order"));
            self.graph.link(fact, rule);
            self.rests_on(place, fact);
        }
    }

    fn condition(&mut self, proofs: OwnProofs, step: &ProofStep, supported: NodeId) {
        // The negation of one atom is told as one node.
        let detail = match &step.detail {
            Detail::Not(inner) => match &inner[..] {
                [only] if !step.holds => return self.condition(proofs, only, supported),
                [ProofStep { detail: lack @ (Detail::NoRow { .. } | Detail::NoTuple { .. }), .. }] => lack,
                _ => &step.detail,
            },
            detail => detail,
        };
        let (relations, mut label) = (proofs.rules.relations(), in_words(step));
        let (kind, name) = match detail {
            Detail::Row(row) => (NodeKind::Fact, relations[row.relation].name.as_str()),
            Detail::NoRow { pattern, .. } => {
                if relations[pattern.relation].origin != Origin::Payout {
                    label = format!("{label},{}", self.in_the_log());
                }
                (NodeKind::Absence, relations[pattern.relation].name.as_str())
            }
            Detail::NoTuple { pattern, .. } => (NodeKind::Absence, relations[pattern.relation].name.as_str()),
            Detail::Not(_) if step.holds => (NodeKind::Absence, "condition"),
            Detail::Tuple { derivation, .. } => (NodeKind::Derived, derivation.clause.name.as_str()),
            _ => (NodeKind::Derived, "condition"),
        };
        let node = self.node(kind, name, label);
        let node = self.graph.add(Node { text: step.text.clone(), source: source(&step.location), ..node });
        self.graph.link(node, supported);
        self.grounds(proofs, detail, node);
    }

    fn grounds(&mut self, proofs: OwnProofs, detail: &Detail, node: NodeId) {
        match detail {
            Detail::Row(row) | Detail::NoRow { instead: Some(row), .. } => self.origin_of(proofs, row, node),
            Detail::NoRow { pattern, .. } if proofs.rules.relations()[pattern.relation].origin == Origin::Payout => {
                self.terms_of_payout(node);
            }
            Detail::Tuple { derivation, .. } => self.own_clause(proofs, derivation, node),
            Detail::NoTuple { clauses, .. } => clauses.iter().for_each(|clause| self.own_clause(proofs, clause, node)),
            Detail::Not(steps) => steps.iter().for_each(|step| self.condition(proofs, step, node)),
            Detail::Aggregate { matches, has_more } => {
                for (number, steps) in (1..).zip(matches) {
                    let mut case = node;
                    if steps.len() > 1 {
                        case = self.add(NodeKind::Derived, "case", format!("case {number}"));
                        self.graph.link(case, node);
                    }
                    steps.iter().for_each(|step| self.condition(proofs, step, case));
                }
                if *has_more {
                    self.note("further cases, which `countersign explain --observation` lists".to_owned(), node);
                } else if matches.is_empty() {
                    let none = self.add(NodeKind::Absence, "case", format!("no such case{}", self.in_the_log()));
                    self.graph.link(none, node);
                }
            }
            Detail::LeftOut => self.note("the proof has reached its limit of size here".to_owned(), node),
            Detail::NoRow { .. } | Detail::Computed => {}
        }
    }

    fn origin_of(&mut self, proofs: OwnProofs, row: &MatchedRow, fact: NodeId) {
        match row.source {
            RowSource::Payout => {
                self.terms_of_payout(fact);
                if row.fields.iter().any(|(name, _)| name == "total") {
                    let totals = rows_of(&self.judgement.runs[proofs.run], facts::OrderTotal::RELATION);
                    totals.into_iter().for_each(|total| self.support(proofs.run, Premise::Holds(total), fact));
                }
            }
            RowSource::Observation(place) if proofs.rules.relations()[row.relation].origin == Origin::Approval => {
                self.approval_counts(proofs, Obs(place), fact);
            }
            RowSource::Observation(place) => self.rests_on(Obs(place), fact),
            RowSource::Attempt(attempt) => {
                let premise = self.attempt(Attempt(attempt));
                self.graph.link(premise, fact);
            }
        }
    }

    fn note(&mut self, label: String, supported: NodeId) {
        let note = self.add(NodeKind::History, "left_out", label);
        self.graph.link(note, supported);
    }
}
