//! `POST /v1/tickets/{id}/reviews`: a reviewer's answer, recorded only if it still fits what they saw.

use axum::Json;
use axum::body::Body;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::desk::{Books, Desk};
use super::pages::ticket_named;
use crate::gate::http::{Id, body, observations};
use crate::gate::refusal::Refusal;
use crate::model::text::{folded, quoted};
use crate::model::{Amount, Kind, Money};
use crate::studio::{Answer, Reviewer, Row, Studio, names_in};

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
    for _ in 0..TRIES {
        let (name, seen, less, who) =
            (id.clone(), version.clone().unwrap_or_default(), amount.clone(), reviewer.clone());
        let check = move |studio: Studio| {
            let ticket = ticket_named(studio, &name)?;
            let role = studio.role_for(sent.action, ticket, &seen, &who).map_err(Refusal::conflict)?;
            if let Some((less, asked)) = less.zip(studio.engine.view().current(ticket)) {
                check_is_less(&less, asked.terms.money)
                    .map_err(|it| Refusal::bad_input(format_args!("field `amount`: {it}")))?;
            }
            Ok::<_, Refusal>((ticket, role, studio.index.last_step(ticket), studio.who_approved(ticket)))
        };
        let (ticket, role, last_step, approved_by) = desk.look(check).await??;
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
        let observation = json!({"id": observation_id, "kind": kind.name(), "payload": payload});
        let mut submission = observations::permitted(&observation.to_string(), desk.token.as_deref())?;
        submission.follows = last_step;
        match gate.queue.write(submission, desk.token.as_ref().map(|token| token.hash)).await {
            Err(refusal) if refusal.is_conflict() => continue,
            written => drop(written?),
        }
        let row = desk.look(move |studio| studio.row(ticket)).await?;
        let (message, version) = (told(kind, &row, &approved_by), row.request.as_ref().map(|request| &request.version));
        return Ok(Json(
            json!({"ticket": id, "observation": observation_id, "version": version, "status": row.status, "message": message}),
        ));
    }
    Err(Refusal::conflict("The ticket keeps changing. Look at it again."))
}

/// The rules would take any other reduction, and give it no effect.
fn check_is_less(written: &str, asked: Money) -> Result<(), String> {
    let less = Money::new(Amount::parse(written)?, asked.currency)?;
    if less.amount < asked.amount { Ok(()) } else { Err(format!("must be less than the {asked} that was asked for")) }
}

/// Who answers, with only the role that was asked for, if one was.
fn reviewer(desk: &Desk, sent: &Sent, kind: Kind) -> Result<Reviewer, Refusal> {
    let (name, role) = (sent.reviewer.as_deref().map(folded), sent.role.as_deref().map(folded));
    let Some(token) = &desk.token else {
        let is_given = name.is_some() && (role.is_some() || kind == Kind::ApprovalRevoked);
        let reviewer = Reviewer { name, roles: Vec::from_iter(role), has_every_role: false };
        return is_given
            .then_some(reviewer)
            .ok_or_else(|| Refusal::bad_input("with no token, state the `reviewer` and the `role`"));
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

fn told(kind: Kind, row: &Row, approved_by: &str) -> String {
    let money = row.request.as_ref().map(|it| format!("{} {}", it.amount, it.currency)).unwrap_or_default();
    let done = match kind {
        Kind::ApprovalRejected if approved_by.is_empty() => return format!("Rejected {}.", row.ticket),
        Kind::ApprovalRejected => return format!("Rejected {}.{approved_by} Your rejection stops it.", row.ticket),
        Kind::ApprovalRevoked => format!("Took back your approval of {}.", row.ticket),
        _ => format!("Approved {} for {money}.", row.ticket),
    };
    match (row.status, names_in("awaits", &row.tags).collect::<Vec<_>>().join(" or ")) {
        ("payable", _) => format!("{done} It can be paid now."),
        ("awaiting_approval", roles) => format!("{done} It now waits for the role {roles}."),
        _ => done,
    }
}
