//! Notices when an application's log and a provider's have no order id in common.
//! The provider's disputes would then hold none of the application's payouts.

use foldhash::HashSet;

use crate::Observation;
use crate::model::{Field, Text};

#[derive(Default)]
pub(super) struct Joins {
    /// The order ids of the application's logs and of the providers', until one is in both.
    ids: [HashSet<Text>; 2],
    joined: bool,
}

impl Joins {
    pub(super) fn note(&mut self, observation: &Observation, from_provider: bool) {
        if self.joined {
            return;
        }
        for id in [Field::Order, Field::Payment].into_iter().filter_map(|field| observation.text(field)) {
            if self.ids[usize::from(!from_provider)].contains(id) {
                *self = Self { joined: true, ..Self::default() };
                return;
            }
            self.ids[usize::from(from_provider)].insert(id.into());
        }
    }

    pub(super) fn warning(&self) -> Option<String> {
        let [ours, theirs] = [self.ids[0].iter().min()?, self.ids[1].iter().min()?];
        Some(format!(
            "no order in the application's log (such as {ours}) is one that the provider names (such as {theirs}), so \
             the provider's disputes block nothing; put the provider's id in `payment` on your order.paid"
        ))
    }
}
