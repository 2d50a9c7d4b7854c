//! What a search saw of a policy's own rules. Finding nothing means little if they never came into play.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::Policy;
use crate::own_rules::{HeadKind, Judgement, OwnRules};

/// Every state of one search shares it. A flag is only ever set, so threads cannot change the result.
pub(super) struct Sightings {
    allowed: AtomicBool,
    /// By the clause's number.
    held: Vec<AtomicBool>,
}

impl Sightings {
    pub(super) fn new(policy: &Policy) -> Self {
        let clauses = policy.rules.as_ref().map_or(0, |rules| rules.clause_count());
        Self { allowed: AtomicBool::new(false), held: (0..clauses).map(|_| AtomicBool::new(false)).collect() }
    }

    pub(super) fn note(&self, is_allowed: bool, judgement: &Judgement) {
        let held = judgement.held_clauses.iter().map(|clause| &self.held[*clause]);
        for flag in held.chain(is_allowed.then_some(&self.allowed)).filter(|flag| !flag.load(Relaxed)) {
            flag.store(true, Relaxed);
        }
    }

    pub(super) fn saw_allowed_payout(&self) -> bool {
        self.allowed.load(Relaxed)
    }

    /// The rules that never fired, and the places of the clauses that never did in rules that did.
    /// A `never` rule is not meant to fire.
    pub(super) fn unfired(&self, rules: &OwnRules, clauses_off: &[usize]) -> Vec<String> {
        let mut unfired = Vec::new();
        for head in rules.heads().iter().filter(|head| head.kind != HeadKind::Never) {
            let on = head.clauses.iter().filter(|clause| !clauses_off.contains(clause));
            let idle: Vec<_> = on.filter(|clause| !self.held[**clause].load(Relaxed)).collect();
            if idle.len() == head.clauses.len() {
                unfired.push(head.name.to_owned());
            } else {
                unfired
                    .extend(idle.iter().map(|clause| format!("{} ({})", head.name, rules.clause(**clause).location)));
            }
        }
        unfired
    }
}
