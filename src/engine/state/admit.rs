//! Checks an observation against the log so far, and interns its ids.
//!
//! Every refusal is made here, so a refused observation changes nothing.

use std::sync::Arc;

use super::State;
use super::admitted::{Admitted, Effect};
use super::attempts::AttemptFile;
use super::holds::HoldId;
use super::orders::Payment;
use super::receipts::Candidates;
use super::stated::{Reported, Stated};
use super::tickets::{Review, Terms};
use crate::engine::rulebook::Rulebook;
use crate::model::text::quoted;
use crate::model::{Amount, Field, HashedId, Kind, Money, Word};
use crate::ontology::sorts::{
    Attempt, Customer, End, Family, HoldName, HoldStatus, Label, Method, NONE, Order, Person, Receipt, Report, Role,
    Step, Subject, Ticket,
};
use crate::{Error, Observation, Policy, limits};

/// The requester of a refund that was made outside.
const OUTSIDE: &str = "outside";

#[cold]
fn missing(field: Field) -> Error {
    Error::field(field.name(), "is missing")
}

#[inline(always)]
fn required(observation: &Observation, field: Field) -> Result<HashedId<'_>, Error> {
    observation.hashed(field).ok_or_else(|| missing(field))
}

#[inline(always)]
fn money(observation: &Observation) -> Result<Money, Error> {
    observation.money().ok_or_else(|| missing(Field::Amount))
}

impl State {
    /// Fills `admitted`, and says so, unless it is a redelivery.
    #[inline(always)]
    pub(crate) fn admit(
        &mut self,
        observation: &Observation,
        rulebook: &Rulebook,
        admitted: &mut Admitted,
    ) -> Result<bool, Error> {
        if let Some(first) = self.names.observations.admit(observation.hashed_id()) {
            return match self.repeats(first, observation) {
                true => Ok(false),
                false => Err(Error::Conflict { id: observation.id().to_owned() }),
            };
        }
        if self.fingerprints.len() >= limits::OBSERVATIONS {
            return Err(Error::Limit { cause: format!("a log holds at most {} observations", limits::OBSERVATIONS) });
        }
        if !rulebook.takes_unfit_observations {
            rulebook.policy.check_declarations(observation)?;
        }
        if observation.at().is_none() && rulebook.policy.needs_time() {
            let cause = match &rulebook.policy.rules {
                Some(rules) if rules.reads_time() => "is missing, but the policy's own rules read times",
                _ => "is missing, but the policy has an approval_ttl, a refund_window or a budget, which need it",
            };
            return Err(Error::field("at", cause));
        }
        let effect = &mut admitted.effect;
        match observation.kind() {
            Kind::OrderPaid => *effect = Effect::OrderPaid(self.payment(observation)?),
            Kind::OrderLinked | Kind::OrderReassigned | Kind::OrderRefunded | Kind::CaptureObserved => {
                *effect = self.on_order(observation)?
            }
            Kind::PayoutsFrozen => *effect = Effect::Frozen(self.person(observation, Field::Requester).ok()),
            Kind::PayoutsResumed => *effect = Effect::Resumed(self.person(observation, Field::Requester).ok()),
            Kind::PolicyChanged => {
                (admitted.policy, *effect) = (Some(new_policy(observation, rulebook)?).into(), Effect::PolicyChanged)
            }
            Kind::Declared => *effect = Effect::Declared,
            Kind::RefundObserved => (admitted.ticket, *effect) = self.place_refund(observation, rulebook)?,
            kind if kind.is_hold() => *effect = self.hold(observation)?,
            _ => {
                let ticket = self.intern_ticket(required(observation, Field::Ticket)?);
                admitted.ticket = Some(ticket);
                self.on_ticket(ticket, observation, effect)?;
            }
        }
        if let (Some(rules), Effect::Requested { .. } | Effect::Payout { .. }) = (&rulebook.policy.rules, effect)
            && !rules.request_fields().is_empty()
        {
            admitted.declared = Some(rules.request_values(observation)).into();
        }
        (admitted.at, admitted.is_history) = (observation.at().unwrap_or(self.last_at), observation.is_history());
        Ok(true)
    }

    #[inline]
    pub(crate) fn admit_role<'r>(&mut self, role: impl Into<HashedId<'r>>) -> Role {
        Role(self.names.words.intern(role))
    }

    #[inline(always)]
    fn on_ticket(&mut self, ticket: Ticket, observation: &Observation, effect: &mut Effect) -> Result<(), Error> {
        let kind = observation.kind();
        // A rejection or a revocation is never refused: to lose one could turn a block into an allow.
        if matches!(kind, Kind::RefundRequested | Kind::RefundProposed | Kind::ApprovalGranted | Kind::ApprovalReduced)
            && self.tickets[ticket].is_full()
        {
            let (name, limit) = (quoted(self.names.tickets.text(ticket.0)), limits::FACTS_PER_TICKET);
            let what = "versions, requesters, proposals or approvals";
            return Err(Error::Limit { cause: format!("ticket {name} has reached the limit of {limit} {what}") });
        }
        match kind {
            Kind::TicketOpened => *effect = Effect::Opened(ticket),
            Kind::TicketReopened => *effect = Effect::Reopened(ticket),
            Kind::TicketResolved => *effect = Effect::Ended(ticket, End::Resolved),
            Kind::TicketRejected => *effect = Effect::Ended(ticket, End::Rejected),
            Kind::CustomerNotified => *effect = Effect::Notified(ticket),
            Kind::RefundRequested => {
                let stated = self.stated(observation);
                let terms = Terms {
                    order: stated.order.ok_or_else(|| missing(Field::Order))?,
                    money: money(observation)?,
                    customer: stated.customer.unwrap_or(Customer(NONE)),
                    method: stated.method.unwrap_or(Method(NONE)),
                    requester: self.person(observation, Field::Requester)?,
                };
                *effect = Effect::Requested { ticket, terms, label: stated.label };
            }
            Kind::RefundProposed => {
                let agent = self.person(observation, Field::Agent)?;
                *effect = Effect::Proposed { ticket, agent, money: money(observation)? };
            }
            Kind::ApprovalRevoked => {
                *effect = Effect::Revoked { ticket, reviewer: self.person(observation, Field::Reviewer)? }
            }
            Kind::ApprovalGranted | Kind::ApprovalReduced | Kind::ApprovalRejected => {
                let (label, reviewer) = (self.label(observation), self.person(observation, Field::Reviewer)?);
                let review =
                    Review { ticket, reviewer, role: self.admit_role(required(observation, Field::Role)?), label };
                *effect = match kind {
                    Kind::ApprovalGranted => Effect::Granted(review),
                    Kind::ApprovalRejected => Effect::Rejected(review),
                    _ => self.reduction(review, observation.amount().ok_or_else(|| missing(Field::Amount))?)?,
                };
            }
            _ => self.on_attempt(ticket, observation, effect)?,
        }
        Ok(())
    }

    /// A reduction states no currency, so its decimals can only be checked against the version's.
    #[inline(never)]
    fn reduction(&self, review: Review, amount: Amount) -> Result<Effect, Error> {
        if let Some(version) = self.tickets.version_reduced_by(&review, amount) {
            Money::new(amount, version.terms.money.currency).map_err(|cause| Error::field("amount", cause))?;
        }
        Ok(Effect::Reduced(review, amount))
    }

    #[inline(never)]
    fn on_order(&mut self, observation: &Observation) -> Result<Effect, Error> {
        let Stated { order, customer, method, .. } = self.stated(observation);
        let order = order.ok_or_else(|| missing(Field::Order))?;
        Ok(match observation.kind() {
            Kind::OrderLinked => Effect::Linked {
                order,
                payment: Order(self.names.orders.intern(required(observation, Field::Payment)?)),
            },
            Kind::OrderReassigned => {
                Effect::Reassigned { order, customer: customer.ok_or_else(|| missing(Field::Customer))? }
            }
            Kind::OrderRefunded => Effect::RunningTotal { order, money: money(observation)? },
            _ => Effect::Captured {
                order,
                id: self.names.captures.intern(required(observation, Field::Capture)?),
                money: money(observation)?,
                method: method.unwrap_or(Method(NONE)),
                failed: observation.word() != Some(Word::Succeeded),
            },
        })
    }

    #[inline(always)]
    fn on_attempt(&mut self, ticket: Ticket, observation: &Observation, effect: &mut Effect) -> Result<(), Error> {
        let stated = self.stated(observation);
        let attempt = self.intern_attempt(ticket, required(observation, Field::Attempt)?);
        match observation.kind() {
            Kind::PayoutRequested => *effect = Effect::Payout { step: Step::Request, attempt, stated },
            Kind::PayoutDispatched => *effect = Effect::Payout { step: Step::Dispatch, attempt, stated },
            Kind::PayoutShadowed => *effect = Effect::Shadowed(attempt),
            kind => {
                let report = match (kind, observation.word()) {
                    (Kind::PayoutSucceeded, _) => Report::Succeeded,
                    (Kind::PayoutFailed, _) => Report::Failed,
                    (Kind::PayoutTimedOut, _) => Report::TimedOut,
                    (_, Some(Word::Paid)) => Report::Paid,
                    (_, Some(Word::NotPaid)) => Report::NotPaid,
                    _ => return Err(missing(Field::Outcome)),
                };
                let receipt = self.names.receipts.intern_field(observation, Field::Receipt).map(Receipt);
                *effect = Effect::Reported(Reported { attempt, report, stated, receipt, guessed: false });
            }
        }
        Ok(())
    }

    /// Finds the attempt that a `refund.observed` is about.
    #[inline(never)]
    fn place_refund(
        &mut self,
        observation: &Observation,
        rulebook: &Rulebook,
    ) -> Result<(Option<Ticket>, Effect), Error> {
        let (name, money) = (required(observation, Field::Receipt)?, money(observation)?);
        self.count_waiting_attempts();
        let receipt = Receipt(self.names.receipts.intern(name));
        let stated = self.stated(observation);
        let order = stated.order.ok_or_else(|| missing(Field::Order))?;
        let report = match observation.word() {
            Some(Word::Succeeded) => Report::Succeeded,
            Some(Word::Failed) => Report::Failed,
            _ => Report::Pending,
        };
        let reported = |attempt| Reported { attempt, report, stated, receipt: Some(receipt), guessed: false };
        let doubtful = |attempt| Reported { report: Report::PerhapsFailed, receipt: None, ..reported(attempt) };
        let known = match (observation.hashed(Field::Ticket), observation.hashed(Field::Attempt)) {
            (Some(ticket), Some(attempt)) => {
                let ticket = self.intern_ticket(ticket);
                Some(self.intern_attempt(ticket, attempt))
            }
            _ => self.receipts.owner(receipt),
        };
        let placed = match (known, self.receipts.candidates(self.orders.root(order), money, receipt)) {
            (Some(attempt), _)
                if report == Report::Failed
                    && !rulebook.is_release_1
                    && !self.differences(&reported(attempt)).is_empty() =>
            {
                doubtful(attempt)
            }
            (Some(attempt), _) => reported(attempt),
            (None, Candidates::Only(attempt)) if report == Report::Failed => {
                Reported { guessed: true, ..doubtful(attempt) }
            }
            (None, Candidates::Only(attempt)) => Reported { guessed: true, ..reported(attempt) },
            (None, Candidates::Several) => return Ok((None, Effect::SetAside { order, money, receipt })),
            (None, Candidates::NoneLeft) => {
                let ticket = self.intern_ticket(name);
                if self.tickets[ticket].exists {
                    let cause = "matches no attempt and so names a new ticket, but a ticket of that name exists";
                    return Err(Error::field("receipt", format!("{} {cause}", quoted(name.text()))));
                }
                let customer = Customer(self.orders[order].payers().first().unwrap_or(NONE));
                let requester = Person(self.names.people.intern(OUTSIDE));
                let terms = Terms { order, money, customer, method: Method(NONE), requester };
                return Ok((Some(ticket), Effect::Outside(terms, reported(self.intern_attempt(ticket, name)))));
            }
        };
        Ok((Some(self.attempt(placed.attempt).ticket), Effect::Reported(placed)))
    }

    #[inline(always)]
    fn payment(&mut self, observation: &Observation) -> Result<Payment, Error> {
        let Stated { order, customer, method, .. } = self.stated(observation);
        let order = order.ok_or_else(|| missing(Field::Order))?;
        let charge = self.names.orders.intern_field(observation, Field::Payment).map(Order);
        Ok(Payment { order, charge, money: money(observation)?, customer, method })
    }

    #[cold]
    #[inline(never)]
    fn hold(&mut self, observation: &Observation) -> Result<Effect, Error> {
        let (family, field, status) = match (observation.kind(), observation.word()) {
            (Kind::FraudFlagged, _) => (Family::Fraud, Field::Flag, HoldStatus::Flagged),
            (Kind::FraudCleared, _) => (Family::Fraud, Field::Flag, HoldStatus::Cleared),
            (_, Some(Word::Won)) => (Family::Dispute, Field::Dispute, HoldStatus::Won),
            (_, Some(Word::Lost)) => (Family::Dispute, Field::Dispute, HoldStatus::Lost),
            _ => (Family::Dispute, Field::Dispute, HoldStatus::Opened),
        };
        let Stated { order, customer, .. } = self.stated(observation);
        let ticket = observation.hashed(Field::Ticket).map(|ticket| self.intern_ticket(ticket));
        let subject = order.map(Subject::Order).or(ticket.map(Subject::Ticket)).or(customer.map(Subject::Customer));
        let name = HoldName(self.names.words.intern_field(observation, field).unwrap_or(NONE));
        Ok(Effect::Hold(HoldId { family, subject: subject.ok_or_else(|| missing(Field::Order))?, name }, status))
    }

    #[inline(always)]
    fn stated(&mut self, observation: &Observation) -> Stated {
        let order = self.names.orders.intern_field(observation, Field::Order).map(Order);
        if let Some(order) = order {
            self.orders.open(order);
        }
        Stated {
            label: self.label(observation),
            customer: self.names.customers.intern_field(observation, Field::Customer).map(Customer),
            order,
            amount: observation.amount(),
            currency: observation.currency(),
            method: self.names.words.intern_field(observation, Field::Method).map(Method),
        }
    }

    #[inline(always)]
    fn label(&mut self, observation: &Observation) -> Option<Label> {
        self.names.words.intern_field(observation, Field::Version).map(Label)
    }

    #[inline(always)]
    fn person(&mut self, observation: &Observation, field: Field) -> Result<Person, Error> {
        Ok(Person(self.names.people.intern(required(observation, field)?)))
    }

    #[inline(always)]
    fn intern_ticket(&mut self, name: HashedId) -> Ticket {
        let ticket = Ticket(self.names.tickets.intern(name));
        self.tickets.open(ticket);
        ticket
    }

    #[inline(always)]
    fn intern_attempt(&mut self, ticket: Ticket, name: HashedId) -> Attempt {
        let name = self.names.words.intern(name);
        self.tickets.attempt_named(ticket, name).unwrap_or_else(|| {
            let file = AttemptFile::new(ticket, name);
            let spare = self.spare_attempt.take().inspect(|spare| self.attempts[spare.0] = file);
            let attempt = spare.unwrap_or_else(|| Attempt(self.attempts.push(file)));
            self.tickets.add_attempt(ticket, name, attempt);
            attempt
        })
    }
}

fn new_policy(observation: &Observation, rulebook: &Rulebook) -> Result<Arc<Policy>, Error> {
    if !rulebook.follows_policy_changes {
        let cause = "policy.changed is written only by the gate; to replay a gate's log, add --policy-from-log";
        return Err(Error::field("kind", cause));
    }
    Policy::from_change(observation).map(Arc::new)
}
