//! The base facts about the ticket: its version, its reviews, and the holds and freezes on it.

use smallvec::SmallVec;

use super::Slicer;
use super::slice::{Basis, Clause, Rows, Sink};
use crate::engine::state;
use crate::ontology::facts::{
    AllFrozen, Approval, ByMethod, Current, Ended, Expires, FirstRejection, ForCustomer, Hold, HoldOnPaid, Notified,
    Proposal, Proposer, Reduction, Rejection, Reopened, Requester, RequesterFrozen, Revoked, Sealed, TheTicket,
};
use crate::ontology::sorts::{AttemptState, Seal, Subject};

impl Slicer<'_> {
    #[inline(always)]
    pub(crate) fn the_ticket(&self, rows: &mut Rows<TheTicket, impl Sink>) {
        rows.add(TheTicket(self.ticket), Basis::This);
    }

    #[inline(always)]
    pub(crate) fn current(&self, rows: &mut Rows<Current, impl Sink>) {
        if let Some((state::Version { label, terms, started }, _)) = self.version {
            let current = Current(*label, terms.money.amount, terms.money.currency, terms.order);
            rows.add(current, Basis::Observation(*started));
        }
    }

    #[inline(always)]
    pub(crate) fn for_customer(&self, rows: &mut Rows<ForCustomer, impl Sink>) {
        if let Some((version, _)) = self.version {
            rows.add(ForCustomer(version.terms.customer), Basis::Observation(version.started));
        }
    }

    #[inline(always)]
    pub(crate) fn by_method(&self, rows: &mut Rows<ByMethod, impl Sink>) {
        if let Some((version, _)) = self.version {
            rows.add(ByMethod(version.terms.method), Basis::Observation(version.started));
        }
    }

    #[inline(always)]
    pub(crate) fn requester(&self, rows: &mut Rows<Requester, impl Sink>) {
        for (requester, observation) in &self.file.requesters {
            rows.add(Requester(*requester), Basis::Observation(*observation));
        }
    }

    #[inline(always)]
    pub(crate) fn proposer(&self, rows: &mut Rows<Proposer, impl Sink>) {
        for proposal in self.file.proposals() {
            rows.add(Proposer(proposal.agent), Basis::Observation(proposal.observation));
        }
    }

    #[inline(always)]
    pub(crate) fn proposal(&self, rows: &mut Rows<Proposal, impl Sink>) {
        for proposal in self.file.proposals() {
            let fact = Proposal(proposal.money.amount, proposal.money.currency);
            rows.add(fact, Basis::Observation(proposal.observation));
        }
    }

    #[inline(always)]
    pub(crate) fn ended(&self, rows: &mut Rows<Ended, impl Sink>) {
        for (observation, end) in self.file.ends() {
            rows.add(Ended(observation, end), Basis::Observation(observation));
        }
    }

    #[inline(always)]
    pub(crate) fn sealed(&self, rows: &mut Rows<Sealed, impl Sink>) {
        if let (true, Some((_, attempt))) = (self.file.outside, self.file.attempts.first()) {
            rows.add(Sealed(Seal::Outside), Basis::Attempt(*attempt));
        }
        if self.file.is_full() {
            rows.add(Sealed(Seal::Full), Basis::This);
        }
    }

    #[inline(always)]
    pub(crate) fn notified(&self, rows: &mut Rows<Notified, impl Sink>) {
        if let Some(observation) = self.file.notified {
            rows.add(Notified(self.ticket), Basis::Observation(observation));
        }
    }

    #[inline(always)]
    pub(crate) fn approval(&self, rows: &mut Rows<Approval, impl Sink>) {
        for state::Approval { observation, reviewer, role, .. } in self.file.current_approvals() {
            rows.add(Approval(*observation, *reviewer, *role), Basis::Observation(*observation));
        }
    }

    #[inline(always)]
    pub(crate) fn revoked(&self, rows: &mut Rows<Revoked, impl Sink>) {
        for approval in self.file.current_approvals() {
            if let Some(revocation) = approval.revoked {
                rows.add(Revoked(approval.observation), Basis::Observation(revocation));
            }
        }
    }

    #[inline(always)]
    pub(crate) fn expires(&self, rows: &mut Rows<Expires, impl Sink>) {
        let Some(ttl) = self.view.policy().approval_ttl else { return };
        for state::Approval { observation, at, .. } in self.file.current_approvals() {
            rows.add(Expires(*observation, at.plus(ttl)), Basis::Under(*observation, Clause::ApprovalTtl));
        }
    }

    #[inline(always)]
    pub(crate) fn rejection(&self, rows: &mut Rows<Rejection, impl Sink>) {
        let Some((version, _)) = self.version else { return };
        if let Some(state::Rejection { observation, role }) = self.view.rejection(self.ticket, version.label) {
            rows.add(Rejection(observation, version.label, role), Basis::Observation(observation));
        }
    }

    #[inline(always)]
    pub(crate) fn first_rejection(&self, rows: &mut Rows<FirstRejection, impl Sink>) {
        if let Some(first) = self.file.first_rejection() {
            rows.add(FirstRejection(first.role), Basis::Observation(first.observation));
        }
    }

    #[inline(always)]
    pub(crate) fn hold(&self, rows: &mut Rows<Hold, impl Sink>) {
        if !self.may_be_held() {
            return;
        }
        for hold in self.holds(rows.max_rows()) {
            let fact = Hold(hold.observation, hold.id.family, hold.id.subject, hold.id.name, hold.status);
            rows.add(fact, Basis::Observation(hold.observation));
        }
    }

    /// A quick test that spares most tickets the search.
    #[inline(always)]
    fn may_be_held(&self) -> bool {
        let (state, mut is_marked) = (self.view.state, self.file.versions.len() > 1);
        let version = self.version.map(|(version, _)| version).into_iter();
        self.view.each_subject(
            self.ticket,
            version,
            #[inline(always)]
            |it| is_marked |= state.holds.may_be_on(it, &state.orders),
        );
        is_marked
    }

    #[cold]
    fn holds(&self, most: usize) -> Vec<state::Hold> {
        let (state, mut holds) = (self.view.state, Vec::new());
        let replaced = self.file.versions.split_last().map_or(&[][..], |(_, replaced)| replaced);
        let replaced = replaced.iter().rev().map(|version| self.view.version(*version));
        let versions = self.version.map(|(version, _)| version).into_iter().chain(replaced);
        self.view.each_subject(
            self.ticket,
            versions,
            #[inline(always)]
            |subject| state.holds.each_on(subject, &state.orders, most, |hold| holds.push(*hold)),
        );
        holds
    }

    #[inline(always)]
    pub(crate) fn hold_on_paid(&self, rows: &mut Rows<HoldOnPaid, impl Sink>) {
        if !self.may_be_held() {
            return;
        }
        for hold in self.holds_on_paid(rows.max_rows()) {
            let fact = HoldOnPaid(hold.observation, hold.id.family, hold.id.subject, hold.status);
            rows.add(fact, Basis::Observation(hold.observation));
        }
    }

    fn holds_on_paid(&self, most: usize) -> Vec<state::Hold> {
        let (state, mut holds, mut orders, mut is_paid) =
            (self.view.state, Vec::new(), SmallVec::<[_; 2]>::new(), false);
        for attempt in self.file.in_state(AttemptState::Paid) {
            is_paid = true;
            let order = self.view.attempt(attempt).version.map(|version| self.view.version(version).terms.order);
            if let Some(order) = order.filter(|order| !orders.contains(order)) {
                orders.push(order);
                state.holds.each_on(Subject::Order(order), &state.orders, most, |hold| holds.push(*hold));
            }
        }
        if is_paid {
            state.holds.each_on(Subject::Ticket(self.ticket), &state.orders, most, |hold| holds.push(*hold));
        }
        holds
    }

    #[inline(always)]
    pub(crate) fn reopened(&self, rows: &mut Rows<Reopened, impl Sink>) {
        if let Some(observation) = self.file.reopened() {
            rows.add(Reopened(observation), Basis::Observation(observation));
        }
    }

    #[inline(always)]
    pub(crate) fn reduction(&self, rows: &mut Rows<Reduction, impl Sink>) {
        for state::Approval { observation, role, version, .. } in self.file.reductions() {
            let Some(reduced) = version.map(|version| self.view.version(version).terms.money) else { continue };
            rows.add(Reduction(*observation, reduced.amount, *role), Basis::Observation(*observation));
        }
    }

    #[inline(always)]
    pub(crate) fn all_frozen(&self, rows: &mut Rows<AllFrozen, impl Sink>) {
        if let Some(observation) = self.view.state.freezes.get(&None) {
            rows.add(AllFrozen(*observation), Basis::Observation(*observation));
        }
    }

    #[inline(always)]
    pub(crate) fn requester_frozen(&self, rows: &mut Rows<RequesterFrozen, impl Sink>) {
        if self.view.state.freezes.is_empty() {
            return;
        }
        // The first requester of an outside ticket was named by no refund request.
        for (requester, _) in self.file.requesters.iter().skip(self.file.outside.into()) {
            if let Some(observation) = self.view.state.freezes.get(&Some(*requester)) {
                rows.add(RequesterFrozen(*observation, *requester), Basis::Observation(*observation));
            }
        }
    }
}
