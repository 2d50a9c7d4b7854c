//! Gathers the base facts that concern one payout.

use super::Engine;
use super::budgets::Usage;
use super::entry::Stated;
use super::slice::{Basis, Clause, Slice};
use super::tickets::{Terms, Version, VersionId};
use crate::model::{Amount, Time};
use crate::ontology::facts;
use crate::ontology::sorts::{
    Attempt, Budget, Count, Family, Field, NONE, Seal, Setting, State, Step, Subject, Ticket, Tier, Value,
};
use crate::policy::{self, Limit};

pub(super) struct Question<'q> {
    pub(super) step: Step,
    pub(super) ticket: Ticket,
    /// None for a fresh attempt.
    pub(super) attempt: Option<Attempt>,
    pub(super) now: Time,
    pub(super) stated: &'q Stated,
    /// The ticket's current version, or the one that an outside refund is about to start.
    pub(super) version: Option<&'q Version>,
}

impl Engine {
    pub(super) fn slice_payout(&self, question: &Question, slice: &mut Slice) {
        slice.add(facts::Payout(question.step, question.attempt.unwrap_or(Attempt(NONE))), Basis::This);
        slice.add(facts::Now(question.now), Basis::This);
        self.slice_settings(slice);
        self.slice_closing(question.ticket, slice);
        self.slice_holds(question, slice);
        self.slice_attempts(question, slice);
        let Some(version) = question.version else { return };
        let Version { label, terms, started } = version;
        let current = facts::Current(*label, terms.money.amount, terms.money.currency, terms.order);
        slice.add(current, Basis::Observation(*started));
        if self.policy.currencies.contains(&terms.money.currency) {
            slice.add(facts::Supported(terms.money.currency), Basis::Policy(Clause::Currencies));
        }
        if let Some(label) = question.stated.label {
            slice.add(facts::StatesLabel(label), Basis::This);
        }
        slice_stated(question.stated, version, slice);
        self.slice_tiers(terms, slice);
        self.slice_reviews(question.ticket, version, slice);
        self.slice_order(question, version, slice);
        self.slice_budgets(question, terms, slice);
    }

    fn slice_settings(&self, slice: &mut Slice) {
        let settings = [
            (self.policy.require_proposal, Setting::Proposal),
            (self.policy.require_order, Setting::Order),
            (self.policy.require_original_method, Setting::OriginalMethod),
            (self.policy.fraud_blocks, Setting::FraudBlocks),
        ];
        for (_, setting) in settings.into_iter().filter(|(on, _)| *on) {
            slice.add(facts::Requires(setting), Basis::Policy(Clause::Setting(setting)));
        }
    }

    pub(super) fn slice_closing(&self, ticket: Ticket, slice: &mut Slice) {
        let file = &self.tickets[ticket];
        for (observation, end) in file.ends() {
            slice.add(facts::Ended(observation, end), Basis::Observation(observation));
        }
        if let (true, Some((_, attempt))) = (file.outside, file.attempts.first()) {
            slice.add(facts::Sealed(Seal::Outside), Basis::Attempt(*attempt));
        }
        if file.is_full() {
            slice.add(facts::Sealed(Seal::Full), Basis::This);
        }
    }

    fn slice_holds(&self, question: &Question, slice: &mut Slice) {
        let versions = self.tickets[question.ticket].versions.iter().rev().skip(1).map(|old| &self.tickets[*old]);
        let terms = question.version.into_iter().chain(versions).map(|version| &version.terms);
        let subjects = terms.flat_map(|terms| [Subject::Order(terms.order), Subject::Customer(terms.customer)]);
        for subject in subjects
            .chain([Subject::Ticket(question.ticket)])
            .filter(|subject| self.holds.any_on(*subject, &self.orders))
        {
            for family in [Family::Dispute, Family::Fraud] {
                for hold in self.holds.on(subject, family, &self.orders).take(slice.width(1)) {
                    let fact = facts::Hold(hold.observation, family, hold.id.subject, hold.news);
                    slice.add(fact, Basis::Observation(hold.observation));
                }
            }
        }
    }

    fn slice_attempts(&self, question: &Question, slice: &mut Slice) {
        let ticket = &self.tickets[question.ticket];
        for state in [State::Open, State::Unknown, State::Paid] {
            for other in ticket.in_state(state).filter(|other| Some(*other) != question.attempt).take(slice.width(1)) {
                slice.add(facts::OnTicket(other, state), Basis::Attempt(other));
            }
        }
        let Some(attempt) = question.attempt else { return };
        let file = self.attempt(attempt);
        if file.state != State::None {
            slice.add(facts::OnTicket(attempt, file.state), Basis::Attempt(attempt));
        }
        if file.dispatched {
            slice.add(facts::Dispatched(attempt), Basis::Attempt(attempt));
        }
        if file.allowed {
            slice.add(facts::HadAllow(attempt), Basis::Attempt(attempt));
        }
        if let Some(bound) = file.version.filter(|bound| Some(*bound) != ticket.current()) {
            slice.add(facts::Superseded(attempt, self.tickets[bound].label), Basis::Attempt(attempt));
        }
    }

    fn slice_tiers(&self, terms: &Terms, slice: &mut Slice) {
        let tiers = self.policy.tiers.iter().zip(&*self.tier_roles).enumerate();
        // A tier above the amount cannot concern it, but a proof shows that it does not.
        let highest = if slice.bases.is_some() { Amount(i64::MAX) } else { terms.money.amount };
        let concerns = |tier: &policy::Tier| tier.currency == terms.money.currency && tier.over <= highest;
        for (place, (tier, roles)) in tiers.filter(|(_, (tier, _))| concerns(tier)) {
            let (id, basis) = (Tier(place as u32), || Basis::Policy(Clause::Tier(place)));
            slice.add(facts::TierOver(id, tier.over), basis());
            roles.iter().for_each(|role| slice.add(facts::TierRole(id, *role), basis()));
            roles.windows(2).for_each(|pair| slice.add(facts::TierOrder(id, pair[0], pair[1]), basis()));
        }
    }

    fn slice_reviews(&self, ticket: Ticket, version: &Version, slice: &mut Slice) {
        let file = &self.tickets[ticket];
        let current: Option<VersionId> = file.current();
        for approval in file.approvals.iter().filter(|approval| approval.version == current) {
            let observation = approval.observation;
            slice.add(facts::Approval(observation, approval.reviewer, approval.role), Basis::Observation(observation));
            if let Some(revocation) = approval.revoked {
                slice.add(facts::Revoked(observation), Basis::Observation(revocation));
            }
            if let Some(ttl) = self.policy.approval_ttl {
                let expires = facts::Expires(observation, approval.at.plus(ttl));
                slice.add(expires, Basis::Under(observation, Clause::ApprovalTtl));
            }
        }
        for (requester, observation) in &file.requesters {
            slice.add(facts::Requester(*requester), Basis::Observation(*observation));
        }
        for proposal in &file.proposals {
            let basis = || Basis::Observation(proposal.observation);
            slice.add(facts::Proposer(proposal.agent), basis());
            slice.add(facts::Proposal(proposal.money.amount, proposal.money.currency), basis());
        }
        if let Some(first) = file.first_rejection {
            slice.add(facts::FirstRejection(first.role), Basis::Observation(first.observation));
        }
        if let Some(rejection) = self.tickets.rejection(ticket, version.label) {
            let fact = facts::Rejection(rejection.observation, version.label, rejection.role);
            slice.add(fact, Basis::Observation(rejection.observation));
        }
    }

    fn slice_order(&self, question: &Question, version: &Version, slice: &mut Slice) {
        let (terms, order) = (&version.terms, &self.orders[version.terms.order]);
        for unknown in order.unknown.newest_first().take(slice.width(2)) {
            slice.add(facts::OnOrder(unknown, State::Unknown), Basis::Attempt(unknown));
        }
        let Some((paid_at, first_payment)) = order.first_paid else { return };
        let currency = terms.money.currency;
        let balance = order.balance(currency);
        let (total, payment) = balance.paid.unwrap_or((Amount::ZERO, first_payment));
        slice.add(facts::OrderTotal(terms.order, total, currency), Basis::Observation(payment));
        let left_out = self.left_out(question);
        let own = left_out.and_then(|attempt| self.refunded_by(attempt, terms)).unwrap_or_default();
        let sum = Amount::saturating(balance.refunded - i128::from(own.0) + i128::from(terms.money.amount.0));
        let (others, breadth) = (balance.refunded - i128::from(own.0), slice.breadth);
        slice.add_with(facts::OrderSum(sum, currency), || self.refunds_behind(others, terms, left_out, breadth));
        slice.add(facts::ForCustomer(terms.customer), Basis::Observation(version.started));
        for (payer, observation) in &order.payers {
            slice.add(facts::PaidBy(*payer), Basis::Observation(*observation));
        }
        if self.policy.require_original_method {
            slice.add(facts::ByMethod(terms.method), Basis::Observation(version.started));
            let same = order.methods.iter().skip(1).find(|(method, _)| *method == terms.method);
            for (method, observation) in order.methods.first().into_iter().chain(same) {
                slice.add(facts::PaidWith(*method), Basis::Observation(*observation));
            }
        }
        if let Some(window) = self.policy.refund_window {
            slice.add(facts::RefundableUntil(paid_at.plus(window)), Basis::Under(first_payment, Clause::RefundWindow));
        }
    }

    /// The attempts that add up to `sum` on the order.
    fn refunds_behind(&self, sum: i128, terms: &Terms, left_out: Option<Attempt>, breadth: usize) -> Basis {
        // Blocked attempts are in this list too, so a narrow proof reads only its two ends.
        let (all, reach) = (&self.orders[terms.order].attempts, breadth.saturating_mul(8));
        let mut attempts: Vec<_> = all.iter().take(reach).chain(all.iter().rev().take(reach)).copied().collect();
        attempts.retain(|attempt| Some(*attempt) != left_out && self.refunded_by(*attempt, terms).is_some());
        attempts.sort_by_key(|attempt| attempt.0);
        attempts.dedup();
        attempts.drain(..attempts.len().saturating_sub(breadth));
        let listed = attempts.iter().filter_map(|attempt| self.refunded_by(*attempt, terms));
        Basis::Sum { complete: listed.map(|amount| i128::from(amount.0)).sum::<i128>() == sum, attempts }
    }

    /// What the attempt adds to the refunds on the order and in the currency of these terms.
    fn refunded_by(&self, attempt: Attempt, terms: &Terms) -> Option<Amount> {
        let file = Some(self.attempt(attempt)).filter(|file| file.is_committed())?;
        let own = &self.tickets[file.version?].terms;
        let same_order = self.orders.root(own.order) == self.orders.root(terms.order);
        (same_order && own.money.currency == terms.money.currency).then(|| file.money(own).amount)
    }

    fn slice_budgets(&self, question: &Question, terms: &Terms, slice: &mut Slice) {
        for (place, budget) in self.policy.budgets.iter().enumerate() {
            let Some(weight) = budget.cap.limit.weight(terms.money) else { continue };
            let usage = Usage { budget: place, terms, now: question.now, left_out: self.left_out(question) };
            let sum = Amount::saturating(self.used(&usage) + i128::from(weight));
            let (id, clause) = (Budget(place as u32), Basis::Policy(Clause::Budget(place)));
            let breadth = slice.breadth;
            let users = || self.users(&usage, breadth);
            match budget.cap.limit {
                Limit::Amount(limit) => {
                    slice.add(facts::SumLimit(id, limit.amount, limit.currency), clause);
                    slice.add_with(facts::BudgetSum(id, sum, limit.currency), users);
                }
                Limit::Count(limit) => {
                    slice.add(facts::CountLimit(id, Count(limit.into())), clause);
                    slice.add_with(facts::BudgetCount(id, Count(sum.0)), users);
                }
            }
        }
    }

    /// The payout's own attempt, which sums leave out unless it is reused.
    fn left_out(&self, question: &Question) -> Option<Attempt> {
        question.attempt.filter(|attempt| match question.step {
            Step::Request => self.attempt(*attempt).state == State::None,
            Step::Dispatch | Step::Outside => !self.attempt(*attempt).dispatched,
        })
    }
}

/// Each bound field that is stated, beside the version's own.
pub(super) fn slice_stated(stated: &Stated, Version { terms, started, .. }: &Version, slice: &mut Slice) {
    let mut pair = |field, stated: Option<Value>, requested| {
        if let Some(stated) = stated {
            slice.add(facts::States(field, stated), Basis::This);
            slice.add(facts::Has(field, requested), Basis::Observation(*started));
        }
    };
    pair(Field::Customer, stated.customer.map(Value::Customer), Value::Customer(terms.customer));
    pair(Field::Order, stated.order.map(Value::Order), Value::Order(terms.order));
    pair(Field::Amount, stated.amount.map(Value::Amount), Value::Amount(terms.money.amount));
    pair(Field::Currency, stated.currency.map(Value::Currency), Value::Currency(terms.money.currency));
    pair(Field::Method, stated.method.map(Value::Method), Value::Method(terms.method));
}
