//! Tells a repeat from a stage that comes round again, where events have no id of their own.

use foldhash::HashMap;

use crate::Observation;
use crate::model::{Field, Text};

/// The observations of entries that recur, by id.
#[derive(Default)]
pub(crate) struct Recurrences(HashMap<Text, Observation>);

impl Recurrences {
    /// Notes an observation, and gives the one to use in its place, if any.
    pub(crate) fn resolve(&mut self, observation: &Observation) -> Option<Observation> {
        let mut resolved = None;
        loop {
            let current = resolved.as_ref().unwrap_or(observation);
            let first = self.0.entry(current.id().into()).or_insert_with(|| current.clone());
            match recurrence(current, first) {
                Some(next) => resolved = Some(next),
                None => return resolved,
            }
        }
    }
}

/// What to use in place of an observation whose id is in the log already, as `first`.
/// At another time it is news. At the same time it is a repeat, even if only one of them names the attempt.
pub(crate) fn recurrence(observation: &Observation, first: &Observation) -> Option<Observation> {
    if observation.at() != first.at() && !observation.id().ends_with(&time_suffix(observation)?) {
        return at_its_own_time(observation);
    }
    let differs = |field: &Field| observation.value(*field) != first.value(*field);
    let differences: Vec<_> = observation.kind().fields().iter().copied().filter(differs).collect();
    let only_in_names = differences.iter().all(|field| matches!(field, Field::Ticket | Field::Attempt));
    (observation.kind() == first.kind() && !differences.is_empty() && only_in_names).then(|| first.clone())
}

/// A copy with `@TIME` added to its id.
pub(crate) fn at_its_own_time(observation: &Observation) -> Option<Observation> {
    observation.with_id_suffix(&time_suffix(observation)?)
}

fn time_suffix(observation: &Observation) -> Option<String> {
    observation.at().map(|at| format!("@{at}"))
}
