//! Signs that an observation does not do what its sender meant. Each names the cause and the remedy.

use super::state::{Admitted, Approval, Effect, Hold, HoldId, Reported, Review};
use super::view::View;
use crate::model::text::quoted;
use crate::model::{Amount, Span, Time};
use crate::ontology::sorts::{AttemptState, Family, HoldStatus, Obs, Person, Report, Step, Ticket};

/// Clocks differ a little. An approval that is dated this long after its payout has a wrong date.
const CLOCK_SKEW: Span = Span::seconds(3600);

/// Webhooks come out of order, but not by this much.
const LATEST_DELIVERY: Span = Span::seconds(180 * 24 * 3600);

#[derive(Clone, Debug)]
pub(crate) struct Warning {
    /// The observation to mend, which may be an earlier one.
    pub(crate) about: Obs,
    pub(crate) message: String,
}

/// `view` is the engine before the observation takes effect.
#[inline(always)]
pub(super) fn about(view: View, admitted: &Admitted) -> Option<Warning> {
    let message = match &admitted.effect {
        Effect::Granted(review) => unbound(view, review).or_else(|| unknown_role(view, review)),
        Effect::Reduced(review, amount) => unbound(view, review).or_else(|| not_lower(view, review.ticket, *amount)),
        Effect::Rejected(review) => unknown_ticket(view, review.ticket, "rejection"),
        Effect::Revoked { ticket, reviewer } => nothing_to_revoke(view, *ticket, *reviewer),
        Effect::Reopened(ticket) if view.ticket(*ticket).ends().next().is_none() => Some(format!(
            "ticket {} is neither resolved nor rejected, so reopening it has no effect; check the ticket's id",
            view.name(*ticket)
        )),
        Effect::Shadowed(attempt) if !admitted.is_history && !view.state.shadow.is_blocked(*attempt) => Some(format!(
            "{} has no block to overrule, so this has no effect; state it once, after a blocked payout.requested",
            view.name(*attempt)
        )),
        Effect::Reported(reported) => unknown_attempt(view, reported),
        Effect::Hold(id, status) => match view.state.holds.get(id) {
            Some(known) => overruled(view, known, *status, admitted.at),
            None if matches!(status, HoldStatus::Won | HoldStatus::Cleared) => Some(nothing_to_lift(view, id)),
            None => None,
        },
        Effect::Resumed(requester) => nothing_to_resume(view, *requester),
        Effect::Payout { step: Step::Request, .. } => return dated_ahead(view, admitted.ticket?, admitted.at),
        _ => None,
    };
    message.map(|message| Warning { about: view.next_observation(), message })
}

#[inline(never)]
fn unknown_ticket(view: View, ticket: Ticket, what: &str) -> Option<String> {
    view.current(ticket).is_none().then(|| {
        let ticket = view.name(ticket);
        format!("this {what} is for ticket {ticket}, which has no refund request; check the ticket's id")
    })
}

#[inline(never)]
fn unbound(view: View, review: &Review) -> Option<String> {
    if let Some(unknown) = unknown_ticket(view, review.ticket, "approval") {
        return Some(format!("{unknown}, and approve after the request, since an earlier approval has no effect"));
    }
    let bound = view.state.tickets.version_bound_by(review);
    if bound == view.ticket(review.ticket).current() {
        return None;
    }
    let (ticket, current) = (view.name(review.ticket), view.current(review.ticket)?.label);
    let cause = match (review.label, bound) {
        (Some(label), None) => format!("ticket {ticket} has no version {}", view.name(label)),
        (Some(label), Some(_)) if label == current => {
            let remedy = "request the refund again under a new version, and approve that";
            return Some(format!(
                "this approval has no effect: an earlier version of {ticket} has its label; {remedy}"
            ));
        }
        (Some(label), Some(_)) => format!("version {} of {ticket} was replaced", view.name(label)),
        (None, _) => format!("it states no version, so it goes to the first of {ticket}, which was replaced"),
    };
    Some(format!("this approval has no effect: {cause}; approve version {}, which is current", view.name(current)))
}

#[inline(never)]
fn unknown_role(view: View, review: &Review) -> Option<String> {
    let file = view.ticket(review.ticket);
    let reducers = file.reductions().map(|reduction| reduction.role);
    let on_ticket = file.first_rejection().map(|rejection| rejection.role).into_iter().chain(reducers);
    if view.rulebook.roles.iter().copied().chain(on_ticket).any(|role| role == review.role) {
        return None;
    }
    let known: Vec<_> = view.rulebook.roles.iter().map(|role| view.name(*role)).collect();
    let remedy = if known.is_empty() {
        "it asks for no role at all".to_owned()
    } else {
        format!("revoke it, since nobody may approve in two roles, and approve as {}", known.join(" or "))
    };
    Some(format!(
        "this approval meets no requirement: the policy has no role {}; {remedy}",
        quoted(&view.name(review.role))
    ))
}

#[inline(never)]
fn not_lower(view: View, ticket: Ticket, amount: Amount) -> Option<String> {
    let requested = view.current(ticket)?.terms.money;
    (amount >= requested.amount).then(|| {
        let remedy = "state a lower amount, or send approval.granted";
        format!("this reduction has no effect: {amount} is not below the {requested} requested; {remedy}")
    })
}

#[inline(never)]
fn nothing_to_revoke(view: View, ticket: Ticket, reviewer: Person) -> Option<String> {
    view.ticket(ticket).approvals.iter().all(|approval| approval.reviewer != reviewer).then(|| {
        let (reviewer, ticket) = (view.name(reviewer), view.name(ticket));
        format!(
            "this revocation has no effect: {reviewer} gave no approval on {ticket}; check the reviewer and the ticket"
        )
    })
}

#[inline(never)]
fn unknown_attempt(view: View, reported: &Reported) -> Option<String> {
    let file = view.attempt(reported.attempt);
    if !matches!(reported.report, Report::Paid | Report::NotPaid) || file.state != AttemptState::None {
        return None;
    }
    let unsettled =
        [AttemptState::Unknown, AttemptState::Open].map(|state| view.ticket(file.ticket).in_state(state).next());
    let remedy = match unsettled.into_iter().flatten().next() {
        Some(attempt) => format!("{} is the one that awaits an outcome", view.name(attempt)),
        None => "check the ticket and the attempt".to_owned(),
    };
    let attempt = view.name(reported.attempt);
    Some(format!("this reconciliation settles nothing: {attempt} was never allowed, sent or reported; {remedy}"))
}

/// A hold goes by its subject and id as written, so a closing under another id of the order leaves it in force.
#[inline(never)]
fn nothing_to_lift(view: View, id: &HoldId) -> String {
    let (state, mut meant) = (view.state, None);
    let family = view.name(id.family);
    let opening = if id.family == Family::Fraud { HoldStatus::Flagged } else { HoldStatus::Opened };
    state.holds.each_on(id.subject, &state.orders, 1, |hold| {
        if hold.status == opening {
            meant = Some(hold.id);
        }
    });
    let stated = format!("{} with {}", view.name(id.subject), view.name(id.name));
    let remedy = match meant {
        Some(meant) => {
            format!("to lift the one that is there, state {} with {}", view.name(meant.subject), view.name(meant.name))
        }
        None => "state the subject and the id that it was raised with".to_owned(),
    };
    format!("this lifts nothing: no {family} is known on {stated}; {remedy}")
}

/// The greatest `at` has the last word on a hold, so one mistyped year silences all that follows.
#[inline(never)]
fn overruled(view: View, known: &Hold, status: HoldStatus, at: Time) -> Option<String> {
    (known.status != status && known.at > at.plus(LATEST_DELIVERY)).then(|| {
        let (family, subject, last) = (view.name(known.id.family), view.name(known.id.subject), view.name(known.observation));
        format!(
            "this has no effect: {last} is dated {} later, so the {family} on {subject} stays {}; check the `at` of both",
            known.at.since(at),
            view.name(known.status),
        )
    })
}

#[inline(never)]
fn nothing_to_resume(view: View, requester: Option<Person>) -> Option<String> {
    let freezes = &view.state.freezes;
    if freezes.contains_key(&requester) {
        return None;
    }
    let remedy = match freezes.iter().max_by_key(|(_, observation)| **observation) {
        None => "there is no freeze in force".to_owned(),
        Some((None, _)) => "the freeze in force is on all payouts, so state no requester".to_owned(),
        Some((Some(frozen), _)) => format!("the freeze in force is on {}, so state that requester", view.name(*frozen)),
    };
    Some(format!("this lifts nothing: {remedy}"))
}

#[inline]
fn dated_ahead(view: View, ticket: Ticket, now: Time) -> Option<Warning> {
    let ttl = view.policy().approval_ttl?;
    let is_ahead = |approval: &&Approval| approval.at > now.plus(CLOCK_SKEW) && approval.revoked.is_none();
    let Approval { observation, at, .. } = view.ticket(ticket).current_approvals().find(is_ahead)?;
    let message = format!(
        "approval {} is dated {}, which is {} after a payout request on {}, so the expiry of {ttl} does not reach it; \
         check its `at`",
        view.name(*observation),
        at.spoken(),
        at.since(now),
        view.name(ticket),
    );
    Some(Warning { about: *observation, message })
}
