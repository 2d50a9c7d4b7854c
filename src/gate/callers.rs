//! Who sent each observation, so that one caller's ids and tickets stay apart from another's.

use foldhash::{HashMap, HashSet};

use super::providers::WEBHOOK_ACTOR;
use super::refusal::Refusal;
use super::submission::{Submission, is_importer};
use super::tokens::Token;
use crate::engine::View;
use crate::model::text::quoted;
use crate::model::{ERASED_PREFIX, ERASURE_ACTOR, Field, Kind};
use crate::ontology::sorts::{Obs, Ticket};
use crate::{Engine, Error, Observation, limits};

/// A second copy of one of these frees no money, but to drop it as a repeat of another caller's could.
const RESTRICTIONS: [Kind; 3] = [Kind::DisputeOpened, Kind::FraudFlagged, Kind::PayoutsFrozen];

#[derive(Default)]
pub(super) struct Callers {
    /// Each actor once. The other fields hold places in this list.
    actors: Vec<String>,
    numbers: HashMap<String, u32>,
    /// For each observation in the log.
    senders: Vec<u32>,
    beginners: HashMap<Ticket, u32>,
    /// For an id that several callers used, the ids under which the log keeps all but the first.
    renamed: HashMap<String, Vec<String>>,
    /// All the ids that the gate made up in that way.
    made_up: HashSet<String>,
    /// The tickets whose ids had an erased customer's in them, and now have the token.
    erased_tickets: HashSet<Ticket>,
}

impl Callers {
    /// Call this for each observation, just after the engine has taken it.
    pub(super) fn note(&mut self, view: View, observation: &Observation, actor: &str, stated_id: Option<String>) {
        let number = self.numbers.get(actor).copied().unwrap_or_else(|| {
            self.actors.push(actor.to_owned());
            *self.numbers.entry(actor.to_owned()).or_insert(self.actors.len() as u32 - 1)
        });
        self.senders.push(number);
        if let Some(ticket) = observation.text(Field::Ticket).and_then(|name| view.ticket_named(name))
            && !view.ticket(ticket).outside
        {
            self.beginners.entry(ticket).or_insert_with(|| {
                self.erased_tickets.extend(view.ticket_id(ticket).contains(ERASED_PREFIX).then_some(ticket));
                number
            });
        }
        if let Some(stated_id) = stated_id {
            self.renamed.entry(stated_id).or_default().push(observation.id().to_owned());
            self.made_up.insert(observation.id().to_owned());
        }
    }

    /// The position in the log of the observation that this one repeats. If it is new but another caller has used
    /// its id, it is given an id that is free.
    pub(super) fn place(
        &self,
        engine: &mut Engine,
        submission: &mut Submission,
        token: Option<&Token>,
    ) -> Result<Option<u64>, Error> {
        if engine.view().place_of(submission.observation.id()).is_none() {
            return Ok(None);
        }
        let id = submission.observation.id().to_owned();
        let mut repeated = None;
        let uses: Vec<_> = self.uses_of(engine.view(), &id).collect();
        for (logged, sender, position) in uses {
            // The engine refuses an id that it knows only if the values differ.
            let renamed = (logged != id).then(|| submission.with_id(logged)).transpose()?;
            let has_same_values = engine.ticket_of(renamed.as_ref().unwrap_or(&submission.observation)).is_ok();
            if is_same_caller(sender, &submission.actor) {
                return if has_same_values { Ok(Some(position)) } else { Err(Error::Conflict { id: id.clone() }) };
            }
            let may_be_a_retry = sender.is_empty()
                || token.is_some_and(|token| token.succeeds(sender))
                || (submission.is_imported() && sender.starts_with(WEBHOOK_ACTOR));
            if has_same_values && (may_be_a_retry || !is_restriction(engine, &submission.observation)) {
                repeated = Some(position);
            }
        }
        if repeated.is_none() {
            submission.rename(&free_id(engine.view(), &id))?;
        }
        Ok(repeated)
    }

    pub(super) fn sender_of(&self, place: Obs) -> &str {
        &self.actors[self.senders[place.0 as usize] as usize]
    }

    pub(super) fn has_seen_an_erasure(&self) -> bool {
        self.numbers.contains_key(ERASURE_ACTOR)
    }

    /// Whether a provider's report names a ticket that the log lacks, on an order where an erasure renamed one.
    pub(super) fn names_an_erased_ticket(&self, view: View, report: &Observation) -> bool {
        let is_unknown = report.text(Field::Ticket).is_some_and(|name| view.ticket_named(name).is_none());
        let order = report.text(Field::Order).filter(|_| is_unknown && report.kind() == Kind::RefundObserved);
        order.and_then(|id| view.order_named(id)).is_some_and(|order| {
            let mut versions = self.erased_tickets.iter().flat_map(|ticket| view.versions(*ticket));
            versions.any(|version| view.order_root(version.terms.order) == view.order_root(order))
        })
    }

    /// The position of the observation that this actor sent with this id.
    pub(super) fn position_of(&self, view: View, id: &str, actor: &str) -> Option<u64> {
        self.uses_of(view, id).find(|(_, sender, _)| is_same_caller(sender, actor)).map(|(_, _, position)| position)
    }

    /// For each observation that was sent with this id: its id in the log, its actor and its position.
    fn uses_of<'c>(&'c self, view: View, id: &'c str) -> impl Iterator<Item = (&'c str, &'c str, u64)> {
        let first = Some(id).filter(|id| !self.made_up.contains(*id));
        let later = self.renamed.get(id).into_iter().flatten().map(String::as_str);
        first.into_iter().chain(later).filter_map(move |logged| {
            let place = view.place_of(logged)?;
            Some((logged, self.sender_of(place), u64::from(place.0) + 1))
        })
    }

    /// Whether the token began the ticket, or a revoked one that asked for refunds under the same name did.
    pub(super) fn began(&self, token: &Token, ticket: Ticket) -> bool {
        let beginner = self.beginners.get(&ticket).map(|number| &self.actors[*number as usize]);
        beginner.is_some_and(|name| *name == token.name || (token.scope.asks_as().is_some() && token.succeeds(name)))
    }

    /// The limits of a token that was made with `--own-tickets`.
    pub(super) fn check_own(&self, view: View, token: &Token, observation: &Observation) -> Result<(), Refusal> {
        let refuse = |cause: &str| {
            Err(Refusal::forbidden(format_args!("token {} has --own-tickets, so it {cause}", quoted(&token.name))))
        };
        let kind = observation.kind();
        if kind == Kind::Declared {
            let has_ticket = view.policy().vocabulary().declares(observation.kind_name(), Field::Ticket.name());
            let name = observation.extra(Field::Ticket.name()).filter(|_| has_ticket);
            if name.and_then(|name| view.ticket_named(&name.text)).is_some_and(|ticket| self.began(token, ticket)) {
                return Ok(());
            }
            return refuse(
                "may state a declared kind only if its declared field `ticket` names a ticket that it began",
            );
        }
        if kind == Kind::PayoutsFrozen {
            let is_own = observation.text(Field::Requester).is_some_and(|name| token.scope.asks_as() == Some(name));
            return if is_own { Ok(()) } else { refuse("may freeze only the payouts of its own `requester`") };
        }
        // A hold that names an order is on that order, and so on other tickets too.
        let holds_an_order = kind.is_hold() && observation.text(Field::Order).is_some();
        let Some(name) = observation.text(Field::Ticket).filter(|_| !holds_an_order) else {
            return refuse("may state only what is about a ticket of its own, and not about an order or a customer");
        };
        let ticket = view.ticket_named(name);
        if !ticket.map_or(!kind.is_hold(), |ticket| self.began(token, ticket)) {
            let beginner = ticket.and_then(|ticket| self.beginners.get(&ticket));
            let why = match beginner.is_some_and(|number| is_importer(&self.actors[*number as usize])) {
                true => ": it was imported, so only a token without --own-tickets may act on it",
                false => "",
            };
            return refuse(&format!("may act only on tickets that it began, and {} is not one{why}", quoted(name)));
        }
        if matches!(kind, Kind::PayoutRequested | Kind::PayoutShadowed) || !kind.has(Field::Attempt) {
            return Ok(());
        }
        let attempt = ticket.zip(observation.text(Field::Attempt)).and_then(|(it, name)| view.attempt_named(it, name));
        let Some(attempt) = attempt.map(|attempt| view.attempt(attempt)).filter(|it| it.went_through_the_gate()) else {
            return refuse("may report only on an attempt that was allowed");
        };
        // The amount of a reconciliation is what budgets count.
        let allowed = attempt.version.map(|version| view.version(version).terms.money.amount);
        if kind == Kind::PayoutReconciled && observation.amount().is_some_and(|amount| Some(amount) != allowed) {
            return refuse("may reconcile an attempt only at the amount that was allowed");
        }
        Ok(())
    }
}

/// All imports share their ids, whether or not they bring history.
fn is_same_caller(one: &str, other: &str) -> bool {
    one == other || (is_importer(one) && is_importer(other))
}

fn is_restriction(engine: &Engine, observation: &Observation) -> bool {
    if observation.kind() != Kind::Declared {
        return RESTRICTIONS.contains(&observation.kind());
    }
    let mut influences = engine.policy().rules.iter().flat_map(|rules| rules.influences());
    influences.any(|influence| influence.kind == observation.kind_name() && influence.can_raise)
}

/// The id with the next position after it, which tells it from the others at a glance.
fn free_id(view: View, id: &str) -> String {
    const SUFFIX_BYTES: usize = 21;
    let kept: String = id
        .char_indices()
        .take_while(|(start, _)| start + 4 + SUFFIX_BYTES <= limits::ID_BYTES)
        .map(|it| it.1)
        .collect();
    let mut number = u64::from(view.next_observation().0) + 1;
    while view.place_of(&format!("{kept}~{number}")).is_some() {
        number += 1;
    }
    format!("{kept}~{number}")
}
