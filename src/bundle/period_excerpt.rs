//! The part of a log from which one period's verdicts and money follow just as from the whole.
//!
//! It ends with the period's last observation. It is picked by what tickets share, then replayed, and widened until
//! the replay agrees with the log. The widest is all of the log up to there.

use foldhash::{HashMap, HashSet};

use super::policies::Policies;
use crate::engine::{LedgerKey, SubjectRoot, View};
use crate::input::{LogClock, Period};
use crate::model::text::folded;
use crate::model::{Field, Kind, Span, Time};
use crate::ontology::sorts::{AttemptState, NONE, Obs, Ticket};
use crate::policy::Per;
use crate::provenance::evidence::names_of;
use crate::provenance::transfers::Transfers;
use crate::provenance::{Line, ObservationLog};
use crate::{Engine, Record, Verdict};

const DAY: i64 = 86_400;
/// How long before the period everything is taken, in each try. Only own rules can need more than the first.
const LOOKBACKS: [Span; 4] = [Span::seconds(0), Span::seconds(DAY), Span::seconds(32 * DAY), Span::seconds(370 * DAY)];

/// What tickets can share, so that one bears on another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tie<'l> {
    Subject(SubjectRoot),
    Receipt(&'l str),
    /// A place in [`Picker::windows`], and whose ledger it is.
    Ledger(usize, LedgerKey),
}

#[derive(Clone)]
struct Activity<'l> {
    first: Time,
    /// Never, while an attempt is open or unknown: budgets count those however old.
    last: Time,
    /// It was blocked or broke a rule. Without its budgets' history it could be allowed, and add to later sums.
    was_objected_to: bool,
    /// The receipts and orders that its reports name.
    named: Vec<Tie<'l>>,
}

struct Picker<'l> {
    log: &'l ObservationLog,
    period: Period,
    /// Of each observation, up to the period's last.
    times: Vec<Time>,
    /// The longest window for each way of adding up.
    windows: Vec<(Per, Span)>,
}

/// A replay of some of the log.
struct Judged {
    engine: Engine,
    transfers: Transfers,
    /// The period's, as they are written.
    records: Vec<u8>,
}

pub(super) fn pick(log: &ObservationLog, fresh: &Engine, policies: &Policies, period: Period) -> Vec<Obs> {
    let mut clock = LogClock::default();
    let mut times: Vec<_> = log.lines().map(|(_, line)| clock.advance(&line.observation)).collect();
    times.truncate(times.iter().rposition(|at| period.contains(*at)).map_or(0, |last| last + 1));
    let all: Vec<_> = (0..times.len() as u32).map(Obs).collect();
    if times.iter().all(|at| period.contains(*at)) {
        return all;
    }
    let picker = Picker { log, period, times, windows: windows(policies) };
    let Some(whole) = picker.judge(fresh, &all, None) else { return all };
    let (view, mut tried) = (whole.engine.view(), None);
    let activity = picker.activity(view);
    for lookback in LOOKBACKS {
        let picked = picker.tied_to(view, &activity, lookback);
        if picked.len() == all.len() {
            break;
        }
        let is_new = tried.replace(picked.len()) != Some(picked.len());
        if is_new && picker.judge(fresh, &picked, Some(view)).is_some_and(|part| picker.agree(&part, &whole)) {
            return picked;
        }
    }
    all
}

fn windows(policies: &Policies) -> Vec<(Per, Span)> {
    let budgets = policies.all.iter().flat_map(|policy| &policy.budgets).map(|it| (it.cap.per, it.cap.window));
    let mut windows: Vec<(Per, Span)> = Vec::new();
    for (per, window) in budgets {
        match windows.iter_mut().find(|(known, _)| *known == per) {
            Some((_, longest)) => *longest = window.max(*longest),
            None => windows.push((per, window)),
        }
    }
    windows
}

impl<'l> Picker<'l> {
    fn lines(&self) -> impl Iterator<Item = (Obs, &'l Line, Time)> {
        self.log.lines().zip(&self.times).map(|((place, line), at)| (place, line, *at))
    }

    /// None if an observation has another time or verdict than in the log, or another ticket than in `whole`.
    fn judge(&self, fresh: &Engine, picked: &[Obs], whole: Option<View>) -> Option<Judged> {
        let mut judged = Judged { engine: fresh.clone(), transfers: Transfers::default(), records: Vec::new() };
        let mut clock = LogClock::default();
        for place in picked {
            let (line, at) = (&self.log[*place], self.times[place.0 as usize]);
            let outcome = judged.engine.observe(&line.observation).ok()?;
            let found = (outcome.decision().map(|it| it.verdict()), outcome.violations().next().is_some());
            let ticket = outcome.filing?.ticket.map(|ticket| judged.engine.view().ticket_id(ticket));
            if found != (line.verdict, line.violates)
                || clock.advance(&line.observation) != at
                || whole.is_some_and(|whole| line.ticket().map(|ticket| whole.ticket_id(ticket)) != ticket)
            {
                return None;
            }
            judged.transfers.add(&self.log.sourced(*place), &outcome);
            let records: &[Record] = if self.period.contains(at) { outcome.records() } else { &[] };
            records.iter().try_for_each(|record| serde_json::to_writer(&mut judged.records, record)).ok()?;
        }
        Some(judged)
    }

    /// In the period's records, and in the status and the money of each of its tickets.
    fn agree(&self, part: &Judged, whole: &Judged) -> bool {
        let now = part.engine.view().now();
        let account = |judged: &Judged, id: &str| {
            let view = judged.engine.view();
            let ticket = view.ticket_named(id)?;
            let transfers = judged.transfers.of_ticket(view, ticket);
            let transfers: Vec<_> = transfers.map(|it| (it.receipt, it.money, it.status, it.at)).collect();
            Some((serde_json::to_string(&judged.engine.ticket_report(ticket, now)).ok()?, transfers))
        };
        let active = self.lines().filter(|(.., at)| self.period.contains(*at)).filter_map(|(_, line, _)| line.ticket());
        let mut ids = active.collect::<HashSet<_>>().into_iter().map(|ticket| whole.engine.view().ticket_id(ticket));
        part.records == whole.records && ids.all(|id| account(part, id) == account(whole, id))
    }

    fn activity(&self, view: View) -> HashMap<Ticket, Activity<'l>> {
        let mut activity = HashMap::<Ticket, Activity>::default();
        for (_, line, at) in self.lines() {
            let (Some(ticket), observation) = (line.ticket(), &line.observation) else { continue };
            let new = Activity { first: at, last: at, was_objected_to: false, named: Vec::new() };
            let known = activity.entry(ticket).or_insert(new);
            (known.first, known.last) = (known.first.min(at), known.last.max(at));
            known.was_objected_to |= line.violates || line.verdict == Some(Verdict::Block);
            known.named.extend(observation.text(Field::Receipt).map(Tie::Receipt));
            if observation.kind() == Kind::RefundObserved {
                known.named.extend(view.subject_named_by(observation).map(Tie::Subject));
            }
            if line
                .attempt()
                .is_some_and(|it| matches!(view.attempt(it).state, AttemptState::Open | AttemptState::Unknown))
            {
                known.last = Time::NEVER;
            }
        }
        activity
    }

    /// Each tie, with how long before the ticket's first observation it reaches. None is for ever.
    fn ties(&self, view: View, ticket: Ticket, activity: &Activity<'l>) -> Vec<(Tie<'l>, Option<Span>)> {
        let mut ties: Vec<_> = activity.named.iter().map(|tie| (*tie, None)).collect();
        for terms in view.versions(ticket).map(|version| &version.terms) {
            ties.push((Tie::Subject(SubjectRoot::Order(view.order_root(terms.order))), None));
            let ledgers = self.windows.iter().enumerate();
            ties.extend(
                ledgers.map(|(place, (per, window))| (Tie::Ledger(place, view.ledger_key(*per, terms)), Some(*window))),
            );
            // Own rules often count a customer's earlier refunds, and their proofs should show the true count.
            if view.policy().rules.is_some() && terms.customer.0 != NONE {
                ties.push((Tie::Subject(SubjectRoot::Customer(terms.customer)), None));
            }
        }
        ties
    }

    /// All that happened in the period and in `lookback` before it, with all that is tied to that.
    fn tied_to(&self, view: View, activity: &HashMap<Ticket, Activity<'l>>, lookback: Span) -> Vec<Obs> {
        let taken = Period { from: self.period.from.minus(lookback), ..self.period };
        let mut sharing = HashMap::<Tie, Vec<(Time, u32)>>::default();
        for (ticket, known) in activity {
            for (tie, _) in self.ties(view, *ticket, known) {
                sharing.entry(tie).or_default().push((known.last, ticket.0));
            }
        }
        sharing.values_mut().for_each(|tickets| tickets.sort_unstable());
        let (mut seeds, mut subjects) = (HashSet::default(), HashSet::default());
        for (_, line, _) in self.lines().filter(|(.., at)| taken.contains(*at)) {
            seeds.extend(line.ticket());
            // A refund that was set aside needs the attempts that it could be about.
            subjects.extend(
                line.order()
                    .filter(|_| line.observation.kind() == Kind::RefundObserved)
                    .map(|order| SubjectRoot::Order(view.order_root(order))),
            );
        }
        let mut ties: Vec<_> = subjects.iter().map(|order| (Tie::Subject(*order), Time::DAWN)).collect();
        let (mut tickets, mut waiting) = (HashSet::default(), Vec::from_iter(seeds.iter().copied()));
        while !(waiting.is_empty() && ties.is_empty()) {
            for ticket in waiting.drain(..).filter(|ticket| tickets.insert(*ticket)) {
                let known = &activity[&ticket];
                let needs_budgets = known.was_objected_to || seeds.contains(&ticket);
                let own =
                    self.ties(view, ticket, known).into_iter().filter(|(_, reach)| reach.is_none() || needs_budgets);
                ties.extend(own.map(|(tie, reach)| (tie, reach.map_or(Time::DAWN, |reach| known.first.minus(reach)))));
            }
            for (tie, since) in ties.drain(..) {
                let Some(shared) = sharing.get_mut(&tie) else { continue };
                let recent = shared.partition_point(|(last, _)| *last < since);
                waiting.extend(shared.drain(recent..).map(|(_, ticket)| Ticket(ticket)));
            }
        }
        subjects.extend(tickets.iter().flat_map(|ticket| view.subject_roots_of(*ticket)));
        let has_declared = self.lines().any(|(_, line, _)| line.observation.kind() == Kind::Declared);
        let names = if has_declared { names_of(view, &tickets) } else { HashSet::default() };
        let picked = self.lines().filter(|(_, line, at)| match (line.ticket(), line.observation.kind()) {
            (Some(ticket), _) => tickets.contains(&ticket),
            _ if taken.contains(*at) => true,
            (_, Kind::PolicyChanged | Kind::PayoutsFrozen | Kind::PayoutsResumed) => true,
            (_, Kind::Declared) => {
                lookback.0 > 0 || line.observation.shown_extras().any(|field| names.contains(&folded(&field.text)))
            }
            _ => view.subject_named_by(&line.observation).is_some_and(|subject| subjects.contains(&subject)),
        });
        picked.map(|(place, ..)| place).collect()
    }
}
