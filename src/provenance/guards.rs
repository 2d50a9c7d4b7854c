//! Why no reason applies: for each rule that could give one, the premise at which it stops.
//!
//! This reads the ontology's own rules, so a new reason is explained without a change here.

use std::sync::LazyLock;

use foldhash::HashSet;
use serde::Serialize;

use super::proof::{Prover, rows_of};
use super::{NodeId, NodeKind};
use crate::ontology::programs::PAYOUT;
use crate::ontology::sorts::Setting;
use crate::ontology::{Atom, Column, Fact, Premise, Purpose, RelationId, RuleId, facts};
use crate::own_rules::OWN_RULES;

/// Every payout has these, so they explain nothing.
const GIVEN: [RelationId; 3] = [facts::Payout::RELATION, facts::Guarded::RELATION, facts::Now::RELATION];

/// An invariant that no reason stands against.
#[derive(Serialize)]
pub(crate) struct Guard {
    pub(crate) invariant: &'static str,
    pub(crate) because: Vec<String>,
}

/// Each invariant that guards a payout, with the rules that give its reasons.
static INVARIANTS: LazyLock<Vec<(&str, Vec<RuleId>)>> = LazyLock::new(|| {
    let mut invariants: Vec<(&str, Vec<RuleId>)> = Vec::new();
    for rule in RuleId::all().filter(|rule| rule.get().program == PAYOUT.name) {
        let Purpose::Reason { invariant, .. } = rule.get().head.get().purpose else { continue };
        match invariants.iter_mut().find(|(known, _)| *known == invariant) {
            Some((_, rules)) => rules.push(rule),
            None => invariants.push((invariant, vec![rule])),
        }
    }
    invariants
});

impl Prover<'_> {
    /// Makes every guard support a node. The run must have given no reason.
    pub(super) fn guards(&mut self, run: usize, supported: NodeId) -> Vec<Guard> {
        let mut guards = Vec::new();
        let has_own_guard = self.judgement.own_proofs().is_some_and(|proofs| proofs.has_rule_of(OWN_RULES));
        let built_in = INVARIANTS.iter().map(|(invariant, rules)| (*invariant, &rules[..]));
        for (invariant, rules) in built_in.chain(has_own_guard.then_some((OWN_RULES, &[][..]))) {
            let guard = self.add(NodeKind::Guard, invariant, invariant);
            self.graph.link(guard, supported);
            let mut visited = HashSet::default();
            rules.iter().for_each(|rule| self.why_not(run, *rule, guard, &mut visited));
            let is_weakened = self.own_rules_passed(invariant, guard)
                || rules.iter().any(|rule| self.judgement.view.switches().is_off(*rule));
            let state = if is_weakened { " is switched off, in whole or in part" } else { " is satisfied" };
            self.graph.extend_label(guard, state);
            let because = self.graph.premises(guard).into_iter().map(|premise| self.graph[premise].label.clone());
            guards.push(Guard { invariant, because: because.collect() });
        }
        guards
    }

    fn why_not(&mut self, run: usize, rule: RuleId, guard: NodeId, visited: &mut HashSet<RelationId>) {
        if self.judgement.view.switches().is_off(rule) {
            let label = format!("the rule {} is switched off", rule.get().name);
            let off = self.add(NodeKind::Absence, rule.get().name, label);
            return self.graph.link(off, guard);
        }
        let (body, derivation) = (rule.get().body, &self.judgement.runs[run]);
        let rows = |atom: &Atom| {
            let mut rows = rows_of(derivation, atom.relation);
            rows.retain(|row| setting_named(atom).is_none_or(|setting| *row == facts::Requires(setting).row()));
            rows
        };
        match body.iter().find(|atom| !atom.negated && rows(atom).is_empty()) {
            Some(atom) => match setting_named(atom) {
                Some(setting) => {
                    let clause = self.setting(setting, false);
                    self.graph.link(clause, guard);
                }
                None => self.why_none(run, atom.relation, guard, visited),
            },
            // Every premise has rows, so a comparison or a negation stopped it, and those rows show which.
            None => {
                let telling = body.iter().filter(|atom| !GIVEN.contains(&atom.relation));
                telling.flat_map(rows).for_each(|row| self.support(run, Premise::Holds(row), guard));
            }
        }
    }

    fn why_none(&mut self, run: usize, relation: RelationId, guard: NodeId, visited: &mut HashSet<RelationId>) {
        if !visited.insert(relation) {
            return;
        }
        if relation == facts::Active::RELATION {
            self.absent_holds(run).into_iter().for_each(|absence| self.graph.link(absence, guard));
        }
        if relation.get().purpose == Purpose::Input {
            return self.support(run, Premise::absent(relation, []), guard);
        }
        for rule in RuleId::all().filter(|rule| rule.get().head == relation) {
            self.why_not(run, rule, guard, visited);
        }
    }
}

/// The setting that a `Requires` asks for.
fn setting_named(atom: &Atom) -> Option<Setting> {
    atom.constants[0].filter(|_| atom.relation == facts::Requires::RELATION).map(Setting::from_raw)
}
