//! Finds the order of a dispute event that names none, as some of Adyen's later stages do.

use foldhash::HashMap;

use crate::Observation;
use crate::model::{Draft, Field, Text};

/// The order that each dispute was first reported on.
#[derive(Clone, Default)]
pub(crate) struct DisputeOrders(HashMap<Text, Text>);

impl DisputeOrders {
    /// Notes an observation from a mapping. If its order is only the dispute's own id, and an earlier
    /// one named the real order, this gives the observation to use instead.
    #[inline]
    pub(crate) fn resolve(&mut self, observation: &Observation) -> Option<Observation> {
        let (dispute, order) = (observation.text(Field::Dispute)?, observation.text(Field::Order)?);
        if dispute != order {
            self.0.entry(dispute.into()).or_insert_with(|| order.into());
            return None;
        }
        let order = self.0.get(dispute)?.as_str();
        // A copy that came before the order was known has the plain id, with other values.
        let draft = Draft::new(format!("{}@{order}", observation.id()), observation.kind());
        let outcome = observation.word().map_or("", |word| word.name());
        let draft = draft.with(Field::Order, order).with(Field::Dispute, dispute).with(Field::Outcome, outcome);
        let mut resolved = draft.finish(|| None).ok()?;
        observation.at().into_iter().for_each(|at| resolved.set_at(at));
        Some(resolved.with_extras_of(observation))
    }
}
