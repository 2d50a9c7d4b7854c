//! Why a request got no 200.

use std::fmt::Display;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::store::StoreError;
use crate::Error;

#[derive(Clone, Debug)]
pub(super) struct Refusal {
    pub(super) status: StatusCode,
    pub(super) cause: String,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, cause: impl Display) -> Self {
        Self { status, cause: cause.to_string() }
    }

    pub(super) fn bad_input(cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub(super) fn unauthenticated(cause: impl Display) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, cause)
    }

    pub(super) fn unknown_token() -> Self {
        Self::unauthenticated("the token is unknown or revoked")
    }

    pub(super) fn forbidden(cause: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, cause)
    }

    pub(super) fn not_found(cause: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, cause)
    }

    pub(super) fn unavailable(cause: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, format_args!("{cause}; send the same request again"))
    }

    /// For a command, which has no caller to answer.
    pub(super) fn into_store_error(self) -> StoreError {
        StoreError::Failed(self.cause)
    }

    pub(super) fn conflict(cause: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, cause)
    }

    pub(super) fn is_conflict(&self) -> bool {
        self.status == StatusCode::CONFLICT
    }

    pub(super) fn wrong_clock(cause: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, cause)
    }

    /// The cause is for the operator alone: it can name hosts and paths.
    pub(super) fn store_failed() -> Self {
        Self::unavailable("the store failed")
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::Conflict { .. } => Self::new(StatusCode::CONFLICT, error),
            _ => Self::bad_input(error),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        // A client that reads `proceed` and never the status still does not pay.
        let body = axum::Json(serde_json::json!({"error": self.cause, "proceed": false}));
        let mut response = (self.status, body).into_response();
        let (name, value) = match self.status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::SERVICE_UNAVAILABLE => (header::RETRY_AFTER, "1"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}
