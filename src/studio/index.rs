//! Where in the log to look for a ticket, an order or a customer. It keeps places and numbers, and never a record.

use std::hash::BuildHasher;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::lists::Lists;
use super::logged::{Finding, Findings};
use super::tags::{TagSet, TagSets, tag};
use super::tally::Tally;
use crate::engine::{Filing, View};
use crate::input::Period;
use crate::model::text::folded;
use crate::model::{Amount, Field, Kind, List, Text, Time};
use crate::ontology::sorts::{NONE, Obs, Order, Person, Ticket};
use crate::provenance::totals::Totals;
use crate::{Observation, Verdict};

/// News of an attempt is passed on to this many of its order's tickets at once. A sweep reaches the others.
const SIBLINGS: usize = 64;
/// A page follows an order under this many ids.
const ORDER_IDS: usize = 32;

#[derive(Default)]
pub(crate) struct Index {
    pub(super) tickets: List<TicketEntry>,
    pub(super) tags: TagSets,
    /// For each observation.
    ticket_of: List<u32>,
    /// By ticket: its observations but for blocked requests, which changed nothing and can be very many.
    pub(super) steps: Lists,
    pub(super) blocked: Lists,
    /// By ticket: each `refund.requested`, whether or not it started a version.
    pub(super) requests: Lists,
    /// By ticket: the receipts, and those who rejected it. The engine keeps only the first of each.
    pub(super) receipts: Lists,
    pub(super) rejecters: Lists,
    /// By an order's id: its payments, holds and the like; its other ids; its tickets.
    pub(super) order_news: Lists,
    other_ids: Lists,
    pub(super) order_tickets: Lists,
    /// By customer: the holds; the tickets.
    pub(super) customer_news: Lists,
    pub(super) customer_tickets: Lists,
    pub(super) requester_tickets: Lists,
    /// By a value that own rules can read, the observations that state it.
    stating: Lists,
    value_keys: HashMap<u64, u32>,
    /// Each freeze and resumption, with the requester that it names.
    pub(super) freezes: Vec<(Obs, Option<Person>)>,
    pub(super) policies: Vec<Obs>,
    pub(super) violations: Vec<Obs>,
    /// What each budget had used just after each payout was judged, in the order of the log and of the budgets.
    usage: List<(Obs, Amount)>,
    pub(super) tally: Tally,
    only: Option<String>,
    /// The tickets whose standing must be worked out again.
    pub(super) stale: Vec<Ticket>,
    /// Those whose standing can change with time or with other tickets, and how far the sweep over them has come.
    pub(super) unsettled: Vec<Ticket>,
    pub(super) swept: usize,
    pub(super) changes: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct TicketEntry {
    /// When the current version was asked for or, with none, when the ticket was first named.
    pub(super) since: Option<Time>,
    /// What has happened on it, and where it stood when it was last looked at.
    pub(super) past: TagSet,
    pub(super) standing: TagSet,
    pub(super) is_shown: bool,
    pub(super) is_stale: bool,
    pub(super) is_swept: bool,
}

impl Index {
    /// It lists only the tickets with an observation in the period, and counts only what falls in it.
    /// With `only`, it does the same for the ticket with that id.
    pub(super) fn within(period: Period, only: Option<String>) -> Self {
        Self { only, tally: Tally { totals: Totals::within(period), ..Tally::default() }, ..Self::default() }
    }

    /// Call this for each observation that took effect, with its record, just after the engine has taken it.
    pub(crate) fn note(&mut self, view: View, sourced: (&Observation, &str), filing: Filing, findings: &Findings) {
        let is_wanted =
            self.only.as_ref().is_none_or(|only| filing.ticket.is_some_and(|it| view.ticket_id(it) == only.trim()));
        let (observation, is_shown) = (sourced.0, is_wanted && self.tally.totals.covers(sourced.0));
        self.ticket_of.push(filing.ticket.map_or(NONE, |ticket| ticket.0));
        if is_wanted {
            self.tally.note(view, sourced, filing, findings);
        } else {
            self.tally.totals.add_observation(observation);
        }
        self.note_declared_values(view, observation, filing.observation);
        match filing.ticket {
            Some(ticket) => {
                self.note_step(view, observation, (filing.observation, ticket), findings.verdict);
                if is_shown {
                    self.note_findings(view, observation, (filing.observation, ticket), findings);
                }
            }
            None => self.note_news(view, observation, filing),
        }
    }

    fn note_step(
        &mut self,
        view: View,
        observation: &Observation,
        (place, ticket): (Obs, Ticket),
        verdict: Option<Verdict>,
    ) {
        if verdict == Some(Verdict::Block) { &mut self.blocked } else { &mut self.steps }.add(ticket.0, place.0);
        let (entry, version) = (self.touch(ticket), view.current(ticket));
        entry.since = entry.since.or(observation.at());
        if let Some(terms) = version.filter(|version| version.started == place).map(|version| version.terms) {
            entry.since = observation.at();
            self.order_tickets.add(terms.order.0, ticket.0);
            self.requester_tickets.add(terms.requester.0, ticket.0);
            // As in a budget, requests with no customer share a list.
            self.customer_tickets.add(terms.customer.0.wrapping_add(1), ticket.0);
        }
        if let Some(receipt) = observation.text(Field::Receipt).and_then(|id| view.receipt_named(id)) {
            self.receipts.add(ticket.0, receipt.0);
        }
        match observation.kind() {
            Kind::RefundRequested => self.requests.add(ticket.0, place.0),
            Kind::ApprovalRejected => {
                let reviewer = observation.text(Field::Reviewer).and_then(|name| view.person_named(name));
                reviewer.into_iter().for_each(|reviewer| self.rejecters.add(ticket.0, reviewer.0));
            }
            Kind::PayoutRequested | Kind::PayoutDispatched => self.note_usage(view, observation, place, ticket),
            Kind::RefundObserved if view.ticket(ticket).outside => self.note_usage(view, observation, place, ticket),
            _ => {}
        }
        if let Some(version) = version.filter(|_| observation.kind().has(Field::Attempt)) {
            self.touch_order(version.terms.order, SIBLINGS);
        }
    }

    fn note_findings(
        &mut self,
        view: View,
        observation: &Observation,
        (place, ticket): (Obs, Ticket),
        found: &Findings,
    ) {
        self.tickets[ticket.0].is_shown = true;
        if observation.kind() == Kind::PayoutShadowed {
            self.add_tags(
                ticket,
                "shadowed",
                view.shadowed_last().iter().map(|reason| tag("shadowed", reason)).collect(),
            );
        }
        let tags = |group, findings: &[Finding]| findings.iter().map(|it| tag(group, &it.reason)).collect();
        match found.verdict {
            Some(Verdict::Allow) => {
                self.tickets[ticket.0].past = self.tags.with(self.tickets[ticket.0].past, [tag("is", "allowed")]);
            }
            Some(_) => self.add_tags(ticket, "blocked", tags("blocked", &found.reasons)),
            None => self.add_tags(ticket, "violating", tags("violation", &found.reasons)),
        }
        self.add_tags(ticket, "watched", tags("watched", &found.watched));
        self.violations.extend(found.is_violation().then_some(place));
    }

    /// With the tag `is:WHAT`, unless there are none.
    fn add_tags(&mut self, ticket: Ticket, what: &str, tags: Vec<Text>) {
        if !tags.is_empty() {
            let past = &mut self.tickets[ticket.0].past;
            *past = self.tags.with(*past, tags.into_iter().chain([tag("is", what)]));
        }
    }

    fn note_usage(&mut self, view: View, observation: &Observation, place: Obs, ticket: Ticket) {
        for used in view.budgets_used(ticket, observation.at().unwrap_or(view.now())) {
            self.usage.push((place, Amount::saturating(used)));
        }
    }

    fn note_news(&mut self, view: View, observation: &Observation, filing: Filing) {
        let (place, text) = (filing.observation, |field| observation.text(field));
        match observation.kind() {
            Kind::PolicyChanged => return self.policies.push(place),
            Kind::PayoutsFrozen | Kind::PayoutsResumed => {
                return self.freezes.push((place, text(Field::Requester).and_then(|name| view.person_named(name))));
            }
            _ => {}
        }
        if let Some(order) = filing.order.or_else(|| view.order_named(text(Field::Order)?)) {
            self.order_news.add(order.0, place.0);
            if let Some(payment) = text(Field::Payment).and_then(|id| view.order_named(id)) {
                self.other_ids.add(order.0, payment.0);
                self.other_ids.add(payment.0, order.0);
            }
            let is_weighty = observation.kind().is_hold() || text(Field::Payment).is_some();
            self.touch_order(order, if is_weighty { usize::MAX } else { SIBLINGS });
        } else if let Some(ticket) = text(Field::Ticket).and_then(|id| view.ticket_held(id)) {
            self.steps.add(ticket.0, place.0);
            self.touch(ticket);
        } else if let Some(customer) = text(Field::Customer).and_then(|id| view.customer_named(id)) {
            self.customer_news.add(customer.0, place.0);
            let tickets: Vec<_> = self.customer_tickets.of(customer.0 + 1).take(SIBLINGS).collect();
            tickets.into_iter().for_each(|ticket| _ = self.touch(Ticket(ticket)));
        }
    }

    fn note_declared_values(&mut self, view: View, observation: &Observation, place: Obs) {
        let Some(rules) = &view.policy().rules else { return };
        for stated in rules.fields_for(observation).filter_map(|(field, _)| observation.extra(&field.name)) {
            let (digest, next) = (self.digest(&stated.text), self.value_keys.len() as u32);
            self.stating.add(*self.value_keys.entry(digest).or_insert(next), place.0);
            if let Some(ticket) = view.ticket_named(&stated.text) {
                self.touch(ticket);
            }
        }
    }

    /// Two values with one digest only add an observation to an excerpt.
    fn digest(&self, value: &str) -> u64 {
        self.value_keys.hasher().hash_one(folded(value))
    }

    /// The observations with this value in a declared field, newest first.
    pub(super) fn stating(&self, value: &str) -> impl Iterator<Item = u32> {
        self.stating.of(self.value_keys.get(&self.digest(value)).copied().unwrap_or(NONE))
    }

    fn touch(&mut self, ticket: Ticket) -> &mut TicketEntry {
        while self.tickets.len() <= ticket.0 as usize {
            self.tickets.push(TicketEntry::default());
        }
        let entry = &mut self.tickets[ticket.0];
        if !std::mem::replace(&mut entry.is_stale, true) {
            self.stale.push(ticket);
        }
        entry
    }

    fn touch_order(&mut self, order: Order, most: usize) {
        for id in self.ids_of(order) {
            let tickets: SmallVec<[_; 4]> = self.order_tickets.of(id.0).take(most).collect();
            tickets.into_iter().for_each(|ticket| _ = self.touch(Ticket(ticket)));
        }
    }

    /// This id, and those that were linked to it.
    pub(super) fn ids_of(&self, order: Order) -> SmallVec<[Order; 4]> {
        let (mut ids, mut followed) = (SmallVec::<[Order; 4]>::from_elem(order, 1), 0_usize);
        while let Some(id) = ids.get(followed).copied() {
            for other in self.other_ids.of(id.0).take(ORDER_IDS).map(Order) {
                if ids.len() < ORDER_IDS && !ids.contains(&other) {
                    ids.push(other);
                }
            }
            followed += 1;
        }
        ids
    }

    pub(super) fn lists(&self, view: View, ticket: Ticket) -> bool {
        self.tickets[ticket.0].is_shown && view.ticket(ticket).exists
    }

    /// Rises whenever a ticket's standing changes.
    pub(crate) fn changes(&self) -> u64 {
        self.changes
    }

    /// How many tickets are stale, and how many are unsettled.
    pub(crate) fn backlog(&self) -> (usize, usize) {
        (self.stale.len(), self.unsettled.len())
    }

    pub(crate) fn ticket_of(&self, place: Obs) -> Option<Ticket> {
        self.ticket_of.get(place.0).copied().filter(|ticket| *ticket != NONE).map(Ticket)
    }

    /// The latest observation that changed anything on the ticket.
    pub(crate) fn last_step(&self, ticket: Ticket) -> Option<Obs> {
        self.steps.of(ticket.0).next().map(Obs)
    }

    /// The observations that showed a violation, from this place on.
    pub(crate) fn violations_from(&self, place: Obs) -> &[Obs] {
        &self.violations[self.violations.partition_point(|violation| *violation < place)..]
    }

    /// What each budget had used just after this observation was judged.
    pub(super) fn usage_after(&self, place: Obs) -> Vec<i128> {
        let (mut low, mut high) = (0, self.usage.len() as u32);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.usage[middle].0 < place { (middle + 1, high) } else { (low, middle) };
        }
        let noted = (low..).map_while(|at| self.usage.get(at).filter(|(of, _)| *of == place));
        noted.map(|(_, used)| used.0.into()).collect()
    }
}
