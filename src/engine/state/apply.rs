//! Lets an admitted observation take effect.

use std::sync::Arc;

use super::State;
use super::admitted::{Admitted, Effect};
use super::budgets::Budgets;
use super::captures::Capture;
use super::order_details::RunningTotal;
use super::orders::{OrderRoot, Payment};
use super::stated::Reported;
use super::tickets::{Proposal, Review, Terms};
use crate::model::{Amount, Time};
use crate::ontology::sorts::{Attempt, AttemptState, Label, Obs, Order, Report, Step, Ticket};
use crate::own_rules::RequestValues;
use crate::{Observation, Policy};

impl State {
    pub(crate) fn apply_redelivery(&mut self) {
        self.tally.redelivered += 1;
    }

    /// `allowed` is the verdict on a payout request.
    #[inline(always)]
    pub(crate) fn apply(
        &mut self,
        observation: &Observation,
        admitted: &mut Admitted,
        allowed: bool,
        violations: usize,
    ) {
        let (this, at) = (Obs(self.fingerprints.len() as u32), admitted.at);
        self.tally.violations += violations as u64;
        self.names.observations.add(observation.hashed_id());
        self.fingerprints.push(self.filed_fingerprint(observation));
        self.show_own_rules(observation, this, at);
        self.last_at = at;
        self.latest_at = self.latest_at.max(Some(at));
        if let Some(ticket) = admitted.ticket {
            self.tickets[ticket].exists = true;
        }
        if admitted.is_history {
            self.tally.history += 1;
            self.authorize_history(&admitted.effect, this, at);
        }
        match admitted.effect {
            Effect::OrderPaid(ref payment) => self.pay(payment, at, this),
            Effect::Linked { order, payment } => self.link(self.orders.root(order), payment),
            Effect::Reassigned { order, customer } => {
                let root = self.orders.root(order);
                self.orders[root].reassign((customer.0, this));
            }
            Effect::RunningTotal { order, money } => {
                self.state_refunds(order, RunningTotal { money, at, observation: this, correction: 0 });
            }
            Effect::Captured { order, id, money, method, failed } => {
                let root = self.open_details(self.orders.root(order));
                self.orders[root].capture(id, Capture { at, failed, observation: this, money, method });
            }
            Effect::Frozen(requester) => drop(self.freezes.insert(requester, this)),
            Effect::Resumed(requester) => drop(self.freezes.remove(&requester)),
            Effect::Reopened(ticket) => self.tickets[ticket].reopen(this),
            Effect::Reduced(review, amount) => self.reduce(&review, amount, this, at),
            Effect::Opened(ticket) => drop(self.tickets[ticket].opened.get_or_insert(this)),
            Effect::Notified(ticket) => drop(self.tickets[ticket].notified.get_or_insert(this)),
            Effect::Ended(ticket, end) => self.tickets[ticket].end(end, this),
            Effect::Requested { ticket, terms, label } => {
                self.request(ticket, terms, label, admitted.declared.take().map(|it| *it).unwrap_or_default(), this)
            }
            Effect::Proposed { ticket, agent, money } => {
                self.tickets[ticket].propose(Proposal { agent, money, observation: this });
            }
            Effect::Granted(review) => self.tickets.grant(&review, this, at),
            Effect::Rejected(review) => self.tickets.reject(&review, this, &mut self.names.words),
            Effect::Revoked { ticket, reviewer } => self.tickets[ticket].revoke(reviewer, this),
            Effect::Hold(id, status) => self.holds.note(id, status, at, this, &self.orders),
            Effect::Payout { step, attempt, .. } => {
                if step == Step::Request && !admitted.is_history {
                    *if allowed { &mut self.tally.allowed } else { &mut self.tally.blocked } += 1;
                }
                self.pay_out(step, attempt, this, at, allowed);
            }
            Effect::Shadowed(attempt) => self.overrule_block(attempt, this, at),
            Effect::Reported(ref reported) => self.report(reported, at),
            Effect::Outside(terms, ref reported) => {
                let ticket = self.attempt(reported.attempt).ticket;
                self.tickets[ticket].outside = true;
                self.open_details(self.orders.root(terms.order));
                self.request(ticket, terms, None, Vec::new(), this);
                self.pay_out(Step::Outside, reported.attempt, this, at, false);
                self.report(reported, at);
            }
            Effect::SetAside { order, money, receipt } => {
                self.tally.set_aside += 1;
                self.receipts.set_aside(order, money, receipt, &self.orders);
            }
            Effect::PolicyChanged => admitted.policy.iter().for_each(|policy| self.change_policy(policy)),
            Effect::Declared => {}
        }
        #[cfg(debug_assertions)]
        super::cross_check::ledgers_equal_their_attempts(self);
    }

    /// Enters every attempt in a new policy's ledgers, so that it keeps the history.
    fn change_policy(&mut self, policy: &Arc<Policy>) {
        self.change_own_rules(policy.rules.clone());
        self.budgets = Budgets::new(Arc::clone(policy));
        for (attempt, file) in (0..).map(Attempt).zip(self.attempts.iter()) {
            self.budgets.recharge(attempt, [None, Some(file)], &self.tickets, &self.orders);
        }
    }

    fn pay(&mut self, payment: &Payment, at: Time, observation: Obs) {
        let root = self.orders.root(payment.order);
        self.orders[root].pay(payment, at, observation);
        if let Some(charge) = payment.charge {
            self.link(root, charge);
        }
    }

    fn link(&mut self, order: OrderRoot, payment: Order) {
        if self.orders.has_file(payment) {
            self.merge_orders(order, self.orders.root(payment));
        } else {
            self.orders.alias(payment, order);
        }
    }

    /// Moves the smaller order into the larger, so that no attempt moves more than O(log n) times.
    fn merge_orders(&mut self, one: OrderRoot, other: OrderRoot) {
        if one == other {
            return;
        }
        let (from, into) = if self.orders.bulk(one) < self.orders.bulk(other) { (one, other) } else { (other, one) };
        let details = self.orders[from].details.as_deref();
        // If the running total changes, its correction must be added up again from both orders' attempts.
        let has_total = details.is_some_and(|details| !details.running_totals.is_empty());
        if details.is_some() {
            self.open_details(into);
        }
        self.refiling(&[from, into][..if has_total { 2 } else { 1 }], |state| {
            state.orders.merge(from, into);
            state.holds.merge(from, into);
            state.receipts.merge(from, into);
        });
    }

    /// Gives the order its details, if it has none yet.
    fn open_details(&mut self, order: OrderRoot) -> OrderRoot {
        if self.orders[order].details.is_none() {
            self.refiling(&[order], |state| state.orders[order].details = Some(Box::default()));
        }
        order
    }

    fn state_refunds(&mut self, order: Order, mut total: RunningTotal) {
        let root = self.open_details(self.orders.root(order));
        let Some(details) = &mut self.orders[root].details else { return };
        // Nothing was authorized after it yet, so only failed attempts can correct it.
        for file in details.failed.iter().map(|attempt| &self.attempts[*attempt]) {
            total.correction +=
                file.version.map_or(0, |version| total.correction_for(file, &self.tickets[version].terms));
        }
        details.note_running_total(total);
    }

    fn reduce(&mut self, review: &Review, amount: Amount, observation: Obs, at: Time) {
        let before = self.tickets[review.ticket].current();
        self.tickets.reduce(review, amount, observation, at, &mut self.names.words);
        if let (Some(before), Some(after)) = (before, self.tickets[review.ticket].current())
            && before != after
        {
            self.own.note_reduction(before, after);
        }
    }

    fn request(
        &mut self,
        ticket: Ticket,
        terms: Terms,
        label: Option<Label>,
        declared: RequestValues,
        observation: Obs,
    ) {
        let is_first = self.tickets[ticket].versions.is_empty();
        let is_changed = self.own.starts_version(self.tickets[ticket].current(), &declared);
        self.tickets.request(ticket, terms, label, is_changed, observation, &mut self.names.words);
        if let Some(version) = self.tickets[ticket].current() {
            self.own.note_request(observation, version, declared);
        }
        let waiting = if is_first { self.tickets[ticket].attempts.len() } else { 0 };
        for place in 0..waiting {
            let (_, attempt) = self.tickets[ticket].attempts[place];
            if self.attempt(attempt).state != AttemptState::None {
                let current = self.tickets[ticket].current();
                self.change_attempt(attempt, |file| file.version = current);
            }
        }
    }

    fn pay_out(&mut self, step: Step, attempt: Attempt, observation: Obs, at: Time, allowed: bool) {
        let file = &mut self.attempts[attempt.0];
        // No list or ledger goes by whether an attempt was dispatched.
        if step == Step::Dispatch && file.allowed && file.requested.is_some() {
            file.dispatched = true;
            return;
        }
        let current = self.tickets[file.ticket].current();
        self.change_attempt(attempt, |file| {
            if step != Step::Request || allowed {
                file.authorize(observation, at, current);
            }
            file.requested = file.requested.or(current.map(|version| (at, version)));
            file.allowed |= allowed;
            file.dispatched |= step == Step::Dispatch;
        });
    }

    /// History has no verdicts, so a sign that an attempt went ahead stands for its allow. Otherwise the provider's
    /// report of the same refund would count as a second one, or as unauthorized.
    fn authorize_history(&mut self, effect: &Effect, observation: Obs, at: Time) {
        use Report::{Paid, Pending, Succeeded, TimedOut};
        let (Effect::Shadowed(attempt)
        | Effect::Reported(Reported { attempt, report: Succeeded | Pending | TimedOut | Paid, .. })) = *effect
        else {
            return;
        };
        let file = self.attempt(attempt);
        let (asked_at, current) =
            (file.requested.map_or(at, |(asked_at, _)| asked_at), self.tickets[file.ticket].current());
        self.change_attempt(attempt, |file| file.authorize(observation, asked_at, current));
    }

    fn overrule_block(&mut self, attempt: Attempt, observation: Obs, at: Time) {
        let current = self.tickets[self.attempt(attempt).ticket].current();
        if self.shadow.overrule(attempt, current.map(|version| self.tickets[version].terms.money)) {
            self.change_attempt(attempt, |file| {
                file.authorize(observation, at, current);
                file.shadowed = true;
            });
        }
    }

    fn report(&mut self, reported: &Reported, at: Time) {
        self.tally.guessed += u64::from(reported.guessed);
        self.change_attempt(reported.attempt, self.change_by(reported, at));
        if let Some(receipt) = reported.receipt {
            self.receipts.give(reported.attempt, receipt, &self.orders);
        }
    }
}
