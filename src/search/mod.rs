//! Plays the real engine through a world of agents, reviewers and a provider, looking for a log that
//! does harm: first exhaustively to a bound, then deeper with seeded random walks.

pub(crate) mod diff_report;
mod exhaustive;
mod game;
mod menu;
mod monitor;
mod moves;
mod order_history;
mod own_menu;
pub(crate) mod report;
mod script;
mod shrink;
mod sightings;
mod values;
mod walk;
mod world;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use game::{Game, Goal};
pub(crate) use monitor::Breach;

use crate::ontology::Switches;
use crate::own_rules::HeadKind;
use crate::{Error, Observation, Policy};

/// How far to look. Bounds are counts, never times, so a search gives the same result on any machine.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    /// Steps to cover exhaustively. A step is an observation or a wait.
    pub(crate) depth: usize,
    /// The exhaustive part stops before a level that would try more moves than this.
    pub(crate) states: usize,
    /// Steps that the random walks take in all.
    pub(crate) walk_steps: usize,
    pub(crate) seed: u64,
}

/// What a search leaves out, and what can end it early.
#[derive(Default)]
pub(crate) struct Setup {
    pub(crate) off: Switches,
    /// The names of the own rules that are off.
    pub(crate) own_off: Vec<String>,
    /// Once this is set, the search ends with an error.
    pub(crate) interrupt: Arc<AtomicBool>,
}

/// What a search looked at.
#[derive(Clone, Copy, Default, serde::Serialize)]
pub(crate) struct Covered {
    /// Every sequence of up to this many steps was tried.
    pub(crate) depth: usize,
    /// The distinct states that those sequences reach.
    pub(crate) states: usize,
    pub(crate) walks: usize,
    pub(crate) walk_steps: usize,
    pub(crate) longest_walk: usize,
    pub(crate) seed: u64,
}

/// What the search for counterexamples to one policy gave.
pub(crate) struct Counterexamples {
    /// One for each claim that is false, and at most one for an invariant, in the order in which they were found.
    pub(crate) findings: Vec<Finding>,
    /// Of the last pass, since each finding starts a new one.
    pub(crate) covered: Covered,
    /// The claims that it found nothing against.
    pub(crate) unbroken: BTreeSet<String>,
    pub(crate) unfired: Vec<String>,
    /// The policy has own rules and no payout was ever allowed, so nothing was put to the test.
    pub(crate) is_vacuous: bool,
}

/// One pass, which ends at its first finding.
pub(crate) struct Search {
    pub(crate) covered: Covered,
    pub(crate) finding: Option<Finding>,
}

/// A shrunk log, and what is wrong at its end.
pub(crate) struct Finding {
    pub(crate) breach: Breach,
    pub(crate) lines: Vec<StoryLine>,
}

/// One step of a finding.
pub(crate) struct StoryLine {
    /// None for a wait.
    pub(crate) observation: Option<Observation>,
    pub(crate) sentence: String,
}

impl Bounds {
    pub(crate) const FULL: Self = Self { depth: 4, states: 300_000, walk_steps: 400_000, seed: 1 };
    /// Small enough to run with every `verify`.
    pub(crate) const QUICK: Self = Self { depth: 3, states: 1_500, walk_steps: 8_000, seed: 1 };

    fn at_most_quick(self) -> Self {
        let Self { depth, states, walk_steps, .. } = Self::QUICK;
        Self {
            depth: depth.min(self.depth),
            states: states.min(self.states),
            walk_steps: walk_steps.min(self.walk_steps),
            ..self
        }
    }
}

/// Looks for logs in which an allowed payout breaks an invariant, a claim or a `never` rule.
pub(crate) fn counterexample(policy: &Policy, setup: &Setup, mut bounds: Bounds) -> Result<Counterexamples, Error> {
    let rules = policy.rules.as_deref();
    let named = |name: &String| rules.map(|rules| rules.clauses_meant_by(name)).unwrap_or_default();
    let clauses_off: Vec<_> = setup.own_off.iter().flat_map(named).collect();
    let nevers = rules.iter().flat_map(|rules| rules.heads()).filter(|head| head.kind == HeadKind::Never);
    let nevers = nevers.filter(|head| head.clauses.iter().any(|clause| !clauses_off.contains(clause)));
    let claims = policy.claims.iter().map(|claim| claim.cap.name.clone());
    let mut unbroken: BTreeSet<_> = claims.chain(nevers.map(|head| head.name.to_owned())).collect();

    let (mut game, mut findings) = (Game::new(Goal::Harm, &[policy], setup), Vec::<Finding>::new());
    let covered = loop {
        let Search { covered, finding } = search(&game, bounds)?;
        let Some(finding) = finding else { break covered };
        if finding.breach.is_claim {
            unbroken.remove(&finding.breach.property);
        }
        // A long search adds little once a guard is gone, or when it is only left to see which own rules fire.
        if !finding.breach.is_claim || unbroken.is_empty() {
            bounds = bounds.at_most_quick();
        }
        findings.push(finding);
        if unbroken.is_empty() && rules.is_none() {
            break covered;
        }
        game.known = findings.iter().map(|finding| finding.breach.clone()).collect();
    };
    let unfired = rules.map(|rules| game.sightings.unfired(rules, &clauses_off)).unwrap_or_default();
    let is_vacuous = rules.is_some() && !game.sightings.saw_allowed_payout();
    Ok(Counterexamples { findings, covered, unbroken, unfired, is_vacuous })
}

/// Looks for a log whose last request one policy allows and the other blocks, with no difference before.
pub(crate) fn disagreement(allows: &Policy, blocks: &Policy, bounds: Bounds) -> Result<Search, Error> {
    search(&Game::new(Goal::Disagreement, &[allows, blocks], &Setup::default()), bounds)
}

fn search(start: &Game, bounds: Bounds) -> Result<Search, Error> {
    let mut covered = Covered { seed: bounds.seed, ..Covered::default() };
    let found = match exhaustive::search(start, bounds, &mut covered)? {
        Some(moves) => Some(moves),
        None => walk::search(start, bounds, &mut covered)?,
    };
    let finding = found.map(|moves| shrink::shrink(start, &moves)).transpose()?.flatten();
    Ok(Search { covered, finding })
}
