//! Reads a request's body within its limits.

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use futures_util::StreamExt;

use crate::gate::limits;
use crate::gate::refusal::Refusal;

/// The body, byte for byte.
pub(super) async fn text(body: Body) -> Result<String, Refusal> {
    let bytes = tokio::time::timeout(limits::BODY_WAIT, collect(body)).await;
    let bytes = bytes.map_err(|_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time"))??;
    String::from_utf8(bytes).map_err(|_| Refusal::bad_input("the body is not UTF-8 text"))
}

async fn collect(body: Body) -> Result<Vec<u8>, Refusal> {
    let too_long = || {
        let cause = format!("the body is longer than the limit of {} bytes", limits::BODY_BYTES);
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, cause)
    };
    if body.size_hint().lower() > limits::DRAINED_BYTES as u64 {
        return Err(too_long());
    }
    let (mut chunks, mut bytes, mut length) = (body.into_data_stream(), Vec::new(), 0);
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| Refusal::bad_input("the body was cut short"))?;
        length += chunk.len();
        match length {
            ..=limits::BODY_BYTES => bytes.extend_from_slice(&chunk),
            _ if length <= limits::DRAINED_BYTES => {}
            _ => break,
        }
    }
    if length > limits::BODY_BYTES { Err(too_long()) } else { Ok(bytes) }
}
