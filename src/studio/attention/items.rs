//! One thing that needs attention, in words, with the observations that would deal with it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::engine::Hold;
use crate::model::Kind;
use crate::ontology::sorts::{AttemptState, Family, HoldStatus, Obs, Subject, Ticket};
use crate::studio::titles::{capitalized, title};
use crate::studio::{Logged, Row, Studio, shown_record};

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

#[derive(Serialize)]
pub(crate) struct Item {
    pub(super) kind: Need,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(in crate::studio) ticket: Option<Row>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) search: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) record: Option<String>,
    actions: Vec<Action>,
    /// The observation that has its time and its record and, for a violation, its words.
    #[serde(skip)]
    pub(super) source: Option<Obs>,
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
    pub(in crate::studio) fn read(&mut self, logged: &[Logged]) {
        let Some(logged) = self.source.and_then(|source| Logged::find(logged, source)) else { return };
        self.at = logged.observation.at().map(|at| at.to_string());
        self.record = Some(shown_record(&logged.record));
        if self.kind == Need::Violation {
            let told = logged.findings.reasons.iter().map(|it| format!("{}: {}.", title(&it.reason), it.message));
            self.message = told.collect::<Vec<_>>().join(" ");
        }
    }
}

/// A lost dispute holds its order for good, and leaves nothing to do.
pub(super) fn is_undecided(hold: &Hold) -> bool {
    matches!(hold.status, HoldStatus::Opened | HoldStatus::Flagged)
}

impl Studio<'_> {
    /// What the ticket's page offers to deal with.
    pub(in crate::studio) fn attention_on(self, ticket: Ticket) -> Vec<Item> {
        let (view, mut items) = (self.engine.view(), self.needs_of(ticket));
        items.extend(view.holds_on(ticket).iter().filter(|hold| is_undecided(hold)).map(|hold| self.hold_item(hold)));
        if view.ticket(ticket).ends().count() > 1 {
            let item = Item::new(Need::Violation, "The ticket is both resolved and rejected.".to_owned());
            items.push(Item { actions: vec![self.reopening(ticket)], ..item });
        }
        items
    }

    pub(super) fn needs_of(self, ticket: Ticket) -> Vec<Item> {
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

    pub(super) fn violation_item(self, place: Obs) -> Item {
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

    pub(super) fn hold_item(self, hold: &Hold) -> Item {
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

pub(super) fn freeze_item(requester: Option<String>, place: Obs) -> Item {
    let whose = requester.as_ref().map_or("all payouts".to_owned(), |name| format!("the payouts that {name} asks for"));
    let payload = requester.as_ref().map_or(json!({}), |name| json!({"requester": name}));
    let resume = Action::new(
        "Resume",
        Kind::PayoutsResumed,
        payload,
        format!("Resume {whose}?"),
        format!("the freeze on {whose} is lifted"),
    );
    let item = Item::new(Need::Freeze, format!("{} are frozen.", capitalized(&whose)));
    Item { search: requester, source: Some(place), actions: vec![resume], ..item }
}
