//! How the people in a walk deal with own rules: they send events, and try things until a rule lets them pay.

use super::Walk;
use crate::Error;
use crate::own_rules::HeadKind;
use crate::search::game::Played;
use crate::search::moves::{Move, Person, Picks, Review, Terms, TicketAction};
use crate::search::own_menu::{Quirk, any_picks};

/// How many moves are tried against the rules that block one payout.
const TRIES: usize = 12;
/// The most events of one kind, or approvals for one rule, in a row.
const LONGEST_RUN: usize = 200;

/// What the people in one walk tend to do. Each number is a chance in percent.
#[derive(Default)]
pub(super) struct Habits {
    /// Every request has these.
    quirks: Vec<Quirk>,
    /// The declared fields of every request, unless they are drawn afresh for each.
    fields: Option<Picks>,
    sends_events: u8,
    gets_unblocked: u8,
    gets_approvals: u8,
    /// The events that lifted a block before.
    helpful: Vec<(usize, Picks)>,
}

impl Walk {
    pub(super) fn form_habits(&mut self) {
        let menu = self.game.menu.clone();
        let mut quirks = Vec::from_iter(self.chance(25).then_some(Quirk::Customer(None)));
        while self.chance(45) {
            quirks.extend(self.random.choice(&menu.own.quirks));
        }
        let fields = self.chance(70).then(|| any_picks(&menu.own.request_fields, &mut self.random));
        let [sends_events, gets_unblocked, gets_approvals] = [[0, 15, 50, 100], [0, 60, 100, 100], [0, 0, 70, 100]]
            .map(|chances| chances[self.random.usize(..chances.len())]);
        self.habits = Habits { quirks, fields, sends_events, gets_unblocked, gets_approvals, helpful: Vec::new() };
    }

    pub(super) fn with_habits(&mut self, terms: Terms) -> Terms {
        let fields =
            self.habits.fields.unwrap_or_else(|| any_picks(&self.game.menu.own.request_fields, &mut self.random));
        self.habits.quirks.iter().fold(Terms { fields, ..terms }, |terms, quirk| quirk.applied(terms))
    }

    pub(super) fn change_settings(&mut self) -> Result<(), Error> {
        for (setting, (_, field)) in self.game.menu.clone().own.settings.iter().enumerate() {
            if self.chance(50) {
                let pick = self.random.usize(..field.choices.len());
                self.play(Move::Set { setting, pick })?;
            }
        }
        Ok(())
    }

    /// Sends events about the ticket's refund, some of them about as often as a rule counts.
    pub(super) fn send_events(&mut self, ticket: usize) -> Result<(), Error> {
        let menu = self.game.menu.clone();
        let mut kinds: Vec<_> = (0..menu.own.events.len()).collect();
        self.random.shuffle(&mut kinds);
        for kind in kinds {
            if !self.chance(self.habits.sends_events) {
                continue;
            }
            let topic = menu.topic(&self.game.world, Some(ticket));
            let count = self.random.choice(&menu.own.counts).map_or(2, |count| *count as usize);
            let times = if self.chance(25) { (count + self.random.usize(..3)).saturating_sub(1) } else { 1 };
            let (first, varies) = (menu.own.any_event(kind, topic, &mut self.random), self.chance(40));
            for _ in 0..times.min(LONGEST_RUN) {
                let event = if varies { menu.own.any_event(kind, topic, &mut self.random) } else { first };
                self.play(event)?;
            }
        }
        if (menu.own.reads_time() || menu.own.calendar_waits().next().is_some()) && self.chance(self.slips) {
            self.wait_a_while()?;
        }
        Ok(())
    }

    /// Tries moves on a copy of the game, and makes those after which fewer `block` rules hold.
    pub(super) fn get_unblocked(&mut self, ticket: usize) -> Result<(), Error> {
        if !self.chance(self.habits.gets_unblocked) {
            return Ok(());
        }
        let mut blocks = self.game.own_blocks(self.policy, ticket)?;
        for turn in 0..TRIES {
            if blocks == 0 || self.found {
                break;
            }
            let topic = self.game.menu.topic(&self.game.world, Some(ticket));
            let known = self.habits.helpful.get(turn).map(|&(kind, picks)| Move::Event { kind, topic, picks });
            let Some(step) = known.or_else(|| self.game.menu.any_way_out(&self.game.world, ticket, &mut self.random))
            else {
                continue;
            };
            let mut trial = self.game.clone();
            if !matches!(trial.play(&step)?, Played::Done) {
                continue;
            }
            let left = trial.own_blocks(self.policy, ticket)?;
            if left < blocks {
                self.play(step)?;
                blocks = left;
                if let (None, Move::Event { kind, picks, .. }) = (known, step) {
                    self.habits.helpful.push((kind, picks));
                }
            }
        }
        // Trials are costly, and some rules leave no way out.
        if blocks > 0 && self.habits.helpful.is_empty() {
            self.habits.gets_unblocked /= 3;
        }
        Ok(())
    }

    /// Gets the approvals that `require` rules still ask for.
    pub(super) fn get_required_approvals(&mut self, ticket: usize, label: Option<usize>) -> Result<(), Error> {
        let Some(rules) = self.game.engines[self.policy].policy().rules.clone() else { return Ok(()) };
        if !self.chance(self.habits.gets_approvals) {
            return Ok(());
        }
        let menu = self.game.menu.clone();
        for reason in self.game.own_reasons(self.policy, ticket)? {
            let HeadKind::Require { roles, .. } = &rules.heads()[reason.head].kind else { continue };
            for _ in 0..reason.needed.min(LONGEST_RUN) {
                let Some(role) = self.random.choice(roles).and_then(|role| menu.role(role)) else { continue };
                let newcomer = menu.roles.len() + 1 + self.game.world.history(ticket).approvals.len();
                let review = Review { by: Person::Reviewer(newcomer), role, label };
                self.intend(ticket, Move::On(ticket, TicketAction::Approve(review)))?;
            }
        }
        Ok(())
    }
}
