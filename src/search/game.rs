//! One state of the search: the world, and the engine of each policy, after the same moves.

use std::hash::BuildHasher;
use std::sync::Arc;

use super::menu::Menu;
use super::monitor::{Breach, Monitor};
use super::moves::{Move, TicketAction};
use super::script;
use super::world::World;
use crate::ontology::Switches;
use crate::policy::Counts;
use crate::{Engine, Error, Observation, Policy, Verdict};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// An allowed payout that breaks an invariant or a claim.
    Harm,
    /// A request that the first policy allows and the second blocks.
    Disagreement,
}

#[derive(Clone)]
pub(super) struct Game {
    pub(super) goal: Goal,
    pub(super) menu: Arc<Menu>,
    pub(super) engines: Vec<Engine>,
    pub(super) world: World,
    observations: usize,
}

pub(super) enum Played {
    Done,
    Blocked,
    /// The move is impossible, or only the second policy allows it. It took no effect.
    Refused,
    /// The move is what the search is after. It took no effect.
    Found(Breach),
}

impl Game {
    pub(super) fn new(goal: Goal, policies: &[&Policy], off: Switches) -> Self {
        let engines = policies
            .iter()
            .map(|policy| Engine::new((*policy).clone()).with_switches(off).taking_unfit_observations())
            .collect();
        Self { goal, menu: Arc::new(Menu::new(policies)), engines, world: World::default(), observations: 0 }
    }

    pub(super) fn monitor(&self, policy: usize, ticket: usize, attempt: usize) -> Monitor<'_> {
        Monitor { policy: self.engines[policy].policy(), menu: &self.menu, world: &self.world, ticket, attempt }
    }

    /// Whether a blocked request can change a later verdict.
    pub(super) fn blocks_count(&self) -> bool {
        self.engines.iter().flat_map(|engine| &engine.policy().budgets).any(|budget| budget.counts == Counts::Requested)
    }

    pub(super) fn fingerprint(&self) -> u64 {
        let engines = self
            .engines
            .iter()
            .map(|engine| engine.view().fingerprint())
            .fold(0, |all: u64, one| all.rotate_left(1) ^ one);
        foldhash::quality::FixedState::default().hash_one((&self.world, engines))
    }

    pub(super) fn observation(&self, step: &Move) -> Result<Option<Observation>, Error> {
        script::observation(step, self.observations + 1, &self.world, &self.menu)
    }

    /// What a payout request would lead to.
    pub(super) fn preview(&mut self, step: &Move) -> Result<Played, Error> {
        match self.observation(step)? {
            Some(request) => self.judge(step, &request),
            None => Ok(Played::Done),
        }
    }

    fn judge(&mut self, step: &Move, request: &Observation) -> Result<Played, Error> {
        let Move::On(ticket, TicketAction::Payout { attempt, states }) = *step else { return Ok(Played::Done) };
        let allowed = self.engines[0].would_allow(request)?;
        Ok(match self.goal {
            Goal::Harm if allowed => {
                self.monitor(0, ticket, attempt).breach(states).map_or(Played::Done, Played::Found)
            }
            Goal::Harm => Played::Blocked,
            Goal::Disagreement => match (allowed, self.engines[1].would_allow(request)?) {
                (true, true) => Played::Done,
                (false, false) => Played::Blocked,
                (false, true) => Played::Refused,
                (true, false) => Played::Found(self.disagreement(request)?),
            },
        })
    }

    fn disagreement(&self, request: &Observation) -> Result<Breach, Error> {
        let outcome = self.engines[1].clone().observe(request)?;
        let reasons = outcome.decision().map(|decision| decision.reasons()).unwrap_or_default();
        let sentences: Vec<_> =
            reasons.iter().map(|reason| format!("{} [{}]", reason.message(), reason.name())).collect();
        Ok(Breach::of("verdict", sentences.join("; ")))
    }

    pub(super) fn play(&mut self, step: &Move) -> Result<Played, Error> {
        if !self.world.permits(step) {
            return Ok(Played::Refused);
        }
        let Some(observation) = self.observation(step)? else {
            self.world.record(step, None);
            return Ok(Played::Done);
        };
        let played = self.judge(step, &observation)?;
        match played {
            Played::Done => self.apply(step, &observation, Verdict::Allow)?,
            Played::Blocked => self.apply(step, &observation, Verdict::Block)?,
            Played::Refused | Played::Found(_) => {}
        }
        Ok(played)
    }

    /// `verdict` is read only for a payout request.
    pub(super) fn apply(&mut self, step: &Move, observation: &Observation, verdict: Verdict) -> Result<(), Error> {
        let (verdict, sent) = match *step {
            Move::On(ticket, TicketAction::Payout { attempt, .. }) => {
                (Some(verdict), (verdict == Verdict::Allow).then(|| self.monitor(0, ticket, attempt).signed_by()))
            }
            _ => (None, None),
        };
        self.engines.iter_mut().try_for_each(|engine| engine.restore(observation, verdict))?;
        self.world.record(step, sent);
        self.observations += 1;
        Ok(())
    }
}
