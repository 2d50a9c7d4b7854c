//! What the log so far means for the next webhook.

use foldhash::HashSet;

use crate::Observation;
use crate::mapping::DisputeOrders;
use crate::model::Field;

/// With the provider's name after it, the actor of a webhook's observations.
pub(in crate::gate) const WEBHOOK_ACTOR: &str = "webhook:";

#[derive(Default)]
pub(in crate::gate) struct ProviderHistory {
    disputes: DisputeOrders,
    /// Kept apart, so that no caller can lead a provider's dispute to another order by naming it first.
    callers_disputes: DisputeOrders,
    /// The providers that have a live event in the log.
    live: HashSet<String>,
}

impl ProviderHistory {
    pub(in crate::gate) fn note(&mut self, observation: &Observation, actor: &str, line: &str) {
        let Some(provider) = actor.strip_prefix(WEBHOOK_ACTOR) else {
            self.callers_disputes.resolve(observation);
            return;
        };
        self.disputes.resolve(observation);
        if !self.has_live_event(provider) && keeps_a_live_event(line) {
            self.live.insert(provider.to_owned());
        }
    }

    pub(in crate::gate) fn has_live_event(&self, provider: &str) -> bool {
        self.live.contains(provider)
    }

    /// For a dispute event that names no order but its own id: the same event, on the dispute's order in the log.
    pub(in crate::gate) fn on_its_order(&mut self, observation: &Observation) -> Option<Observation> {
        // Any other observation would be noted, and it is not in the log yet.
        if observation.text(Field::Dispute) != observation.text(Field::Order) {
            return None;
        }
        self.disputes.resolve(observation).or_else(|| self.callers_disputes.resolve(observation))
    }
}

/// A store of format 1 has no setting for the mode, so its events have to say.
fn keeps_a_live_event(line: &str) -> bool {
    #[derive(serde::Deserialize)]
    struct Line {
        event: Event,
    }
    #[derive(serde::Deserialize)]
    struct Event {
        #[serde(alias = "live")]
        livemode: serde_json::Value,
    }
    serde_json::from_str(line).is_ok_and(|Line { event }| event.livemode == true || event.livemode == "true")
}
