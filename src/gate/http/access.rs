//! Who is calling, and whether they may.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, Method, Uri, header};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::Shared;
use super::lobby::Visitor;
use crate::gate::refusal::Refusal;
use crate::gate::tokens::sessions::SESSION_PREFIX;
use crate::gate::tokens::{PREFIX, Token, TokenHash};
use crate::model::text::quoted;

pub(super) const COOKIE: &str = "countersign_session";
const CSRF: HeaderName = HeaderName::from_static("x-csrf-token");
const FETCH_SITE: &str = "sec-fetch-site";
const REVIEWER: &str = "countersign-reviewer";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Tokens,
    /// Any program on this machine may do anything.
    Open,
}

/// A caller whose token was live when the gate last looked, or anyone if access is open.
pub(super) struct Caller(pub(super) Option<Arc<Token>>);

/// A caller whose token is live at this moment.
pub(super) struct Viewer(pub(super) Option<Arc<Token>>);

/// A viewer who may read the whole log.
pub(super) struct Reader;

impl Access {
    /// Without tokens, a web page or a proxy on this machine must not be a way in.
    pub(super) fn admits(self, target: &Uri, headers: &HeaderMap) -> Result<(), Refusal> {
        if self == Self::Tokens {
            return Ok(());
        }
        let refuse = |what| {
            Err(Refusal::forbidden(format_args!("this server is open, as under --no-auth, so it refuses {what}")))
        };
        let host = only(headers, header::HOST).filter(|host| is_loopback(host));
        let Some(host) = host.filter(|_| target.authority().is_none_or(|named| is_loopback(named.as_str()))) else {
            return refuse("a Host other than localhost or a loopback address");
        };
        let is_own = |origin: &str| origin.strip_prefix("http://").is_some_and(|site| site.eq_ignore_ascii_case(host));
        if headers.contains_key(header::ORIGIN) && !only(headers, header::ORIGIN).is_some_and(is_own) {
            return refuse("a request from another Origin");
        }
        if headers.contains_key(header::FORWARDED) || headers.contains_key("x-forwarded-for") {
            return refuse("a request that came through a proxy");
        }
        Ok(())
    }
}

/// The header's value, if it has exactly one.
pub(super) fn only(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).into_iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

fn is_loopback(host: &str) -> bool {
    let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else { return false };
    let name = authority.host().trim_start_matches('[').trim_end_matches(']');
    name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// A browser adds a cookie by itself, and so does a sign-on proxy its token, whichever site's page asks.
pub(super) fn check_is_same_site(headers: &HeaderMap) -> Result<(), Refusal> {
    let is_own = |origin: &str| {
        origin
            .split_once("://")
            .zip(only(headers, header::HOST))
            .is_some_and(|((_, site), host)| site.eq_ignore_ascii_case(host))
    };
    // A proxy may change the Host, so the browser's own word comes first.
    let is_same = match (headers.get(FETCH_SITE), headers.get(header::ORIGIN)) {
        (Some(site), _) => site == "same-origin",
        (None, Some(origin)) => origin.to_str().is_ok_and(is_own),
        (None, None) => true,
    };
    if is_same { Ok(()) } else { Err(Refusal::forbidden("a page of another site may not send this")) }
}

/// The token or the session that a request shows.
fn presented(request: &Parts) -> Result<TokenHash, Refusal> {
    let (headers, changes) = (&request.headers, !request.method.is_safe());
    let has_bearer = only(headers, header::AUTHORIZATION)
        .and_then(|it| it.get(..6))
        .is_some_and(|it| it.eq_ignore_ascii_case("bearer"));
    let session = if has_bearer { None } else { session_cookie(headers).map(TokenHash::of) };
    if changes && (session.is_some() || headers.contains_key(REVIEWER) || headers.contains_key(FETCH_SITE)) {
        check_is_same_site(headers)?;
    }
    match session {
        Some(session) if changes && only(headers, CSRF) != Some(&session.against_forgery()) => {
            Err(Refusal::forbidden("with a session, send its `csrf` in the header X-CSRF-Token"))
        }
        Some(session) => Ok(session),
        None => presented_token(request),
    }
}

fn session_cookie(headers: &HeaderMap) -> Option<&str> {
    let pairs =
        headers.get_all(header::COOKIE).into_iter().flat_map(|line| line.to_str().unwrap_or_default().split(';'));
    let mut values = pairs.filter_map(|pair| pair.trim().strip_prefix(COOKIE)?.strip_prefix('='));
    values.find(|value| value.starts_with(SESSION_PREFIX))
}

/// If a proxy has named the person, the token can act for nobody else.
fn narrowed(token: Arc<Token>, request: &Parts) -> Result<Arc<Token>, Refusal> {
    let mut names = request.headers.get_all(REVIEWER).into_iter();
    let narrowed = match (names.next(), names.next()) {
        (None, _) => return Ok(token),
        (Some(name), None) => token.acting_for(&String::from_utf8_lossy(name.as_bytes())),
        _ => Err("was sent with several reviewers".to_owned()),
    };
    narrowed.map(Arc::new).map_err(|cause| Refusal::forbidden(format_args!("token {} {cause}", quoted(&token.name))))
}

/// A browser can give its token as a password. It resends that by itself, so only reads accept it.
fn presented_token(request: &Parts) -> Result<TokenHash, Refusal> {
    let missing = || Refusal::unauthenticated("send the header `Authorization: Bearer TOKEN`");
    let credentials = only(&request.headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let secret = match credentials.ok_or_else(missing)? {
        (scheme, secret) if scheme.eq_ignore_ascii_case("bearer") => secret.trim().to_owned(),
        (scheme, encoded) if scheme.eq_ignore_ascii_case("basic") && request.method == Method::GET => {
            let decoded = BASE64_STANDARD.decode(encoded.trim()).map_err(|_| missing())?;
            String::from_utf8_lossy(&decoded).split_once(':').ok_or_else(missing)?.1.to_owned()
        }
        _ => return Err(missing()),
    };
    if secret.starts_with(PREFIX) { Ok(TokenHash::of(&secret)) } else { Err(Refusal::unknown_token()) }
}

fn leave_lobby(request: &Parts) {
    request.extensions.get().into_iter().for_each(Visitor::leave_lobby);
}

impl Shared {
    /// The token, by the store as it is now.
    pub(super) async fn live_token(&self, hash: TokenHash) -> Result<Arc<Token>, Refusal> {
        self.queue.look(|_| ()).await?;
        self.queue.keyring.find(&hash).ok_or_else(Refusal::unknown_token)
    }
}

impl FromRequestParts<Arc<Shared>> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, gate: &Arc<Shared>) -> Result<Self, Refusal> {
        if gate.access == Access::Open {
            return Ok(Self(None));
        }
        let hash = presented(request)?;
        let token = match gate.queue.keyring.find(&hash) {
            Some(token) => token,
            None => gate.live_token(hash).await?,
        };
        leave_lobby(request);
        Ok(Self(Some(narrowed(token, request)?)))
    }
}

impl FromRequestParts<Arc<Shared>> for Viewer {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, gate: &Arc<Shared>) -> Result<Self, Refusal> {
        let token = match gate.access {
            Access::Open => None,
            Access::Tokens => Some(narrowed(gate.live_token(presented(request)?).await?, request)?),
        };
        leave_lobby(request);
        Ok(Self(token))
    }
}

impl FromRequestParts<Arc<Shared>> for Reader {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, gate: &Arc<Shared>) -> Result<Self, Refusal> {
        check_may_read(Viewer::from_request_parts(request, gate).await?.0.as_deref()).map(|()| Self)
    }
}

pub(super) fn check_may_read(token: Option<&Token>) -> Result<(), Refusal> {
    match token.filter(|token| !token.scope.read).map(|token| quoted(&token.name)) {
        Some(name) => Err(Refusal::forbidden(format_args!("token {name} may not read the log; make one with --read"))),
        None => Ok(()),
    }
}
