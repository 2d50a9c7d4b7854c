//! Lets an admitted observation take effect, and keeps the ledgers in step with the attempts.

use std::sync::Arc;

use super::attempts::AttemptFile;
use super::entry::{Act, Entry, Reported};
use super::orders::{OrderRoot, Payment};
use super::tickets::{Proposal, Terms};
use super::{Engine, Verdict};
use crate::model::Time;
use crate::ontology::sorts::{Attempt, Label, Obs, Role, State, Step, Ticket};
use crate::{Observation, Policy};

impl Engine {
    /// `verdict` is that of a payout request.
    pub(super) fn apply(&mut self, observation: &Observation, entry: Entry, verdict: Option<Verdict>) {
        let (this, at) = (self.next_observation(), entry.at);
        self.names.observations.add(observation.id());
        self.fingerprints.push(observation.fingerprint());
        self.last_at = at;
        self.latest_at = self.latest_at.max(Some(at));
        if let Some(ticket) = entry.ticket {
            self.tickets[ticket].exists = true;
        }
        match entry.act {
            Act::OrderPaid(payment) => self.pay(&payment, at, this),
            Act::Opened(ticket) => drop(self.tickets[ticket].opened.get_or_insert(this)),
            Act::Notified(ticket) => drop(self.tickets[ticket].notified.get_or_insert(this)),
            Act::Ended(ticket, end) => self.tickets[ticket].end(end, this),
            Act::Requested { ticket, terms, label } => self.request(ticket, terms, label, this),
            Act::Proposed { ticket, agent, money } => {
                self.tickets[ticket].propose(Proposal { agent, money, observation: this });
            }
            Act::Granted(review) => self.tickets.grant(&review, this, at),
            Act::Rejected(review) => self.tickets.reject(&review, this, &mut self.names.words),
            Act::Revoked { ticket, reviewer } => self.tickets[ticket].revoke(reviewer, this),
            Act::Hold(id, news) => self.holds.note(id, news, at, this, &self.orders),
            Act::Payout { step, attempt, .. } => self.pay_out(step, attempt, at, verdict == Some(Verdict::Allow)),
            Act::Reported(reported) => self.report(&reported, at),
            Act::Outside(terms, reported) => {
                let ticket = self.attempt(reported.attempt).ticket;
                self.tickets[ticket].outside = true;
                self.request(ticket, terms, None, this);
                self.pay_out(Step::Outside, reported.attempt, at, false);
                self.report(&reported, at);
            }
            Act::SetAside { order, money, receipt } => {
                self.tally.set_aside += 1;
                self.receipts.set_aside(order, money, receipt, &self.orders);
            }
            Act::PolicyChanged(policy) => self.adopt(policy),
        }
    }

    pub(super) fn adopt(&mut self, policy: Arc<Policy>) {
        let words = &mut self.names.words;
        let roles = policy.tiers.iter().map(|tier| tier.roles.iter().map(|role| Role(words.intern(role))).collect());
        self.tier_roles = roles.collect();
        self.policy = policy;
        self.rebuild_budgets();
    }

    fn pay(&mut self, payment: &Payment, at: Time, observation: Obs) {
        let root = self.orders.root(payment.order);
        self.orders[root].pay(payment, at, observation);
        match payment.charge {
            Some(charge) if self.orders.has_file(charge) => self.merge_orders(root, self.orders.root(charge)),
            Some(charge) => self.orders.alias(charge, root),
            None => {}
        }
    }

    /// Moves the smaller order into the larger, so that no attempt moves more than O(log n) times.
    fn merge_orders(&mut self, one: OrderRoot, other: OrderRoot) {
        if one == other {
            return;
        }
        let (from, into) =
            if self.orders[one].bulk() < self.orders[other].bulk() { (one, other) } else { (other, one) };
        let mut moved = self.orders[from].attempts.to_vec();
        moved.sort_by_key(|attempt| attempt.0);
        moved.dedup();
        let moved: Vec<_> = moved.into_iter().map(|attempt| (attempt, *self.attempt(attempt))).collect();
        moved.iter().for_each(|(attempt, file)| self.refile(*attempt, Some(file), None));
        self.orders.merge(from, into);
        self.holds.merge(from, into);
        self.receipts.merge(from, into);
        moved.iter().for_each(|(attempt, file)| self.refile(*attempt, None, Some(file)));
    }

    fn request(&mut self, ticket: Ticket, terms: Terms, label: Option<Label>, observation: Obs) {
        let is_first = self.tickets[ticket].versions.is_empty();
        self.tickets.request(ticket, terms, label, observation, &mut self.names.words);
        let waiting = if is_first { self.tickets[ticket].attempts.len() } else { 0 };
        for place in 0..waiting {
            let (_, attempt) = self.tickets[ticket].attempts[place];
            let file = *self.attempt(attempt);
            if file.state != State::None {
                self.replace(attempt, AttemptFile { version: self.tickets[ticket].current(), ..file });
            }
        }
    }

    fn pay_out(&mut self, step: Step, attempt: Attempt, at: Time, allowed: bool) {
        let mut file = *self.attempt(attempt);
        let current = self.tickets[file.ticket].current();
        if step != Step::Request || allowed {
            file.authorize(at, current);
        }
        file.requested = file.requested.or(current.map(|version| (at, version)));
        file.allowed |= allowed;
        file.dispatched |= step == Step::Dispatch;
        if step == Step::Request {
            *if allowed { &mut self.tally.allowed } else { &mut self.tally.blocked } += 1;
        }
        self.replace(attempt, file);
    }

    fn report(&mut self, reported: &Reported, at: Time) {
        self.tally.guessed += u64::from(reported.guessed);
        self.replace(reported.attempt, self.after(reported, at));
        if let Some(receipt) = reported.receipt {
            self.receipts.give(reported.attempt, receipt, &self.orders);
        }
    }

    /// The one way in which an attempt changes.
    fn replace(&mut self, attempt: Attempt, after: AttemptFile) {
        let before = std::mem::replace(&mut self.attempts[attempt.0], after);
        let versions = |file: &AttemptFile| [file.version, file.requested.map(|(_, version)| version)];
        for version in versions(&after).into_iter().flatten().filter(|new| !versions(&before).contains(&Some(*new))) {
            let root = self.orders.root(self.tickets[version].terms.order);
            if self.orders[root].attempts.last() != Some(&attempt) {
                self.orders[root].attempts.push(attempt);
            }
        }
        self.refile(attempt, Some(&before), Some(&after));
    }

    fn refile(&mut self, attempt: Attempt, before: Option<&AttemptFile>, after: Option<&AttemptFile>) {
        let standing = |file: &AttemptFile| (file.state, file.version, file.reconciled, awaits_receipt(file));
        if before.map(standing) != after.map(standing) {
            before.into_iter().for_each(|file| self.list(attempt, file, false));
            after.into_iter().for_each(|file| self.list(attempt, file, true));
        }
        self.recharge(attempt, before, after);
    }

    /// Adds the attempt to the rosters and sums of its ticket and order, or takes it out.
    fn list(&mut self, attempt: Attempt, file: &AttemptFile, member: bool) {
        self.tickets[file.ticket].enrol(attempt, file.state, member);
        let Some(version) = file.version else { return };
        let terms = &self.tickets[version].terms;
        let root = self.orders.root(terms.order);
        if file.is_committed() {
            let amount = i128::from(file.money(terms).amount.0);
            self.orders[root].balance_mut(terms.money.currency).refunded += if member { amount } else { -amount };
        }
        if file.state == State::Unknown {
            self.orders[root].unknown.set(attempt, member);
        }
        if awaits_receipt(file) {
            self.receipts.set_waiting(root, terms.money, attempt, member);
        }
    }
}

fn awaits_receipt(file: &AttemptFile) -> bool {
    file.authorized.is_some() && file.first_receipt.is_none()
}
