//! What is filed under each ticket: versions, proposals, reviews and attempts.

use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

use foldhash::HashMap;

use super::attempt_set::AttemptSets;
use super::names::Interner;
use crate::limits;
use crate::model::{Amount, Few, Growth, List, Money, Time};
use crate::ontology::sorts::{Attempt, AttemptState, Customer, End, Label, Method, Obs, Order, Person, Role, Ticket};

/// To look through so many of a ticket's attempts is quicker than to fetch from a large table.
const FIRST_ATTEMPTS: usize = 4;
/// To report on so many tickets takes about as long as to fetch from memory.
const TICKETS_AHEAD: u32 = 6;

#[derive(Clone, Default)]
pub(crate) struct Tickets {
    files: List<TicketFile>,
    versions: List<Version>,
    /// The first rejection of each label.
    rejections: HashMap<(Ticket, Label), Rejection>,
    /// Every attempt but a ticket's first few, by name.
    later_attempts: HashMap<(Ticket, u32), Attempt>,
    /// That of a first version that states none.
    first_label: Option<Label>,
}

#[derive(Clone, Default)]
pub(crate) struct TicketFile {
    /// False while only a hold has named it.
    pub(crate) exists: bool,
    pub(crate) outside: bool,
    pub(crate) opened: Option<Obs>,
    pub(crate) notified: Option<Obs>,
    resolved: Option<Obs>,
    pub(crate) versions: Few<VersionId>,
    pub(crate) requesters: Few<(Person, Obs)>,
    pub(crate) approvals: Few<Approval>,
    /// Each attempt with its name.
    pub(crate) attempts: Few<(u32, Attempt)>,
    /// The open, unknown, paid and failed attempts.
    by_state: AttemptSets,
    further: Option<Box<Further>>,
}

/// What many tickets never have. It is kept apart, since a long log's time goes by its memory.
#[derive(Clone, Default)]
struct Further {
    rejected: Option<Obs>,
    reopened: Option<Obs>,
    first_rejection: Option<Rejection>,
    proposals: Few<Proposal>,
}

/// One more than its index, so that an absent one takes no more room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct VersionId(NonZeroU32);

/// What a refund request asks for: the bound fields, and who asks.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub(crate) order: Order,
    pub(crate) money: Money,
    pub(crate) customer: Customer,
    pub(crate) method: Method,
    pub(crate) requester: Person,
}

#[derive(Clone, Copy)]
pub(crate) struct Version {
    pub(crate) label: Label,
    pub(crate) terms: Terms,
    pub(crate) started: Obs,
}

#[derive(Clone, Copy)]
pub(crate) struct Proposal {
    pub(crate) agent: Person,
    pub(crate) money: Money,
    pub(crate) observation: Obs,
}

/// An approval or a rejection, as it was given.
#[derive(Clone, Copy)]
pub(crate) struct Review {
    pub(crate) ticket: Ticket,
    pub(crate) reviewer: Person,
    pub(crate) role: Role,
    pub(crate) label: Option<Label>,
}

#[derive(Clone, Copy)]
pub(crate) struct Approval {
    pub(crate) observation: Obs,
    pub(crate) at: Time,
    pub(crate) reviewer: Person,
    pub(crate) role: Role,
    /// None if no version had its label when it came.
    pub(crate) version: Option<VersionId>,
    pub(crate) revoked: Option<Obs>,
    /// Whether it was for less, and so started its version.
    pub(crate) reduces: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Rejection {
    pub(crate) observation: Obs,
    pub(crate) role: Role,
}

impl Review {
    fn approval(&self, version: Option<VersionId>, observation: Obs, at: Time) -> Approval {
        Approval { observation, at, reviewer: self.reviewer, role: self.role, version, revoked: None, reduces: false }
    }
}

impl Terms {
    fn bound_fields(&self) -> (Order, Money, Customer, Method) {
        (self.order, self.money, self.customer, self.method)
    }
}

impl TicketFile {
    #[inline(always)]
    pub(crate) fn current(&self) -> Option<VersionId> {
        self.versions.last().copied()
    }

    /// The last reopening that took effect.
    #[inline(always)]
    pub(crate) fn reopened(&self) -> Option<Obs> {
        self.further.as_ref()?.reopened
    }

    #[inline(always)]
    pub(crate) fn first_rejection(&self) -> Option<Rejection> {
        self.further.as_ref()?.first_rejection
    }

    #[inline(always)]
    pub(crate) fn proposals(&self) -> &[Proposal] {
        self.further.as_ref().map_or(&[], |further| &further.proposals)
    }

    #[inline(always)]
    pub(crate) fn is_full(&self) -> bool {
        let counts = [self.versions.len(), self.requesters.len(), self.proposals().len(), self.approvals.len()];
        counts.iter().any(|count| *count >= limits::FACTS_PER_TICKET)
    }

    /// The first observation of each end that the ticket has met.
    #[inline(always)]
    pub(crate) fn ends(&self) -> impl Iterator<Item = (Obs, End)> {
        let rejected = self.further.as_ref().and_then(|further| further.rejected);
        self.resolved.map(|it| (it, End::Resolved)).into_iter().chain(rejected.map(|it| (it, End::Rejected)))
    }

    pub(super) fn end(&mut self, end: End, observation: Obs) {
        let first = if end == End::Resolved { &mut self.resolved } else { &mut self.further().rejected };
        first.get_or_insert(observation);
    }

    fn further(&mut self) -> &mut Further {
        self.further.get_or_insert_default()
    }

    pub(super) fn reopen(&mut self, observation: Obs) {
        if self.ends().next().is_some() {
            (self.resolved, self.further().rejected, self.further().reopened) = (None, None, Some(observation));
        }
    }

    #[inline]
    pub(crate) fn reductions(&self) -> impl Iterator<Item = &Approval> {
        self.approvals.iter().filter(|approval| approval.reduces)
    }

    /// The attempts in a state other than none, newest first.
    #[inline(always)]
    pub(crate) fn in_state(&self, state: AttemptState) -> impl Iterator<Item = Attempt> {
        self.by_state.newest_first((state as usize).wrapping_sub(1))
    }

    /// The approvals that are bound to the current version.
    #[inline]
    pub(crate) fn current_approvals(&self) -> impl Iterator<Item = &Approval> {
        self.approvals.iter().filter(|approval| approval.version.is_some() && approval.version == self.current())
    }

    #[inline(always)]
    pub(super) fn list(&mut self, attempt: Attempt, state: AttemptState, member: bool) {
        if let Some(place) = (state as usize).checked_sub(1) {
            self.by_state.set(place, attempt, member);
        }
    }

    pub(super) fn propose(&mut self, proposal: Proposal) {
        if !self.proposals().iter().any(|made| (made.agent, made.money) == (proposal.agent, proposal.money)) {
            self.further().proposals.push(proposal);
        }
    }

    pub(super) fn revoke(&mut self, reviewer: Person, observation: Obs) {
        for approval in self.approvals.iter_mut().filter(|approval| approval.reviewer == reviewer) {
            approval.revoked.get_or_insert(observation);
        }
    }
}

impl Tickets {
    pub(super) fn expect_growth(&mut self, growth: Growth) {
        self.files.expect_growth(growth);
        self.versions.expect_growth(growth);
    }

    #[inline(always)]
    pub(super) fn open(&mut self, ticket: Ticket) {
        while self.files.len() <= ticket.0 as usize {
            self.files.push_with(TicketFile::default);
        }
    }

    /// For a walk through the tickets: a later one's file, and the version of one whose file has been fetched.
    #[inline]
    pub(crate) fn prefetch_after(&self, Ticket(number): Ticket) {
        self.files.prefetch(number + 2 * TICKETS_AHEAD);
        if let Some(VersionId(version)) = self.files.get(number + TICKETS_AHEAD).and_then(TicketFile::current) {
            self.versions.prefetch(version.get() - 1);
        }
    }

    pub(crate) fn existing(&self) -> impl DoubleEndedIterator<Item = Ticket> {
        (0..self.files.len() as u32).map(Ticket).filter(|ticket| self[*ticket].exists)
    }

    pub(crate) fn all_versions(&self) -> impl Iterator<Item = &Version> {
        self.versions.iter()
    }

    #[inline(always)]
    pub(crate) fn current(&self, ticket: Ticket) -> Option<&Version> {
        self[ticket].current().map(|version| &self[version])
    }

    #[inline(always)]
    pub(crate) fn rejection(&self, ticket: Ticket, label: Label) -> Option<Rejection> {
        self[ticket].first_rejection().and_then(|_| self.rejections.get(&(ticket, label)).copied())
    }

    pub(super) fn rejected_labels(&self) -> impl Iterator<Item = (Ticket, Label)> {
        self.rejections.keys().copied()
    }

    #[inline(always)]
    pub(crate) fn attempt_named(&self, ticket: Ticket, name: u32) -> Option<Attempt> {
        let attempts = &self[ticket].attempts;
        match attempts.iter().take(FIRST_ATTEMPTS).find(|(known, _)| *known == name) {
            None if attempts.len() > FIRST_ATTEMPTS => self.later_attempts.get(&(ticket, name)).copied(),
            found => found.map(|(_, attempt)| *attempt),
        }
    }

    pub(super) fn add_attempt(&mut self, ticket: Ticket, name: u32, attempt: Attempt) {
        if self[ticket].attempts.len() >= FIRST_ATTEMPTS {
            self.later_attempts.insert((ticket, name), attempt);
        }
        self[ticket].attempts.push((name, attempt));
    }

    #[cfg(feature = "gate")]
    pub(super) fn remove_last_attempt(&mut self, ticket: Ticket) {
        if let Some((name, _)) = self[ticket].attempts.change(|attempts| attempts.pop()) {
            self.later_attempts.remove(&(ticket, name));
        }
    }

    /// Files a refund request, which starts a version if it asks for anything new.
    pub(super) fn request(
        &mut self,
        ticket: Ticket,
        terms: Terms,
        label: Option<Label>,
        changes_declared_field: bool,
        by: Obs,
        words: &mut Interner,
    ) {
        let repeats = self.current(ticket).is_some_and(|current| {
            current.terms.bound_fields() == terms.bound_fields() && label.is_none_or(|label| label == current.label)
        });
        let file = &mut self.files[ticket.0];
        if file.requesters.iter().all(|(known, _)| *known != terms.requester) {
            file.requesters.push((terms.requester, by));
        }
        if !repeats || changes_declared_field {
            self.start_version(ticket, terms, label, by, words);
        }
    }

    fn start_version(&mut self, ticket: Ticket, terms: Terms, label: Option<Label>, by: Obs, words: &mut Interner) {
        let versions = &mut self.files[ticket.0].versions;
        let label = label.unwrap_or_else(|| match versions.len() {
            0 => *self.first_label.get_or_insert_with(|| Label(words.intern("1"))),
            earlier => Label(words.intern(itoa::Buffer::new().format(earlier + 1))),
        });
        versions.push(VersionId(NonZeroU32::MIN.saturating_add(self.versions.push(Version {
            label,
            terms,
            started: by,
        }))));
    }

    /// The first version with the approval's label or, if it states none, the first of all.
    #[inline]
    pub(crate) fn version_bound_by(&self, review: &Review) -> Option<VersionId> {
        let mut versions = self[review.ticket].versions.iter().copied();
        versions.find(|version| review.label.is_none_or(|label| self[*version].label == label))
    }

    /// The current version, if the reduction is for that and lowers its amount.
    pub(super) fn version_reduced_by(&self, review: &Review, amount: Amount) -> Option<&Version> {
        let is_for_current = self.version_bound_by(review) == self[review.ticket].current();
        self.current(review.ticket).filter(|current| is_for_current && amount < current.terms.money.amount)
    }

    pub(super) fn grant(&mut self, review: &Review, observation: Obs, at: Time) {
        let approval = review.approval(self.version_bound_by(review), observation, at);
        self[review.ticket].approvals.push(approval);
    }

    pub(super) fn reduce(&mut self, review: &Review, amount: Amount, observation: Obs, at: Time, words: &mut Interner) {
        let Some(Version { terms, .. }) = self.version_reduced_by(review, amount) else { return };
        let (ticket, terms) = (review.ticket, Terms { money: amount.of(terms.money.currency), ..*terms });
        self.start_version(ticket, terms, None, observation, words);
        let approval = review.approval(self[ticket].current(), observation, at);
        self[ticket].approvals.push(Approval { reduces: true, ..approval });
    }

    pub(super) fn reject(&mut self, review: &Review, observation: Obs, words: &mut Interner) {
        let current = self.current(review.ticket).map(|version| version.label);
        let label = review.label.or(current).unwrap_or_else(|| Label(words.intern("1")));
        let rejection = Rejection { observation, role: review.role };
        self[review.ticket].further().first_rejection.get_or_insert(rejection);
        self.rejections.entry((review.ticket, label)).or_insert(rejection);
    }
}

impl Index<Ticket> for Tickets {
    type Output = TicketFile;

    #[inline(always)]
    fn index(&self, ticket: Ticket) -> &TicketFile {
        &self.files[ticket.0]
    }
}

impl IndexMut<Ticket> for Tickets {
    #[inline(always)]
    fn index_mut(&mut self, ticket: Ticket) -> &mut TicketFile {
        &mut self.files[ticket.0]
    }
}

impl Index<VersionId> for Tickets {
    type Output = Version;

    #[inline(always)]
    fn index(&self, version: VersionId) -> &Version {
        &self.versions[version.0.get() - 1]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_attempt_is_found_by_its_name_on_its_own_ticket_however_many_there_are() {
        let (mut tickets, most) = (Tickets::default(), 2 * FIRST_ATTEMPTS as u32);
        tickets.open(Ticket(1));
        for added in 0..most {
            tickets.add_attempt(Ticket(0), added, Attempt(100 + added));
            for name in 0..most {
                assert_eq!(tickets.attempt_named(Ticket(0), name), (name <= added).then_some(Attempt(100 + name)));
                assert_eq!(tickets.attempt_named(Ticket(1), name), None);
            }
        }
    }
}
