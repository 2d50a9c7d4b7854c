//! Makes a finding small: removes moves and merges amounts, and keeps each try inside the world by playing it.

use super::Finding;
use super::game::{Game, Played, Quarry};
use super::monitor::Breach;
use super::moves::{Deed, Move, News, Person, Review, Sale, Statement, Target};
use super::script::{self, Scene};
use crate::model::{Amount, Money};
use crate::{Error, Verdict, limits};

/// The moves that shrinking may play in all, so that a very long finding is still told soon.
const EFFORT: usize = 400_000;

/// A finding with no more moves, or refunds, than this is worth trying combinations on.
const SHORT: usize = 16;

/// Moves that all take effect, and end in a breach.
struct Trial {
    moves: Vec<Move>,
    breach: Breach,
}

struct Shrinker<'g> {
    start: &'g Game,
    best: Trial,
    effort: usize,
}

pub(super) fn shrink(start: &Game, moves: &[Move]) -> Result<Option<Finding>, Error> {
    let Some(best) = trial(start, moves)? else { return Ok(None) };
    let mut shrinker = Shrinker { start, best, effort: 0 };
    loop {
        let before = shrinker.best.size();
        shrinker.drop_kinds()?;
        shrinker.even_amounts()?;
        shrinker.drop_tickets()?;
        shrinker.drop_runs()?;
        shrinker.merge_tickets()?;
        if shrinker.best.size() == before {
            break;
        }
    }
    let Trial { moves, breach } = trial(start, &renumbered(&shrinker.best.moves))?.unwrap_or(shrinker.best);
    Ok(Some(Finding { scenes: scenes(start, &moves, &breach)?, breach }))
}

/// Plays up to the first breach. A move that the world no longer permits is left out.
fn trial(start: &Game, moves: &[Move]) -> Result<Option<Trial>, Error> {
    let (mut game, mut kept) = (start.clone(), Vec::new());
    for step in moves {
        match (game.play(step)?, kept.last_mut(), step) {
            (Played::Refused, ..) => {}
            (Played::Found(breach), ..) => {
                kept.push(*step);
                return Ok(Some(Trial { moves: kept, breach }));
            }
            (_, Some(Move::Wait(last)), Move::Wait(more)) => last.0 += more.0,
            _ => kept.push(*step),
        }
    }
    Ok(None)
}

impl Trial {
    /// Observations first, then the moves before the breach.
    fn size(&self) -> (usize, usize) {
        let observations = self.moves.iter().filter(|step| !matches!(step, Move::Wait(_))).count();
        (observations + self.breach.to_pay.len(), self.moves.len())
    }

    /// Each ticket with the money that it last asks for.
    fn requests(&self) -> Vec<(usize, Money)> {
        let requests = self.moves.iter().filter_map(|step| match step {
            Move::On(ticket, Deed::Request { terms, .. }) => Some((*ticket, terms.money)),
            _ => None,
        });
        requests.collect::<std::collections::BTreeMap<_, _>>().into_iter().collect()
    }
}

impl Shrinker<'_> {
    /// Plays the best so far with each move changed or left out, and keeps the result if it is smaller.
    fn attempt(&mut self, mut change: impl FnMut(usize, Move) -> Option<Move>) -> Result<bool, Error> {
        if self.effort > EFFORT {
            return Ok(false);
        }
        let moves: Vec<_> =
            self.best.moves.iter().enumerate().filter_map(|(place, step)| change(place, *step)).collect();
        self.effort += moves.len();
        let same_breach = |tried: &Trial| tried.breach.property == self.best.breach.property;
        let smaller = trial(self.start, &moves)?.filter(same_breach).filter(|tried| tried.size() < self.best.size());
        Ok(smaller.map(|tried| self.best = tried).is_some())
    }

    fn drop_kinds(&mut self) -> Result<(), Error> {
        let kinds: [fn(&Move) -> bool; 6] = [
            |step| matches!(step, Move::Hold { .. }),
            |step| matches!(step, Move::PayOrder(_)),
            |step| matches!(step, Move::Wait(_)),
            |step| matches!(step, Move::On(_, Deed::Report { .. })),
            |step| matches!(step, Move::On(_, Deed::Approve(_))),
            |step| matches!(step, Move::On(_, Deed::Propose { .. })),
        ];
        kinds.iter().try_for_each(|is_of_kind| self.attempt(|_, step| (!is_of_kind(&step)).then_some(step)).map(drop))
    }

    /// Gives every refund one amount: a larger one may reach a limit in fewer, a smaller need no approval.
    fn even_amounts(&mut self) -> Result<(), Error> {
        for money in &self.start.menu.amounts {
            self.attempt(|_, step| Some(priced(step, *money)))?;
            let is_approval = |step: &Move| matches!(step, Move::On(_, Deed::Approve(_)));
            self.attempt(|_, step| (!is_approval(&step)).then(|| priced(step, *money)))?;
            let length = self.best.moves.len();
            for gone in (0..length).filter(|_| length <= SHORT) {
                self.attempt(|place, step| (place != gone).then(|| priced(step, *money)))?;
            }
        }
        Ok(())
    }

    fn drop_tickets(&mut self) -> Result<(), Error> {
        for (ticket, _) in self.best.requests() {
            self.attempt(|_, step| (step.ticket() != Some(ticket)).then_some(step))?;
        }
        Ok(())
    }

    fn drop_runs(&mut self) -> Result<(), Error> {
        let mut length = self.best.moves.len().next_power_of_two() / 2;
        while length > 0 {
            let mut from = 0;
            while from < self.best.moves.len() {
                let run = from..from + length;
                if !self.attempt(|place, step| (!run.contains(&place)).then_some(step))? {
                    from += length;
                }
            }
            length /= 2;
        }
        Ok(())
    }

    /// Drops a refund and gives its amount to one of the next few, or raises one of those to an amount of the menu.
    fn merge_tickets(&mut self) -> Result<(), Error> {
        let mut place = 0;
        while let (requests, Some(&(gone, lost))) = (self.best.requests(), self.best.requests().get(place)) {
            let others = requests.iter().cycle().skip(place + 1).take((requests.len() - 1).min(3));
            let menu = self.start.menu.amounts.iter().filter(|_| requests.len() <= SHORT);
            let mut merged = false;
            for (kept, had) in others.filter(|(_, had)| had.currency == lost.currency) {
                let sum = Amount(had.amount.0 + lost.amount.0).of(had.currency);
                let sums = (sum.amount.0 / 10_000 < limits::AMOUNT_UNITS).then_some(sum);
                for money in sums.into_iter().chain(menu.clone().copied().filter(|money| money.amount > had.amount)) {
                    merged = merged
                        || self.attempt(|_, step| match step.ticket() {
                            Some(ticket) if ticket == gone => None,
                            Some(ticket) if ticket == *kept => Some(priced(step, money)),
                            _ => Some(step),
                        })?;
                }
            }
            place += usize::from(!merged);
        }
        Ok(())
    }
}

fn priced(mut step: Move, price: Money) -> Move {
    match &mut step {
        Move::On(_, Deed::Request { terms, .. }) => terms.money = price,
        Move::On(_, Deed::Propose { money, .. }) => *money = price,
        _ => {}
    }
    step
}

/// Numbers tickets, orders, customers, people and attempts in the order in which they appear.
fn renumbered(moves: &[Move]) -> Vec<Move> {
    let mut seen: Vec<((&str, usize), usize)> = Vec::new();
    let mut number = |sort: (&'static str, usize), old: &mut usize| {
        if !seen.contains(&(sort, *old)) {
            seen.push((sort, *old));
        }
        *old = seen.iter().filter(|(of, _)| *of == sort).take_while(|(_, known)| known != old).count();
    };
    let [tickets, orders, customers, agents, reviewers] =
        ["ticket", "order", "customer", "agent", "reviewer"].map(|it| (it, 0));
    let mut moves = moves.to_vec();
    for step in &mut moves {
        match step {
            Move::Wait(_) => {}
            Move::PayOrder(Sale { order, customer, .. }) => {
                number(orders, order);
                customer.iter_mut().for_each(|customer| number(customers, customer));
            }
            Move::Hold { on: Target::Order(order) | Target::Charge(order), .. } => number(orders, order),
            Move::Hold { on: Target::Customer(customer), .. } => number(customers, customer),
            Move::Hold { on: Target::Ticket(ticket), .. } => number(tickets, ticket),
            Move::On(ticket, deed) => {
                number(tickets, ticket);
                match deed {
                    Deed::Request { terms, .. } => {
                        number(orders, &mut terms.order);
                        number(agents, &mut terms.requester);
                        terms.customer.iter_mut().for_each(|customer| number(customers, customer));
                    }
                    Deed::Propose { agent, .. } => number(agents, agent),
                    Deed::Approve(Review { by, .. }) | Deed::Reject(Review { by, .. }) | Deed::Revoke(by) => match by {
                        Person::Agent(agent) => number(agents, agent),
                        Person::Reviewer(reviewer) => number(reviewers, reviewer),
                    },
                    Deed::Payout { attempt, states } => {
                        number(("attempt", *ticket), attempt);
                        if let Some(Statement::Customer(customer)) = states {
                            number(customers, customer);
                        }
                    }
                    Deed::Report { attempt, .. } => number(("attempt", *ticket), attempt),
                    Deed::Close { .. } => {}
                }
            }
        }
    }
    moves
}

/// The finding as observations, with the payments that make a claim false.
fn scenes(start: &Game, moves: &[Move], breach: &Breach) -> Result<Vec<Scene>, Error> {
    let payments = breach
        .to_pay
        .iter()
        .map(|&(ticket, attempt)| Move::On(ticket, Deed::Report { attempt, news: News::Succeeded }));
    let (mut game, mut scenes) = (start.clone(), Vec::new());
    for step in moves.iter().copied().chain(payments) {
        let observation = game.observation(&step)?;
        let ending = match (game.play(&step)?, &observation) {
            (Played::Found(_), _) if game.quarry == Quarry::Disagreement => "the policies differ",
            (Played::Found(_), Some(request)) => game.apply(&step, request, Verdict::Allow).map(|()| "ALLOWED")?,
            (Played::Blocked, _) => "BLOCKED",
            _ => "ALLOWED",
        };
        let sentence = match (&observation, step) {
            (Some(observation), _) => script::sentence(observation, ending),
            (None, Move::Wait(span)) => format!("{span} later"),
            (None, _) => String::new(),
        };
        scenes.push(Scene { observation, sentence });
    }
    Ok(scenes)
}
