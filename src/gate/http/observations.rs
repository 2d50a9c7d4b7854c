//! `POST /v1/observations`.

use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use axum::response::Response;
use serde_json::Value;

use super::access::Caller;
use super::lobby::Visitor;
use super::{Gate, JSON, body, typed};
use crate::gate::answer::Answer;
use crate::gate::refusal::Refusal;
use crate::gate::submission::Submission;
use crate::gate::tokens::Token;
use crate::model::Kind;
use crate::model::text::quoted;

pub(super) async fn record(
    State(gate): Gate,
    Extension(visitor): Extension<Visitor>,
    Caller(token): Caller,
    body: Body,
) -> Result<Response, Refusal> {
    let (text, token) = (body::text(body).await?, token.as_deref());
    visitor.leave_lobby();
    let submission = match (permitted(text.trim_start_matches('\u{feff}'), token), token) {
        (Ok(submission), _) => submission,
        // A caller whose token has just been revoked is told that, and not what else was wrong.
        (Err(refusal), Some(token)) => return gate.live_token(token.hash).await.and(Err(refusal)),
        (Err(refusal), None) => return Err(refusal),
    };
    let answer = gate.queue.write(submission, token.map(|token| token.hash)).await?;
    Ok(typed(JSON, json(&answer)))
}

fn permitted(text: &str, token: Option<&Token>) -> Result<Submission, Refusal> {
    let submission = Submission::from_json(text, token.map(|token| token.name.as_str()))?;
    if submission.observation.kind() == Kind::PolicyChanged {
        let cause = "field `kind`: only the gate writes policy.changed; to change the policy, start it with --policy";
        return Err(Refusal::bad_input(cause));
    }
    if let Some(token) = token {
        let refuse = |cause| Refusal::forbidden(format_args!("token {} {cause}", quoted(&token.name)));
        token.scope.permits(&submission.observation).map_err(refuse)?;
    }
    Ok(submission)
}

fn json(answer: &Answer) -> String {
    let warnings = match &answer.warnings[..] {
        [] => String::new(),
        warnings => format!(",\"warnings\":{}", Value::from(warnings)),
    };
    let (records, replayed, proceed) = (&answer.records, answer.replayed, answer.proceed());
    format!("{{\"records\":{records},\"replayed\":{replayed},\"proceed\":{proceed}{warnings}}}\n")
}
