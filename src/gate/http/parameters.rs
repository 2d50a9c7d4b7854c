//! Query parameters. One that a route does not know is refused, as its sender expects something that will not happen.

use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use axum::http::{Method, Uri};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::gate::refusal::Refusal;
use crate::model::text::quoted;

/// These read [`Parameters`] on a GET, into a type that denies unknown fields.
const WITH_PARAMETERS: [&str; 6] =
    ["/v1/observations", "/v1/intents", "/v1/webhooks/unprocessed", "/v1/inbox", "/v1/attention", "/v1/tickets"];
/// Providers, monitors and chat programs add labels of their own to these, and a refused webhook holds back later ones.
const WITH_LABELS: [&str; 6] =
    ["/", "/v1/webhooks/stripe", "/v1/webhooks/adyen", "/healthz", "/metrics", "/openapi.json"];

pub(super) struct Parameters<T>(pub(super) T);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Range {
    /// How many the caller has already.
    #[serde(default)]
    pub(super) after: u64,
}

/// For every request, so that a new route takes no parameter until it is listed here.
pub(super) fn check(method: &Method, target: &Uri) -> Result<(), Refusal> {
    if target.query().is_none() || (method.is_safe() && WITH_PARAMETERS.contains(&target.path())) {
        return Ok(());
    }
    let asks_for_a_dry_run = |name: &str| name.replace(['_', '-'], "").eq_ignore_ascii_case("dryrun");
    let is_label = |name: &str| WITH_LABELS.contains(&target.path()) && !asks_for_a_dry_run(name);
    match read::<Vec<(String, String)>>(target)?.into_iter().find(|(name, _)| !is_label(name)) {
        None => Ok(()),
        Some((name, _)) => {
            Err(Refusal::bad_input(format_args!("this route has no parameter {}, so nothing was done", quoted(&name))))
        }
    }
}

fn read<T: DeserializeOwned>(target: &Uri) -> Result<T, Refusal> {
    Query::try_from_uri(target).map(|Query(read)| read).map_err(|cause| Refusal::bad_input(cause.body_text()))
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Parameters<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        read(&parts.uri).map(Self)
    }
}
