//! Explains one judgement from the few observations that bear on it, so that the cost does not grow with the log.
//!
//! The excerpt is played on a fresh engine with its recorded verdicts. Each budget is given what the rest of the log
//! had used. The result stands only if it has the reasons that the whole log gave; if not, a wider excerpt is tried.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::logged::{Finding, Findings, Logged};
use super::{Outlook, Studio};
use crate::model::Time;
use crate::ontology::sorts::{NONE, Obs, Ticket};
use crate::policy::Per;
use crate::provenance::{Explainer, Explanation, Topic};
use crate::{Engine, Observation, Reason};

/// For each excerpt to try, how many tickets it takes from each budget and from each key of an own rule.
pub(crate) const WIDTHS: [usize; 3] = [25, 200, 1600];
/// A log up to this long is played whole, so that a proof lists every attempt in a sum.
const SHORT_LOG: u32 = 4000;
/// An excerpt has about this many observations at most, for each unit of width.
const OBSERVATIONS_PER_WIDTH: usize = 16;
/// Of one ticket or order, it takes at least this many of the latest observations.
const STEPS: usize = 2000;

#[derive(Clone, Copy)]
pub(crate) enum Subject {
    Observation(Obs),
    Status(Ticket),
}

pub(crate) struct Excerpt {
    /// In the order of the log. An observation that is to be explained is the last.
    pub(crate) places: Vec<Obs>,
    /// How many observations before the subject are left out.
    skipped: u32,
    width: usize,
    /// Whether own rules or a very long ticket could have read what was left out.
    may_lack_rows: bool,
    ticket: Option<String>,
    usage: Vec<i128>,
    /// For a status: the time, and the reasons that the whole log gives.
    status: Option<(Time, Vec<Finding>)>,
}

struct Picker<'s> {
    studio: Studio<'s>,
    end: u32,
    width: usize,
    places: BTreeSet<u32>,
    tickets: HashSet<u32>,
    is_cut: bool,
}

impl Studio<'_> {
    /// The whole log up to the subject, if that is short.
    pub(crate) fn whole_log(self, subject: Subject) -> Option<Excerpt> {
        let places = Some(self.end_of(subject)).filter(|end| *end <= SHORT_LOG).map(|end| (0..end).map(Obs))?;
        Some(Excerpt { places: places.collect(), skipped: 0, may_lack_rows: false, ..self.excerpt(subject, 0) })
    }

    fn end_of(self, subject: Subject) -> u32 {
        match subject {
            Subject::Observation(place) => place.0 + 1,
            Subject::Status(_) => self.engine.view().next_observation().0,
        }
    }

    pub(crate) fn excerpt(self, subject: Subject, width: usize) -> Excerpt {
        let (view, end) = (self.engine.view(), self.end_of(subject));
        let mut picker =
            Picker { studio: self, end, width, places: BTreeSet::new(), tickets: HashSet::default(), is_cut: false };
        let (ticket, usage, status) = match subject {
            Subject::Observation(place) => {
                picker.places.insert(place.0);
                (self.index.ticket_of(place), self.index.usage_after(place), None)
            }
            Subject::Status(ticket) => {
                let reasons = self.engine.ticket_report(ticket, self.now).reasons().iter().map(Finding::of).collect();
                (Some(ticket), view.budgets_used(ticket, self.now).collect(), Some((self.now, reasons)))
            }
        };
        ticket.into_iter().for_each(|ticket| picker.pick_around(ticket));
        picker.pick_policies();
        let skipped = end - picker.places.len() as u32;
        Excerpt {
            may_lack_rows: skipped > 0 && (picker.is_cut || view.policy().rules.is_some()),
            places: picker.places.into_iter().map(Obs).collect(),
            skipped,
            width,
            ticket: ticket.map(|ticket| view.name(ticket)),
            usage,
            status,
        }
    }
}

impl Picker<'_> {
    fn pick_around(&mut self, ticket: Ticket) {
        let (view, index, width, end) = (self.studio.engine.view(), self.studio.index, self.width, self.end);
        self.pick_with_order(ticket.0);
        let askers = &view.ticket(ticket).requesters;
        let freezes = index.freezes.iter().rev().filter(|(place, _)| place.0 < end);
        for whose in askers.iter().map(|(asker, _)| Some(*asker)).chain([None]) {
            self.places.extend(freezes.clone().find(|(_, named)| *named == whose).map(|(place, _)| place.0));
        }
        let is_cut = self.is_cut;
        let Some(version) = view.ticket(ticket).versions.iter().rfind(|it| view.version(**it).started.0 < end) else {
            return;
        };
        // The policy of the time may have been another, so a wider excerpt takes every kind of tie.
        let (terms, is_wide) = (view.version(*version).terms, view.policy().rules.is_some() || width > WIDTHS[0]);
        let is_shared = |per| is_wide || view.policy().budgets.iter().any(|budget| budget.cap.per == per);
        let ties: [(Per, &mut dyn Iterator<Item = u32>); 3] = [
            (Per::Customer, &mut index.customer_tickets.of(terms.customer.0.wrapping_add(1))),
            (Per::Requester, &mut index.requester_tickets.of(terms.requester.0)),
            (
                Per::All,
                &mut (end.saturating_sub((width * OBSERVATIONS_PER_WIDTH) as u32)..end)
                    .rev()
                    .filter_map(|place| index.ticket_of(Obs(place)))
                    .map(|it| it.0),
            ),
        ];
        for (_, tickets) in ties.into_iter().filter(|(per, _)| is_shared(*per)) {
            let (goal, has_begun) = (self.tickets.len() + width, |it: &u32| {
                view.versions(Ticket(*it)).next().is_some_and(|first| first.started.0 < end)
            });
            for other in tickets.filter(has_begun) {
                if self.tickets.len() >= goal {
                    break;
                }
                self.pick_with_order(other);
            }
        }
        if is_wide {
            let customer = (terms.customer.0 != NONE).then(|| view.name(terms.customer));
            let orders = index.ids_of(terms.order).into_iter().map(|id| view.name(id));
            let declared = view.declared_terms(*version).iter().flatten().map(ToString::to_string);
            let names = [view.name(ticket), view.name(terms.requester)].into_iter().chain(customer).chain(orders);
            names.chain(declared).for_each(|name| self.pick_stating(&name));
        }
        // Budgets are given the sums that are left out, so only a cut in the ticket's own order matters.
        self.is_cut = is_cut;
    }

    fn pick_stating(&mut self, value: &str) {
        let (index, end) = (self.studio.index, self.end);
        for place in index.stating(value).filter(|place| *place < end).take(self.width) {
            self.places.insert(place);
            index.ticket_of(Obs(place)).into_iter().for_each(|ticket| self.pick_with_order(ticket.0));
        }
    }

    /// A provider's report finds its attempt among all the tickets of its order, so they come together.
    fn pick_with_order(&mut self, ticket: u32) {
        let (view, index) = (self.studio.engine.view(), self.studio.index);
        if !self.pick_ticket(ticket) {
            return;
        }
        let mut seen = HashSet::default();
        for subject in view.subjects_of(Ticket(ticket)) {
            match subject {
                crate::ontology::sorts::Subject::Order(order) => {
                    for id in index.ids_of(order).into_iter().filter(|id| seen.insert(*id)) {
                        self.pick(index.order_news.of(id.0), STEPS);
                        index.order_tickets.of(id.0).for_each(|other| _ = self.pick_ticket(other));
                    }
                }
                crate::ontology::sorts::Subject::Customer(customer) => {
                    self.pick(index.customer_news.of(customer.0), STEPS)
                }
                crate::ontology::sorts::Subject::Ticket(_) => {}
            }
        }
    }

    /// Returns whether it was new, and there was room.
    fn pick_ticket(&mut self, ticket: u32) -> bool {
        let is_full = self.places.len() > STEPS + self.width * OBSERVATIONS_PER_WIDTH;
        self.is_cut |= is_full;
        let is_new = !is_full && self.tickets.insert(ticket);
        if is_new {
            let (index, end) = (self.studio.index, self.end);
            self.pick(index.steps.of(ticket), STEPS.max(self.width * OBSERVATIONS_PER_WIDTH));
            self.places.extend(index.blocked.of(ticket).filter(|place| *place < end).take(self.width));
        }
        is_new
    }

    fn pick(&mut self, newest_first: impl Iterator<Item = u32>, most: usize) {
        let end = self.end;
        let mut earlier = newest_first.filter(|place| *place < end);
        self.places.extend(earlier.by_ref().take(most));
        self.is_cut |= earlier.next().is_some();
    }

    /// The policy in force at each observation that was picked, and at the end.
    fn pick_policies(&mut self) {
        let policies = &self.studio.index.policies;
        let in_force = |place: u32| policies[..policies.partition_point(|change| change.0 < place)].last();
        let needed: Vec<_> = self.places.iter().copied().chain([self.end]).filter_map(in_force).collect();
        self.places.extend(needed.into_iter().map(|change| change.0));
    }
}

impl Excerpt {
    /// `logged` has the observations at [`Excerpt::places`], and `fresh` has seen none.
    /// None if they are too few to give what the whole log gave.
    pub(crate) fn explain(&self, fresh: Engine, logged: &[Logged]) -> Option<Explanation> {
        let (subject, earlier) = match self.status {
            Some(_) => (None, logged),
            None => logged.split_last().map(|(subject, earlier)| (Some(subject), earlier))?,
        };
        let topic = match subject {
            Some(subject) => Topic::Observation(subject.observation.id().to_owned()),
            None => Topic::Ticket(self.ticket.clone()?),
        };
        let mut explainer = Explainer::new(fresh, topic);
        for logged in earlier {
            explainer.restore(&logged.sourced(), logged.findings.verdict, logged.findings.is_violation());
        }
        let is_carried = explainer.stand_for_longer_log(self.skipped, |engine| self.carry(engine, subject).is_some());
        let (mut explanation, wanted) = match (subject, &self.status) {
            (Some(subject), _) => {
                explainer.observe(&subject.sourced()).ok()?;
                (explainer.finish()?, subject.findings.clone())
            }
            (None, status) => {
                let (now, reasons) = status.clone()?;
                (explainer.at(now).finish()?, Findings { reasons, ..Findings::default() })
            }
        };
        if self.skipped == 0 {
            return Some(explanation);
        }
        if is_carried || self.may_lack_rows {
            let rows = if self.may_lack_rows {
                "A sum or a count may have more rows than are shown"
            } else {
                "Each budget's total is exact, but only its latest attempts are shown"
            };
            explanation.abridged = Some(format!(
                "This proof was made from the {} observations nearest to it. {rows}. For all of them, export the log and run `countersign explain`.",
                logged.len()
            ));
        }
        let agrees = |found: &[Reason], wanted: &[Finding]| {
            // A stored sentence may have an older release's wording, which no wider excerpt would give.
            let may_differ = |found: &Reason| found.row().is_some() && !self.may_lack_rows && self.width > WIDTHS[0];
            let is_same = |(found, wanted): (&Reason, &Finding)| {
                found.name() == wanted.reason && (found.message() == wanted.message || may_differ(found))
            };
            found.len() == wanted.len() && found.iter().zip(wanted).all(is_same)
        };
        (agrees(&explanation.reasons, &wanted.reasons) && agrees(&explanation.watched, &wanted.watched))
            .then_some(explanation)
    }

    /// For an excerpt of a status: where the ticket would stand after one more observation. None as for `explain`.
    pub(crate) fn foresee(&self, mut engine: Engine, logged: &[Logged], next: &Observation) -> Option<Outlook> {
        for Logged { observation, findings, .. } in logged {
            engine.restore(observation, findings.verdict).ok()?;
        }
        self.carry(&mut engine, None);
        let ((now, wanted), ticket) = (self.status.as_ref()?, engine.view().ticket_named(self.ticket.as_deref()?)?);
        let before = engine.ticket_report(ticket, *now);
        if !before.reasons().iter().map(Reason::name).eq(wanted.iter().map(|it| it.reason.as_str())) {
            return None;
        }
        _ = engine.observe(next).ok()?;
        Some(Outlook::of(&engine, ticket, &engine.ticket_report(ticket, *now)))
    }

    /// Gives each budget what the rest of the log had used. None if that is nothing.
    fn carry(&self, engine: &mut Engine, subject: Option<&Logged>) -> Option<()> {
        if self.skipped == 0 || self.usage.is_empty() {
            return None;
        }
        let mut after = engine.clone();
        let at = match subject {
            Some(subject) => {
                after.restore(&subject.observation, subject.findings.verdict).ok()?;
                subject.observation.at()?
            }
            None => self.status.as_ref()?.0,
        };
        let own = after.view().budgets_used(after.view().ticket_named(self.ticket.as_deref()?)?, at);
        let missing: Vec<_> = self.usage.iter().zip(own).map(|(whole, own)| whole - own).collect();
        missing.iter().any(|missing| *missing != 0).then(|| engine.carry_into_budgets(at, missing))
    }
}
