//! Measures what fixtures prove: which rules they fire, and which could be lost without one failing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::Serialize;

use super::Results;
use crate::engine::Derivation;
use crate::failure::Failure;
use crate::input::Replay;
use crate::ontology::programs::{OUTCOME, PAYOUT, STATUS};
use crate::ontology::{Purpose, RuleId};
use crate::own_rules::{Detail, OWN_RULES, OwnRules};

#[derive(Serialize)]
pub(crate) struct Coverage {
    pub(crate) rules: Vec<RuleCoverage>,
    /// For each invariant, the fixtures that fire one of its rules.
    pub(crate) invariants: BTreeMap<&'static str, BTreeSet<String>>,
}

#[derive(Serialize)]
pub(crate) struct RuleCoverage {
    #[serde(skip)]
    id: Option<RuleId>,
    pub(crate) rule: String,
    /// Its invariant, or else "status", "intents", "alerts" or "supporting".
    pub(crate) group: &'static str,
    pub(crate) file: String,
    pub(crate) line: usize,
    pub(crate) fired_by: Vec<String>,
    /// The fixtures whose results change when it is switched off.
    pub(crate) caught_by: Vec<String>,
}

impl Coverage {
    /// Of the rules that feed a decision, a violation, a status or an intent, before any fixture is added.
    pub(crate) fn new() -> Self {
        let mut coverage = Self { rules: Vec::new(), invariants: BTreeMap::new() };
        for id in RuleId::all().filter(|id| [PAYOUT.name, OUTCOME.name, STATUS.name].contains(&id.get().program)) {
            let rule = id.get();
            let group = match rule.head.get().purpose {
                Purpose::Reason { invariant, .. } => {
                    coverage.invariants.entry(invariant).or_default();
                    invariant
                }
                Purpose::Status(_) => "status",
                Purpose::Intent(_) => "intents",
                Purpose::Alert(_) => "alerts",
                Purpose::Input | Purpose::Derived | Purpose::Output => "supporting",
            };
            let (fired_by, caught_by) = Default::default();
            coverage.rules.push(RuleCoverage {
                id: Some(id),
                rule: rule.name.to_owned(),
                group,
                file: rule.file.to_owned(),
                line: rule.line,
                fired_by,
                caught_by,
            });
        }
        coverage
    }

    pub(crate) fn add(&mut self, fixture: &str, replay: &Replay) -> Result<(), Failure> {
        let (mut engine, mut fired, mut log) = (replay.engine(), BTreeSet::new(), Vec::new());
        let mut held = BTreeSet::new();
        replay.input.read(|item| {
            let (_, runs) = engine.observe_traced(item.observation, usize::MAX, |trace| trace.runs)?;
            fired.extend(runs.iter().flatten().flat_map(|run| &run.firings).map(|firing| firing.rule));
            held.extend(runs.iter().flatten().flat_map(own_clauses_held));
            log.push(item.observation.clone());
            Ok(())
        })?;
        for ticket in engine.view().tickets_by_id() {
            let (_, runs) = engine.trace_ticket(ticket, engine.view().now(), usize::MAX);
            fired.extend(runs.iter().flat_map(|run| &run.firings).map(|firing| firing.rule));
            held.extend(runs.iter().flat_map(own_clauses_held));
        }
        let results = |off| Results::of_log(replay.engine().with_switches(off), &log).ok();
        let whole = results(replay.off);
        // Switching off a rule that never fired cannot change anything.
        for rule in &mut self.rules {
            let Some(id) = rule.id.filter(|id| fired.contains(id)) else { continue };
            rule.fired_by.push(fixture.to_owned());
            if results(replay.off.and(id)) != whole {
                rule.caught_by.push(fixture.to_owned());
            }
            if let Some(fixtures) = self.invariants.get_mut(rule.group) {
                fixtures.insert(fixture.to_owned());
            }
        }
        if let Some(rules) = &replay.policy.rules {
            let is_caught = |place| Results::of_log(replay.engine().without_own_rules(&[place]), &log).ok() != whole;
            self.add_own(fixture, replay, rules, &held, is_caught);
        }
        Ok(())
    }

    /// `watch` and `never` rules are left out, since no expected file can tell that one is gone.
    fn add_own(
        &mut self,
        fixture: &str,
        replay: &Replay,
        rules: &OwnRules,
        held: &BTreeSet<usize>,
        is_caught: impl Fn(String) -> bool,
    ) {
        let policy = PathBuf::from(replay.origin.to_string());
        for number in
            (0..rules.clause_count()).filter(|it| rules.head_of(*it).is_none_or(|head| head.kind.is_enforced()))
        {
            let clause = rules.clause(number);
            let (file, line) =
                (policy.with_file_name(&clause.location.file).display().to_string(), clause.location.line);
            let known = self.rules.iter().position(|it| (&it.rule, &it.file, it.line) == (&clause.name, &file, line));
            let place = known.unwrap_or_else(|| {
                let (rule, fired_by, caught_by) = (clause.name.clone(), Vec::new(), Vec::new());
                self.rules.push(RuleCoverage { id: None, rule, group: OWN_RULES, file, line, fired_by, caught_by });
                self.rules.len() - 1
            });
            let (is_caught, fixtures) =
                (is_caught(clause.location.to_string()), self.invariants.entry(OWN_RULES).or_default());
            if is_caught || held.contains(&number) {
                self.rules[place].fired_by.push(fixture.to_owned());
                fixtures.insert(fixture.to_owned());
            }
            self.rules[place].caught_by.extend(is_caught.then(|| fixture.to_owned()));
        }
    }

    pub(crate) fn unfired(&self) -> Vec<&str> {
        self.rules.iter().filter(|rule| rule.fired_by.is_empty()).map(|rule| rule.rule.as_str()).collect()
    }

    /// The rules that can be switched off with no fixture failing.
    pub(crate) fn unnoticed(&self) -> Vec<&str> {
        self.rules.iter().filter(|rule| rule.caught_by.is_empty()).map(|rule| rule.rule.as_str()).collect()
    }
}

/// The clauses of heads that held, and of helpers that gave a tuple.
fn own_clauses_held(run: &Derivation) -> Vec<usize> {
    let Some(own) = &run.own else { return Vec::new() };
    let steps = own.proofs.iter().flat_map(|proof| &proof.clauses).flat_map(|clause| clause.all_steps());
    let helpers = steps.filter_map(|step| match &step.detail {
        Detail::Tuple { derivation, .. } => Some(derivation.clause.number),
        _ => None,
    });
    own.judgement.held_clauses.iter().copied().chain(helpers).collect()
}
