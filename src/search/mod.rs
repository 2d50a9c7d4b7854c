//! Plays the real engine through a world of agents, reviewers and a provider, looking for a log that
//! does harm: first exhaustively to a bound, then deeper with seeded random walks.

pub(crate) mod diff_report;
mod exhaustive;
mod game;
mod menu;
mod monitor;
mod moves;
mod order_history;
pub(crate) mod report;
mod script;
mod shrink;
mod walk;
mod world;

use game::{Game, Goal};
pub(crate) use monitor::Breach;

use crate::ontology::Switches;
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
}

/// Looks for a log in which an allowed payout breaks an invariant or one of the policy's claims.
pub(crate) fn counterexample(policy: &Policy, off: Switches, bounds: Bounds) -> Result<Search, Error> {
    search(&Game::new(Goal::Harm, &[policy], off), bounds)
}

/// Looks for a log whose last request one policy allows and the other blocks, with no difference before.
pub(crate) fn disagreement(allows: &Policy, blocks: &Policy, bounds: Bounds) -> Result<Search, Error> {
    search(&Game::new(Goal::Disagreement, &[allows, blocks], Switches::default()), bounds)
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
