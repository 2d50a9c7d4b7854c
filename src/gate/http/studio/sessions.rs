//! Signing in and out.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use super::desk::{Books, Desk, Source};
use crate::gate::http::access::{COOKIE, check_is_same_site, only};
use crate::gate::http::{Access, Shared, body};
use crate::gate::limits;
use crate::gate::refusal::Refusal;
use crate::gate::tokens::{PREFIX, Token, TokenHash, sessions};
use crate::model::text::quoted;
use crate::studio::Session;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SignIn {
    token: String,
    reviewer: Option<String>,
}

fn described(token: Option<&Token>) -> Session {
    let open = Session { kinds: None, read_only: false, ..Session::reading("the gate") };
    let Some(Token { name, scope, hash, expires_at, .. }) = token else { return open };
    Session {
        name: Some(name.clone()),
        reviewer: scope.reviewer.clone(),
        acts_for: scope.acts_for.keys().cloned().collect(),
        roles: scope.all_roles(),
        kinds: Some(scope.kinds.clone()),
        read: scope.read,
        csrf: expires_at.map(|_| hash.against_forgery()),
        expires_at: expires_at.map(|at| at.to_string()),
        ..open
    }
}

pub(super) async fn current(desk: Desk) -> Json<Session> {
    Json(match &desk.books {
        Books::Gate(..) => described(desk.token.as_deref()),
        Books::Logs(logs) => Session::reading(&logs.source),
    })
}

fn with_tokens(source: &Source) -> Result<&Arc<Shared>, Refusal> {
    match source {
        Source::Gate(gate) if gate.access == Access::Tokens => Ok(gate),
        _ => Err(Refusal::bad_input("there is no sign-in here, as no token is asked for")),
    }
}

/// `Secure` unless the page itself came over plain HTTP, where a browser would drop the cookie.
fn cookie(value: &str, seconds: i64, headers: &HeaderMap) -> [(header::HeaderName, String); 1] {
    let is_https = only(headers, header::ORIGIN).is_some_and(|origin| origin.starts_with("https://"))
        || headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
    let secure = if is_https { "; Secure" } else { "" };
    [(header::SET_COOKIE, format!("{COOKIE}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}"))]
}

pub(super) async fn sign_in(State(source): State<Source>, headers: HeaderMap, body: Body) -> Result<Response, Refusal> {
    let (gate, text) = (with_tokens(&source)?, body::text(body).await?);
    check_is_same_site(&headers)?;
    // The parser's error could quote the token.
    let SignIn { token, reviewer } =
        serde_json::from_str(&text).map_err(|_| Refusal::bad_input("send {\"token\": TOKEN}"))?;
    let secret = Some(token.trim()).filter(|secret| secret.starts_with(PREFIX)).ok_or_else(Refusal::unknown_token)?;
    let token = gate.live_token(TokenHash::of(secret)).await?;
    let refuse = |cause| Refusal::forbidden(format_args!("token {} {cause}", quoted(&token.name)));
    if !token.scope.read && token.scope.all_roles().is_empty() {
        return Err(refuse("can neither review nor read, so Studio has nothing to show it".to_owned()));
    }
    let reviewer = reviewer.map(|name| token.scope.acting_for(Some(&name))).transpose().map_err(refuse)?;
    let reviewer = reviewer.and_then(|scope| scope.reviewer);
    let secret = gate.with_store(move |store| sessions::begin(store, &token, reviewer.as_deref())).await?;
    let session = gate.live_token(TokenHash::of(&secret)).await?;
    Ok((cookie(&secret, limits::SESSION.0 / 1_000_000_000, &headers), Json(described(Some(&session)))).into_response())
}

pub(super) async fn sign_out(
    State(source): State<Source>,
    headers: HeaderMap,
    desk: Desk,
) -> Result<Response, Refusal> {
    if let Some(session) = desk.token.filter(|token| token.expires_at.is_some()) {
        with_tokens(&source)?.with_store(move |store| sessions::end(store, session.hash)).await?;
    }
    Ok((cookie("", 0, &headers), Json(json!({}))).into_response())
}

pub(super) async fn demo(State(source): State<Source>) -> Result<Json<Value>, Refusal> {
    match source {
        Source::Gate(gate) if !gate.demo.is_empty() => Ok(Json(json!({"people": gate.demo}))),
        _ => Err(Refusal::not_found("this is no demo")),
    }
}
