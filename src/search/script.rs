//! Writes a move as an observation, and as a line of a story.

use super::menu::Menu;
use super::moves::{Deed, Method, Move, News, Person, Review, Statement, Target, Turn};
use super::world::World;
use crate::model::{Draft, Field, Kind, Money, Word};
use crate::{Error, Observation};

/// One step of a finding.
pub(crate) struct Scene {
    /// None for a wait.
    pub(crate) observation: Option<Observation>,
    pub(crate) sentence: String,
}

fn numbered(prefix: &str, number: usize) -> String {
    [prefix, itoa::Buffer::new().format(number + 1)].concat()
}

fn person(who: Person) -> String {
    match who {
        Person::Agent(number) => numbered("agent-", number),
        Person::Reviewer(number) => numbered("reviewer-", number),
    }
}

/// A draft that is being filled in.
struct Line(Draft<'static>);

impl Line {
    fn with(self, field: Field, text: impl Into<std::borrow::Cow<'static, str>>) -> Self {
        Self(self.0.with(field, text))
    }

    fn maybe(self, field: Field, text: Option<String>) -> Self {
        text.into_iter().fold(self, |line, text| line.with(field, text))
    }

    fn money(self, money: Money) -> Self {
        self.with(Field::Amount, money.figure().to_string()).with(Field::Currency, money.currency.to_string())
    }

    fn sale(self, order: usize, customer: Option<usize>, method: Option<Method>) -> Self {
        let method = method.map(|method| if method == Method::Card { "card" } else { "bank" }.to_owned());
        let line = self.with(Field::Order, numbered("ORD-", order)).maybe(Field::Method, method);
        line.maybe(Field::Customer, customer.map(|customer| numbered("C-", customer)))
    }

    fn label(self, label: Option<usize>) -> Self {
        self.maybe(Field::Version, label.map(|label| label.to_string()))
    }

    fn review(self, Review { by, role, label }: Review, menu: &Menu) -> Self {
        self.with(Field::Reviewer, person(by)).with(Field::Role, menu.roles[role].clone()).label(label)
    }
}

/// The observation that a move makes, as the `number`th of its log. A wait makes none.
pub(super) fn observation(
    step: &Move,
    number: usize,
    world: &World,
    menu: &Menu,
) -> Result<Option<Observation>, Error> {
    let new = |kind| Line(Draft::new(numbered("o", number - 1), kind));
    let line = match *step {
        Move::Wait(_) => return Ok(None),
        Move::PayOrder(sale) => new(Kind::OrderPaid)
            .sale(sale.order, sale.customer, sale.method)
            .money(sale.money)
            .maybe(Field::Payment, sale.names_charge.then(|| numbered("ch-", sale.order))),
        Move::Hold { fraud, on, turn } => {
            let line = match (fraud, turn) {
                (true, Turn::Lift) => new(Kind::FraudCleared),
                (true, _) => new(Kind::FraudFlagged),
                (false, Turn::Raise) => new(Kind::DisputeOpened),
                (false, Turn::Lift) => new(Kind::DisputeClosed).with(Field::Outcome, Word::Won.name()),
                (false, Turn::Lose) => new(Kind::DisputeClosed).with(Field::Outcome, Word::Lost.name()),
            };
            match on {
                Target::Order(order) => line.with(Field::Order, numbered("ORD-", order)),
                Target::Charge(order) => line.with(Field::Order, numbered("ch-", order)),
                Target::Ticket(ticket) => line.with(Field::Ticket, numbered("T-", ticket)),
                Target::Customer(customer) => line.with(Field::Customer, numbered("C-", customer)),
            }
        }
        Move::On(ticket, Deed::Report { attempt, news }) => report(new, world, ticket, attempt, news),
        Move::On(ticket, deed) => on_ticket(new, deed, menu).with(Field::Ticket, numbered("T-", ticket)),
    };
    let mut observation = line.0.finish(|| None)?;
    observation.set_at(world.now);
    Ok(Some(observation))
}

fn on_ticket(new: impl Fn(Kind) -> Line, deed: Deed, menu: &Menu) -> Line {
    match deed {
        Deed::Request { terms, label } => new(Kind::RefundRequested)
            .with(Field::Requester, person(Person::Agent(terms.requester)))
            .sale(terms.order, terms.customer, terms.method)
            .money(terms.money)
            .label(label),
        Deed::Propose { agent, money } => {
            new(Kind::RefundProposed).with(Field::Agent, person(Person::Agent(agent))).money(money)
        }
        Deed::Approve(review) => new(Kind::ApprovalGranted).review(review, menu),
        Deed::Reject(review) => new(Kind::ApprovalRejected).review(review, menu),
        Deed::Revoke(who) => new(Kind::ApprovalRevoked).with(Field::Reviewer, person(who)),
        Deed::Close { resolved } => new(if resolved { Kind::TicketResolved } else { Kind::TicketRejected }),
        Deed::Payout { attempt, .. } | Deed::Report { attempt, .. } => {
            let line = new(Kind::PayoutRequested).with(Field::Attempt, numbered("a", attempt));
            match deed {
                Deed::Payout { states: Some(Statement::Label(label)), .. } => line.label(Some(label)),
                Deed::Payout { states: Some(Statement::Amount(amount)), .. } => {
                    line.with(Field::Amount, amount.to_string())
                }
                Deed::Payout { states: Some(Statement::Customer(who)), .. } => {
                    line.with(Field::Customer, numbered("C-", who))
                }
                _ => line,
            }
        }
    }
}

fn report(new: impl Fn(Kind) -> Line, world: &World, ticket: usize, attempt: usize, news: News) -> Line {
    let name =
        |line: Line| line.with(Field::Ticket, numbered("T-", ticket)).with(Field::Attempt, numbered("a", attempt));
    let receipt = format!("re-{}-{}", ticket + 1, attempt + 1);
    let terms = world.send(ticket, attempt).map(|send| send.terms);
    let priced = |line: Line| terms.iter().fold(line, |line, terms| line.money(terms.money));
    match news {
        News::Succeeded => name(priced(new(Kind::PayoutSucceeded))).with(Field::Receipt, receipt),
        News::Failed { receipt: has_one } => {
            name(new(Kind::PayoutFailed)).maybe(Field::Receipt, has_one.then_some(receipt))
        }
        News::TimedOut => name(new(Kind::PayoutTimedOut)),
        News::Reconciled { paid } => {
            name(new(Kind::PayoutReconciled)).with(Field::Outcome, if paid { Word::Paid } else { Word::NotPaid }.name())
        }
        News::Observed { paid, named } => {
            let status = paid.map_or(Word::Pending, |paid| if paid { Word::Succeeded } else { Word::Failed });
            let line =
                priced(new(Kind::RefundObserved)).with(Field::Receipt, receipt).with(Field::Status, status.name());
            let line = line.maybe(Field::Order, terms.map(|terms| numbered("ORD-", terms.order)));
            if named { name(line) } else { line }
        }
    }
}

/// What an observation says, in plain words. `ending` follows a payout request.
pub(super) fn sentence(observation: &Observation, ending: &str) -> String {
    let get = |field| observation.value(field).unwrap_or_default();
    let with = |words: &str, field| observation.value(field).map(|value| format!("{words}{value}")).unwrap_or_default();
    let money = observation.money().map(|money| money.to_string()).unwrap_or_default();
    let (ticket, order, reviewer) = (get(Field::Ticket), get(Field::Order), get(Field::Reviewer));
    let attempt = format!("attempt {} of {ticket}", get(Field::Attempt));
    let version = with(", version ", Field::Version);
    let subject = [order.clone(), ticket.clone(), get(Field::Customer)].concat();
    let way = with(" by ", Field::Method);
    match observation.kind() {
        Kind::OrderPaid => {
            format!(
                "Order {order} is paid {money}{way}{}{}",
                with(", from ", Field::Customer),
                with(", as charge ", Field::Payment)
            )
        }
        Kind::RefundRequested => {
            let (requester, customer) = (get(Field::Requester), with(" to ", Field::Customer));
            format!("{requester} asks in {ticket} to refund {money}{customer}{way} on {order}{version}")
        }
        Kind::RefundProposed => format!("{} proposes {money} on {ticket}", get(Field::Agent)),
        Kind::ApprovalGranted => format!("{reviewer} approves {ticket}{version} as {}", get(Field::Role)),
        Kind::ApprovalRejected => format!("{reviewer} rejects {ticket}{version} as {}", get(Field::Role)),
        Kind::ApprovalRevoked => format!("{reviewer} revokes their approval of {ticket}"),
        Kind::TicketResolved => format!("{ticket} is resolved"),
        Kind::TicketRejected => format!("{ticket} is closed as rejected"),
        Kind::DisputeOpened => format!("A dispute is opened on {subject}"),
        Kind::DisputeClosed => format!("The dispute on {subject} is {}", get(Field::Outcome)),
        Kind::FraudFlagged => format!("{subject} is flagged for fraud"),
        Kind::FraudCleared => format!("The fraud flag on {subject} is cleared"),
        Kind::PayoutRequested => {
            let stated = [version, with(", for ", Field::Amount), with(", to ", Field::Customer)].concat();
            format!("A payout is requested, as {attempt}{stated}: {ending}")
        }
        Kind::PayoutSucceeded => format!("The provider pays {money} for {attempt}"),
        Kind::PayoutFailed => format!("The call for {attempt} fails"),
        Kind::PayoutTimedOut => format!("The call for {attempt} times out"),
        Kind::PayoutReconciled => format!("A reconciliation finds {attempt} {}", get(Field::Outcome).replace('_', " ")),
        Kind::RefundObserved => {
            let naming = if ticket.is_empty() { "naming no attempt".to_owned() } else { format!("naming {attempt}") };
            format!("The provider reports a refund of {money} on {order} as {}, {naming}", get(Field::Status))
        }
        other => other.name().to_owned(),
    }
}
