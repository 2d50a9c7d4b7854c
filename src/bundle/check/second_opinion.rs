//! Runs this release's rules beside those of an older bundle, to say where they differ.

use serde::Serialize;
use serde_json::Value;

use super::gist::{MOST_TOLD, compared_parts, gist};
use crate::model::Time;
use crate::model::text::{counted, quoted};
use crate::{Engine, Observation, Record, TicketReport};

pub(super) struct SecondOpinion<'m> {
    engine: Engine,
    /// The one ticket that the bundle is about, if not all.
    only: Option<&'m str>,
    notes: Vec<String>,
    differences: usize,
}

impl<'m> SecondOpinion<'m> {
    pub(super) fn new(engine: Engine, only: Option<&'m str>) -> Self {
        Self { engine, only, notes: Vec::new(), differences: 0 }
    }

    /// `then` is what the bundle's own rules gave.
    pub(super) fn observe(&mut self, observation: &Observation, then: &[Record]) {
        match self.engine.observe(observation) {
            Ok(outcome) => {
                let only = self.only;
                let is_bundled = |record: &&Record| only.is_none_or(|ticket| ticket == record.ticket());
                self.compare(then, outcome.records().iter().filter(is_bundled));
            }
            Err(error) => self.note(format!("today's rules refuse {}: {error}", quoted(observation.id()))),
        }
    }

    pub(super) fn ticket(&mut self, then: &TicketReport, now: Time) {
        let today = self.engine.view().ticket_named(then.ticket()).map(|ticket| self.engine.ticket_report(ticket, now));
        self.compare([then], &today);
    }

    pub(super) fn into_notes(mut self) -> Vec<String> {
        if self.differences > MOST_TOLD {
            self.notes.push(format!("today's rules differ in {}", counted(self.differences - MOST_TOLD, "more place")));
        }
        self.notes
    }

    fn compare<T: Serialize>(&mut self, then: impl IntoIterator<Item = T>, today: impl IntoIterator<Item = T>) {
        let line = |record: T| serde_json::to_value(record).unwrap_or_default();
        let (then, today): (Vec<_>, Vec<_>) =
            (then.into_iter().map(line).collect(), today.into_iter().map(line).collect());
        if !then.iter().map(compared_parts).eq(today.iter().map(compared_parts)) {
            self.note(format!(
                "today's rules differ: they give {}, where the bundle's gave {}",
                told(&today),
                told(&then)
            ));
        }
    }

    fn note(&mut self, note: String) {
        self.differences += 1;
        if self.differences <= MOST_TOLD {
            self.notes.push(note);
        }
    }
}

fn told(lines: &[Value]) -> String {
    if lines.is_empty() { "nothing".to_owned() } else { lines.iter().map(gist).collect::<Vec<_>>().join(" and ") }
}
