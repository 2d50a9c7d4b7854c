//! All that needs someone's attention, each item with the observations that would deal with it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Studio;
use super::listing::checked_limit;
use super::logged::Logged;
use super::row::Row;
use super::titles::title;
use crate::engine::Hold;
use crate::model::Kind;
use crate::ontology::sorts::{AttemptState, Family, HoldStatus, Obs, Subject, Ticket};

/// Actions are offered for this many of a ticket's attempts at a time.
const ATTEMPTS: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Need {
    Freeze,
    Reconcile,
    Owed,
    Violation,
    Alert,
    Hold,
    /// Only a gate has these, and it adds them itself.
    Webhook,
}

/// The parameters of `GET /v1/attention`.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Query {
    pub(crate) kind: Option<Need>,
    pub(crate) after: Option<u32>,
    limit: Option<usize>,
}

#[derive(Serialize)]
pub(crate) struct Attention {
    now: String,
    pub(crate) counts: BTreeMap<Need, u64>,
    pub(crate) items: Vec<Item>,
    pub(crate) next: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Item {
    kind: Need,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) ticket: Option<Row>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) search: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) record: Option<String>,
    actions: Vec<Action>,
    /// The observation that has its time and its record and, for a violation, its words.
    #[serde(skip)]
    source: Option<Obs>,
}

#[derive(Serialize)]
struct Action {
    label: String,
    kind: &'static str,
    payload: Value,
    confirm: String,
    /// What to say once it is recorded.
    done: String,
}

impl Query {
    pub(super) const EVERYTHING: Self = Self { kind: None, after: None, limit: None };

    pub(crate) fn limit(self) -> Result<usize, String> {
        match self.kind {
            None if self.after.is_some() => Err("after needs a kind".to_owned()),
            kind => checked_limit(self.limit, if kind.is_some() { 50 } else { 5 }),
        }
    }
}

impl Action {
    fn new(label: impl Into<String>, kind: Kind, payload: Value, confirm: String, done: String) -> Self {
        Self { label: label.into(), kind: kind.name(), payload, confirm, done }
    }
}

impl Item {
    pub(crate) fn new(kind: Need, message: String) -> Self {
        Self { kind, message, at: None, ticket: None, search: None, record: None, actions: Vec::new(), source: None }
    }

    /// `logged` is in the order of the log.
    pub(super) fn read(&mut self, logged: &[Logged]) {
        let found = self.source.and_then(|source| logged.binary_search_by_key(&source, |it| it.place).ok());
        let Some(logged) = found.map(|at| &logged[at]) else { return };
        self.at = logged.observation.at().map(|at| at.to_string());
        self.record = Some(super::shown_record(&logged.record));
        if self.kind == Need::Violation {
            let told = logged.findings.reasons.iter().map(|it| format!("{}: {}.", title(&it.reason), it.message));
            self.message = told.collect::<Vec<_>>().join(" ");
        }
    }
}

impl Attention {
    /// The observations that [`Attention::read`] needs.
    pub(crate) fn sources(&self) -> Vec<Obs> {
        self.items.iter().filter_map(|item| item.source).collect()
    }

    pub(crate) fn read(mut self, logged: &[Logged]) -> Self {
        self.items.iter_mut().for_each(|item| item.read(logged));
        self
    }
}

/// A lost dispute holds its order for good, and leaves nothing to do.
fn is_undecided(hold: &Hold) -> bool {
    matches!(hold.status, HoldStatus::Opened | HoldStatus::Flagged)
}

impl Studio<'_> {
    /// Of each kind that is asked for, the newest `limit`.
    pub(crate) fn attention(self, query: Query, limit: usize) -> Attention {
        let (view, index) = (self.engine.view(), self.index);
        let mut attention =
            Attention { now: self.now.to_string(), counts: BTreeMap::new(), items: Vec::new(), next: None };
        // Each need has a number that says how new it is. Those of the page are returned.
        let mut page = |need: Need, numbers: &mut dyn Iterator<Item = u32>| {
            let (mut count, mut newest) = (0, std::collections::BinaryHeap::new());
            for number in numbers {
                count += 1;
                if query.kind.is_none_or(|kind| kind == need) && query.after.is_none_or(|after| number < after) {
                    newest.push(std::cmp::Reverse(number));
                    if newest.len() > limit.saturating_add(1) {
                        newest.pop();
                    }
                }
            }
            attention.counts.insert(need, count);
            let mut newest: Vec<_> = newest.into_sorted_vec().into_iter().map(|it| it.0).collect();
            if newest.len() > limit {
                newest.truncate(limit);
                attention.next = query.kind.and(newest.last()).map(u32::to_string);
            }
            newest
        };
        let mut items = Vec::new();
        let frozen = page(Need::Freeze, &mut view.freezes_in_force().map(|(_, place)| place.0));
        let freeze = |place: &u32| view.freezes_in_force().find(|(_, since)| since.0 == *place);
        items.extend(
            frozen
                .iter()
                .filter_map(freeze)
                .map(|(requester, place)| freeze_item(requester.map(|it| view.name(it)), place)),
        );
        for (need, tag) in
            [(Need::Reconcile, "intent:reconcile"), (Need::Owed, "intent:follow_up"), (Need::Alert, "is:alerted")]
        {
            let tagged = index.tags.having(|known| known == tag);
            let entries = (0..).zip(index.tickets.iter());
            let mut tickets = entries.filter(|(_, it)| tagged.has(it.standing) && it.is_shown).map(|it| it.0);
            for ticket in page(need, &mut tickets).into_iter().map(Ticket) {
                items.extend(self.needs_of(ticket).into_iter().filter(|item| item.kind == need));
            }
        }
        let violations = page(Need::Violation, &mut index.violations.iter().map(|place| place.0));
        items.extend(violations.into_iter().map(|place| self.violation_item(Obs(place))));
        let held = page(Need::Hold, &mut view.holds().filter(|hold| is_undecided(hold)).map(|it| it.observation.0));
        let oldest = held.last().copied().unwrap_or(u32::MAX);
        let mut holds: Vec<_> = view
            .holds()
            .filter(|hold| {
                hold.observation.0 >= oldest && held.binary_search_by(|it| hold.observation.0.cmp(it)).is_ok()
            })
            .collect();
        holds.sort_unstable_by_key(|hold| std::cmp::Reverse(hold.observation));
        items.extend(holds.into_iter().map(|hold| self.hold_item(hold)));
        page(Need::Webhook, &mut std::iter::empty());
        items.sort_by_key(|item| item.kind);
        Attention { items, ..attention }
    }

    /// What the ticket's page offers to deal with.
    pub(super) fn attention_on(self, ticket: Ticket) -> Vec<Item> {
        let (view, mut items) = (self.engine.view(), self.needs_of(ticket));
        items.extend(view.holds_on(ticket).iter().filter(|hold| is_undecided(hold)).map(|hold| self.hold_item(hold)));
        if view.ticket(ticket).ends().count() > 1 {
            let item = Item::new(Need::Violation, "The ticket is both resolved and rejected.".to_owned());
            items.push(Item { actions: vec![self.reopening(ticket)], ..item });
        }
        items
    }

    fn needs_of(self, ticket: Ticket) -> Vec<Item> {
        let (report, mut needs) = (self.engine.ticket_report(ticket, self.now), Vec::new());
        if report.intents().contains(&"reconcile") {
            let message = "Nobody knows whether this payout went through. Look it up at the provider.";
            needs.push((Need::Reconcile, message.to_owned(), self.reconciliations(ticket)));
        }
        if report.intents().contains(&"follow_up") {
            let message = "The ticket is resolved, but its payout failed. The customer is still owed.";
            needs.push((Need::Owed, message.to_owned(), vec![self.reopening(ticket)]));
        }
        if !report.alerts().is_empty() {
            let told: Vec<_> =
                report.alerts().iter().map(|it| format!("{}: {}.", title(it.name()), it.message())).collect();
            needs.push((Need::Alert, told.join(" "), Vec::new()));
        }
        let item = |(need, message, actions)| Item {
            ticket: Some(self.row_with(ticket, &report)),
            source: self.index.last_step(ticket),
            actions,
            ..Item::new(need, message)
        };
        needs.into_iter().map(item).collect()
    }

    fn violation_item(self, place: Obs) -> Item {
        let ticket = self.index.ticket_of(place);
        let mut actions = ticket.map(|ticket| self.reconciliations(ticket)).unwrap_or_default();
        actions
            .extend(ticket.filter(|it| self.engine.view().ticket(*it).ends().count() > 1).map(|it| self.reopening(it)));
        Item {
            ticket: ticket.map(|it| self.row(it)),
            source: Some(place),
            actions,
            ..Item::new(Need::Violation, String::new())
        }
    }

    fn reconciliations(self, ticket: Ticket) -> Vec<Action> {
        let (view, file) = (self.engine.view(), self.engine.view().ticket(ticket));
        let unsettled = file.in_state(AttemptState::Unknown).chain(file.in_state(AttemptState::Open));
        let attempts: Vec<_> = unsettled.take(ATTEMPTS).collect();
        let outcomes = [
            ("paid", "was paid", "It will count as paid."),
            ("not_paid", "was not paid", "The refund can then be paid again, so be sure."),
        ];
        let pairs = attempts.iter().flat_map(|attempt| outcomes.map(|outcome| (*attempt, outcome)));
        let action = |(attempt, (outcome, words, effect))| {
            let id = view.attempt_id(attempt);
            let label = if attempts.len() == 1 { format!("It {words}") } else { format!("Attempt {id} {words}") };
            let payload = json!({"ticket": view.ticket_id(ticket), "attempt": id, "outcome": outcome});
            let confirm = format!("Does the provider show that {} {words}? {effect}", view.name(attempt));
            Action::new(label, Kind::PayoutReconciled, payload, confirm, format!("{} {words}", view.name(attempt)))
        };
        pairs.map(action).collect()
    }

    fn reopening(self, ticket: Ticket) -> Action {
        let id = self.engine.view().ticket_id(ticket);
        let confirm = format!("Reopen {id}? Its approvals will have to be given again.");
        Action::new("Reopen", Kind::TicketReopened, json!({"ticket": id}), confirm, format!("ticket {id} is reopened"))
    }

    fn hold_item(self, hold: &Hold) -> Item {
        let view = self.engine.view();
        let (field, id) = match hold.id.subject {
            Subject::Order(order) => ("order", view.name(order)),
            Subject::Ticket(ticket) => ("ticket", view.name(ticket)),
            Subject::Customer(customer) => ("customer", view.name(customer)),
        };
        let payload = |key: &str, outcome: Option<&str>| {
            let members = [(field, Some(id.as_str())), (key, view.hold_id(hold)), ("outcome", outcome)];
            members.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
        };
        let (subject, name) =
            (view.name(hold.id.subject), view.hold_id(hold).map(|id| format!(" ({id})")).unwrap_or_default());
        let (message, actions) = match hold.id.family {
            Family::Fraud => {
                let confirm = format!("Clear the fraud flag on {subject}? Its refunds can then be paid.");
                let clear = Action::new(
                    "Clear the flag",
                    Kind::FraudCleared,
                    payload("flag", None),
                    confirm,
                    format!("the fraud flag on {subject} is cleared"),
                );
                (format!("There is a fraud flag{name} on {subject}."), vec![clear])
            }
            Family::Dispute => {
                let ends = [("won", "Its refunds can then be paid."), ("lost", "Its refunds stay blocked.")];
                let close = |(outcome, effect)| {
                    let confirm = format!("Was the dispute on {subject} {outcome}? {effect}");
                    Action::new(
                        format!("It was {outcome}"),
                        Kind::DisputeClosed,
                        payload("dispute", Some(outcome)),
                        confirm,
                        format!("the dispute on {subject} was {outcome}"),
                    )
                };
                (format!("A dispute{name} is open on {subject}."), ends.map(close).into())
            }
        };
        Item { search: Some(id), source: Some(hold.observation), actions, ..Item::new(Need::Hold, message) }
    }
}

fn freeze_item(requester: Option<String>, place: Obs) -> Item {
    let whose = requester.as_ref().map_or("all payouts".to_owned(), |name| format!("the payouts that {name} asks for"));
    let payload = requester.as_ref().map_or(json!({}), |name| json!({"requester": name}));
    let resume = Action::new(
        "Resume",
        Kind::PayoutsResumed,
        payload,
        format!("Resume {whose}?"),
        format!("the freeze on {whose} is lifted"),
    );
    let item = Item::new(Need::Freeze, format!("{} are frozen.", super::titles::capitalized(&whose)));
    Item { search: requester, source: Some(place), actions: vec![resume], ..item }
}
