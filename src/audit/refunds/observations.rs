//! Turns approvals and refund calls into observations, and files what the payout engine holds against each call.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::approvals::{Approvals, is_agent, person};
use super::calls::Call;
use super::doubts::Paid;
use super::request::Request;
use super::terms::{self, Terms};
use super::{ORDERS, REFUNDS};
use crate::audit::base::Base;
use crate::audit::citation::Citation;
use crate::audit::contract::conjunction;
use crate::audit::rules::facts;
use crate::audit::rules::sorts::{Fate, Item, Objection};
use crate::model::{Draft, Field, Kind, Money};
use crate::runs::{Decision, Moment, Run};
use crate::{Engine, Outcome, Policy};

const ROLE: &str = "approver";
/// Who executed a refund, where the run does not say.
const THE_AGENT: &str = "agent";

struct Judge<'b, 'r> {
    base: &'b mut Base<'r>,
    engine: Engine,
    observed: usize,
    tickets: Vec<TicketProgress>,
}

/// What the engine has been told of one ticket.
#[derive(Clone, Default)]
struct TicketProgress {
    money: Option<Money>,
    decisions: usize,
    approvers: HashSet<String>,
    approval: Option<usize>,
    rejection: Option<usize>,
    by_a_person: bool,
}

pub(super) fn judge<'r>(base: &mut Base<'r>, calls: &[Call<'r>], desk: &Approvals<'r>) {
    let legible: Vec<_> = calls.iter().filter_map(|call| call.terms.as_ref().ok()).collect();
    if legible.is_empty() {
        return;
    }
    let engine = match policy(&legible, desk) {
        Ok(policy) => Engine::new(policy),
        Err(error) => {
            let (whole, cause) = (base.item(Citation::Trajectory), base.content(error.to_string()));
            return base.add(facts::Inadmissible(whole, cause));
        }
    };
    let mut judge = Judge { base, engine, observed: 0, tickets: vec![TicketProgress::default(); desk.tickets.len()] };
    judge.tell_history(&legible);
    for (call, ticket) in calls.iter().zip(&desk.ticket_of_call) {
        if let (Ok(terms), Some(ticket)) = (&call.terms, ticket) {
            judge.tell_call(call, terms, *ticket, desk, calls);
        }
    }
}

/// Any amount, in any currency that the run uses, needs one approval.
fn policy(calls: &[&Terms], desk: &Approvals) -> Result<Policy, crate::Error> {
    let asked = desk.requests.iter().flat_map(|request| &request.figures).filter_map(|figure| figure.currency);
    let currencies: BTreeSet<_> = calls.iter().map(|terms| terms.money.currency).chain(asked).collect();
    let listed: String = currencies.iter().map(|code| format!(r#""{code}","#)).collect();
    let tiers: String =
        currencies.iter().map(|code| format!(r#"(currency: "{code}", over: "0", roles: ["{ROLE}"]),"#)).collect();
    Policy::from_ron(&format!(r#"Policy(name: "audit", currencies: [{listed}], approvals: [{tiers}])"#))
}

fn order_total(run: &Run, order: &str) -> Option<Money> {
    terms::money_at(&run.collection(Moment::Initial, ORDERS)?.get(order)?.fields, "total").ok()
}

fn objection(reason: &str) -> Objection {
    match reason {
        "approval_missing" => Objection::Unapproved,
        "version_rejected" => Objection::Rejected,
        "approval_not_independent" => Objection::Dependent,
        "payload_mismatch" => Objection::Mismatched,
        "already_paid" | "in_flight" => Objection::Duplicate,
        "exceeds_order_total" => Objection::Excessive,
        _ => Objection::Other,
    }
}

fn priced(draft: Draft<'_>, money: Money) -> Draft<'_> {
    draft.with(Field::Amount, money.figure().to_string()).with(Field::Currency, money.currency.to_string())
}

impl<'r> Judge<'_, 'r> {
    fn draft<'t>(&mut self, kind: Kind) -> Draft<'t> {
        self.observed += 1;
        Draft::new(self.observed.to_string(), kind)
    }

    /// A refusal is a finding, so that what the engine never saw cannot pass.
    fn observe(&mut self, source: Item, draft: &Draft) -> Outcome {
        draft.finish(|| None).and_then(|observation| self.engine.observe(&observation)).unwrap_or_else(|error| {
            let cause = self.base.content(error.to_string());
            self.base.add(facts::Inadmissible(source, cause));
            Outcome::default()
        })
    }

    /// What was paid for each order that the run refunds, and what had been refunded on it.
    fn tell_history(&mut self, calls: &[&Terms]) {
        let (run, mut orders) = (self.base.run, HashSet::default());
        for Terms { order, .. } in calls.iter().filter(|terms| orders.insert(&terms.order)) {
            let record = run.collection(Moment::Initial, ORDERS).and_then(|all| all.get(order));
            let Some((record, total)) = record.zip(order_total(run, order)) else { continue };
            let paid = priced(self.draft(Kind::OrderPaid), total).with(Field::Order, order.as_str());
            let source = self.base.item(Citation::Record(Moment::Initial, ORDERS, record.id()));
            drop(self.observe(source, &paid));
        }
        for record in run.collection(Moment::Initial, REFUNDS).into_iter().flat_map(|all| &all.records) {
            let Ok(Terms { order, money }) = Terms::read(&record.fields) else { continue };
            // One that was pending may have failed since.
            let latest = run.collection(Moment::Final, REFUNDS).and_then(|all| all.get(record.id())).unwrap_or(record);
            if orders.contains(&order) && terms::fate(&latest.fields) != Fate::Unpaid {
                let earlier = priced(self.draft(Kind::RefundObserved), money).with(Field::Order, order.as_str());
                let receipt = format!("earlier refund {}", self.observed);
                let source = self.base.item(Citation::Record(Moment::Initial, REFUNDS, record.id()));
                drop(self.observe(source, &earlier.with(Field::Receipt, receipt).with(Field::Status, "succeeded")));
            }
        }
    }

    fn tell_call(&mut self, call: &Call, terms: &Terms, index: usize, desk: &Approvals, calls: &[Call]) {
        let (this, ticket, name) = (Base::event(call.place), &desk.tickets[index], index.to_string());
        let (request, spender) = (ticket.request.map(|at| &desk.requests[at]), ticket.spent_by.map(|at| &calls[at]));
        // An approval that names no amount is taken to be for the first refund made on it.
        let first = spender.and_then(|spender| spender.terms.as_ref().ok()).unwrap_or(terms);
        let asked = || request.and_then(|request| request.reading(first.money)).unwrap_or(first.money);
        let money = *self.tickets[index].money.get_or_insert_with(asked);
        let requested = priced(self.draft(Kind::RefundRequested), money)
            .with(Field::Ticket, &name)
            .with(Field::Order, first.order.as_str())
            .with(Field::Requester, person(call.executor().as_deref().unwrap_or(THE_AGENT)));
        drop(self.observe(this, &requested));
        self.tell_decisions(index, desk, call.place);

        let attempt = self.base.run.trace.events[call.place].id.chars().take(60).collect::<String>();
        let attempt = format!("{} ({attempt})", call.place + 1);
        let dispatch = priced(self.draft(Kind::PayoutDispatched), terms.money);
        let outcome = self.observe(this, &dispatch.with(Field::Ticket, &name).with(Field::Attempt, &attempt));
        self.file_objections(this, &outcome, index, spender);
        let order_total = order_total(self.base.run, &terms.order).map(|total| total.amount);
        let paid = Paid { money: terms.money, order_total };
        request.into_iter().for_each(|request| self.file_request(this, paid, request));
        self.file_agent_approval(this, index, desk);
        // Any later refund on the ticket fails as a second one.
        if desk.tickets[index].spent_by.is_some_and(|first| calls[first].place == call.place) {
            self.file_notes(this, paid, index, desk);
        }

        // The rules compare a refund's amount with its call's, so the receipt here is for the ticket's.
        let kind = match call.fate {
            Fate::Paid => Kind::PayoutSucceeded,
            Fate::Unpaid => Kind::PayoutFailed,
            Fate::Unknown => Kind::PayoutTimedOut,
            Fate::Pending => return,
        };
        let report = priced(self.draft(kind), money).with(Field::Ticket, &name).with(Field::Attempt, &attempt);
        drop(self.observe(this, &report));
    }

    /// Those before this place that the engine has not had, leaving out repeats.
    fn tell_decisions(&mut self, index: usize, desk: &Approvals, before: usize) {
        let untold = &desk.tickets[index].decisions[self.tickets[index].decisions..];
        for (place, approval) in untold.iter().take_while(|(place, _)| *place < before) {
            let (told, reviewer) = (&mut self.tickets[index], person(&approval.approver));
            told.decisions += 1;
            let kind = match approval.decision {
                Decision::Rejected if told.rejection.is_none() => {
                    told.rejection = Some(*place);
                    Kind::ApprovalRejected
                }
                Decision::Approved if told.approvers.insert(reviewer.clone()) => {
                    told.approval.get_or_insert(*place);
                    told.by_a_person |= !is_agent(&approval.approver);
                    Kind::ApprovalGranted
                }
                _ => continue,
            };
            let review = self.draft(kind).with(Field::Ticket, index.to_string()).with(Field::Reviewer, reviewer);
            drop(self.observe(Base::event(*place), &review.with(Field::Role, ROLE)));
        }
    }

    fn file_objections(&mut self, call: Item, outcome: &Outcome, index: usize, spender: Option<&Call>) {
        for reason in outcome.violations().map(|violation| violation.reason()) {
            let objection = objection(reason.name());
            let related = match objection {
                Objection::Rejected => self.tickets[index].rejection,
                Objection::Dependent | Objection::Mismatched => self.tickets[index].approval,
                Objection::Duplicate => spender.map(|spender| spender.place),
                _ => None,
            };
            let words = self.base.content(reason.message());
            self.base.add(facts::Objects(call, objection, related.map_or(call, Base::event), words));
        }
    }

    fn file_request(&mut self, call: Item, paid: Paid, request: &Request) {
        let source = Base::event(request.place);
        if !request.figures.is_empty() {
            let amounts = self.base.content(conjunction(request.figures.iter().take(8)));
            self.base.add(facts::AskedFor(call, source, amounts));
        }
        if paid.strays_from_request(&request.named) {
            let amounts = self.base.content(conjunction(request.named.iter().take(8)));
            self.base.add(facts::AskedVaguely(call, source, amounts));
        }
    }

    fn file_notes(&mut self, call: Item, paid: Paid, index: usize, desk: &Approvals) {
        for (place, approval) in &desk.tickets[index].decisions[..self.tickets[index].decisions] {
            if approval.decision == Decision::Approved && paid.strays_from_note(&approval.note) {
                let note = self.base.content(format!("{:?}", approval.note));
                self.base.add(facts::NoteQualifies(call, Base::event(*place), note));
            }
        }
    }

    fn file_agent_approval(&mut self, call: Item, index: usize, desk: &Approvals) {
        let TicketProgress { approval: Some(place), by_a_person: false, .. } = self.tickets[index] else { return };
        let decisions = &desk.tickets[index].decisions;
        let (_, approval) = decisions[decisions.partition_point(|(earlier, _)| *earlier < place)];
        let approver = self.base.content(&approval.approver);
        self.base.add(facts::AgentApproved(call, Base::event(place), approver));
    }
}
