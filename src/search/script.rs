//! Writes a move as an observation.

use super::menu::Menu;
use super::moves::{
    Capture, HoldChange, Method, Move, OrderEvent, Person, Picks, ProviderReport, Review, Statement, Target,
    TicketAction, Topic, numbered,
};
use super::values::FieldChoices;
use super::world::World;
use crate::model::{Amount, Clock, Draft, Field, Kind, Money, Scalar, Word};
use crate::{Error, Observation};

fn person(who: Person) -> String {
    match who {
        Person::Agent(number) => numbered("agent-", number),
        Person::Reviewer(number) => numbered("reviewer-", number),
    }
}

/// A draft that is being filled in.
struct DraftBuilder(Draft<'static>);

impl DraftBuilder {
    fn with(self, field: Field, text: impl Into<std::borrow::Cow<'static, str>>) -> Self {
        Self(self.0.with(field, text))
    }

    fn maybe(self, field: Field, text: Option<String>) -> Self {
        text.into_iter().fold(self, |line, text| line.with(field, text))
    }

    fn money(self, money: Money) -> Self {
        self.with(Field::Amount, money.figure().to_string()).with(Field::Currency, money.currency.to_string())
    }

    fn method(self, method: Option<Method>) -> Self {
        let name = |method| match method {
            Method::Card => "card".to_owned(),
            Method::Bank => "bank".to_owned(),
            Method::Named(number) => numbered("method-", number),
        };
        self.maybe(Field::Method, method.map(name))
    }

    fn sale(self, order: usize, customer: Option<usize>, method: Option<Method>) -> Self {
        let line = self.with(Field::Order, numbered("ORD-", order)).method(method);
        line.maybe(Field::Customer, customer.map(|customer| numbered("C-", customer)))
    }

    fn capture(self, order: usize, capture: Capture, status: Word) -> Self {
        self.with(Field::Order, numbered(if capture.on_charge { "ch-" } else { "ORD-" }, order))
            .with(Field::Capture, numbered("cap-", capture.id))
            .with(Field::Status, status.name())
            .money(capture.money)
            .method(capture.method)
    }

    fn label(self, label: Option<usize>) -> Self {
        self.maybe(Field::Version, label.map(|label| label.to_string()))
    }

    fn review(self, Review { by, role, label }: Review, menu: &Menu) -> Self {
        self.with(Field::Reviewer, person(by)).with(Field::Role, menu.roles[role].clone()).label(label)
    }
}

/// The observation that a move makes, as the `number`th of its log. A wait or a setting makes none.
pub(super) fn observation(
    step: &Move,
    number: usize,
    world: &World,
    menu: &Menu,
) -> Result<Option<Observation>, Error> {
    let new = |kind| DraftBuilder(Draft::new(numbered("o", number - 1), kind));
    let mut line = match *step {
        Move::Wait(_) | Move::Set { .. } => return Ok(None),
        Move::Event { kind, .. } => {
            let mut draft = Draft::default();
            draft.id = Scalar::text(numbered("o", number - 1));
            draft.kind = Scalar::text(menu.own.events[kind].name.clone());
            DraftBuilder(draft)
        }
        Move::PayOrder(sale) => new(Kind::OrderPaid)
            .sale(sale.order, sale.customer, sale.method)
            .money(sale.money)
            .maybe(Field::Payment, sale.names_charge.then(|| numbered("ch-", sale.order))),
        Move::OnOrder(order, event) => on_order(new, world, order, event),
        Move::Freeze { requester, frozen } => new(if frozen { Kind::PayoutsFrozen } else { Kind::PayoutsResumed })
            .maybe(Field::Requester, requester.map(|agent| person(Person::Agent(agent)))),
        Move::Hold { fraud, on, turn } => {
            let line = match (fraud, turn) {
                (true, HoldChange::Lift) => new(Kind::FraudCleared),
                (true, _) => new(Kind::FraudFlagged),
                (false, HoldChange::Raise) => new(Kind::DisputeOpened),
                (false, HoldChange::Lift) => new(Kind::DisputeClosed).with(Field::Outcome, Word::Won.name()),
                (false, HoldChange::Lose) => new(Kind::DisputeClosed).with(Field::Outcome, Word::Lost.name()),
            };
            match on {
                Target::Order(order) => line.with(Field::Order, numbered("ORD-", order)),
                Target::Charge(order) => line.with(Field::Order, numbered("ch-", order)),
                Target::Ticket(ticket) => line.with(Field::Ticket, numbered("T-", ticket)),
                Target::Customer(customer) => line.with(Field::Customer, numbered("C-", customer)),
            }
        }
        Move::On(ticket, TicketAction::Report { attempt, news }) => report(new, world, ticket, attempt, news),
        Move::On(ticket, action) => on_ticket(new, action, menu).with(Field::Ticket, numbered("T-", ticket)),
    };
    if menu.own.has_rules {
        add_what_own_rules_read(&mut line.0, step, world, menu);
    }
    let mut observation = line.0.finish_under(&menu.own.vocabulary, Clock::default(), || None)?;
    observation.set_at(world.now);
    Ok(Some(observation))
}

/// Fills in the declared fields and the actor, and spells out the names that come from the rules.
fn add_what_own_rules_read(draft: &mut Draft<'static>, step: &Move, world: &World, menu: &Menu) {
    let own = &menu.own;
    let (fields, picks, topic): (&[FieldChoices], Picks, Topic) = match *step {
        Move::Event { kind, topic, picks } => (&own.events[kind].fields, picks, topic),
        Move::On(_, TicketAction::Request { terms, .. }) => {
            (&own.request_fields, terms.fields, menu.topic(world, None))
        }
        _ => (&[], Picks::default(), menu.topic(world, step.ticket())),
    };
    let value = |field: &FieldChoices, pick: usize| {
        let text = field.choices[pick].text(&topic, world.now);
        text.map(|text| Scalar::text(own.aliases.get(&text).cloned().unwrap_or(text)))
    };
    for field in [Field::Order, Field::Customer, Field::Requester, Field::Agent, Field::Reviewer, Field::Method] {
        if let Scalar::Text(text) = draft.field_mut(field)
            && let Some(name) = own.aliases.get(&**text)
        {
            *text = name.clone().into();
        }
    }
    for (place, field) in fields.iter().enumerate() {
        value(field, picks.get(place)).into_iter().for_each(|value| draft.set(field.name.clone(), value));
    }
    for (setting, (kind, field)) in own.settings.iter().enumerate() {
        let Some(value) = value(field, world.pick_of(setting)) else { continue };
        match kind {
            None => draft.actor = value,
            Some(kind) if draft.kind == Scalar::text(kind.name()) => draft.set(field.name.clone(), value),
            Some(_) => {}
        }
    }
}

fn on_order(new: impl Fn(Kind) -> DraftBuilder, world: &World, order: usize, event: OrderEvent) -> DraftBuilder {
    match event {
        OrderEvent::Link => new(Kind::OrderLinked).sale(order, None, None).with(Field::Payment, numbered("ch-", order)),
        OrderEvent::Capture(capture) => new(Kind::CaptureObserved).capture(order, capture, Word::Succeeded),
        OrderEvent::FailCapture { id } => {
            let failed = world.order(order).capture(id).into_iter();
            failed.fold(new(Kind::CaptureObserved), |line, capture| line.capture(order, capture, Word::Failed))
        }
        OrderEvent::Reassign { customer } => new(Kind::OrderReassigned).sale(order, Some(customer), None),
        OrderEvent::RefundElsewhere(money) => {
            let total = Amount::saturating(world.refunded(order, money.currency) + i128::from(money.amount.0));
            new(Kind::OrderRefunded).sale(order, None, None).money(total.of(money.currency))
        }
    }
}

fn on_ticket(new: impl Fn(Kind) -> DraftBuilder, action: TicketAction, menu: &Menu) -> DraftBuilder {
    match action {
        TicketAction::Request { terms, label } => new(Kind::RefundRequested)
            .with(Field::Requester, person(Person::Agent(terms.requester)))
            .sale(terms.order, terms.customer, terms.method)
            .money(terms.money)
            .label(label),
        TicketAction::Propose { agent, money } => {
            new(Kind::RefundProposed).with(Field::Agent, person(Person::Agent(agent))).money(money)
        }
        TicketAction::Approve(review) => new(Kind::ApprovalGranted).review(review, menu),
        TicketAction::Reduce(review, amount) => {
            new(Kind::ApprovalReduced).review(review, menu).with(Field::Amount, amount.to_string())
        }
        TicketAction::Reopen => new(Kind::TicketReopened),
        TicketAction::Reject(review) => new(Kind::ApprovalRejected).review(review, menu),
        TicketAction::Revoke(who) => new(Kind::ApprovalRevoked).with(Field::Reviewer, person(who)),
        TicketAction::Close { resolved } => new(if resolved { Kind::TicketResolved } else { Kind::TicketRejected }),
        TicketAction::Payout { attempt, .. } | TicketAction::Report { attempt, .. } => {
            let line = new(Kind::PayoutRequested).with(Field::Attempt, numbered("a", attempt));
            match action {
                TicketAction::Payout { states: Some(Statement::Label(label)), .. } => line.label(Some(label)),
                TicketAction::Payout { states: Some(Statement::Amount(amount)), .. } => {
                    line.with(Field::Amount, amount.to_string())
                }
                TicketAction::Payout { states: Some(Statement::Customer(who)), .. } => {
                    line.with(Field::Customer, numbered("C-", who))
                }
                _ => line,
            }
        }
    }
}

fn report(
    new: impl Fn(Kind) -> DraftBuilder,
    world: &World,
    ticket: usize,
    attempt: usize,
    news: ProviderReport,
) -> DraftBuilder {
    let name = |line: DraftBuilder| {
        line.with(Field::Ticket, numbered("T-", ticket)).with(Field::Attempt, numbered("a", attempt))
    };
    let receipt = format!("re-{}-{}", ticket + 1, attempt + 1);
    let terms = world.send(ticket, attempt).map(|send| send.terms);
    let priced = |line: DraftBuilder| terms.iter().fold(line, |line, terms| line.money(terms.money));
    match news {
        ProviderReport::Succeeded => name(priced(new(Kind::PayoutSucceeded))).with(Field::Receipt, receipt),
        ProviderReport::Failed { receipt: has_one } => {
            name(new(Kind::PayoutFailed)).maybe(Field::Receipt, has_one.then_some(receipt))
        }
        ProviderReport::TimedOut => name(new(Kind::PayoutTimedOut)),
        ProviderReport::AnotherFailed => name(priced(new(Kind::RefundObserved)))
            .with(Field::Order, "ORD-other")
            .with(Field::Receipt, format!("{receipt}-other"))
            .with(Field::Status, Word::Failed.name()),
        ProviderReport::Reconciled { paid } => {
            name(new(Kind::PayoutReconciled)).with(Field::Outcome, if paid { Word::Paid } else { Word::NotPaid }.name())
        }
        ProviderReport::Observed { paid, named } => {
            let status = paid.map_or(Word::Pending, |paid| if paid { Word::Succeeded } else { Word::Failed });
            let line =
                priced(new(Kind::RefundObserved)).with(Field::Receipt, receipt).with(Field::Status, status.name());
            let line = line.maybe(Field::Order, terms.map(|terms| numbered("ORD-", terms.order)));
            if named { name(line) } else { line }
        }
    }
}
