//! What a reviewer needs to know of a ticket.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Studio;
use super::fields::Fields;
use super::logged::Logged;
use super::row::Row;
use super::titles::title;
use crate::engine::{Approval, Version};
use crate::ontology::sorts::{AttemptState, NONE, Obs, Ticket};
use crate::{Reason, TicketReport};

/// How many of an order's and of a customer's other refunds are shown.
const EARLIER: usize = 10;
/// The fields are compared across a ticket's first request and this many of its latest.
const REQUESTS: usize = 8;

/// Who is looking. Names and roles have their case folded.
#[derive(Clone, Default)]
pub(crate) struct Reviewer {
    pub(crate) name: Option<String>,
    /// A reader with no role is shown all that waits.
    pub(crate) roles: Vec<String>,
    /// On a gate that asks for no token.
    pub(crate) has_every_role: bool,
}

/// Which of a reviewer's lists.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Inbox {
    #[default]
    Waiting,
    Approved,
}

#[derive(Serialize)]
pub(crate) struct Review {
    #[serde(flatten)]
    pub(crate) row: Row,
    pub(super) awaits: Vec<String>,
    /// The roles in which this person can approve now.
    pub(super) roles: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) obstacle: Option<String>,
    can_take_back: bool,
    /// A person may reject even after an approval, or out of their turn.
    can_reject: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reduction: Option<Reduction>,
    pub(super) why: Vec<String>,
    pub(super) reasons: Vec<Reason>,
    pub(super) approvals: Vec<Given>,
    order_paid: BTreeMap<String, String>,
    earlier: Earlier,
    #[serde(flatten)]
    pub(crate) fields: Fields,
    /// The observations that [`Review::read_fields`] needs, newest first.
    #[serde(skip)]
    pub(crate) requests: Vec<Obs>,
}

/// How the current version came to be for less than was asked for.
#[derive(Serialize)]
struct Reduction {
    asked: String,
    reviewer: String,
    role: String,
}

#[derive(Serialize)]
pub(super) struct Given {
    pub(super) reviewer: String,
    pub(super) role: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    at: String,
    pub(super) state: ApprovalState,
    reduced: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ApprovalState {
    Given,
    Expired,
    TakenBack,
    /// It is for another version, or was given before the ticket was reopened.
    OtherVersion,
}

#[derive(Default, Serialize)]
struct Earlier {
    order: Vec<Row>,
    customer: Vec<Row>,
    more: bool,
}

impl Reviewer {
    pub(super) fn has(&self, role: &str) -> bool {
        self.has_every_role || self.roles.iter().any(|own| own == role)
    }

    pub(super) fn is_awaited_by(&self, tag: &str) -> bool {
        tag.strip_prefix("awaits:").is_some_and(|role| self.roles.is_empty() || self.has(role))
    }
}

impl Review {
    /// Its own, and those of the other refunds.
    pub(super) fn rows_mut(&mut self) -> impl Iterator<Item = &mut Row> {
        self.earlier.order.iter_mut().chain(&mut self.earlier.customer).chain([&mut self.row])
    }

    /// `logged` is in the order of the log.
    pub(crate) fn read_fields(mut self, logged: &[Logged]) -> Self {
        self.fields = Fields::of(self.requests.iter().filter_map(|place| Logged::find(logged, *place)));
        self
    }
}

impl Studio<'_> {
    pub(crate) fn review(self, ticket: Ticket, reviewer: &Reviewer) -> Review {
        self.review_with(ticket, &self.engine.ticket_report(ticket, self.now), reviewer)
    }

    pub(super) fn review_with(self, ticket: Ticket, report: &TicketReport, reviewer: &Reviewer) -> Review {
        let (view, awaits) = (self.engine.view(), self.engine.awaited_roles(ticket, report));
        let own: Vec<_> = awaits.iter().filter(|role| reviewer.has(role)).cloned().collect();
        let obstacle = |role: &String| self.obstacle(ticket, reviewer, role, report.reasons());
        let roles: Vec<_> = own.iter().filter(|role| obstacle(role).is_none()).cloned().collect();
        let totals = view.current(ticket).into_iter().flat_map(|version| view.totals_of(version.terms.order));
        let totals = totals.map(|(currency, total)| (currency.to_string(), currency.figure(total).to_string()));
        let is_open = view.current(ticket).is_some_and(|version| view.rejection(ticket, version.label).is_none())
            && ["awaiting_approval", "payable", "blocked"].contains(&report.status());
        Review {
            row: self.row_with(ticket, report),
            obstacle: own.first().filter(|_| roles.is_empty()).and_then(obstacle),
            roles,
            awaits,
            can_take_back: self.is_in(Inbox::Approved, ticket, reviewer),
            can_reject: is_open && !reviewer.roles.is_empty() && self.concerns(ticket, reviewer, report.reasons()),
            reduction: self.reduction(ticket),
            why: report.reasons().iter().map(|reason| self.why(reason, report)).collect(),
            reasons: report.reasons().to_vec(),
            approvals: view.ticket(ticket).approvals.iter().map(|approval| self.given(ticket, approval)).collect(),
            order_paid: totals.collect(),
            earlier: self.earlier(ticket),
            fields: Fields::default(),
            requests: self.requests(ticket),
        }
    }

    /// The first request and the current version's are always there, so that repeats cannot hide a change.
    fn requests(self, ticket: Ticket) -> Vec<Obs> {
        let ends = [self.requested_versions(ticket).next(), self.requested_versions(ticket).next_back()];
        let mut places: Vec<_> = self.index.requests.of(ticket.0).take(REQUESTS).map(Obs).collect();
        places.extend(ends.into_iter().flatten().map(|version| version.started));
        places.sort_unstable_by(|one, other| other.cmp(one));
        places.dedup();
        places
    }

    /// The versions that a request started, and not a reviewer's reduction.
    pub(super) fn requested_versions(self, ticket: Ticket) -> impl DoubleEndedIterator<Item = Version> {
        let view = self.engine.view();
        let is_reduced = move |place| view.ticket(ticket).reductions().any(|it| it.observation == place);
        view.versions(ticket).filter(move |version| !is_reduced(version.started)).copied()
    }

    fn reduction(self, ticket: Ticket) -> Option<Reduction> {
        let (view, file) = (self.engine.view(), self.engine.view().ticket(ticket));
        let last = file.reductions().find(|reduction| reduction.version == file.current())?;
        let asked = self.requested_versions(ticket).next_back()?.terms.money.figure().to_string();
        Some(Reduction { asked, reviewer: view.name(last.reviewer), role: view.name(last.role) })
    }

    /// The engine's own sentences about approvals do not say which part of the policy asks for them.
    fn why(self, reason: &Reason, report: &TicketReport) -> String {
        let (role, tiers) = (reason.roles_needed().concat(), self.engine.policy().tiers.iter());
        let reached =
            tiers.filter(|tier| report.money.is_some_and(|it| it.currency == tier.currency && it.amount > tier.over));
        let tier = reached.filter(|tier| tier.roles.contains(&role)).min_by_key(|tier| tier.over);
        match (reason.name(), tier) {
            ("approval_missing", Some(tier)) => {
                format!("A refund over {} needs an approval by the role {role}.", tier.over.of(tier.currency))
            }
            ("approval_missing", None) => {
                format!("An earlier request was rejected or reduced, so it needs an approval by the role {role}.")
            }
            ("approval_expired", _) => format!("The approval by the role {role} has expired, and must be given again."),
            ("approval_out_of_order", _) => {
                format!(
                    "The role {role} approved this amount ahead of its turn, and must approve it again when that comes."
                )
            }
            (name, _) => format!("{}: {}.", title(name), reason.message()),
        }
    }

    pub(super) fn given(self, ticket: Ticket, approval: &Approval) -> Given {
        let view = self.engine.view();
        Given {
            reviewer: view.name(approval.reviewer),
            role: view.name(approval.role),
            version: approval.version.map(|version| view.name(view.version(version).label)),
            at: approval.at.to_string(),
            state: self.state_of(ticket, approval),
            reduced: approval.reduces,
        }
    }

    /// For people to read. Whether it counts is for the rules to say.
    pub(super) fn state_of(self, ticket: Ticket, approval: &Approval) -> ApprovalState {
        let (view, file) = (self.engine.view(), self.engine.view().ticket(ticket));
        let has_lapsed = view.policy().approval_ttl.is_some_and(|ttl| self.now >= approval.at.plus(ttl));
        if approval.revoked.is_some() {
            ApprovalState::TakenBack
        } else if approval.version.is_none()
            || approval.version != file.current()
            || file.reopened() > Some(approval.observation)
        {
            ApprovalState::OtherVersion
        } else if has_lapsed && !self.has_moved_money(ticket) {
            ApprovalState::Expired
        } else {
            ApprovalState::Given
        }
    }

    pub(super) fn has_moved_money(self, ticket: Ticket) -> bool {
        let file = self.engine.view().ticket(ticket);
        [AttemptState::Open, AttemptState::Unknown, AttemptState::Paid]
            .iter()
            .any(|state| file.in_state(*state).next().is_some())
    }

    fn earlier(self, ticket: Ticket) -> Earlier {
        let Some(terms) = self.engine.view().current(ticket).map(|version| version.terms) else {
            return Earlier::default();
        };
        let (index, mut more) = (self.index, false);
        let mut rows = |tickets: &mut dyn Iterator<Item = u32>| {
            let mut others: Vec<_> = tickets.filter(|other| *other != ticket.0).take(4 * EARLIER).collect();
            others.sort_unstable_by(|one, other| other.cmp(one));
            others.dedup();
            more |= others.len() > EARLIER;
            others.into_iter().take(EARLIER).map(|other| self.row(Ticket(other))).collect()
        };
        let order = rows(&mut index.ids_of(terms.order).into_iter().flat_map(|id| index.order_tickets.of(id.0)));
        let named = (terms.customer.0 != NONE).then(|| index.customer_tickets.of(terms.customer.0 + 1));
        let customer = rows(&mut named.into_iter().flatten());
        Earlier { order, customer, more }
    }
}
