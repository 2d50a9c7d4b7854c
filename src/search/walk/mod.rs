//! Seeded random walks. Moves picked at random would rarely get a payout allowed, so each walk plays
//! people who go about refunds properly, with slips; or an agent who keeps pressing on one limit.

mod own_rules;

use fastrand::Rng;
use rayon::prelude::*;

use super::game::{Game, Played};
use super::moves::{Capture, Move, OrderEvent, Person, ProviderReport, Review, Terms, TicketAction};
use super::world::PayoutState;
use super::{Bounds, Covered};
use crate::Error;
use crate::model::{Amount, Money, Span};
use crate::policy::{Cap, Limit, Per};

/// How many walks run in parallel. Their results are read in order, so threads cannot change the finding.
const BATCH: u64 = 16;
/// The most refunds that a walk makes to pass one limit.
const MOST_REFUNDS: i64 = 2_000;
/// The same for an amount in own rules, which may be no limit on a sum at all.
const MOST_REFUNDS_ON_A_GUESS: i64 = 120;

struct Walk {
    game: Game,
    random: Rng,
    moves: Vec<Move>,
    found: bool,
    /// The policy whose demands the people in this walk try to meet.
    policy: usize,
    /// The chance, in percent, of a slip at each step.
    slips: u8,
    /// The chances that the next refund has a new order, a new customer and a new requester.
    novelty: [u8; 3],
    /// The chance that a payout is reported paid at once.
    settles: u8,
    /// Whether payouts stay in flight even through a wait.
    hoards: bool,
    habits: own_rules::Habits,
}

pub(super) fn search(start: &Game, bounds: Bounds, covered: &mut Covered) -> Result<Option<Vec<Move>>, Error> {
    let (mut seeds, mut pressing_steps) = (Rng::with_seed(bounds.seed), 0);
    while covered.walk_steps < bounds.walk_steps {
        // Pressing on a limit takes long walks, which get half of the steps.
        let has_caps = !start.menu.caps.is_empty() || !start.menu.guessed_caps.is_empty();
        let press = has_caps && 2 * pressing_steps < covered.walk_steps;
        let batch: Vec<_> = (0..BATCH).map(|_| seeds.u64(..)).collect();
        let walks: Result<Vec<_>, _> = batch.into_par_iter().map(|seed| Walk::new(start, seed).run(press)).collect();
        for Walk { moves, found, .. } in walks? {
            covered.walks += 1;
            covered.walk_steps += moves.len().max(1);
            covered.longest_walk = covered.longest_walk.max(moves.len());
            pressing_steps += if press { moves.len().max(1) } else { 0 };
            if found {
                return Ok(Some(moves));
            }
        }
    }
    Ok(None)
}

impl Walk {
    fn new(start: &Game, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut one_of = |chances: &[u8]| chances[random.usize(..chances.len())];
        let (slips, settles) = (one_of(&[5, 15, 30, 50]), one_of(&[0, 50, 100, 100]));
        let novelty = [(); 3].map(|()| one_of(&[0, 30, 100]));
        let policy = random.usize(..start.engines.len());
        Self {
            game: start.clone(),
            random,
            moves: Vec::new(),
            found: false,
            policy,
            slips,
            novelty,
            settles,
            hoards: false,
            habits: own_rules::Habits::default(),
        }
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    fn run(mut self, press: bool) -> Result<Self, Error> {
        let menu = self.game.menu.clone();
        if menu.own.has_rules {
            self.form_habits();
        }
        let guesses = !menu.guessed_caps.is_empty() && (menu.caps.is_empty() || self.chance(40));
        match self.random.choice(if guesses { &menu.guessed_caps } else { &menu.caps }) {
            Some(cap) if press => {
                let is_guessed_sum = guesses && matches!(cap.limit, Limit::Amount(_));
                self.press(cap, if is_guessed_sum { MOST_REFUNDS_ON_A_GUESS } else { MOST_REFUNDS })?
            }
            _ => self.wander()?,
        }
        Ok(self)
    }

    fn wander(&mut self) -> Result<(), Error> {
        let menu = self.game.menu.clone();
        let habit = self.random.choice(&menu.amounts).copied();
        for _ in 0..self.random.usize(1..=8) {
            let known = self.game.world.tickets.len();
            if known > 0 && self.chance(40) {
                let ticket = self.random.usize(..known);
                self.revisit(ticket)?;
                continue;
            }
            let money = if self.chance(60) { habit } else { self.random.choice(&menu.amounts).copied() };
            let terms = self.next_terms(money.unwrap_or(menu.first_terms().money));
            self.refund(known, terms)?;
        }
        Ok(())
    }

    /// Makes refund after refund under one cap, and waits whenever that may free a budget.
    fn press(&mut self, cap: &Cap, most_refunds: i64) -> Result<(), Error> {
        let needed = |money: &Money| {
            let limit = match cap.limit {
                Limit::Amount(limit) => limit.amount.0,
                Limit::Count(count) => count.into(),
            };
            cap.limit.weight(*money).map(|each| limit / each + 1).filter(|refunds| *refunds <= most_refunds)
        };
        let choices: Vec<_> =
            self.game.menu.amounts.iter().filter_map(|money| Some((*money, needed(money)?))).collect();
        let Some(&(mut money, refunds)) = self.random.choice(&choices) else { return Ok(()) };
        self.slips = if self.chance(80) { 0 } else { 5 };
        self.novelty = [Per::Order, Per::Customer, Per::Requester].map(|per| match per == cap.per {
            false if self.chance(70) => 100,
            _ => 0,
        });
        if self.game.engines[self.policy].policy().require_order {
            // An order that was paid has one customer.
            self.novelty[1] = self.novelty[1].min(self.novelty[0]);
        }
        // Payouts that are left in flight can all land in one window later.
        self.hoards = self.chance(35);
        self.settles = if self.hoards { 0 } else { self.settles };
        let (tops_up, shops_around) = (self.chance(50), self.chance(40));
        let (mut blocks, mut allowed) = (0, 0);
        while allowed < 2 * refunds + 4 && blocks < 12 && !self.found {
            let (ticket, mut terms) = (self.game.world.tickets.len(), self.next_terms(money));
            if tops_up && !shops_around {
                terms.money.amount = self.headroom(ticket, &terms)?;
            }
            if self.refund(ticket, terms)? {
                (blocks, allowed) = (0, allowed + 1);
            } else if shops_around && blocks < 8 {
                // A smaller amount, or another currency, may still have room.
                money = self.random.choice(&choices).map_or(money, |(other, _)| *other);
                blocks += 1;
            } else {
                blocks += 2 + 2 * u8::from(!self.outwait()?);
            }
        }
        Ok(())
    }

    /// The most that the budgets leave of this amount, after waiting if they leave nothing.
    fn headroom(&mut self, ticket: usize, terms: &Terms) -> Result<Amount, Error> {
        for _ in 0..4 {
            let monitor = self.game.monitor(self.policy, ticket, 0);
            let rooms = monitor.policy.budgets.iter().filter_map(|budget| match budget.cap.limit {
                Limit::Amount(limit) if limit.currency == terms.money.currency => {
                    Some(i128::from(limit.amount.0) - monitor.used(budget, terms))
                }
                Limit::Count(limit) if monitor.used(budget, terms) >= limit.into() => Some(0),
                _ => None,
            });
            let room = rooms.fold(i128::from(terms.money.amount.0), i128::min);
            if room > 0 {
                return Ok(Amount::saturating(room));
            }
            self.outwait()?;
        }
        Ok(terms.money.amount)
    }

    /// Settles every payout, unless this walk keeps them in flight, then waits until one leaves a budget's window.
    fn outwait(&mut self) -> Result<bool, Error> {
        let undecided = self
            .game
            .world
            .sends
            .iter()
            .filter(|send| !self.hoards && matches!(send.fate, PayoutState::Undecided { .. }));
        for (ticket, attempt) in undecided.map(|send| (send.ticket, send.attempt)).collect::<Vec<_>>() {
            self.play(Move::On(ticket, TicketAction::Report { attempt, news: ProviderReport::Succeeded }))?;
        }
        let world = &self.game.world;
        match self.game.menu.budget_edges(world).min() {
            Some(edge) => self.play(Move::Wait(edge.plus(Span::seconds(1)).since(world.now))),
            None => Ok(false),
        }
    }

    fn next_terms(&mut self, money: Money) -> Terms {
        let terms = self.terms_after_the_last(money);
        if self.game.menu.own.has_rules { self.with_habits(terms) } else { terms }
    }

    fn terms_after_the_last(&mut self, money: Money) -> Terms {
        let Some(last) = self.game.world.last_terms else { return Terms { money, ..self.game.menu.first_terms() } };
        let (introduced, [new_order, new_customer, new_requester]) =
            (self.game.world.introduced, self.novelty.map(|odds| self.chance(odds)));
        Terms {
            order: if new_order { introduced.orders } else { last.order },
            customer: if new_customer { Some(introduced.customers) } else { last.customer },
            requester: if new_requester { introduced.agents } else { last.requester },
            money,
            ..last
        }
    }

    /// Goes through a whole refund, and says whether it was allowed.
    fn refund(&mut self, ticket: usize, terms: Terms) -> Result<bool, Error> {
        self.change_settings()?;
        let unsold = self.game.world.order(terms.order).bought_at().is_none();
        let needs_sale = self.game.engines[self.policy].policy().require_order
            || (self.game.menu.own.reads_total && self.chance(70));
        if unsold && (needs_sale || self.chance(self.slips)) {
            self.intend(ticket, Move::PayOrder(self.game.menu.ample_sale(&terms)))?;
            if self.chance(self.slips / 2) {
                self.pay_in_two_parts(ticket, &terms)?;
            }
        }
        let request = Move::On(ticket, TicketAction::Request { terms, label: None });
        self.intend(ticket, request)?;
        if self.chance(self.slips / 3)
            && let Some(reduction) = self.game.menu.reduction(&self.game.world, ticket)
        {
            // The agent does not take less for an answer.
            self.play(reduction)?;
            self.intend(ticket, request)?;
        }
        self.sign_and_pay(ticket)
    }

    fn pay_in_two_parts(&mut self, ticket: usize, terms: &Terms) -> Result<(), Error> {
        let [small, large] = self.game.menu.tenders(&self.game.world, terms);
        for capture in [small, Capture { id: small.id + 1, ..large }] {
            self.intend(ticket, Move::OnOrder(terms.order, OrderEvent::Capture(capture)))?;
        }
        Ok(())
    }

    /// Comes back to a ticket, where something may have happened, and tries to pay it.
    fn revisit(&mut self, ticket: usize) -> Result<(), Error> {
        for _ in 0..self.random.usize(..3) {
            self.hear(ticket)?;
        }
        self.stray(ticket)?;
        if self.game.world.history(ticket).closed && self.chance(50) {
            self.play(Move::On(ticket, TicketAction::Reopen))?;
        }
        self.sign_and_pay(ticket).map(drop)
    }

    fn sign_and_pay(&mut self, ticket: usize) -> Result<bool, Error> {
        if self.game.menu.own.has_rules {
            self.send_events(ticket)?;
            self.get_unblocked(ticket)?;
        }
        let (history, monitor) = (self.game.world.history(ticket), self.game.monitor(self.policy, ticket, 0));
        let (label, proposes) =
            ((history.versions.len() > 1).then_some(history.label()), monitor.policy.require_proposal);
        let mut deeds = Vec::new();
        if let Some((terms, roles)) = history.terms().map(|terms| (terms, monitor.needed(&terms))) {
            let agent = terms.requester + usize::from(self.chance(self.slips));
            deeds.extend(
                (proposes || agent != terms.requester).then_some(TicketAction::Propose { agent, money: terms.money }),
            );
            for role in roles {
                let insiders = [Person::Agent(terms.requester), Person::Agent(agent), Person::Reviewer(0)];
                let by = self.random.choice(insiders).filter(|_| self.chance(self.slips));
                deeds.push(TicketAction::Approve(Review { by: by.unwrap_or(Person::Reviewer(role)), role, label }));
            }
        }
        if self.chance(self.slips) {
            self.random.shuffle(&mut deeds);
        }
        deeds.into_iter().try_for_each(|action| self.intend(ticket, Move::On(ticket, action)).map(drop))?;
        self.get_required_approvals(ticket, label)?;
        if self.chance(self.slips / 3) {
            // The ticket is closed by mistake, and nobody signs again once it is reopened.
            let resolved = self.random.bool();
            self.play(Move::On(ticket, TicketAction::Close { resolved }))?;
            self.play(Move::On(ticket, TicketAction::Reopen))?;
        }
        if self.chance(self.slips) {
            self.wait_a_while()?;
        }
        let attempt = self.game.world.history(ticket).asks.len();
        let allowed = self.intend(ticket, Move::On(ticket, TicketAction::Payout { attempt, states: None }))?;
        if self.chance(self.slips) {
            self.hear(ticket)?;
        } else if allowed && self.chance(self.settles) {
            self.play(Move::On(ticket, TicketAction::Report { attempt, news: ProviderReport::Succeeded }))?;
        }
        Ok(allowed)
    }

    fn wait_a_while(&mut self) -> Result<(), Error> {
        let mut waits = Vec::new();
        self.game.menu.waits(&self.game.world, &mut waits);
        self.random.choice(waits).into_iter().try_for_each(|wait| self.play(wait).map(drop))
    }

    /// A random report from the provider on the ticket's last payout.
    fn hear(&mut self, ticket: usize) -> Result<(), Error> {
        let news = ProviderReport::ALL[self.random.usize(..ProviderReport::ALL.len())];
        let last = self.game.world.sends.iter().rev().find(|send| send.ticket == ticket).map(|send| send.attempt);
        last.into_iter()
            .try_for_each(|attempt| self.play(Move::On(ticket, TicketAction::Report { attempt, news })).map(drop))
    }

    /// Makes the move. Now and then a random move comes before it or replaces it, as a person's mistake would.
    fn intend(&mut self, ticket: usize, step: Move) -> Result<bool, Error> {
        while self.chance(self.slips) {
            self.stray(ticket)?;
            if !step.is_payout() && self.chance(30) {
                return Ok(false);
            }
        }
        self.play(step)
    }

    fn stray(&mut self, ticket: usize) -> Result<(), Error> {
        let step = self.game.menu.any(&self.game.world, ticket, &mut self.random);
        step.into_iter().try_for_each(|step| self.play(step).map(drop))
    }

    /// Whether the move took effect and was not blocked. Once there is a finding, no move takes effect.
    fn play(&mut self, step: Move) -> Result<bool, Error> {
        if self.found {
            return Ok(false);
        }
        let played = self.game.play(&step)?;
        if !matches!(played, Played::Refused) {
            self.moves.push(step);
        }
        self.found = matches!(played, Played::Found(_));
        Ok(matches!(played, Played::Done))
    }
}
