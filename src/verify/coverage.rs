//! Measures what fixtures prove: which rules they fire, and which could be lost without one failing.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::Results;
use crate::failure::Failure;
use crate::input::Replay;
use crate::ontology::programs::{OUTCOME, PAYOUT, STATUS};
use crate::ontology::{Purpose, RuleId};

#[derive(Serialize)]
pub(crate) struct Coverage {
    pub(crate) rules: Vec<RuleCoverage>,
    /// For each invariant, the fixtures that fire one of its rules.
    pub(crate) invariants: BTreeMap<&'static str, BTreeSet<String>>,
}

#[derive(Serialize)]
pub(crate) struct RuleCoverage {
    #[serde(skip)]
    id: RuleId,
    pub(crate) rule: &'static str,
    /// Its invariant, or else "status", "intents", "alerts" or "supporting".
    pub(crate) group: &'static str,
    pub(crate) file: &'static str,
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
                id,
                rule: rule.name,
                group,
                file: rule.file,
                line: rule.line,
                fired_by,
                caught_by,
            });
        }
        coverage
    }

    pub(crate) fn add(&mut self, fixture: &str, replay: &Replay) -> Result<(), Failure> {
        let (mut engine, mut fired, mut log) = (replay.engine(), BTreeSet::new(), Vec::new());
        replay.input.read(|item| {
            let (_, runs) = engine.observe_traced(item.observation, usize::MAX, |trace| trace.runs)?;
            fired.extend(runs.iter().flatten().flat_map(|run| &run.firings).map(|firing| firing.rule));
            log.push(item.observation.clone());
            Ok(())
        })?;
        for ticket in engine.view().tickets_by_id() {
            let (_, runs) = engine.trace_ticket(ticket, engine.view().now(), usize::MAX);
            fired.extend(runs.iter().flat_map(|run| &run.firings).map(|firing| firing.rule));
        }
        let results = |off| Results::of_log(replay.engine().with_switches(off), &log).ok();
        let whole = results(replay.off);
        // Switching off a rule that never fired cannot change anything.
        for rule in self.rules.iter_mut().filter(|rule| fired.contains(&rule.id)) {
            rule.fired_by.push(fixture.to_owned());
            if results(replay.off.and(rule.id)) != whole {
                rule.caught_by.push(fixture.to_owned());
            }
            if let Some(fixtures) = self.invariants.get_mut(rule.group) {
                fixtures.insert(fixture.to_owned());
            }
        }
        Ok(())
    }

    pub(crate) fn unfired(&self) -> Vec<&'static str> {
        self.rules.iter().filter(|rule| rule.fired_by.is_empty()).map(|rule| rule.rule).collect()
    }

    /// The rules that can be switched off with no fixture failing.
    pub(crate) fn unnoticed(&self) -> Vec<&'static str> {
        self.rules.iter().filter(|rule| rule.caught_by.is_empty()).map(|rule| rule.rule).collect()
    }
}
