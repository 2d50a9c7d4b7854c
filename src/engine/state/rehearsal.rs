//! Admits an observation for one question, and then takes back the numbers and the empty files that it was given.
//!
//! Numbers decide the order of listings and which of several facts a sentence tells, so even an unused one is a change.

use super::State;
use crate::Observation;
use crate::model::Field;
use crate::ontology::sorts::{Attempt, Order};

/// What there was before the observation was admitted.
pub(crate) struct Rehearsal<'o> {
    attempts: usize,
    /// The order that it names, if that had no file.
    new_order: Option<&'o str>,
}

impl State {
    pub(crate) fn begin_rehearsal<'o>(&mut self, observation: &'o Observation) -> Rehearsal<'o> {
        let has_file = |name: &&str| self.names.orders.find(*name).is_some_and(|it| self.orders.has_file(Order(it)));
        let new_order = observation.text(Field::Order).filter(|name| !has_file(name));
        self.names.set_passing(true);
        Rehearsal { attempts: self.attempts_in_use(), new_order }
    }

    pub(crate) fn end_rehearsal(&mut self, before: Rehearsal) {
        if self.attempts_in_use() > before.attempts {
            let attempt = Attempt(before.attempts as u32);
            self.tickets.remove_last_attempt(self.attempt(attempt).ticket);
            self.spare_attempt = Some(attempt);
        }
        if let Some(name) = before.new_order {
            self.orders.close(Order(self.names.orders.intern(name)));
        }
        self.names.set_passing(false);
    }

    fn attempts_in_use(&self) -> usize {
        self.attempts.len() - usize::from(self.spare_attempt.is_some())
    }
}
