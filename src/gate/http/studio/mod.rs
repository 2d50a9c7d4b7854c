//! Studio and its routes, over a gate or over logs.

mod desk;
mod pages;
mod reviews;
mod sessions;

use axum::Router;
use axum::http::header;
use axum::response::{Html, IntoResponse};
use axum::routing::{get, post};
pub(super) use desk::{LOG_NAME, Source};
pub(crate) use desk::{Logs, Snapshot};

use crate::render::app;

pub(super) fn routes(source: Source) -> Router {
    Router::new()
        .route("/", get(page))
        .route("/v1/session", get(sessions::current).post(sessions::sign_in).delete(sessions::sign_out))
        .route("/v1/demo", get(sessions::demo))
        .route("/v1/changes", get(pages::changes))
        .route("/v1/inbox", get(pages::inbox))
        .route("/v1/attention", get(pages::attention))
        .route("/v1/overview", get(pages::overview))
        .route("/v1/tickets", get(pages::tickets))
        .route("/v1/tickets/{id}/story", get(pages::story))
        .route("/v1/tickets/{id}/explanation", get(pages::ticket_explanation))
        .route("/v1/tickets/{id}/reviews", post(reviews::record))
        .route("/v1/observations/{id}/explanation", get(pages::explanation))
        .with_state(source)
}

async fn page() -> impl IntoResponse {
    let (html, policy) = app::served();
    ([(header::CONTENT_SECURITY_POLICY, policy), (header::REFERRER_POLICY, "same-origin")], Html(html))
}
