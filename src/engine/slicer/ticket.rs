//! The base facts about the ticket: its version, its reviews, and the holds and freezes on it.

use smallvec::SmallVec;

use super::Slicer;
use super::slice::{Basis, Clause, Rows};
use crate::engine::state;
use crate::ontology::facts::{
    AllFrozen, Approval, ByMethod, Current, Ended, Expires, FirstRejection, ForCustomer, Hold, HoldOnPaid, Notified,
    Proposal, Proposer, Reduction, Rejection, Reopened, Requester, RequesterFrozen, Revoked, Sealed, TheTicket,
};
use crate::ontology::sorts::{AttemptState, Seal, Subject};

impl Slicer<'_> {
    #[inline]
    pub(crate) fn the_ticket(&self, rows: &mut Rows<TheTicket>) {
        rows.add(TheTicket(self.ticket), Basis::This);
    }

    #[inline]
    pub(crate) fn current(&self, rows: &mut Rows<Current>) {
        if let Some((state::Version { label, terms, started }, _)) = self.version {
            let current = Current(*label, terms.money.amount, terms.money.currency, terms.order);
            rows.add(current, Basis::Observation(*started));
        }
    }

    #[inline]
    pub(crate) fn for_customer(&self, rows: &mut Rows<ForCustomer>) {
        if let Some((version, _)) = self.version {
            rows.add(ForCustomer(version.terms.customer), Basis::Observation(version.started));
        }
    }

    #[inline]
    pub(crate) fn by_method(&self, rows: &mut Rows<ByMethod>) {
        if let Some((version, _)) = self.version {
            rows.add(ByMethod(version.terms.method), Basis::Observation(version.started));
        }
    }

    #[inline]
    pub(crate) fn requester(&self, rows: &mut Rows<Requester>) {
        for (requester, observation) in &self.file.requesters {
            rows.add(Requester(*requester), Basis::Observation(*observation));
        }
    }

    #[inline]
    pub(crate) fn proposer(&self, rows: &mut Rows<Proposer>) {
        for proposal in &self.file.proposals {
            rows.add(Proposer(proposal.agent), Basis::Observation(proposal.observation));
        }
    }

    #[inline]
    pub(crate) fn proposal(&self, rows: &mut Rows<Proposal>) {
        for proposal in &self.file.proposals {
            let fact = Proposal(proposal.money.amount, proposal.money.currency);
            rows.add(fact, Basis::Observation(proposal.observation));
        }
    }

    #[inline]
    pub(crate) fn ended(&self, rows: &mut Rows<Ended>) {
        for (observation, end) in self.file.ends() {
            rows.add(Ended(observation, end), Basis::Observation(observation));
        }
    }

    #[inline]
    pub(crate) fn sealed(&self, rows: &mut Rows<Sealed>) {
        if let (true, Some((_, attempt))) = (self.file.outside, self.file.attempts.first()) {
            rows.add(Sealed(Seal::Outside), Basis::Attempt(*attempt));
        }
        if self.file.is_full() {
            rows.add(Sealed(Seal::Full), Basis::This);
        }
    }

    #[inline]
    pub(crate) fn notified(&self, rows: &mut Rows<Notified>) {
        if let Some(observation) = self.file.notified {
            rows.add(Notified(self.ticket), Basis::Observation(observation));
        }
    }

    #[inline]
    pub(crate) fn approval(&self, rows: &mut Rows<Approval>) {
        for state::Approval { observation, reviewer, role, .. } in self.file.current_approvals() {
            rows.add(Approval(*observation, *reviewer, *role), Basis::Observation(*observation));
        }
    }

    #[inline]
    pub(crate) fn revoked(&self, rows: &mut Rows<Revoked>) {
        for approval in self.file.current_approvals() {
            if let Some(revocation) = approval.revoked {
                rows.add(Revoked(approval.observation), Basis::Observation(revocation));
            }
        }
    }

    #[inline]
    pub(crate) fn expires(&self, rows: &mut Rows<Expires>) {
        let Some(ttl) = self.view.policy().approval_ttl else { return };
        for state::Approval { observation, at, .. } in self.file.current_approvals() {
            rows.add(Expires(*observation, at.plus(ttl)), Basis::Under(*observation, Clause::ApprovalTtl));
        }
    }

    #[inline]
    pub(crate) fn rejection(&self, rows: &mut Rows<Rejection>) {
        let Some((version, _)) = self.version else { return };
        if let Some(state::Rejection { observation, role }) = self.view.rejection(self.ticket, version.label) {
            rows.add(Rejection(observation, version.label, role), Basis::Observation(observation));
        }
    }

    #[inline]
    pub(crate) fn first_rejection(&self, rows: &mut Rows<FirstRejection>) {
        if let Some(first) = self.file.first_rejection {
            rows.add(FirstRejection(first.role), Basis::Observation(first.observation));
        }
    }

    #[inline]
    pub(crate) fn hold(&self, rows: &mut Rows<Hold>) {
        let state = self.view.state;
        let replaced = self.view.versions(self.ticket).rev().skip(1);
        let versions = self.version.map(|(version, _)| version).into_iter().chain(replaced);
        self.view.each_subject(self.ticket, versions, |subject| {
            state.holds.each_on(subject, &state.orders, rows.max_rows(), |hold| {
                let fact = Hold(hold.observation, hold.id.family, hold.id.subject, hold.id.name, hold.status);
                rows.add(fact, Basis::Observation(hold.observation));
            });
        });
    }

    #[inline]
    pub(crate) fn hold_on_paid(&self, rows: &mut Rows<HoldOnPaid>) {
        let (state, mut orders) = (self.view.state, SmallVec::<[Subject; 2]>::new());
        let mut paid = self.file.in_state(AttemptState::Paid).peekable();
        let ticket = paid.peek().map(|_| Subject::Ticket(self.ticket));
        for version in paid.filter_map(|attempt| self.view.attempt(attempt).version) {
            let order = Subject::Order(self.view.version(version).terms.order);
            if !orders.contains(&order) {
                orders.push(order);
            }
        }
        for subject in orders.into_iter().chain(ticket) {
            state.holds.each_on(subject, &state.orders, rows.max_rows(), |hold| {
                let fact = HoldOnPaid(hold.observation, hold.id.family, hold.id.subject, hold.status);
                rows.add(fact, Basis::Observation(hold.observation));
            });
        }
    }

    #[inline]
    pub(crate) fn reopened(&self, rows: &mut Rows<Reopened>) {
        if let Some(observation) = self.file.reopened {
            rows.add(Reopened(observation), Basis::Observation(observation));
        }
    }

    #[inline]
    pub(crate) fn reduction(&self, rows: &mut Rows<Reduction>) {
        for state::Approval { observation, role, version, .. } in self.file.reductions() {
            let Some(reduced) = version.map(|version| self.view.version(version).terms.money) else { continue };
            rows.add(Reduction(*observation, reduced.amount, *role), Basis::Observation(*observation));
        }
    }

    #[inline]
    pub(crate) fn all_frozen(&self, rows: &mut Rows<AllFrozen>) {
        if let Some(observation) = self.view.state.freezes.get(&None) {
            rows.add(AllFrozen(*observation), Basis::Observation(*observation));
        }
    }

    #[inline]
    pub(crate) fn requester_frozen(&self, rows: &mut Rows<RequesterFrozen>) {
        // The first requester of an outside ticket was named by no refund request.
        for (requester, _) in self.file.requesters.iter().skip(self.file.outside.into()) {
            if let Some(observation) = self.view.state.freezes.get(&Some(*requester)) {
                rows.add(RequesterFrozen(*observation, *requester), Basis::Observation(*observation));
            }
        }
    }
}
