//! The rules of docs/rules.md, written the slow and obvious way: no index, no ledger, no Datalog.
//! It shares no code with the engine. Amounts are whole units and times are seconds.

mod approvals;
mod orders;
mod outcomes;

use std::collections::{BTreeMap, BTreeSet};

use crate::random_logs::{Budget, Event, Rules};

type Names = BTreeSet<&'static str>;
/// A ticket's status, intents and alerts.
pub type Standing = (&'static str, Names, Names);

#[derive(Clone)]
struct Version {
    ticket: String,
    label: String,
    /// Its place in the log.
    place: usize,
    request: Event,
}

#[derive(Clone, Default)]
struct Attempt {
    ticket: String,
    name: String,
    /// Empty for the state none.
    state: &'static str,
    version: Option<usize>,
    /// The `at` of its authorization, and that observation's place in the log.
    authorized: Option<(i64, usize)>,
    requested: Option<(i64, usize)>,
    allowed: bool,
    dispatched: bool,
    paid_date: i64,
    reconciled: Option<i64>,
    receipts: Vec<String>,
    successes: Vec<i64>,
    failures: Vec<i64>,
}

pub struct Naive<'r> {
    rules: &'r Rules,
    log: Vec<Event>,
    tickets: BTreeSet<String>,
    outside: BTreeSet<String>,
    versions: Vec<Version>,
    attempts: Vec<Attempt>,
    given: Vec<(String, usize)>,
    set_aside: Vec<Event>,
}

const BOUND_FIELDS: [&str; 5] = ["customer", "order", "amount", "currency", "method"];

fn applying(rows: impl IntoIterator<Item = (&'static str, bool)>) -> Names {
    rows.into_iter().filter(|(_, applies)| *applies).map(|(name, _)| name).collect()
}

impl Event {
    fn text(&self, field: &str) -> &str {
        self.get(field).unwrap()
    }

    fn amount(&self) -> i64 {
        self.text("amount").parse().unwrap()
    }

    fn subject(&self) -> (&'static str, &str) {
        ["order", "ticket", "customer"].into_iter().find_map(|field| Some((field, self.get(field)?))).unwrap()
    }
}

impl Attempt {
    /// Whether its money has left, or may have.
    fn is_committed(&self) -> bool {
        matches!(self.state, "open" | "unknown" | "paid")
    }
}

impl<'r> Naive<'r> {
    pub fn new(rules: &'r Rules) -> Self {
        let (log, tickets, outside, versions, attempts, given, set_aside) = Default::default();
        Self { rules, log, tickets, outside, versions, attempts, given, set_aside }
    }

    /// The reasons of a request's decision, or else the violations. `None` for a redelivery.
    pub fn observe(&mut self, event: &Event) -> Option<Names> {
        if self.log.iter().any(|earlier| earlier.id == event.id) {
            return None;
        }
        let is_hold = event.kind.starts_with("dispute") || event.kind.starts_with("fraud");
        let ticket = event.get("ticket").unwrap_or_default();
        if !is_hold && !ticket.is_empty() && event.kind != "refund.observed" {
            self.tickets.insert(ticket.to_owned());
        }
        let mut found = Names::new();
        match event.kind {
            "refund.requested" => self.request(ticket, event),
            "approval.reduced" => self.reduce(ticket, event),
            "ticket.resolved" | "ticket.rejected" => {
                let other = if event.kind == "ticket.resolved" { "ticket.rejected" } else { "ticket.resolved" };
                if self.stands(ticket, other) && !self.stands(ticket, event.kind) {
                    found.insert("conflicting_terminal_states");
                }
            }
            "payout.requested" | "payout.dispatched" => found = self.payout(ticket, event),
            "refund.observed" => found = self.provider_report(event),
            kind if kind.starts_with("payout.") => {
                let attempt = self.attempt(ticket, event.text("attempt"));
                found = self.outcome(attempt, event.get("outcome").unwrap_or(&kind["payout.".len()..]), event);
            }
            _ => {}
        }
        self.log.push(event.clone());
        Some(found)
    }

    fn on<'s>(&'s self, ticket: &'s str, kind: &'s str) -> impl Iterator<Item = (usize, &'s Event)> {
        self.log.iter().enumerate().filter(move |(_, event)| event.kind == kind && event.get("ticket") == Some(ticket))
    }

    fn has(&self, ticket: &str, kind: &str) -> bool {
        self.on(ticket, kind).next().is_some()
    }

    /// The place of the last reopening that undid something.
    fn reopened(&self, ticket: &str) -> Option<usize> {
        let (mut is_closed, mut reopened) = (false, None);
        for (place, event) in self.log.iter().enumerate().filter(|(_, event)| event.get("ticket") == Some(ticket)) {
            match event.kind {
                "ticket.resolved" | "ticket.rejected" => is_closed = true,
                "ticket.reopened" if is_closed => (is_closed, reopened) = (false, Some(place)),
                _ => {}
            }
        }
        reopened
    }

    /// Whether the ticket has an observation of this kind that no reopening undid.
    fn stands(&self, ticket: &str, kind: &str) -> bool {
        self.on(ticket, kind).any(|(place, _)| Some(place) > self.reopened(ticket))
    }

    fn terms(&self, attempt: &Attempt) -> Option<&Event> {
        attempt.version.map(|version| &self.versions[version].request)
    }

    fn amount_of(&self, attempt: &Attempt) -> i64 {
        attempt.reconciled.or(self.terms(attempt).map(Event::amount)).unwrap()
    }

    fn versions_of(&self, ticket: &str) -> Vec<usize> {
        (0..self.versions.len()).filter(|version| self.versions[*version].ticket == ticket).collect()
    }

    fn current(&self, ticket: &str) -> Option<usize> {
        self.versions_of(ticket).pop()
    }

    fn request(&mut self, ticket: &str, event: &Event) {
        let repeats = self.current(ticket).map(|current| &self.versions[current]).is_some_and(|current| {
            BOUND_FIELDS.iter().all(|field| current.request.get(field) == event.get(field))
                && event.get("version").is_none_or(|label| label == current.label)
        });
        if repeats {
            return;
        }
        let label = event.get("version").map_or((self.versions_of(ticket).len() + 1).to_string(), str::to_owned);
        self.versions.push(Version { ticket: ticket.to_owned(), label, place: self.log.len(), request: event.clone() });
        for attempt in self.attempts.iter_mut().filter(|attempt| attempt.ticket == ticket && !attempt.state.is_empty())
        {
            attempt.version.get_or_insert(self.versions.len() - 1);
        }
    }

    fn attempt(&mut self, ticket: &str, name: &str) -> usize {
        self.attempts.iter().position(|known| known.ticket == ticket && known.name == name).unwrap_or_else(|| {
            self.attempts.push(Attempt { ticket: ticket.to_owned(), name: name.to_owned(), ..Attempt::default() });
            self.attempts.len() - 1
        })
    }

    fn set_state(&mut self, attempt: usize, state: &'static str, at: i64) {
        let current = self.current(&self.attempts[attempt].ticket);
        let attempt = &mut self.attempts[attempt];
        if attempt.state.is_empty() && !state.is_empty() {
            attempt.version = current;
        }
        if state == "paid" && attempt.state != "paid" {
            attempt.paid_date = attempt.authorized.map_or(at, |(authorized, _)| at.max(authorized));
        }
        attempt.state = state;
    }

    fn authorize(&mut self, attempt: usize, at: i64) {
        if self.attempts[attempt].authorized.is_none() {
            self.attempts[attempt].authorized = Some((at, self.log.len()));
            self.attempts[attempt].requested =
                self.current(&self.attempts[attempt].ticket).map(|version| (at, version));
            if self.attempts[attempt].state.is_empty() {
                self.set_state(attempt, "open", at);
            }
        }
    }

    fn payout(&mut self, ticket: &str, event: &Event) -> Names {
        let (attempt, is_dispatch) = (self.attempt(ticket, event.text("attempt")), event.kind == "payout.dispatched");
        let mut found = self.judge(ticket, Some(attempt), event);
        if is_dispatch && self.rules.require_gate && !self.attempts[attempt].allowed {
            found.insert("unauthorized_payout");
        }
        if let (None, Some(version)) = (self.attempts[attempt].requested, self.current(ticket)) {
            self.attempts[attempt].requested = Some((event.at, version));
        }
        if is_dispatch || found.is_empty() {
            self.authorize(attempt, event.at);
        }
        self.attempts[attempt].dispatched |= is_dispatch;
        self.attempts[attempt].allowed |= !is_dispatch && found.is_empty();
        found
    }

    fn judge(&self, ticket: &str, attempt: Option<usize>, event: &Event) -> Names {
        let (own, is_dispatch) = (attempt.map(|own| &self.attempts[own]), event.kind == "payout.dispatched");
        let reused = own.is_some_and(|own| if is_dispatch { own.dispatched } else { !own.state.is_empty() });
        let counted = self.attempts.iter().enumerate().filter(|(other, _)| reused || Some(*other) != attempt);
        let counted: Vec<_> = counted.map(|(_, other)| other).collect();
        let on_ticket = |state| counted.iter().any(|other| other.ticket == ticket && other.state == state);
        let closed = self.stands(ticket, "ticket.resolved")
            || self.stands(ticket, "ticket.rejected")
            || self.outside.contains(ticket);
        let mut rows = vec![
            ("disputed", self.held(ticket, "dispute")),
            ("fraud_flagged", self.rules.fraud_blocks && self.held(ticket, "fraud")),
            ("attempt_reused", reused),
            ("in_flight", on_ticket("open")),
            ("already_paid", on_ticket("paid")),
            ("outcome_unknown", on_ticket("unknown")),
            ("ticket_closed", closed),
            ("no_request", self.current(ticket).is_none()),
        ];
        if let Some(current) = self.current(ticket) {
            let Version { label, request, .. } = &self.versions[current];
            let allowed_for_older = is_dispatch && own.is_some_and(|own| own.allowed && own.version != Some(current));
            let differs = |field: &&str| event.get(field).is_some_and(|stated| request.get(field) != Some(stated));
            let proposed = self.on(ticket, "refund.proposed").any(|(_, proposal)| {
                (proposal.amount(), proposal.text("currency")) == (request.amount(), request.text("currency"))
            });
            rows.extend([
                ("stale_version", event.get("version").is_some_and(|stated| stated != label) || allowed_for_older),
                ("frozen", self.frozen(ticket)),
                ("payload_mismatch", BOUND_FIELDS.iter().any(differs)),
                ("no_proposal", self.rules.require_proposal && !proposed),
                ("unsupported_currency", !self.rules.currencies.contains(&request.text("currency"))),
                (
                    "budget_exceeded",
                    self.rules.budgets.iter().any(|it| self.over_budget(it, request, &counted, event.at)),
                ),
            ]);
            rows.extend(self.order_rows(request, &counted, event));
            rows.extend(self.approval_reasons(ticket, current, event.at).into_iter().map(|reason| (reason, true)));
        }
        applying(rows)
    }

    fn frozen(&self, ticket: &str) -> bool {
        let requesters = self.on(ticket, "refund.requested").map(|(_, request)| request.get("requester"));
        requesters.chain([None]).any(|requester| {
            let is_about = |event: &&Event| event.kind.starts_with("payouts.") && event.get("requester") == requester;
            self.log.iter().rfind(is_about).is_some_and(|last| last.kind == "payouts.frozen")
        })
    }

    /// The subject of each active hold.
    fn active_holds(&self, family: &str) -> Vec<(&'static str, &str)> {
        let words = || self.log.iter().filter(|event| event.kind.starts_with(family));
        let id = if family == "dispute" { "dispute" } else { "flag" };
        let is_active = |hold: &&Event| {
            let same = words().filter(|word| word.subject() == hold.subject() && word.get(id) == hold.get(id));
            let latest = same.max_by_key(|word| word.at).unwrap();
            latest.kind != "fraud.cleared" && latest.get("outcome") != Some("won")
        };
        words().filter(is_active).map(Event::subject).collect()
    }

    fn held(&self, ticket: &str, family: &str) -> bool {
        let requests = || self.versions_of(ticket).into_iter().map(|version| &self.versions[version].request);
        self.active_holds(family).into_iter().any(|subject| match subject {
            ("ticket", name) => name == ticket,
            ("order", name) => requests().any(|request| self.same_order(request.text("order"), name)),
            (_, name) => requests().any(|request| {
                request.get("customer") == Some(name) || self.reassigned_among(request.text("order")).contains(&name)
            }),
        })
    }

    fn over_budget(&self, budget: &Budget, request: &Event, counted: &[&Attempt], now: i64) -> bool {
        let weigh = |terms: &Event, amount| match budget.amount {
            None => 1,
            Some(_) if terms.text("currency") == "USD" => amount,
            Some(_) => 0,
        };
        let mut used = 0;
        for other in counted {
            let (version, counts) = match (budget.counts, other.requested, other.state) {
                ("Requested", requested, _) => {
                    (requested.map(|it| it.1), requested.is_some_and(|it| it.0 >= now - budget.window))
                }
                (_, _, "paid") => (other.version, other.paid_date >= now - budget.window),
                (counts, _, state) => (other.version, counts == "Committed" && matches!(state, "open" | "unknown")),
            };
            let Some(terms) = version.filter(|_| counts).map(|version| &self.versions[version].request) else {
                continue;
            };
            let shares = match budget.per {
                "Customer" => terms.get("customer") == request.get("customer"),
                "Requester" => terms.get("requester") == request.get("requester"),
                "Order" => self.same_order(terms.text("order"), request.text("order")),
                _ => true,
            };
            let amount = other.reconciled.filter(|_| budget.counts != "Requested").unwrap_or(terms.amount());
            used += if shares { weigh(terms, amount) } else { 0 };
        }
        let this = weigh(request, request.amount());
        this > 0 && used + this > budget.amount.unwrap_or(budget.count)
    }

    pub fn tickets(&self) -> BTreeMap<String, Standing> {
        let now = self.log.iter().map(|event| event.at).max().unwrap_or_default();
        self.tickets.iter().map(|ticket| (ticket.clone(), self.standing(ticket, now))).collect()
    }

    fn standing(&self, ticket: &str, now: i64) -> Standing {
        let own = || self.attempts.iter().filter(|attempt| attempt.ticket == ticket);
        let any = |state| own().any(|attempt| attempt.state == state);
        let fresh =
            self.judge(ticket, None, &Event { id: String::new(), at: now, kind: "payout.requested", fields: vec![] });
        let (resolved, rejected) = (self.stands(ticket, "ticket.resolved"), self.stands(ticket, "ticket.rejected"));
        let statuses = [
            ("conflicted", resolved && rejected),
            ("resolved", resolved),
            ("rejected", rejected),
            ("paid", any("paid")),
            ("outcome_unknown", any("unknown")),
            ("in_flight", any("open")),
            ("open", self.current(ticket).is_none()),
            ("payable", fresh.is_empty()),
            ("awaiting_approval", fresh.iter().all(|reason| reason.starts_with("approval_"))),
        ];
        let status = statuses.into_iter().find(|(_, fits)| *fits).map_or("blocked", |(status, _)| status);
        let overdue = |it: &Attempt| {
            it.state == "open" && it.authorized.is_none_or(|(at, _)| now > at + self.rules.reconcile_after)
        };
        let intents = [
            ("execute_payout", status == "payable"),
            ("request_approval", status == "awaiting_approval"),
            ("reconcile", any("unknown") || own().any(overdue)),
            ("notify_customer", any("paid") && !self.has(ticket, "customer.notified")),
            ("follow_up", resolved && any("failed") && !any("paid")),
        ];
        let due = intents
            .into_iter()
            .filter(|(intent, due)| *due && (*intent == "reconcile" || !self.outside.contains(ticket)));
        (status, due.map(|(intent, _)| intent).collect(), self.alerts(ticket))
    }

    fn alerts(&self, ticket: &str) -> Names {
        let own = || self.attempts.iter().filter(|attempt| attempt.ticket == ticket);
        let is_disputed = |paid: &Attempt| {
            self.active_holds("dispute").into_iter().any(|subject| match subject {
                ("ticket", name) => name == ticket,
                ("order", name) => self.terms(paid).is_some_and(|terms| self.same_order(terms.text("order"), name)),
                _ => false,
            })
        };
        let repeats = |outside: &Attempt, other: &Attempt| {
            let (Some(ours), Some(theirs)) = (self.terms(outside), self.terms(other)) else { return false };
            let (Some((at, place)), Some((other_at, other_place))) = (outside.authorized, other.authorized) else {
                return false;
            };
            other.ticket != ticket
                && other.is_committed()
                && self.same_order(ours.text("order"), theirs.text("order"))
                && (self.amount_of(outside), ours.text("currency")) == (self.amount_of(other), theirs.text("currency"))
                && other_place < place
                && (at - other_at).abs() <= 600
        };
        let outside =
            own().find(|attempt| self.outside.contains(ticket) && attempt.name == ticket && attempt.state != "failed");
        applying([
            ("disputed_after_refund", own().any(|attempt| attempt.state == "paid" && is_disputed(attempt))),
            (
                "possible_duplicate",
                outside.is_some_and(|outside| self.attempts.iter().any(|other| repeats(outside, other))),
            ),
        ])
    }
}
