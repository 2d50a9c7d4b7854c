//! The routes under `/v1/webhooks`. For a provider, its signature stands in for a token.

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName};
use axum::{Extension, Json};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::access::{Reader, only};
use super::lobby::Visitor;
use super::parameters::{Parameters, Range};
use super::{Gate, Shared, body};
use crate::gate::refusal::Refusal;
use crate::gate::store::{Store, StoreError};
use crate::gate::webhook::{Delivery, Unprocessed, Webhook};

#[derive(Serialize)]
pub(super) struct Receipt {
    observations: Vec<Recorded>,
    ignored: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unprocessed: Vec<Unprocessed>,
    /// Adyen's older integrations look for `[accepted]` in the body.
    #[serde(rename = "notificationResponse", skip_serializing_if = "Option::is_none")]
    acknowledgement: Option<&'static str>,
}

#[derive(Serialize)]
struct Recorded {
    id: String,
    records: Box<RawValue>,
    replayed: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

pub(super) async fn stripe(
    State(gate): Gate,
    Extension(visitor): Extension<Visitor>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Receipt>, Refusal> {
    let signature = only(&headers, HeaderName::from_static("stripe-signature"));
    let events = gate.secrets.stripe_events(signature, body::text(body).await?)?;
    receive(&gate, &visitor, "stripe", &events).await.map(Json)
}

pub(super) async fn adyen(
    State(gate): Gate,
    Extension(visitor): Extension<Visitor>,
    body: Body,
) -> Result<Json<Receipt>, Refusal> {
    let events = gate.secrets.adyen_events(&body::text(body).await?)?;
    Ok(Json(Receipt { acknowledgement: Some("[accepted]"), ..receive(&gate, &visitor, "adyen", &events).await? }))
}

async fn receive(
    gate: &Shared,
    visitor: &Visitor,
    provider: &'static str,
    events: &[String],
) -> Result<Receipt, Refusal> {
    visitor.leave_lobby();
    let Delivery { answers, ignored, unprocessed, .. } = gate.queue.deliver(Webhook::map(provider, events)?).await?;
    let mut observations = Vec::new();
    for (id, answer) in answers {
        let records = RawValue::from_string(answer.records).map_err(|_| Refusal::store_failed())?;
        observations.push(Recorded { id, records, replayed: answer.replayed, warnings: answer.warnings });
    }
    Ok(Receipt { observations, ignored, unprocessed, acknowledgement: None })
}

pub(super) async fn unprocessed(
    State(gate): Gate,
    _: Reader,
    Parameters(Range { after }): Parameters<Range>,
) -> Result<Json<Value>, Refusal> {
    gate.with_store(move |store| read_page(store, after)).await.map(Json)
}

fn read_page(store: &mut dyn Store, after: u64) -> Result<Value, StoreError> {
    let mut items = Vec::new();
    let total = store.unprocessed_count()?;
    for (number, item) in store.unprocessed(after.min(total))? {
        let mut item: Map<String, Value> = serde_json::from_str(&item).map_err(StoreError::damaged)?;
        item.insert("number".to_owned(), number.into());
        items.push(item);
    }
    Ok(json!({"items": items, "total": total}))
}
