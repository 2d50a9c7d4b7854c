//! `POST /v1/observations`, its form for batches, and `POST /v1/checks`.

use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::{FromRequestParts, State};
use axum::http::{Method, Request, StatusCode};
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use serde_json::Value;
use serde_json::value::RawValue;

use super::access::Caller;
use super::lobby::Visitor;
use super::{Gate, JSON, Shared, body, typed};
use crate::gate::answer::{Answer, Answers};
use crate::gate::limits;
use crate::gate::refusal::Refusal;
use crate::gate::submission::Submission;
use crate::gate::tokens::Token;
use crate::model::text::quoted;
use crate::model::{Draft, Kind, Scalar, json};

pub(super) async fn record(
    State(gate): Gate,
    Extension(visitor): Extension<Visitor>,
    Caller(token): Caller,
    body: Body,
) -> Result<Response, Refusal> {
    record_from(&gate, &visitor, token, body).await
}

pub(super) fn is_to_record<B>(request: &Request<B>) -> bool {
    request.method() == Method::POST && request.uri().path() == "/v1/observations"
}

/// As [`record`]. Nearly every request is one of these, and the router would add a good part to its cost.
pub(super) async fn record_unrouted(
    gate: &Arc<Shared>,
    visitor: &Visitor,
    request: Request<Incoming>,
) -> Result<Response, Refusal> {
    let (mut head, body) = request.into_parts();
    let Caller(token) = Caller::from_request_parts(&mut head, gate).await?;
    token.iter().for_each(|_| visitor.leave_lobby());
    record_from(gate, visitor, token, Body::new(body)).await
}

async fn record_from(
    gate: &Shared,
    visitor: &Visitor,
    token: Option<Arc<Token>>,
    body: Body,
) -> Result<Response, Refusal> {
    let submission = read(gate, visitor, token.as_deref(), body, permitted).await?;
    let answer = gate.queue.write(submission, token.map(|token| token.hash)).await?;
    Ok(typed(JSON, written(&answer) + "\n"))
}

pub(super) async fn record_all(
    State(gate): Gate,
    Extension(visitor): Extension<Visitor>,
    Caller(token): Caller,
    body: Body,
) -> Result<Response, Refusal> {
    let submissions = read(&gate, &visitor, token.as_deref(), body, all_permitted).await?;
    let Answers { taken, refusal } = gate.queue.write_all(submissions, token.map(|token| token.hash)).await?;
    let results = taken.iter().map(written).collect::<Vec<_>>().join(",");
    let Some(Refusal { status, cause }) = refusal else {
        return Ok(typed(JSON, format!("{{\"results\":[{results}]}}\n")));
    };
    let error = json::string(&format!("observation {}: {cause}; only those before it were stored", taken.len() + 1));
    Ok((status, typed(JSON, format!("{{\"error\":{error},\"proceed\":false,\"results\":[{results}]}}\n")))
        .into_response())
}

pub(super) async fn check(
    State(gate): Gate,
    Extension(visitor): Extension<Visitor>,
    Caller(token): Caller,
    body: Body,
) -> Result<Response, Refusal> {
    let submission = read(&gate, &visitor, token.as_deref(), body, permitted_with_any_id).await?;
    let answer = gate.queue.check(submission, token.map(|token| token.hash)).await?;
    Ok(typed(JSON, written(&answer) + "\n"))
}

async fn read<T>(
    gate: &Shared,
    visitor: &Visitor,
    token: Option<&Token>,
    body: Body,
    parse: fn(&str, Option<&Token>) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let text = body::text(body).await?;
    visitor.leave_lobby();
    match (parse(text.trim_start_matches('\u{feff}'), token), token) {
        // A caller whose token has just been revoked is told that, and not what else was wrong.
        (Err(refusal), Some(token)) => gate.live_token(token.hash).await.and(Err(refusal)),
        (parsed, _) => parsed,
    }
}

/// From a JSON array, or from JSON Lines.
fn all_permitted(text: &str, token: Option<&Token>) -> Result<Vec<Submission>, Refusal> {
    let items: Result<Vec<&RawValue>, _> = match text.trim_start().starts_with('[') {
        true => serde_json::from_str(text),
        false => serde_json::Deserializer::from_str(text).into_iter().collect(),
    };
    let items = items.map_err(|cause| Refusal::bad_input(format_args!("not a JSON array or JSON Lines: {cause}")))?;
    if items.is_empty() {
        return Err(Refusal::bad_input("the batch has no observations"));
    }
    if items.len() > limits::BATCH_ITEMS {
        let cause = format!("the batch passes the limit of {} observations", limits::BATCH_ITEMS);
        return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, cause));
    }
    let placed = |number, Refusal { status, cause }| {
        Refusal::new(status, format_args!("observation {number}: {cause}; none of the batch was stored"))
    };
    (1..).zip(items).map(|(number, item)| permitted(item.get(), token).map_err(|it| placed(number, it))).collect()
}

/// A check is never retried, so it needs no id of its own.
fn permitted_with_any_id(text: &str, token: Option<&Token>) -> Result<Submission, Refusal> {
    let draft = Draft::from_json(text)?;
    match text.split_once('{').filter(|_| draft.id == Scalar::Absent && draft.kind != Scalar::Absent) {
        Some((_, members)) => permitted(&format!("{{\"id\":\"check:{:08x}\",{members}", fastrand::u32(..)), token),
        None => permitted(text, token),
    }
}

pub(super) fn permitted(text: &str, token: Option<&Token>) -> Result<Submission, Refusal> {
    let submission = Submission::from_json(text, token.map(|token| token.name.as_str()))?;
    if submission.observation.kind() == Kind::PolicyChanged {
        let cause =
            "field `kind`: only the gate writes policy.changed; to change the policy, run `countersign policy apply`";
        return Err(Refusal::bad_input(cause));
    }
    if let Some(token) = token {
        let refuse = |cause| Refusal::forbidden(format_args!("token {} {cause}", quoted(&token.name)));
        token.scope.permits(&submission.observation).map_err(refuse)?;
    }
    Ok(submission)
}

fn written(answer: &Answer) -> String {
    let warnings = match &answer.warnings[..] {
        [] => String::new(),
        warnings => format!(",\"warnings\":{}", Value::from(warnings)),
    };
    let word = |truth| if truth { "true" } else { "false" };
    let (replayed, proceed) = (word(answer.replayed), word(answer.proceed()));
    let mut text = String::with_capacity(answer.records.len() + warnings.len() + 64);
    text.extend([
        "{\"records\":",
        &answer.records,
        ",\"replayed\":",
        replayed,
        ",\"proceed\":",
        proceed,
        &warnings,
        "}",
    ]);
    text
}
