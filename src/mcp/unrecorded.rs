//! What the proxy has seen of orders, and the gate has refused to record.

use foldhash::HashMap;
use serde_json::Value;

use crate::model::Kind;

/// The kinds that were refused, each with the cause, under each id that the observation gave its order.
#[derive(Default)]
pub(super) struct Unrecorded(HashMap<String, Vec<(String, String)>>);

impl Unrecorded {
    pub(super) fn note(&mut self, observation: &str, cause: &str) {
        let observation: Value = serde_json::from_str(observation).unwrap_or_default();
        let kind = observation["kind"].as_str().unwrap_or_default();
        for id in ["order", "payment"].iter().filter_map(|field| observation["payload"][field].as_str()) {
            let refusals = self.0.entry(id.trim().to_owned()).or_default();
            if refusals.iter().all(|(noted, _)| noted != kind) {
                refusals.push((kind.to_owned(), cause.to_owned()));
            }
        }
    }

    pub(super) fn has(&self, order: &str) -> bool {
        self.0.contains_key(order.trim())
    }

    /// A refusal that leaves the gate in the dark. That of a payment does not, once another source has stated one.
    pub(super) fn gap(&self, order: &str, is_payment_known: bool) -> Option<&(String, String)> {
        let is_made_up_for = |kind: &str| is_payment_known && kind == Kind::OrderPaid.name();
        self.0.get(order.trim())?.iter().find(|(kind, _)| !is_made_up_for(kind))
    }
}
