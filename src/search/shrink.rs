//! Makes a finding small by removing moves and merging amounts. Each candidate is played again, to check that it
//! is still possible and still ends in the breach.

use super::game::{Game, Goal, Played};
use super::monitor::Breach;
use super::moves::{
    Capture, Move, NAMED, OrderEvent, Person, ProviderReport, Review, Sale, Statement, Target, TicketAction,
};
use super::{Finding, StoryLine};
use crate::model::{Amount, Money};
use crate::render::narration::narrate_in_full;
use crate::{Error, Verdict, limits};

/// The moves that shrinking may play in all, so that a very long finding is still told soon.
const EFFORT: usize = 400_000;

/// A finding with no more moves, or refunds, than this is worth trying combinations on.
const SHORT: usize = 16;

/// Moves that all take effect, and end in a breach.
struct Candidate {
    moves: Vec<Move>,
    breach: Breach,
}

struct Shrinker<'g> {
    start: &'g Game,
    best: Candidate,
    effort: usize,
}

pub(super) fn shrink(start: &Game, moves: &[Move]) -> Result<Option<Finding>, Error> {
    let Some(best) = candidate(start, moves)? else { return Ok(None) };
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
    let tidy = candidate(start, &renumbered(&shrinker.best.moves))?;
    let tidy = tidy.filter(|tidy| tidy.breach.property == shrinker.best.breach.property);
    let Candidate { moves, breach } = tidy.unwrap_or(shrinker.best);
    Ok(Some(Finding { lines: story(start, &moves, &breach)?, breach }))
}

/// Plays up to the first breach. A move that the world no longer permits is left out.
fn candidate(start: &Game, moves: &[Move]) -> Result<Option<Candidate>, Error> {
    let (mut game, mut kept) = (start.clone(), Vec::new());
    for step in moves {
        match (game.play(step)?, kept.last_mut(), step) {
            (Played::Refused, ..) => {}
            (Played::Found(breach), ..) => {
                kept.push(*step);
                return Ok(Some(Candidate { moves: kept, breach }));
            }
            (_, Some(Move::Wait(last)), Move::Wait(more)) => last.0 += more.0,
            _ => kept.push(*step),
        }
    }
    Ok(None)
}

impl Candidate {
    /// Observations first, then the moves before the breach.
    fn size(&self) -> (usize, usize) {
        let observations = self.moves.iter().filter(|step| step.makes_observation()).count();
        (observations + self.breach.to_pay.len(), self.moves.len())
    }

    /// Each ticket with the money that it last asks for.
    fn requests(&self) -> Vec<(usize, Money)> {
        let requests = self.moves.iter().filter_map(|step| match step {
            Move::On(ticket, TicketAction::Request { terms, .. }) => Some((*ticket, terms.money)),
            _ => None,
        });
        requests.collect::<std::collections::BTreeMap<_, _>>().into_iter().collect()
    }
}

impl Shrinker<'_> {
    /// Plays the best so far with each move replaced by any number of others, and keeps the result if it is smaller.
    fn attempt<M: IntoIterator<Item = Move>>(
        &mut self,
        mut change: impl FnMut(usize, Move) -> M,
    ) -> Result<bool, Error> {
        if self.effort > EFFORT {
            return Ok(false);
        }
        let moves: Vec<_> = self.best.moves.iter().enumerate().flat_map(|(place, step)| change(place, *step)).collect();
        self.effort += moves.len();
        let same_breach = |tried: &Candidate| tried.breach.property == self.best.breach.property;
        let smaller =
            candidate(self.start, &moves)?.filter(same_breach).filter(|tried| tried.size() < self.best.size());
        Ok(smaller.map(|tried| self.best = tried).is_some())
    }

    fn drop_kinds(&mut self) -> Result<(), Error> {
        let kinds: [fn(&Move) -> bool; 8] = [
            |step| matches!(step, Move::Event { .. }),
            |step| matches!(step, Move::Hold { .. } | Move::Freeze { .. }),
            |step| matches!(step, Move::OnOrder(..)),
            |step| matches!(step, Move::PayOrder(_)),
            |step| matches!(step, Move::Wait(_)),
            |step| matches!(step, Move::On(_, TicketAction::Report { .. })),
            |step| matches!(step, Move::On(_, TicketAction::Approve(_))),
            |step| matches!(step, Move::On(_, TicketAction::Propose { .. })),
        ];
        kinds.iter().try_for_each(|is_of_kind| self.attempt(|_, step| (!is_of_kind(&step)).then_some(step)).map(drop))
    }

    /// Gives every refund the same amount. A larger one may reach a limit in fewer refunds, and a smaller one may
    /// need no approval.
    fn even_amounts(&mut self) -> Result<(), Error> {
        for money in &self.start.menu.amounts {
            self.attempt(|_, step| Some(priced(step, *money)))?;
            let is_approval = |step: &Move| matches!(step, Move::On(_, TicketAction::Approve(_)));
            self.attempt(|_, step| (!is_approval(&step)).then(|| priced(step, *money)))?;
            // A larger amount may need more approvals than the finding has.
            let roles = self.start.menu.roles.len();
            self.attempt(|_, step| {
                let ticket = step.ticket().filter(|_| step.is_payout());
                let review = |role| TicketAction::Approve(Review { by: Person::Reviewer(role), role, label: None });
                let approvals = ticket
                    .into_iter()
                    .flat_map(move |ticket| (0..roles).map(move |role| Move::On(ticket, review(role))));
                approvals.chain((!is_approval(&step)).then(|| priced(step, *money)))
            })?;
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
        Move::On(_, TicketAction::Request { terms, .. }) => terms.money = price,
        Move::On(_, TicketAction::Propose { money, .. }) => *money = price,
        Move::Event { topic, .. } => topic.money = price,
        _ => {}
    }
    step
}

/// Numbers tickets, orders, customers, people and attempts in the order in which they appear.
fn renumbered(moves: &[Move]) -> Vec<Move> {
    let mut seen: Vec<((&str, usize), usize)> = Vec::new();
    let mut number = |sort: (&'static str, usize), old: &mut usize| {
        if *old >= NAMED {
            return;
        }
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
            Move::Wait(_) | Move::Set { .. } => {}
            Move::Event { topic, .. } => {
                number(orders, &mut topic.order);
                number(customers, &mut topic.customer);
                number(agents, &mut topic.requester);
                number(tickets, &mut topic.ticket);
            }
            Move::PayOrder(Sale { order, customer, .. }) => {
                number(orders, order);
                customer.iter_mut().for_each(|customer| number(customers, customer));
            }
            Move::OnOrder(order, event) => {
                number(orders, order);
                match event {
                    OrderEvent::Capture(Capture { id, .. }) | OrderEvent::FailCapture { id } => {
                        number(("capture", *order), id)
                    }
                    OrderEvent::Reassign { customer } => number(customers, customer),
                    OrderEvent::Link | OrderEvent::RefundElsewhere(_) => {}
                }
            }
            Move::Freeze { requester, .. } => requester.iter_mut().for_each(|agent| number(agents, agent)),
            Move::Hold { on: Target::Order(order) | Target::Charge(order), .. } => number(orders, order),
            Move::Hold { on: Target::Customer(customer), .. } => number(customers, customer),
            Move::Hold { on: Target::Ticket(ticket), .. } => number(tickets, ticket),
            Move::On(ticket, action) => {
                number(tickets, ticket);
                match action {
                    TicketAction::Request { terms, .. } => {
                        number(orders, &mut terms.order);
                        number(agents, &mut terms.requester);
                        terms.customer.iter_mut().for_each(|customer| number(customers, customer));
                    }
                    TicketAction::Propose { agent, .. } => number(agents, agent),
                    TicketAction::Approve(Review { by, .. })
                    | TicketAction::Reduce(Review { by, .. }, _)
                    | TicketAction::Reject(Review { by, .. })
                    | TicketAction::Revoke(by) => match by {
                        Person::Agent(agent) => number(agents, agent),
                        Person::Reviewer(reviewer) => number(reviewers, reviewer),
                    },
                    TicketAction::Payout { attempt, states } => {
                        number(("attempt", *ticket), attempt);
                        if let Some(Statement::Customer(customer)) = states {
                            number(customers, customer);
                        }
                    }
                    TicketAction::Report { attempt, .. } => number(("attempt", *ticket), attempt),
                    TicketAction::Close { .. } | TicketAction::Reopen => {}
                }
            }
        }
    }
    moves
}

/// The finding as observations, with the payments that make a claim false.
fn story(start: &Game, moves: &[Move], breach: &Breach) -> Result<Vec<StoryLine>, Error> {
    let payments = breach
        .to_pay
        .iter()
        .map(|&(ticket, attempt)| Move::On(ticket, TicketAction::Report { attempt, news: ProviderReport::Succeeded }));
    let (mut game, mut lines) = (start.clone(), Vec::new());
    for step in moves.iter().copied().chain(payments) {
        let observation = game.observation(&step)?;
        let ending = match (game.play(&step)?, &observation) {
            (Played::Found(_), _) if game.goal == Goal::Disagreement => "the policies differ",
            (Played::Found(_), Some(request)) => game.apply(&step, request, Verdict::Allow).map(|()| "ALLOWED")?,
            (Played::Blocked, _) => "BLOCKED",
            _ => "ALLOWED",
        };
        let sentence = match (&observation, step) {
            (Some(request), _) if step.is_payout() => format!("{}: {ending}", narrate_in_full(request)),
            (Some(observation), _) => narrate_in_full(observation),
            (None, Move::Wait(span)) => format!("{span} later"),
            (None, _) => continue,
        };
        lines.push(StoryLine { observation, sentence });
    }
    Ok(lines)
}
