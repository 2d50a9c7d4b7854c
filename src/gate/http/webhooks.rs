//! `POST /v1/webhooks/stripe` and `/adyen`. The provider's signature stands in for a token.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName};
use serde::Serialize;
use serde_json::value::RawValue;

use super::access::only;
use super::{Gate, Shared, body};
use crate::Observation;
use crate::gate::refusal::Refusal;
use crate::gate::submission::Submission;
use crate::mapping::Mapping;
use crate::model::Field;
use crate::render::terminal::warn;

#[derive(Default, Serialize)]
pub(super) struct Receipt {
    observations: Vec<Recorded>,
    /// What gave no observation, and why. It is acknowledged, or the provider would send it for days.
    ignored: Vec<String>,
    /// Adyen's older integrations look for `[accepted]` in the body.
    #[serde(rename = "notificationResponse", skip_serializing_if = "Option::is_none")]
    acknowledgement: Option<&'static str>,
}

#[derive(Serialize)]
struct Recorded {
    id: String,
    records: Box<RawValue>,
    replayed: bool,
}

/// An observation, with the event that it came from as evidence.
#[derive(Serialize)]
struct Sourced<'s> {
    #[serde(flatten)]
    observation: &'s Observation,
    event: &'s RawValue,
}

pub(super) async fn stripe(State(gate): Gate, headers: HeaderMap, body: Body) -> Result<Json<Receipt>, Refusal> {
    let signature = only(&headers, HeaderName::from_static("stripe-signature"));
    let events = gate.secrets.stripe_events(signature, body::text(body).await?)?;
    receive(&gate, "stripe", &events).await.map(Json)
}

pub(super) async fn adyen(State(gate): Gate, body: Body) -> Result<Json<Receipt>, Refusal> {
    let events = gate.secrets.adyen_events(&body::text(body).await?)?;
    Ok(Json(Receipt { acknowledgement: Some("[accepted]"), ..receive(&gate, "adyen", &events).await? }))
}

/// One event that is refused does not keep the others out. The provider sends them all again, which does no harm.
async fn receive(gate: &Shared, provider: &str, events: &[String]) -> Result<Receipt, Refusal> {
    let (mut receipt, mut first_refusal) = (Receipt::default(), None);
    for event in events {
        match record(gate, provider, event, &mut receipt).await {
            Ok(()) => {}
            Err(refusal) if refusal.status.is_server_error() => return Err(refusal),
            Err(refusal) => {
                warn(format_args!("a signed webhook from {provider} was refused: {}", refusal.cause));
                first_refusal.get_or_insert(refusal);
            }
        }
    }
    first_refusal.map_or(Ok(receipt), Err)
}

async fn record(gate: &Shared, provider: &str, event: &str, receipt: &mut Receipt) -> Result<(), Refusal> {
    let mapped = Mapping::built_in(provider).ok_or_else(|| Refusal::not_found("no such mapping"))?.apply(event)?;
    receipt.ignored.extend(mapped.ignored.iter().map(|(kind, reason)| format!("{kind}: {reason}")));
    receipt.ignored.extend(mapped.unmatched.iter().map(|kind| format!("{kind}: the mapping has no entry for it")));
    let (event, actor) = (serde_json::from_str(event).map_err(Refusal::bad_input)?, format!("webhook:{provider}"));
    for mut observation in mapped.observations {
        if observation.text(Field::Dispute).is_some() {
            observation = gate.queue.look(|ledger| ledger.on_its_order(&observation).unwrap_or(observation)).await?;
        }
        let json = serde_json::to_string(&Sourced { observation: &observation, event }).map_err(Refusal::bad_input)?;
        let answer = gate.queue.write(Submission::from_json(&json, Some(&actor))?, None).await?;
        let records = RawValue::from_string(answer.records).map_err(|_| Refusal::store_failed())?;
        receipt.observations.push(Recorded { id: observation.id().to_owned(), records, replayed: answer.replayed });
    }
    Ok(())
}
