//! Picks the observations that are enough to reach a verdict again, and checks that they are.
//!
//! What the proof cites is nearly always enough. But an earlier request that is replayed without
//! its own past can get another verdict, and a provider's report another attempt. So each pick is
//! replayed, and widened until the replay agrees. The widest is the whole log.

use foldhash::{HashMap, HashSet};

use super::leaves::counts_while_blocked;
pub(crate) use super::proof::Cited;
use super::{Judgement, ObservationLog};
use crate::engine::{LedgerKey, OrderRoot, SubjectRoot, Version, View};
use crate::model::text::folded;
use crate::model::{Field, Kind};
use crate::ontology::sorts::{NONE, Obs, Ticket};
use crate::{Engine, Observation, Record, Verdict};

/// What tickets can have in common, so that one bears on another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tie {
    Order(OrderRoot),
    /// A budget, and whose it is.
    Budget(usize, LedgerKey),
}

/// How much a pick holds of its tickets.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Width {
    /// What the cited attempts need.
    Cited,
    /// All that bears on them.
    Whole,
    /// That, and every observation of a declared kind.
    EveryDeclared,
}

/// A search among all that the engine has seen.
pub(crate) struct Search<'s> {
    pub(crate) view: View<'s>,
    pub(crate) log: &'s ObservationLog,
    pub(crate) ticket: Ticket,
    pub(crate) cited: &'s Cited,
    /// The observation that is being judged. With none, all of the ticket is wanted.
    pub(crate) judged: Option<&'s Observation>,
}

impl Cited {
    pub(crate) fn absorb(&mut self, other: &Self) {
        self.observations.extend(&other.observations);
        self.attempts.extend(&other.attempts);
        self.read_by_own_rules.extend(&other.read_by_own_rules);
    }
}

impl Search<'_> {
    /// The narrowest pick that `suffices`, in the order of the log.
    pub(crate) fn narrowest(&self, mut suffices: impl FnMut(&[Obs]) -> bool) -> Vec<Obs> {
        let mut tickets = self.cited_tickets();
        let mut try_with = |tickets: &HashSet<Ticket>, width| Some(self.pick(tickets, width)).filter(|it| suffices(it));
        if let Some(enough) = try_with(&tickets, Width::Cited).or_else(|| try_with(&tickets, Width::Whole)) {
            return enough;
        }
        let mut tied: HashMap<Tie, Vec<Ticket>> = HashMap::default();
        for ticket in self.view.tickets() {
            self.ties(ticket).for_each(|tie| tied.entry(tie).or_default().push(ticket));
        }
        let mut ties: Vec<_> = self.ties(self.ticket).chain(self.judged_order().map(Tie::Order)).collect();
        for ring in 1_u32.. {
            let next: Vec<_> = ties.iter().filter_map(|tie| tied.remove(tie)).flatten().collect();
            let is_last = next.is_empty();
            ties = next.iter().flat_map(|ticket| self.ties(*ticket)).collect();
            tickets.extend(next);
            if let Some(enough) =
                (is_last || ring.is_power_of_two()).then(|| try_with(&tickets, Width::Whole)).flatten()
            {
                return enough;
            }
            if is_last {
                break;
            }
        }
        let has_declared = self.log.lines().any(|(_, line)| line.observation.kind() == Kind::Declared);
        let enough = has_declared.then(|| try_with(&tickets, Width::EveryDeclared)).flatten();
        enough.unwrap_or_else(|| (0..self.view.next_observation().0).map(Obs).collect())
    }

    /// The ticket's own story, with what its proofs cite. It is not checked.
    pub(crate) fn story(&self) -> Vec<Obs> {
        self.pick(&self.cited_tickets(), Width::Cited)
    }

    fn cited_tickets(&self) -> HashSet<Ticket> {
        self.cited.attempts.iter().map(|attempt| self.view.attempt(*attempt).ticket).chain([self.ticket]).collect()
    }

    /// An outside refund has an order before its ticket has a version.
    fn judged_order(&self) -> Option<OrderRoot> {
        let judged = self.judged.filter(|judged| judged.kind() == Kind::RefundObserved)?;
        match self.view.subject_named_by(judged)? {
            SubjectRoot::Order(order) => Some(order),
            _ => None,
        }
    }

    fn ties(&self, ticket: Ticket) -> impl Iterator<Item = Tie> {
        let view = self.view;
        view.versions(ticket).flat_map(move |Version { terms, .. }| {
            let budgets = view.policy().budgets.iter().enumerate();
            let counting = budgets.filter(|(_, budget)| budget.cap.limit.weight(terms.money).is_some());
            let ties = counting.map(move |(place, budget)| Tie::Budget(place, view.ledger_key(budget.cap.per, terms)));
            ties.chain([Tie::Order(view.order_root(terms.order))])
        })
    }

    /// The rows that took the place of these under `latest by`. Without them, an old row would count again.
    fn replacements(&self, picked: &[Obs]) -> Vec<Obs> {
        let Some(tables) = self.view.own_tables() else { return Vec::new() };
        let replacement =
            |place: &Obs| tables.replaced_by(tables.rules().relation_for(&self.log[*place].observation)?, place.0);
        picked.iter().filter_map(replacement).map(Obs).collect()
    }

    fn pick(&self, tickets: &HashSet<Ticket>, width: Width) -> Vec<Obs> {
        let Self { view, log, cited, .. } = *self;
        let whole = width != Width::Cited;
        let names = if whole && view.policy().rules.is_some() { names_of(view, tickets) } else { HashSet::default() };
        let subjects = |ticket: &Ticket| view.subject_roots_of(*ticket);
        let judged = self.judged_order().map(SubjectRoot::Order);
        let all: HashSet<_> = tickets.iter().flat_map(subjects).chain(judged).collect();
        let own: HashSet<_> = subjects(&self.ticket).chain(judged).collect();
        let mut is_wanted = vec![false; view.tickets().last().map_or(0, |last| last.0 as usize + 1)];
        for wanted in tickets.iter().filter(|ticket| view.ticket(**ticket).exists) {
            is_wanted[wanted.0 as usize] = true;
        }
        let asking = if whole { Vec::from_iter(tickets.iter().copied()) } else { vec![self.ticket] };
        let requesters: HashSet<_> = asking.iter().flat_map(|it| &view.ticket(*it).requesters).map(|it| it.0).collect();
        let earlier = log.lines().take(view.next_observation().0 as usize);
        let picked = earlier.filter(|(place, line)| match (line.ticket(), line.order(), line.observation.kind()) {
            (Some(ticket), ..) if !is_wanted[ticket.0 as usize] => false,
            (Some(ticket), ..) => whole || self.needs(*place, ticket),
            (_, Some(order), kind) => {
                let order = SubjectRoot::Order(view.order_root(order));
                all.contains(&order)
                    && (whole || kind != Kind::RefundObserved || self.judged.is_none() && own.contains(&order))
            }
            (_, _, Kind::PolicyChanged) => false,
            (_, _, Kind::Declared) => {
                width == Width::EveryDeclared
                    || line.observation.shown_extras().any(|field| whole && names.contains(&folded(&field.text)))
            }
            (_, _, Kind::PayoutsFrozen | Kind::PayoutsResumed) => line
                .observation
                .text(Field::Requester)
                .is_none_or(|name| view.person_named(name).is_some_and(|it| requesters.contains(&it))),
            _ => view
                .subject_named_by(&line.observation)
                .is_some_and(|held| if whole { &all } else { &own }.contains(&held)),
        });
        let mut picked: Vec<_> = picked.map(|(place, _)| place).collect();
        picked.extend(cited.observations.iter().filter(|place| **place < view.next_observation()));
        picked.extend(&cited.read_by_own_rules);
        picked.extend(self.replacements(&picked));
        let (first, changes) = (picked.iter().min().copied(), log.policy_changes());
        let in_force = changes.partition_point(|change| first.is_none_or(|first| *change <= first));
        picked.extend(&changes[in_force.saturating_sub(1)..]);
        picked.sort_unstable();
        picked.dedup();
        picked
    }

    fn needs(&self, place: Obs, ticket: Ticket) -> bool {
        let (line, is_own) = (&self.log[place], ticket == self.ticket);
        let is_cited = |attempt| self.cited.attempts.contains(&attempt);
        match (line.attempt(), line.observation.kind()) {
            _ if is_own && self.judged.is_none() => true,
            (None, Kind::TicketOpened | Kind::CustomerNotified) => is_own,
            (None, _) => true,
            (Some(attempt), _) if line.verdict == Some(Verdict::Block) => {
                is_cited(attempt)
                    && counts_while_blocked(self.view, attempt)
                    && self.log.first_counted(attempt) == Some(place)
            }
            (Some(attempt), _) => is_own || is_cited(attempt),
        }
    }
}

/// What a declared event could call these tickets, or their orders, people and declared fields.
pub(crate) fn names_of(view: View, tickets: &HashSet<Ticket>) -> HashSet<String> {
    let mut names = Vec::new();
    for ticket in tickets {
        names.push(view.name(*ticket));
        for version in &view.ticket(*ticket).versions {
            let terms = &view.version(*version).terms;
            names.extend([view.name(terms.order), view.name(terms.requester)]);
            names.extend((terms.customer.0 != NONE).then(|| view.name(terms.customer)));
            names.extend(view.declared_terms(*version).iter().flatten().map(ToString::to_string));
        }
    }
    names.iter().map(|name| folded(name)).collect()
}

impl Judgement<'_> {
    /// Earlier observations whose replay on `fresh` gives this verdict, with at least these reasons.
    pub(super) fn evidence(&self, fresh: &Engine, cited: &Cited) -> Vec<Obs> {
        let Self { view, log, ticket: Some(ticket), .. } = *self else { return Vec::new() };
        let Some(judged) = self.this().map(|this| &log[this].observation) else { return Vec::new() };
        let wanted = findings(self.records());
        Search { view, log, ticket, cited, judged: Some(judged) }.narrowest(|picked| {
            let mut engine = fresh.clone();
            let replayed = picked.iter().all(|place| engine.observe(&log[*place].observation).is_ok());
            let Some(outcome) = engine.observe(judged).ok().filter(|_| replayed) else { return false };
            let found = findings(outcome.records());
            wanted.is_empty() == found.is_empty()
                && watched(self.records()).eq(watched(outcome.records()))
                && wanted.iter().all(|finding| found.contains(finding))
        })
    }
}

fn watched(records: &[Record]) -> impl Iterator<Item = &str> {
    records.iter().flat_map(Record::watched).map(|finding| finding.name())
}

/// Each reason, with its ticket and what it is about.
fn findings(records: &[Record]) -> Vec<(&str, &str, Option<&str>)> {
    let reasons = records.iter().flat_map(|record| {
        let (ticket, reasons) = (record.ticket(), record.reasons());
        reasons.iter().map(move |reason| (ticket, reason.name(), reason.about.as_ref().map(|(_, it)| it.as_str())))
    });
    reasons.collect()
}
