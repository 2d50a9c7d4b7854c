//! `POST /v1/tickets/{id}/reviews`: a reviewer's answer, recorded only if it still fits what they saw.

use axum::Json;
use axum::body::Body;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::desk::{Books, Desk, Read};
use super::pages::{from_excerpts, ticket_named, with_fields};
use crate::Observation;
use crate::gate::http::{Id, body, observations};
use crate::gate::refusal::Refusal;
use crate::model::text::{folded, quoted};
use crate::model::{Amount, Kind, Money};
use crate::ontology::sorts::Ticket;
use crate::studio::excerpt::{Excerpt, Subject, WIDTHS};
use crate::studio::{Answer, Outlook, Review, Reviewer, Studio};

/// The answer is checked again this many times if the ticket changes just before it is written.
const TRIES: usize = 3;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sent {
    action: Answer,
    version: Option<Box<RawValue>>,
    role: Option<String>,
    amount: Option<Box<RawValue>>,
    note: Option<String>,
    reviewer: Option<String>,
    fields_digest: Option<String>,
    #[serde(default)]
    dry_run: bool,
}

/// A string's text, or a number as it was written.
fn text(value: &RawValue) -> String {
    serde_json::from_str(value.get()).map_or_else(|_| value.get().to_owned(), |text: String| text.trim().to_owned())
}

pub(super) async fn record(desk: Desk, Id(id): Id, body: Body) -> Result<Json<Value>, Refusal> {
    let Books::Gate(gate, _) = &desk.books else {
        return Err(Refusal::forbidden("these logs are only shown, and cannot be changed"));
    };
    let sent: Sent = serde_json::from_str(&body::text(body).await?)
        .map_err(|it| Refusal::bad_input(format_args!("not a review: {it}")))?;
    let (version, amount) = (sent.version.as_deref().map(text), sent.amount.as_deref().map(text));
    let kind = match (sent.action, &amount) {
        (Answer::Approve, None) => Kind::ApprovalGranted,
        (Answer::Approve, Some(_)) => Kind::ApprovalReduced,
        (Answer::Reject, None) => Kind::ApprovalRejected,
        (Answer::Revoke, None) => Kind::ApprovalRevoked,
        _ => return Err(Refusal::bad_input("field `amount`: only an approval can be for less")),
    };
    if version.is_none() && kind != Kind::ApprovalRevoked {
        return Err(Refusal::bad_input("field `version`: is missing; state the one that was reviewed"));
    }
    let reviewer = reviewer(&desk, &sent, kind)?;
    let may_read = desk.check_may_read().is_ok();
    for _ in 0..TRIES {
        let (name, seen, less, who) =
            (id.clone(), version.clone().unwrap_or_default(), amount.clone(), reviewer.clone());
        let check = move |studio: Studio| {
            let ticket = ticket_named(studio, &name)?;
            let review = studio.review(ticket, &who);
            let role =
                studio.role_for(sent.action, (ticket, &review), &seen, (&who, may_read)).map_err(Refusal::conflict)?;
            if let Some((less, asked)) = less.zip(studio.engine.view().current(ticket)) {
                check_is_less(&less, asked.terms.money)
                    .map_err(|it| Refusal::bad_input(format_args!("field `amount`: {it}")))?;
            }
            let seen = (review, studio.who_approved(ticket), studio.now);
            Ok::<_, Refusal>((ticket, role, studio.index.last_step(ticket), seen))
        };
        let (ticket, role, last_step, (review, approved_by, now)) = desk.look(check).await??;
        let review = with_fields(&desk, review).await?;
        check_fields_were_seen(&sent, &review)?;
        let is_review = kind != Kind::ApprovalRevoked;
        let (role, label) = (Some(role).filter(|_| is_review), version.clone().filter(|_| is_review));
        let fields = [
            ("ticket", &Some(id.clone())),
            ("reviewer", &reviewer.name),
            ("role", &role),
            ("version", &label),
            ("amount", &amount),
            ("note", &sent.note),
        ];
        let payload: Value = fields.into_iter().filter_map(|(name, text)| Some((name, text.clone()?))).collect();
        let observation_id = format!("review:{:016x}", fastrand::u64(..));
        let mut observation = json!({"id": observation_id, "kind": kind.name(), "payload": payload});
        let mut submission = observations::permitted(&observation.to_string(), desk.token.as_deref())?;
        if sent.dry_run {
            observation["at"] = now.to_string().into();
            let timed = observations::permitted(&observation.to_string(), desk.token.as_deref())?;
            let outlook = foresee(&desk, ticket, timed.observation).await?;
            let (status, message) = (outlook.status, outlook.told(sent.action, false));
            return Ok(Json(json!({"ticket": id, "dry_run": true, "status": status, "message": message})));
        }
        submission.follows = last_step;
        match gate.queue.write(submission, desk.token.as_ref().map(|token| token.hash)).await {
            Err(refusal) if refusal.is_conflict() => continue,
            written => drop(written?),
        }
        let after = move |studio: Studio| {
            let report = studio.engine.ticket_report(ticket, studio.now);
            (studio.row(ticket), Outlook::of(studio.engine, ticket, &report))
        };
        let (row, outlook) = desk.look(after).await?;
        let (message, version) = (told(&sent, &review, &outlook, &approved_by), row.request.map(|it| it.version));
        return Ok(Json(
            json!({"ticket": id, "observation": observation_id, "version": version, "status": row.status, "message": message}),
        ));
    }
    Err(Refusal::conflict("The ticket keeps changing. Look at it again."))
}

/// Once a refund has its approvals, an agent must not be able to fend off a rejection by sending other fields.
fn check_fields_were_seen(sent: &Sent, review: &Review) -> Result<(), Refusal> {
    let must_stand =
        sent.action == Answer::Revoke || sent.action == Answer::Reject && review.row.status != "awaiting_approval";
    if must_stand || sent.fields_digest.as_ref().is_none_or(|seen| *seen == review.fields.digest) {
        return Ok(());
    }
    Err(Refusal::conflict("The request was sent again with other fields since you saw it. Look at it again."))
}

/// Tries the answer on an engine of its own.
async fn foresee(desk: &Desk, ticket: Ticket, answer: Observation) -> Result<Outlook, Refusal> {
    let foresee = move |excerpt: Excerpt, read: Read, fresh| excerpt.foresee(fresh, &read.logged, &answer);
    let cause = "what would follow rests on too much of the log to try it here";
    from_excerpts(desk, Subject::Status(ticket), &WIDTHS[..2], foresee)
        .await?
        .ok_or_else(|| Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, cause))
}

/// The rules would accept a reduction that is not for less, and silently give it no effect.
fn check_is_less(written: &str, asked: Money) -> Result<(), String> {
    let less = Money::new(Amount::parse(written)?, asked.currency)?;
    if less.amount < asked.amount { Ok(()) } else { Err(format!("must be less than {asked}")) }
}

/// Who answers, with only the role that was asked for, if one was.
fn reviewer(desk: &Desk, sent: &Sent, kind: Kind) -> Result<Reviewer, Refusal> {
    let (name, role) = (sent.reviewer.as_deref().map(folded), sent.role.as_deref().map(folded));
    let Some(token) = &desk.token else {
        let is_given = name.is_some() && (role.is_some() || kind == Kind::ApprovalRevoked);
        let reviewer = Reviewer { name, roles: Vec::from_iter(role), has_every_role: false };
        return is_given.then_some(reviewer).ok_or_else(|| {
            Refusal::bad_input("with no token, give --reviewer and --role, or `reviewer` and `role` in the body")
        });
    };
    let refuse = |cause: String| Refusal::forbidden(format_args!("token {} {cause}", quoted(&token.name)));
    if !token.scope.has_kind(kind.name()) {
        return Err(refuse(format!("may not state {}", kind.name())));
    }
    let scope = token.scope.acting_for(name.as_deref()).map_err(refuse)?;
    let roles = match role {
        Some(role) if !scope.all_roles().contains(&role) => {
            return Err(refuse(format!("does not have the role {}", quoted(&role))));
        }
        Some(role) => vec![role],
        None => scope.all_roles(),
    };
    Ok(Reviewer { name: scope.reviewer, roles, has_every_role: false })
}

fn told(sent: &Sent, review: &Review, outlook: &Outlook, approved_by: &str) -> String {
    let (ticket, next) = (&review.row.ticket, outlook.told(sent.action, true));
    match sent.action {
        Answer::Reject if approved_by.is_empty() => format!("Rejected {ticket}."),
        Answer::Reject => format!("Rejected {ticket}.{approved_by} Your rejection stops it."),
        Answer::Revoke => format!("Took back your approval of {ticket}. {next}"),
        Answer::Approve => {
            let money = outlook.money.map(|money| money.to_string()).unwrap_or_default();
            // With no digest, nothing shows that the reviewer saw the latest fields.
            let unseen = review.fields.changed.iter().filter(|_| sent.fields_digest.is_none());
            let names = unseen.map(|(name, _)| quoted(name)).collect::<Vec<_>>().join(", ");
            let caution = if names.is_empty() { names } else { format!(" Check what the requester changed: {names}.") };
            format!("Approved {ticket} for {money}. {next}{caution}")
        }
    }
}
