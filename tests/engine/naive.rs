//! The rules of docs/rules.md, written the slow and obvious way: no index, no ledger, no Datalog.
//! It shares no code with the engine. Amounts are whole units and times are seconds.

use std::collections::{BTreeMap, BTreeSet};

use crate::random_logs::{Budget, Event, Rules};

type Names = BTreeSet<&'static str>;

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
    authorized: Option<i64>,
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
        if !is_hold && !matches!(event.kind, "order.paid" | "refund.observed") {
            self.tickets.insert(ticket.to_owned());
        }
        let mut found = Names::new();
        match event.kind {
            "refund.requested" => self.request(ticket, event),
            "ticket.resolved" | "ticket.rejected" => {
                let other = if event.kind == "ticket.resolved" { "ticket.rejected" } else { "ticket.resolved" };
                if self.has(ticket, other) && !self.has(ticket, event.kind) {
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

    fn same_order(&self, one: &str, other: &str) -> bool {
        let mut names = BTreeSet::from([one]);
        loop {
            let known = names.len();
            for event in self.log.iter().filter(|event| event.kind == "order.paid") {
                let pair = [event.text("order"), event.get("payment").unwrap_or(event.text("order"))];
                if pair.iter().any(|name| names.contains(name)) {
                    names.extend(pair);
                }
            }
            if names.len() == known {
                return names.contains(other);
            }
        }
    }

    fn payments(&self, order: &str) -> Vec<&Event> {
        self.log
            .iter()
            .filter(|event| event.kind == "order.paid" && self.same_order(event.text("order"), order))
            .collect()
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
            attempt.paid_date = at.max(attempt.authorized.unwrap_or(at));
        }
        attempt.state = state;
    }

    fn authorize(&mut self, attempt: usize, at: i64) {
        if self.attempts[attempt].authorized.is_none() {
            self.attempts[attempt].authorized = Some(at);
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
        let closed =
            self.has(ticket, "ticket.resolved") || self.has(ticket, "ticket.rejected") || self.outside.contains(ticket);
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
                ("payload_mismatch", BOUND_FIELDS.iter().any(differs)),
                ("no_proposal", self.rules.require_proposal && !proposed),
                ("unsupported_currency", !self.rules.currencies.contains(&request.text("currency"))),
                (
                    "budget_exceeded",
                    self.rules.budgets.iter().any(|it| self.over_budget(it, request, &counted, event.at)),
                ),
            ]);
            rows.extend(self.order_rows(request, &counted, event.at));
            rows.extend(self.approval_reasons(ticket, current, event.at).into_iter().map(|reason| (reason, true)));
        }
        rows.into_iter().filter(|(_, applies)| *applies).map(|(reason, _)| reason).collect()
    }

    fn held(&self, ticket: &str, family: &str) -> bool {
        let words = || self.log.iter().filter(|event| event.kind.starts_with(family));
        let id = if family == "dispute" { "dispute" } else { "flag" };
        words().any(|hold| {
            let same = words().filter(|word| word.subject() == hold.subject() && word.get(id) == hold.get(id));
            let latest = same.max_by_key(|word| word.at).unwrap();
            let requests = || self.versions_of(ticket).into_iter().map(|version| &self.versions[version].request);
            let applies = match hold.subject() {
                ("ticket", name) => name == ticket,
                ("order", name) => requests().any(|request| self.same_order(request.text("order"), name)),
                (_, name) => requests().any(|request| request.get("customer") == Some(name)),
            };
            applies && latest.kind != "fraud.cleared" && latest.get("outcome") != Some("won")
        })
    }

    fn order_rows(&self, request: &Event, counted: &[&Attempt], now: i64) -> [(&'static str, bool); 6] {
        let (order, currency) = (request.text("order"), request.text("currency"));
        let payments = self.payments(order);
        let bound = counted.iter().filter_map(|other| Some((*other, &self.versions[other.version?].request)));
        let on_order: Vec<_> = bound.filter(|(_, terms)| self.same_order(terms.text("order"), order)).collect();
        let refunded =
            on_order.iter().filter(|(other, terms)| other.state != "failed" && terms.text("currency") == currency);
        let refunded: i64 = refunded.map(|(other, terms)| other.reconciled.unwrap_or(terms.amount())).sum();
        let total = payments.iter().filter(|paid| paid.text("currency") == currency).map(|paid| paid.amount()).max();
        let named = |field| payments.iter().filter_map(move |paid| paid.get(field));
        let first_paid = payments.iter().map(|paid| paid.at).min();
        let wrong_method = named("method").count() > 0 && named("method").all(|it| Some(it) != request.get("method"));
        [
            ("outcome_unknown", on_order.iter().any(|(other, _)| other.state == "unknown")),
            ("exceeds_order_total", !payments.is_empty() && refunded + request.amount() > total.unwrap_or(0)),
            ("wrong_customer", named("customer").any(|payer| Some(payer) != request.get("customer"))),
            ("wrong_method", self.rules.require_original_method && wrong_method),
            (
                "refund_window_closed",
                first_paid.zip(self.rules.refund_window).is_some_and(|(at, span)| now > at + span),
            ),
            ("unknown_order", self.rules.require_order && payments.is_empty()),
        ]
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

    fn approval_reasons(&self, ticket: &str, current: usize, now: i64) -> Vec<&'static str> {
        let Version { label, request, .. } = &self.versions[current];
        let before = |place| self.versions_of(ticket).into_iter().filter(move |it| self.versions[*it].place < place);
        let tiers =
            self.rules.tiers.iter().filter(|tier| tier.0 == request.text("currency") && tier.1 < request.amount());
        let mut required: Vec<&str> = tiers.max_by_key(|tier| tier.1).map(|tier| tier.2.clone()).unwrap_or_default();
        if required.is_empty() {
            required.extend(self.on(ticket, "approval.rejected").next().map(|(_, rejection)| rejection.text("role")));
        }
        let is_bound = |(place, approval): &(usize, &Event)| {
            let fits = |version: &usize| approval.get("version").is_none_or(|it| it == self.versions[*version].label);
            let revokes = |(later, revocation): (usize, &Event)| {
                later > *place && revocation.get("reviewer") == approval.get("reviewer")
            };
            before(*place).find(fits) == Some(current) && !self.on(ticket, "approval.revoked").any(revokes)
        };
        // Each approval with whether it is dependent and whether it is sound.
        let mut approvals: Vec<(&Event, bool, bool)> = Vec::new();
        for (_, approval) in self.on(ticket, "approval.granted").filter(is_bound) {
            let (reviewer, role) = (approval.text("reviewer"), approval.text("role"));
            let dependent = self.on(ticket, "refund.requested").any(|(_, asked)| asked.text("requester") == reviewer)
                || self.on(ticket, "refund.proposed").any(|(_, proposal)| proposal.text("agent") == reviewer)
                || approvals.iter().any(|(it, ..)| it.text("reviewer") == reviewer && it.text("role") != role);
            let in_order = required.iter().position(|it| *it == role).is_some_and(|rank| {
                rank == 0 || approvals.iter().any(|(it, _, sound)| *sound && it.text("role") == required[rank - 1])
            });
            approvals.push((approval, dependent, !dependent && in_order));
        }
        let mut reasons = Vec::new();
        for role in required {
            let given: Vec<_> = approvals.iter().filter(|(approval, ..)| approval.text("role") == role).collect();
            reasons.push(match () {
                () if given.iter().any(|it| it.2 && self.rules.ttl.is_none_or(|ttl| now < it.0.at + ttl)) => continue,
                () if given.iter().any(|it| it.2) => "approval_expired",
                () if given.iter().any(|it| it.1) => "approval_not_independent",
                () if !given.is_empty() => "approval_out_of_order",
                () => "approval_missing",
            });
        }
        let closes = |(place, rejection): (usize, &Event)| {
            let then = before(place).next_back().map_or("1", |version| &self.versions[version].label);
            rejection.get("version").unwrap_or(then) == label
        };
        reasons.extend(self.on(ticket, "approval.rejected").any(closes).then_some("version_rejected"));
        reasons
    }

    fn outcome(&mut self, attempt: usize, word: &str, event: &Event) -> Names {
        let (before, at, receipt) = (self.attempts[attempt].clone(), event.at, event.get("receipt"));
        let version = if before.state.is_empty() { self.current(&before.ticket) } else { before.version };
        let matches = version.map(|version| &self.versions[version].request).is_none_or(|terms| {
            event.get("amount") == terms.get("amount")
                && event.get("currency").is_none_or(|currency| currency == terms.text("currency"))
                && event.get("order").is_none_or(|order| self.same_order(order, terms.text("order")))
        });
        let is_new = receipt.is_some_and(|receipt| !before.receipts.iter().any(|known| known == receipt));
        if let (true, Some(receipt)) = (is_new, receipt) {
            self.attempts[attempt].receipts.push(receipt.to_owned());
            self.given.push((receipt.to_owned(), attempt));
        }
        let state = match (word, before.state) {
            ("succeeded", state) if before.failures.iter().any(|failure| *failure > at) => state,
            ("succeeded", _) => {
                if matches {
                    "paid"
                } else {
                    "unknown"
                }
            }
            ("failed", state) if receipt.is_some() && before.successes.iter().any(|success| *success > at) => state,
            ("failed", _) if receipt.is_some() => {
                if self.attempts[attempt].receipts.len() > 1 {
                    "unknown"
                } else {
                    "failed"
                }
            }
            ("failed", "" | "open") | ("not_paid", _) => "failed",
            ("failed", "paid") | ("timed_out", "" | "open") => "unknown",
            ("pending", "") => "open",
            ("paid", _) => "paid",
            (_, state) => state,
        };
        self.set_state(attempt, state, at);
        match word {
            "succeeded" => self.attempts[attempt].successes.push(at),
            "failed" if receipt.is_some() => self.attempts[attempt].failures.push(at),
            "paid" if event.get("amount").is_some() => self.attempts[attempt].reconciled = Some(event.amount()),
            _ => {}
        }
        let paid = self.attempts.iter().filter(|other| other.ticket == before.ticket && other.state == "paid").count();
        let rows = [
            ("unauthorized_payout", !matches!(word, "failed" | "not_paid") && before.authorized.is_none()),
            ("receipt_mismatch", word == "succeeded" && !matches),
            ("paid_twice", matches!(word, "succeeded" | "pending") && is_new && !before.receipts.is_empty()),
            ("paid_twice", state == "paid" && before.state != "paid" && paid > 1),
        ];
        rows.into_iter().filter(|(_, applies)| *applies).map(|(reason, _)| reason).collect()
    }

    fn provider_report(&mut self, event: &Event) -> Names {
        let (receipt, status) = (event.text("receipt"), event.text("status"));
        if let (Some(ticket), Some(name)) = (event.get("ticket"), event.get("attempt")) {
            self.tickets.insert(ticket.to_owned());
            let attempt = self.attempt(ticket, name);
            return self.outcome(attempt, status, event);
        }
        let owner = |receipt: &str| self.given.iter().find(|(known, _)| known == receipt).map(|(_, attempt)| *attempt);
        if let Some(attempt) = owner(receipt) {
            return self.outcome(attempt, status, event);
        }
        let alike = |other: &Event| {
            self.same_order(other.text("order"), event.text("order"))
                && (other.amount(), other.text("currency")) == (event.amount(), event.text("currency"))
        };
        let is_candidate = |attempt: &Attempt| {
            attempt.authorized.is_some()
                && attempt.receipts.is_empty()
                && attempt.version.is_some_and(|version| alike(&self.versions[version].request))
        };
        let candidates: Vec<_> = (0..self.attempts.len()).filter(|it| is_candidate(&self.attempts[*it])).collect();
        let aside = self.set_aside.iter().filter(|other| alike(other)).map(|other| other.text("receipt"));
        let unplaced = aside.chain([receipt]).filter(|receipt| owner(receipt).is_none()).collect::<BTreeSet<_>>().len();
        match candidates[..] {
            [only] if status == "failed" && self.attempts[only].state == "open" => {
                self.set_state(only, "unknown", event.at)
            }
            [_] if status == "failed" => {}
            [only] => return self.outcome(only, status, event),
            [_, _, ..] if unplaced <= candidates.len() => self.set_aside.push(event.clone()),
            _ => return self.outside_refund(event),
        }
        Names::new()
    }

    fn outside_refund(&mut self, event: &Event) -> Names {
        let ticket = event.text("receipt");
        let mut request = Event { fields: vec![("requester", "outside".to_owned())], ..event.clone() };
        request.fields.extend(["order", "amount", "currency"].map(|field| (field, event.text(field).to_owned())));
        let payer = self.payments(event.text("order")).into_iter().find_map(|paid| paid.get("customer"));
        request.fields.extend(payer.map(|payer| ("customer", payer.to_owned())));
        self.request(ticket, &request);
        let mut found = Names::new();
        if event.text("status") != "failed" {
            found = self.judge(ticket, None, &request);
            found.retain(|it| ["disputed", "fraud_flagged", "exceeds_order_total", "budget_exceeded"].contains(it));
            found.extend(self.rules.require_gate.then_some("unauthorized_payout"));
        }
        self.tickets.insert(ticket.to_owned());
        self.outside.insert(ticket.to_owned());
        let attempt = self.attempt(ticket, ticket);
        self.authorize(attempt, event.at);
        found.extend(self.outcome(attempt, event.text("status"), event));
        found
    }

    pub fn tickets(&self) -> BTreeMap<String, (&'static str, Names)> {
        let now = self.log.iter().map(|event| event.at).max().unwrap_or_default();
        self.tickets.iter().map(|ticket| (ticket.clone(), self.standing(ticket, now))).collect()
    }

    fn standing(&self, ticket: &str, now: i64) -> (&'static str, Names) {
        let own = || self.attempts.iter().filter(|attempt| attempt.ticket == ticket);
        let any = |state| own().any(|attempt| attempt.state == state);
        let fresh = self.judge(ticket, None, &Event { id: String::new(), at: now, kind: "", fields: vec![] });
        let (resolved, rejected) = (self.has(ticket, "ticket.resolved"), self.has(ticket, "ticket.rejected"));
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
        let overdue =
            |it: &Attempt| it.state == "open" && it.authorized.is_none_or(|at| now > at + self.rules.reconcile_after);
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
        (status, due.map(|(intent, _)| intent).collect())
    }
}
