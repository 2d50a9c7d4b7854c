//! Takes a signed webhook into the store. An item that cannot be taken is kept, and never refused:
//! a provider that is refused holds back its later events, disputes included.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::answer::Answer;
use super::batch::Batch;
use super::providers::WEBHOOK_ACTOR;
use super::refusal::Refusal;
use super::settings::Settings;
use super::store::StoreError;
use super::submission::Submission;
use crate::mapping::{Item, Mapping, Modes, ProviderMode, Suspect, recurrence};
use crate::model::{Field, Kind, Time};
use crate::{Error, Observation};

pub(super) const PROVIDERS: [&str; 2] = ["stripe", "adyen"];
/// The actor of a hold for an unprocessed item. No token's name has a colon.
const HOLD_ACTOR: &str = "gate:webhook";

/// A webhook whose signature is checked, mapped item by item.
pub(super) struct Webhook {
    provider: &'static str,
    /// Each with the text of its event.
    items: Vec<(Item, String)>,
}

/// What became of a webhook's items.
#[derive(Default)]
pub(super) struct Delivery {
    /// Each with its observation's id.
    pub(super) answers: Vec<(String, Answer)>,
    /// What gave no observation, and why.
    pub(super) ignored: Vec<String>,
    /// How many of those were ignored for their mode.
    pub(super) in_other_mode: u64,
    pub(super) unprocessed: Vec<Unprocessed>,
}

/// An item that cannot be mapped, or that the log cannot take.
#[derive(Serialize)]
pub(super) struct Unprocessed {
    id: String,
    pub(super) provider: &'static str,
    kind: String,
    /// The id that the mapping gives the event, if it can be read.
    event: Option<String>,
    pub(super) cause: String,
    /// The payload of the `dispute.opened` that holds its order.
    #[serde(skip_serializing_if = "Option::is_none")]
    hold: Option<Value>,
    /// False if the store had it already.
    #[serde(skip)]
    pub(super) is_new: bool,
}

/// The store's copy of an unprocessed item.
#[derive(Serialize)]
struct Stored<'s> {
    #[serde(flatten)]
    item: &'s Unprocessed,
    received_at: String,
    /// Text, as it may not be JSON.
    body: &'s str,
}

/// An observation, with the event that it came from as evidence.
#[derive(Serialize)]
struct Sourced<'s> {
    #[serde(flatten)]
    observation: &'s Observation,
    event: &'s RawValue,
}

impl Webhook {
    pub(super) fn map(provider: &'static str, events: &[String]) -> Result<Self, Refusal> {
        let mapping = Mapping::built_in(provider).ok_or_else(|| Refusal::not_found("no such mapping"))?;
        let items =
            events.iter().flat_map(|event| mapping.apply_items(event).into_iter().map(|it| (it, event.clone())));
        Ok(Self { provider, items: items.collect() })
    }

    pub(super) fn deliver(
        &self,
        batch: &mut Batch,
        settings: &mut Settings,
        time: Time,
    ) -> Result<Delivery, StoreError> {
        let mut delivery = Delivery::default();
        for (item, event) in &self.items {
            if !Modes::new(settings.mode(self.provider, &batch.ledger.providers)).admit(item.mode) {
                let mode = item.mode.map(|mode| mode.name()).unwrap_or_default();
                delivery
                    .ignored
                    .push(format!("{}: it is a {mode} event, and this store is in the other mode", item.kind));
                delivery.in_other_mode += 1;
                continue;
            }
            if item.mode == Some(ProviderMode::Live) {
                settings.note_live_event(batch.store, self.provider)?;
            }
            let Some(Fault { cause, order }) = self.record(item, event, batch, time, &mut delivery)? else { continue };
            let id = format!("unprocessed:{}", digest(self.provider, event));
            let hold = order.map(|order| json!({"order": order, "dispute": id}));
            let (provider, kind) = (self.provider, item.kind.clone());
            let mut kept = Unprocessed { id, provider, kind, event: item.id.clone(), cause, hold, is_new: false };
            kept.store(event, batch, time, &mut delivery)?;
            delivery.unprocessed.push(kept);
        }
        Ok(delivery)
    }

    /// One observation that is refused does not keep out the item's others.
    fn record(
        &self,
        item: &Item,
        event: &str,
        batch: &mut Batch,
        time: Time,
        delivery: &mut Delivery,
    ) -> Result<Option<Fault>, StoreError> {
        let suspected = |batch: &mut Batch| item.hold.as_ref().and_then(|suspect| order_of(suspect, batch));
        let mapped = match &item.mapped {
            Ok(mapped) => mapped,
            Err(error) => return Ok(Some(Fault { cause: error.to_string(), order: suspected(batch) })),
        };
        delivery.ignored.extend(mapped.ignored.iter().map(|(kind, reason)| format!("{kind}: {reason}")));
        delivery.ignored.extend(mapped.unmatched.iter().map(|kind| format!("{kind}: the mapping has no entry for it")));
        let mut fault = None;
        for observation in &mapped.observations {
            let mut observation =
                batch.ledger.providers.on_its_order(observation).unwrap_or_else(|| observation.clone());
            while mapped.recurs
                && let Some(first) = batch.sent_as(observation.id(), &self.actor())?
                && let Some(next) = recurrence(&observation, &first)
            {
                observation = next;
            }
            let submission = match batch.ledger.callers.names_an_erased_ticket(batch.ledger.engine.view(), &observation)
            {
                true => self.submission_without_names(&observation),
                false => self.submission(&observation, event),
            };
            let answer = match submission {
                Ok(mut submission) => batch.add(&mut submission, None, time)?,
                Err(error) => Err(error.into()),
            };
            match answer {
                Ok(answer) => delivery.answers.push((observation.id().to_owned(), answer)),
                Err(refusal) => {
                    // A refund that the log lacks would leave room in the order's total.
                    let is_uncounted = observation.kind() == Kind::RefundObserved && !refusal.is_conflict();
                    let order = observation.text(Field::Order).filter(|_| is_uncounted).map(str::to_owned);
                    fault = Some(Fault { cause: refusal.cause, order: suspected(batch).or(order) });
                }
            }
        }
        Ok(fault)
    }

    fn submission(&self, observation: &Observation, event: &str) -> Result<Submission, Error> {
        let json = serde_json::from_str(event).and_then(|event| serde_json::to_string(&Sourced { observation, event }));
        let json = json.map_err(|cause| Error::syntax(cause.to_string()))?;
        Submission::from_json(&json, Some(&self.actor()))
    }

    /// The ticket's old id, here or in the body, would bring an erased customer back. The receipt places the report.
    fn submission_without_names(&self, observation: &Observation) -> Result<Submission, Error> {
        let mut line = json!(observation);
        if let Some(payload) = line["payload"].as_object_mut() {
            payload.retain(|key, _| key != Field::Ticket.name() && key != Field::Attempt.name());
        }
        Submission::from_json(&line.to_string(), Some(&self.actor()))
    }

    fn actor(&self) -> String {
        format!("{WEBHOOK_ACTOR}{}", self.provider)
    }
}

/// Why an item cannot be taken, and the order to hold for it.
struct Fault {
    cause: String,
    order: Option<String>,
}

impl Unprocessed {
    /// The hold has the item's id, so an item that comes again does not undo the lifting of its hold.
    fn store(&mut self, body: &str, batch: &mut Batch, time: Time, delivery: &mut Delivery) -> Result<(), StoreError> {
        if let Some(payload) = &self.hold {
            let hold = json!({"id": self.id, "kind": Kind::DisputeOpened.name(), "payload": payload});
            let answer = match Submission::from_json(&hold.to_string(), Some(HOLD_ACTOR)) {
                Ok(mut hold) => batch.add(&mut hold, None, time)?.ok(),
                Err(_) => None,
            };
            match answer {
                Some(answer) => delivery.answers.push((self.id.clone(), answer)),
                // The log takes no such order id, so no refund is asked for under it.
                None => self.hold = None,
            }
        }
        let stored = serde_json::to_string(&Stored { item: self, received_at: time.to_string(), body });
        self.is_new = batch.store.put_unprocessed(&self.id, &stored.map_err(StoreError::failed)?)?;
        if self.is_new { batch.store.raise_revision() } else { Ok(()) }
    }
}

/// An item that names only its dispute is about the order of that dispute's earlier events.
fn order_of(suspect: &Suspect, batch: &mut Batch) -> Option<String> {
    let named = suspect.order.as_ref().or(suspect.dispute.as_ref())?;
    let probe =
        json!({"id": "0", "kind": Kind::DisputeOpened.name(), "payload": {"order": named, "dispute": suspect.dispute}});
    let probe = Observation::from_json(&probe.to_string()).ok();
    let earlier = probe.and_then(|probe| batch.ledger.providers.on_its_order(&probe));
    Some(earlier.as_ref().and_then(|earlier| earlier.text(Field::Order)).unwrap_or(named).to_owned())
}

/// The same for each delivery of an event. Stripe's `pending_webhooks` counts deliveries.
fn digest(provider: &str, event: &str) -> String {
    let text = match serde_json::from_str(event) {
        Ok(Value::Object(mut members)) => {
            members.remove("pending_webhooks");
            Value::Object(members).to_string()
        }
        _ => event.to_owned(),
    };
    hex::encode(&Sha256::new().chain_update(provider).chain_update(text).finalize()[..12])
}
