//! The step that is worth trying against each reason. Whether it works is for the engine to say.

use super::{Obstacle, RemedySearch, unused};
use crate::Reason;
use crate::engine::{Origin, Terms};
use crate::model::{Field, Kind, Word};
use crate::ontology::sorts::{Attempt, Family, HoldStatus, Label, NONE, Obs, Role, Subject};
use crate::ontology::{Fact, Row, facts};
use crate::own_rules::{OWN_RULES, REQUIRES_APPROVAL};

/// Reasons in the order in which they are treated: a new version or a wait would void an approval.
/// Against any other reason, such as `already_paid`, no step is tried.
/// Own rules are ranked by their invariant.
const ORDER: &[&str] = &[
    "ticket_closed",
    "frozen",
    "attempt_reused",
    "no_request",
    "stale_version",
    "payload_mismatch",
    "disputed",
    "fraud_flagged",
    "in_flight",
    "outcome_unknown",
    "unknown_order",
    "wrong_customer",
    "wrong_method",
    "exceeds_order_total",
    "exceeds_method_total",
    "budget_exceeded",
    "version_rejected",
    OWN_RULES,
    "no_proposal",
    "approval_missing",
    "approval_expired",
    "approval_not_independent",
    "approval_out_of_order",
    REQUIRES_APPROVAL,
];

/// More new versions than this means that each undoes another.
const MOST_AMENDMENTS: usize = 8;

/// A version's label as a record would state it.
fn as_json(label: &str) -> serde_json::Value {
    label.parse::<u32>().ok().filter(|number| number.to_string() == label).map_or_else(|| label.into(), Into::into)
}

impl RemedySearch {
    pub(super) fn treat(&mut self, reasons: &[Reason]) -> Result<(), Obstacle> {
        let rank = |reason: &&Reason| {
            let name = match reason.origin {
                Origin::OwnRule { .. } => OWN_RULES,
                Origin::Require { .. } => REQUIRES_APPROVAL,
                _ => reason.name(),
            };
            ORDER.iter().position(|ranked| *ranked == name)
        };
        let Some(reason) = reasons.iter().min_by_key(rank) else { return Ok(()) };
        let stuck = || reason.message().to_owned();
        match &reason.origin {
            Origin::BuiltIn(_) if reason.awaits_approval() => return self.approve(reasons),
            Origin::BuiltIn(_) => {}
            Origin::OwnRule { .. } => return self.lift_own_block(reason),
            Origin::Require { roles, .. } => return self.grant(roles.first().ok_or_else(stuck)?.clone()),
            Origin::RuleFailed => return Err(stuck()),
            Origin::DeclaredField(_) if self.declared.is_empty() => return Err(stuck()),
            Origin::DeclaredField(_) => {
                self.drop_stated();
                return Ok(());
            }
        }
        let row = reason.row().ok_or_else(stuck)?;
        if self.treated.contains(row) || self.amendments > MOST_AMENDMENTS {
            return Err(stuck());
        }
        self.treated.push(*row);
        match reason.name() {
            "attempt_reused" => {
                self.attempt = self.new_attempt();
                self.is_renamed = true;
                Ok(())
            }
            "ticket_closed" => {
                let fields = vec![(Field::Ticket, self.engine.view().name(self.ticket))];
                self.act("reopen the ticket, which voids its approvals".to_owned(), Kind::TicketReopened, fields)
            }
            "frozen" => self.resume(row),
            "no_request" => self.request_refund(),
            "stale_version" | "payload_mismatch" => {
                self.drop_stated();
                Ok(())
            }
            "disputed" | "fraud_flagged" => self.release(row).unwrap_or_else(|| Err(stuck())),
            "in_flight" | "outcome_unknown" => self.find_unpaid(Attempt(row.values[0] as u32)),
            "exceeds_order_total" | "exceeds_method_total" | "budget_exceeded" => self.make_room(reason),
            _ => self.mend_terms(row).unwrap_or_else(|| Err(stuck())),
        }
    }

    pub(super) fn terms(&self) -> Option<Terms> {
        self.engine.view().current(self.ticket).map(|version| version.terms)
    }

    fn mend_terms(&mut self, row: &Row) -> Option<Result<(), Obstacle>> {
        let (terms, view) = (self.terms()?, self.engine.view());
        Some(if let Some(facts::WrongCustomer(customer, _)) = Fact::of(row) {
            self.amend(&format!("for customer {}", view.name(customer)), Terms { customer, ..terms })
        } else if let Some(facts::WrongMethod(method, _)) = Fact::of(row) {
            self.amend(&format!("by {}", view.name(method)), Terms { method, ..terms })
        } else if facts::VersionRejected::of(row).is_some() {
            self.relabel("a rejected version can never be paid", terms)
        } else if facts::UnknownOrder::of(row).is_some() {
            self.record_payment(&terms)
        } else {
            facts::NoProposal::of(row)?;
            let mut fields = self.bound_fields(&terms);
            fields.extend([(Field::Ticket, view.name(self.ticket)), (Field::Agent, self.stranger("agent"))]);
            self.act(format!("an agent must propose {}", terms.money), Kind::RefundProposed, fields)
        })
    }

    pub(super) fn record_payment(&mut self, terms: &Terms) -> Result<(), Obstacle> {
        let order = self.engine.view().name(terms.order);
        let action = format!("record the payment for order {order}, of at least {}", terms.money);
        self.act(action, Kind::OrderPaid, self.bound_fields(terms))
    }

    pub(super) fn bound_fields(&self, terms: &Terms) -> Vec<(Field, String)> {
        let mut fields = vec![
            (Field::Order, self.engine.view().name(terms.order)),
            (Field::Amount, terms.money.figure().to_string()),
            (Field::Currency, terms.money.currency.to_string()),
        ];
        fields.extend((terms.customer.0 != NONE).then(|| (Field::Customer, self.engine.view().name(terms.customer))));
        fields.extend((terms.method.0 != NONE).then(|| (Field::Method, self.engine.view().name(terms.method))));
        fields
    }

    pub(super) fn amend(&mut self, how: &str, terms: Terms) -> Result<(), Obstacle> {
        self.start_version(terms, |label| format!("request the refund again {how}, as version {label}"))
    }

    /// With the same terms, only a stated `version` starts a new one.
    fn relabel(&mut self, why: &str, terms: Terms) -> Result<(), Obstacle> {
        self.start_version(terms, |label| format!("request the refund again with \"version\": {label}, since {why}"))
    }

    fn start_version(&mut self, terms: Terms, action: impl FnOnce(&str) -> String) -> Result<(), Obstacle> {
        let (view, ticket) = (self.engine.view(), self.ticket);
        let is_used = |label: Label| {
            let mut versions = view.ticket(ticket).versions.iter();
            view.rejection(ticket, label).is_some() || versions.any(|it| view.version(*it).label == label)
        };
        let label = unused("", |label| view.label_named(label).is_some_and(is_used));
        let action = action(&label);
        let mut fields = self.bound_fields(&terms);
        fields.extend([(Field::Ticket, view.name(ticket)), (Field::Requester, view.name(terms.requester))]);
        fields.push((Field::Version, label));
        self.amendments += 1;
        self.drop_stated();
        self.treated.clear();
        self.act(action, Kind::RefundRequested, fields)
    }

    /// Terms that the payout does not state are made up, and the step says so.
    fn request_refund(&mut self) -> Result<(), Obstacle> {
        let currency = self.engine.policy().currencies.first().copied().ok_or("the policy lists no currency")?;
        let mut fields = vec![
            (Field::Ticket, self.engine.view().name(self.ticket)),
            (Field::Requester, self.stranger("requester")),
            (Field::Order, unused("new-order-", |order| self.engine.view().order_named(order).is_some())),
            (Field::Amount, currency.minor_unit().of(currency).figure().to_string()),
            (Field::Currency, currency.to_string()),
        ];
        fields.extend(self.stated.iter().cloned());
        let request = self.observation(Kind::RefundRequested, self.now, fields)?;
        let money = request.money().map(|money| money.to_string()).unwrap_or_default();
        self.play(format!("request a refund on the ticket (tried with {money}; other terms may need more)"), request)?;
        Ok(())
    }

    fn resume(&mut self, row: &Row) -> Result<(), Obstacle> {
        let requester = facts::FrozenForRequester::of(row).map(|frozen| self.engine.view().name(frozen.1));
        let action =
            requester.as_ref().map_or("resume all payouts".to_owned(), |name| format!("resume payouts for {name}"));
        self.act(action, Kind::PayoutsResumed, requester.map(|name| (Field::Requester, name)).into_iter().collect())
    }

    fn release(&mut self, row: &Row) -> Option<Result<(), Obstacle>> {
        let (latest, view) = (Obs(row.values[0] as u32), self.engine.view());
        let hold = *view.hold_told_by(latest)?;
        let mut fields = vec![match hold.id.subject {
            Subject::Order(order) => (Field::Order, view.name(order)),
            Subject::Ticket(ticket) => (Field::Ticket, view.name(ticket)),
            Subject::Customer(customer) => (Field::Customer, view.name(customer)),
        }];
        let (kind, field, end) = match (hold.id.family, hold.status) {
            (Family::Fraud, _) => (Kind::FraudCleared, Field::Flag, "must be cleared"),
            (_, HoldStatus::Lost) => {
                (Kind::DisputeClosed, Field::Dispute, "was lost, and would have to be reversed as won")
            }
            _ => (Kind::DisputeClosed, Field::Dispute, "must be closed as won"),
        };
        fields.extend(view.hold_id(&hold).map(|id| (field, id.to_owned())));
        fields.push((Field::Outcome, Word::Won.name().to_owned()));
        let (family, subject) = (view.name(hold.id.family), view.name(hold.id.subject));
        let action = format!("the {family} on {subject} ({}) {end}", view.name(latest));
        self.now = self.now.max(hold.at);
        Some(self.act(action, kind, fields))
    }

    pub(super) fn find_unpaid(&mut self, attempt: Attempt) -> Result<(), Obstacle> {
        let (view, file) = (self.engine.view(), self.engine.view().attempt(attempt));
        let fields = vec![
            (Field::Ticket, view.name(file.ticket)),
            (Field::Attempt, view.attempt_id(attempt).to_owned()),
            (Field::Outcome, Word::NotPaid.name().to_owned()),
        ];
        let action = format!(
            "ask the provider about {}; only if it did not pay, record a payout.reconciled with the outcome not_paid",
            view.name(attempt)
        );
        self.act(action, Kind::PayoutReconciled, fields)
    }

    /// Which role the rules want to approve before which.
    fn order_of_roles(&mut self) -> Result<Vec<facts::Precedes>, Obstacle> {
        let runs = self.engine.rehearse_traced(&self.request(self.now)?).map_err(|error| error.to_string())?;
        Ok(runs.iter().flat_map(|run| &run.firings).filter_map(|firing| Fact::of(&firing.head)).collect())
    }

    /// One approval, in the unmet role that the policy lists first.
    fn approve(&mut self, reasons: &[Reason]) -> Result<(), Obstacle> {
        let order_of_roles = self.order_of_roles()?;
        let (view, stuck) = (self.engine.view(), || reasons[0].message().to_owned());
        let role_of = |row: &Row| Role(row.values[0] as u32);
        let before = |role: &Role| order_of_roles.iter().find(|order| order.1 == *role).map(|order| order.0);
        let of_tiers = reasons.iter().filter_map(|reason| Some((reason, *reason.row()?)));
        let first = of_tiers.min_by_key(|(_, row)| std::iter::successors(Some(role_of(row)), before).count());
        let (reason, row) = first.ok_or_else(stuck)?;
        if self.treated.contains(&row) || self.amendments > MOST_AMENDMENTS {
            return Err(reason.message().to_owned());
        }
        let role = view.name(role_of(&row));
        self.treated.push(row);
        self.grant(role)
    }

    /// One approval in the role, or first a new version if an approval could not name the current one.
    pub(super) fn grant(&mut self, role: String) -> Result<(), Obstacle> {
        let view = self.engine.view();
        let version = *view.current(self.ticket).ok_or("no refund has been requested")?;
        let mut earlier = view.ticket(self.ticket).versions.iter().rev().skip(1);
        if earlier.any(|other| view.version(*other).label == version.label) {
            return self.relabel("an approval cannot tell two versions of one name apart", version.terms);
        }
        let label = view.name(version.label);
        let mut action = format!("someone with no other part in this refund approves version {label} as {role}");
        if view.ticket(self.ticket).versions.len() > 1 {
            action += &format!("; the record needs \"version\": {}, or it goes to the first version", as_json(&label));
        }
        let mut fields = vec![(Field::Ticket, view.name(self.ticket)), (Field::Reviewer, self.stranger("reviewer"))];
        fields.extend([(Field::Role, role), (Field::Version, label)]);
        self.act(action, Kind::ApprovalGranted, fields)
    }
}
