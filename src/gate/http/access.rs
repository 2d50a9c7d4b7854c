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
use crate::gate::tokens::{PREFIX, Token, TokenHash};
use crate::model::text::quoted;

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
        let refuse = |what| Err(Refusal::forbidden(format_args!("--no-auth refuses {what}")));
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

/// A browser gives its token as a password. It resends that by itself, so only reads accept it.
fn presented(request: &Parts) -> Result<TokenHash, Refusal> {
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
        Ok(Self(Some(token)))
    }
}

impl FromRequestParts<Arc<Shared>> for Viewer {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, gate: &Arc<Shared>) -> Result<Self, Refusal> {
        let token = match gate.access {
            Access::Open => None,
            Access::Tokens => Some(gate.live_token(presented(request)?).await?),
        };
        leave_lobby(request);
        Ok(Self(token))
    }
}

impl FromRequestParts<Arc<Shared>> for Reader {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, gate: &Arc<Shared>) -> Result<Self, Refusal> {
        match Viewer::from_request_parts(request, gate).await? {
            Viewer(Some(token)) if !token.scope.read => {
                let name = quoted(&token.name);
                Err(Refusal::forbidden(format_args!("token {name} may not read the log; make one with --read")))
            }
            _ => Ok(Self),
        }
    }
}
