//! One state of the search: the world, and the engine of each policy, after the same moves.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::menu::Menu;
use super::monitor::{Breach, Monitor};
use super::moves::{Move, Statement, TicketAction};
use super::sightings::Sightings;
use super::world::World;
use super::{Setup, script};
use crate::own_rules::{self, HeadKind, Judgement, OwnRules};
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
    /// What earlier passes of the search found. This one looks for something else.
    pub(super) known: Arc<[Breach]>,
    pub(super) sightings: Arc<Sightings>,
    interrupt: Arc<AtomicBool>,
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
    pub(super) fn new(goal: Goal, policies: &[&Policy], setup: &Setup) -> Self {
        let engine = |policy: &&Policy| {
            let engine = Engine::new((*policy).clone()).with_switches(setup.off).without_own_rules(&setup.own_off);
            // Of two policies, one may declare what the other does not.
            if goal == Goal::Disagreement { engine.taking_unfit_observations() } else { engine }
        };
        let menu = Arc::new(Menu::new(policies));
        Self {
            goal,
            engines: policies.iter().map(engine).collect(),
            world: World::starting_at(menu.own.start()),
            menu,
            known: Arc::new([]),
            sightings: Arc::new(Sightings::new(policies[0])),
            interrupt: setup.interrupt.clone(),
            observations: 0,
        }
    }

    /// What a policy's own rules hold against a fresh attempt on the ticket.
    pub(super) fn own_reasons(&mut self, policy: usize, ticket: usize) -> Result<Vec<own_rules::Finding>, Error> {
        let attempt = self.world.history(ticket).asks.len();
        let Some(request) = self.observation(&Move::On(ticket, TicketAction::Payout { attempt, states: None }))? else {
            return Ok(Vec::new());
        };
        Ok(self.engines[policy].would_allow_with_claims(&request)?.1.reasons)
    }

    /// How many of those reasons are not lifted by approvals.
    pub(super) fn own_blocks(&mut self, policy: usize, ticket: usize) -> Result<usize, Error> {
        Ok(self.own_reasons(policy, ticket)?.iter().filter(|reason| reason.needed == 0).count())
    }

    pub(super) fn monitor(&self, policy: usize, ticket: usize, attempt: usize) -> Monitor<'_> {
        Monitor { policy: self.engines[policy].policy(), menu: &self.menu, world: &self.world, ticket, attempt }
    }

    /// Whether a blocked request can change a later verdict.
    pub(super) fn blocks_count(&self) -> bool {
        let mut budgets = self.engines.iter().flat_map(|engine| &engine.policy().budgets);
        self.menu.own.reads_payout_requests || budgets.any(|budget| budget.counts == Counts::Requested)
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
        let (allowed, judgement) = self.engines[0].would_allow_with_claims(request)?;
        self.sightings.note(allowed, &judgement);
        Ok(match self.goal {
            Goal::Harm if allowed => self
                .new_breach(&self.monitor(0, ticket, attempt), states, &judgement)
                .map_or(Played::Done, Played::Found),
            Goal::Harm => Played::Blocked,
            Goal::Disagreement => match (allowed, self.engines[1].would_allow(request)?) {
                (true, true) => Played::Done,
                (false, false) => Played::Blocked,
                (false, true) => Played::Refused,
                (true, false) => Played::Found(self.disagreement(request)?),
            },
        })
    }

    /// One broken invariant is enough, since what follows from it says little more. Each claim is its own question.
    fn new_breach(&self, monitor: &Monitor, states: Option<Statement>, judgement: &Judgement) -> Option<Breach> {
        let is_open = |claim: &str| !self.known.iter().any(|known| known.is_claim && known.property == claim);
        let false_never = || {
            let broken = judgement.broken_claims.iter().map(|claim| (claim.name, claim.sentence.as_str()));
            let unchecked = judgement.unenforced_failures.iter().map(|(name, _)| *name);
            let unchecked = unchecked.filter(|name| monitor.policy.rules.iter().any(|rules| is_never(rules, name)));
            let unchecked =
                unchecked.map(|name| (name, "the rule overflows or passes the limit on work, so it may be false"));
            let (name, harm) = broken.chain(unchecked).find(|(name, _)| is_open(name))?;
            Some(Breach { is_claim: true, ..Breach::of(name, harm) })
        };
        let invariants_hold = self.known.iter().all(|known| known.is_claim);
        let invariant = invariants_hold.then(|| monitor.broken_invariant(states)).flatten();
        invariant.or_else(|| monitor.false_claim(is_open)).or_else(false_never)
    }

    fn disagreement(&self, request: &Observation) -> Result<Breach, Error> {
        let outcome = self.engines[1].clone().observe(request)?;
        let reasons = outcome.decision().map(|decision| decision.reasons()).unwrap_or_default();
        let sentences: Vec<_> =
            reasons.iter().map(|reason| format!("{} [{}]", reason.message(), reason.name())).collect();
        Ok(Breach::of("verdict", sentences.join("; ")))
    }

    pub(super) fn play(&mut self, step: &Move) -> Result<Played, Error> {
        if self.interrupt.load(Ordering::Relaxed) {
            return Err(Error::field("search", "was interrupted"));
        }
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
        self.engines.iter_mut().try_for_each(|engine| engine.restore(observation, verdict).map(drop))?;
        self.world.record(step, sent);
        if self.menu.own.reads_time() && self.world.moments.last() != Some(&self.world.now) {
            self.world.moments.push(self.world.now);
        }
        self.observations += 1;
        Ok(())
    }
}

fn is_never(rules: &OwnRules, name: &str) -> bool {
    rules.heads().iter().any(|head| head.name == name && head.kind == HeadKind::Never)
}
