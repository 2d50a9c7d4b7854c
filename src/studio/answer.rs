//! Whether a person may approve, reject or take back an approval on a ticket, and why not.

use serde::Deserialize;

use super::Studio;
use super::review::{ApprovalState, Inbox, Review, Reviewer};
use crate::Reason;
use crate::engine::Approval;
use crate::model::text::quoted;
use crate::ontology::sorts::{Person, Ticket};
use crate::own_rules::HeadKind;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Answer {
    Approve,
    Reject,
    Revoke,
}

impl Studio<'_> {
    /// This person's approvals of the ticket that are in one of these states.
    fn approvals_by(self, ticket: Ticket, reviewer: &Reviewer, states: &[ApprovalState]) -> Vec<Approval> {
        let view = self.engine.view();
        let is_theirs =
            |it: &&Approval| reviewer.name.as_deref().and_then(|name| view.person_named(name)) == Some(it.reviewer);
        let own = view.ticket(ticket).approvals.iter().filter(is_theirs);
        own.filter(|approval| states.contains(&self.state_of(ticket, approval))).copied().collect()
    }

    /// Whether the ticket belongs in the list, given that its tags fit.
    pub(super) fn is_in(self, inbox: Inbox, ticket: Ticket, reviewer: &Reviewer) -> bool {
        let has_approved = !self.approvals_by(ticket, reviewer, &[ApprovalState::Given]).is_empty();
        match inbox {
            Inbox::Approved => has_approved && !self.has_moved_money(ticket),
            Inbox::Waiting if !has_approved => true,
            Inbox::Waiting => !self.review(ticket, reviewer).roles.is_empty(),
        }
    }

    /// Why an approval by this person would not count, or would add nothing.
    pub(super) fn obstacle(
        self,
        ticket: Ticket,
        reviewer: &Reviewer,
        role: &str,
        reasons: &[Reason],
    ) -> Option<String> {
        let (view, file) = (self.engine.view(), self.engine.view().ticket(ticket));
        let label = view.current(ticket)?.label;
        if view.versions(ticket).rev().skip(1).any(|earlier| earlier.label == label) {
            let label = quoted(&view.name(label));
            return Some(format!(
                "The request has changed but is still called version {label}. It must be asked for again under a new version."
            ));
        }
        let person = view.person_named(reviewer.name.as_deref()?)?;
        let mut askers = file.requesters.iter().map(|(it, _)| *it).chain(file.proposals().iter().map(|it| it.agent));
        if askers.any(|asker| asker == person) {
            return Some("You asked for this refund, so someone else must approve it.".to_owned());
        }
        let standing = self.approvals_by(ticket, reviewer, &[ApprovalState::Given, ApprovalState::Expired]);
        if let Some(other) = standing.iter().map(|it| view.name(it.role)).find(|other| other != role) {
            return Some(format!("You have approved this as {other}, so someone else must approve it as {role}."));
        }
        // An approval that was given ahead of its turn must be given again.
        let is_too_early = reasons.iter().any(|reason| reason.name() == "approval_out_of_order");
        let is_live = standing.iter().any(|approval| self.state_of(ticket, approval) == ApprovalState::Given);
        (is_live && !is_too_early).then(|| "You have approved this already.".to_owned())
    }

    /// Whether the ticket waits for one of this person's roles, or was reviewed in one. `reasons` are its report's.
    pub(crate) fn concerns(self, ticket: Ticket, reviewer: &Reviewer, reasons: &[Reason]) -> bool {
        let (view, file) = (self.engine.view(), self.engine.view().ticket(ticket));
        let reviewed = file.approvals.iter().map(|it| it.role).chain(file.first_rejection().map(|it| it.role));
        let needed = reasons.iter().flat_map(Reason::roles_needed);
        let person = reviewer.name.as_deref().and_then(|name| view.person_named(name));
        let reviewed: Vec<_> = reviewed.map(|role| view.name(role)).collect();
        // Where either of two roles may approve, the one that came second must still be able to reject.
        let heads = view.policy().rules.iter().flat_map(|rules| rules.heads());
        let peers = heads.flat_map(|head| match &head.kind {
            HeadKind::Require { roles, .. } if roles.iter().any(|role| reviewed.contains(role)) => &roles[..],
            _ => &[],
        });
        reviewed.iter().chain(peers).chain(needed).any(|role| reviewer.has(role))
            || self.index.rejecters.of(ticket.0).any(|rejecter| person.is_some_and(|person| person.0 == rejecter))
    }

    /// The role in which to record the answer, or why the answer no longer fits the version that was seen.
    pub(crate) fn role_for(
        self,
        answer: Answer,
        (ticket, review): (Ticket, &Review),
        seen: &str,
        (reviewer, may_read): (&Reviewer, bool),
    ) -> Result<String, String> {
        let view = self.engine.view();
        let states = [ApprovalState::Given, ApprovalState::Expired, ApprovalState::OtherVersion];
        let own = self.approvals_by(ticket, reviewer, &states).pop();
        // This comes first: the later refusals reveal the ticket's details, and a rejection would give access to its page.
        if !may_read && own.is_none() && !self.concerns(ticket, reviewer, &review.reasons) {
            let has_changed =
                answer != Answer::Revoke && review.row.request.as_ref().is_some_and(|it| it.version != seen);
            let change = if has_changed { "The request has changed since you saw it. " } else { "" };
            return Err(format!("{change}It does not wait for an approval in your role."));
        }
        let (Some(version), Some(request)) = (view.current(ticket), &review.row.request) else {
            return Err("No refund has been requested on this ticket.".to_owned());
        };
        if self.has_moved_money(ticket) {
            return Err(format!(
                "It is too late: the payout has been made or is on its way.{}",
                self.who_approved(ticket)
            ));
        }
        if answer == Answer::Revoke {
            // Whatever has changed, an approval that its giver regrets must not stay.
            return own
                .map(|it| view.name(it.role))
                .ok_or_else(|| "You have no approval here to take back.".to_owned());
        }
        if request.version != seen {
            let (money, order) = (version.terms.money, &request.order);
            return Err(format!(
                "The request has changed since you saw it. It is now version {}, for {money} of order {order}.{}",
                request.version,
                self.who_approved(ticket)
            ));
        }
        if let Some(rejection) = view.rejection(ticket, version.label) {
            let rejecter = self.index.rejecters.of(ticket.0).next().map(Person);
            let rejecter = rejecter.map(|person| view.name(person)).unwrap_or_default();
            return Err(format!("It has already been rejected, by {rejecter} as {}.", view.name(rejection.role)));
        }
        // A rejection stands even after a colleague's approval: to lose one could let a refund through.
        let awaited = review.awaits.iter().find(|role| reviewer.has(role));
        let role = if answer == Answer::Reject { awaited.or(reviewer.roles.first()) } else { review.roles.first() };
        role.cloned().ok_or_else(|| match (&review.obstacle, review.awaits.as_slice()) {
            (Some(obstacle), _) => obstacle.clone(),
            (_, []) => {
                // A missing approval is not what stops it, and to name one here would contradict the sentence.
                let others = review.why.iter().zip(&review.reasons).filter(|(_, reason)| !reason.awaits_approval());
                let why: String = others.map(|(why, _)| format!(" {why}")).collect();
                format!("It does not wait for an approval now.{}{why}", self.who_approved(ticket))
            }
            (_, awaits) => format!(
                "It is not your turn: it waits for the role {}.{}",
                awaits.join(" or "),
                self.who_approved(ticket)
            ),
        })
    }

    /// A sentence for each approval that stands, each after a space.
    pub(crate) fn who_approved(self, ticket: Ticket) -> String {
        let given = self.engine.view().ticket(ticket).approvals.iter().map(|approval| self.given(ticket, approval));
        let given = given.filter(|given| given.state == ApprovalState::Given);
        given.map(|given| format!(" It has already been approved by {} as {}.", given.reviewer, given.role)).collect()
    }
}
