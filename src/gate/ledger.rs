//! The engine, and how much of the log it has seen.

use std::cell::RefCell;
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use super::answer::Answer;
use super::clock::system_time;
use super::limits;
use super::refusal::Refusal;
use super::store::{LogReader, LogRow, Store, StoreError, Tip};
use super::submission::{self, Submission};
use crate::mapping::DisputeOrders;
use crate::model::text::quoted;
use crate::model::{Field, Kind, Speller, Time};
use crate::{Engine, Error, Observation, Policy, Verdict};

/// The actor of `policy.changed`. No token's name has a colon.
const POLICY_ACTOR: &str = "gate:policy";

pub(super) struct Ledger {
    pub(super) engine: Engine,
    pub(super) tip: Tip,
    /// Identifies this ledger, so that a reader can tell when a rebuilt one has replaced it.
    pub(super) created: Instant,
    disputes: RefCell<DisputeOrders>,
    /// The last `received_at` in the log.
    clock: Time,
}

pub(super) enum Judged {
    New(LogRow, Answer),
    /// The id is in the log, at this position, with the same values.
    Repeat(u64),
}

/// Rows that are checked and parsed.
struct ParsedRows {
    observations: Vec<(Observation, Option<Verdict>)>,
    tip: Tip,
    clock: Time,
}

/// It pays nothing until the log gives it a policy.
pub(super) fn empty_engine() -> Engine {
    Engine::new(Policy::closed()).following_policy_changes(true)
}

impl Ledger {
    pub(super) fn new() -> Self {
        Self {
            engine: empty_engine(),
            disputes: RefCell::default(),
            tip: Tip::default(),
            created: Instant::now(),
            clock: Time::DAWN,
        }
    }

    /// The gate's clock. It never runs backwards, across restarts and other gates too.
    pub(super) fn now(&self) -> Time {
        system_time().max(self.clock)
    }

    /// Takes in the rows up to `end` with their recorded verdicts. After an error the ledger is still whole,
    /// unless the error is damage.
    pub(super) fn catch_up(&mut self, store: &mut dyn Store, end: Tip) -> Result<(), StoreError> {
        let is_long = end.length > self.tip.length + 4 * limits::PAGE_ROWS;
        let mut pages = LogReader::new(store, self.tip, end);
        if !is_long {
            return pages.try_for_each(|rows| self.restore(ParsedRows::parse(&rows?)?));
        }
        // Reading and checking the rows is about half of the work.
        thread::scope(|scope| {
            let (sender, checked) = mpsc::sync_channel(4);
            scope.spawn(move || pages.try_for_each(|page| sender.send(page).ok()));
            checked.into_iter().try_for_each(|rows| self.restore(ParsedRows::parse(&rows?)?))
        })
    }

    fn restore(&mut self, page: ParsedRows) -> Result<(), StoreError> {
        for (position, (observation, verdict)) in (self.tip.length + 1..).zip(&page.observations) {
            self.engine.restore(observation, *verdict).map_err(|cause| unreadable(position, cause))?;
            if u64::from(self.engine.view().next_observation().0) != position {
                return Err(unreadable(position, "its id is in the log twice"));
            }
            self.disputes.get_mut().resolve(observation);
        }
        (self.tip, self.clock) = (page.tip, self.clock.max(page.clock));
        Ok(())
    }

    /// After a new row, the ledger is ahead of the store: commit the row, or drop the ledger.
    pub(super) fn judge(&mut self, submission: &mut Submission) -> Result<Judged, Refusal> {
        let now = self.now();
        let line = submission.stamp(now);
        let observation = &submission.observation;
        let first = self.engine.view().place_of(observation.id());
        if first.is_none() {
            self.check_version_is_clear(observation)?;
        }
        let outcome = self.engine.observe(observation)?;
        if let Some(first) = first {
            return Ok(Judged::Repeat(u64::from(first.0) + 1));
        }
        self.clock = now;
        self.disputes.get_mut().resolve(observation);
        let answer = Answer::first(&outcome);
        Ok(Judged::New(self.tip.extend(line, answer.records.clone()), answer))
    }

    /// The row that puts this policy in force, unless it is in force.
    pub(super) fn change_policy(&mut self, policy: &Policy) -> Result<Option<LogRow>, Refusal> {
        if self.tip.length > 0 && is_same_policy(self.engine.policy(), policy) {
            return Ok(None);
        }
        // A client may have taken any id.
        let mut ids = (self.tip.length + 1..).map(|number| format!("policy:{number}"));
        let id = ids.find(|id| self.engine.view().place_of(id).is_none());
        let change =
            serde_json::json!({"id": id, "kind": Kind::PolicyChanged.name(), "payload": {"policy": policy.text}});
        Ok(match self.judge(&mut Submission::from_json(&change.to_string(), Some(POLICY_ACTOR))?)? {
            Judged::New(row, _) => Some(row),
            Judged::Repeat(_) => None,
        })
    }

    /// For a dispute event that names no order but its own id: the same event, on the dispute's order in the log.
    pub(super) fn on_its_order(&self, observation: &Observation) -> Option<Observation> {
        // Any other observation would be noted, and it is not in the log yet.
        let names_no_order = observation.text(Field::Dispute) == observation.text(Field::Order);
        names_no_order.then(|| self.disputes.borrow_mut().resolve(observation)).flatten()
    }

    /// The rules would bind such an approval to the first version, which its reviewer is unlikely to mean.
    fn check_version_is_clear(&self, observation: &Observation) -> Result<(), Error> {
        if observation.kind() != Kind::ApprovalGranted || observation.text(Field::Version).is_some() {
            return Ok(());
        }
        let name = observation.text(Field::Ticket).unwrap_or_default();
        match self.engine.view().ticket_named(name).map(|ticket| self.engine.view().ticket(ticket).versions.len()) {
            Some(count) if count > 1 => {
                let cause = format!(
                    "is missing, but ticket {} has {count} versions; state the one that was reviewed",
                    quoted(name)
                );
                Err(Error::field("version", cause))
            }
            _ => Ok(()),
        }
    }
}

/// The log keeps a policy's text trimmed.
pub(super) fn is_same_policy(one: &Policy, other: &Policy) -> bool {
    one.text.trim() == other.text.trim()
}

impl ParsedRows {
    fn parse(rows: &[LogRow]) -> Result<Self, StoreError> {
        let last = rows.last().ok_or_else(|| StoreError::damaged("the log ends early"))?;
        let clock = submission::received_at(&last.line).ok_or_else(|| unreadable(last.position, "no `received_at`"))?;
        let mut speller = Speller::default();
        let observations = rows.iter().map(|row| recorded(row, &mut speller)).collect::<Result<_, _>>()?;
        Ok(Self { observations, tip: last.tip(), clock })
    }
}

/// A row's observation, with the verdict that was served if it is a payout request.
fn recorded(row: &LogRow, speller: &mut Speller) -> Result<(Observation, Option<Verdict>), StoreError> {
    #[derive(serde::Deserialize)]
    struct Decision {
        verdict: Verdict,
    }
    let observation = match Observation::from_plain_line(&row.line, row.line.len(), speller, String::new) {
        Some((observation, _)) if !observation.id().is_empty() => observation,
        _ => Observation::from_json(&row.line).map_err(|cause| unreadable(row.position, cause))?,
    };
    if observation.kind() != Kind::PayoutRequested {
        return Ok((observation, None));
    }
    let [Decision { verdict }] = serde_json::from_str(&row.records).map_err(|cause| unreadable(row.position, cause))?;
    Ok((observation, Some(verdict)))
}

pub(super) fn unreadable(position: u64, cause: impl std::fmt::Display) -> StoreError {
    StoreError::damaged(format_args!("observation {position} cannot be read: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clock_does_not_follow_the_system_backwards() {
        let ahead = Time::parse("2200-01-01T00:00:00Z").unwrap();
        let line = format!(
            r#"{{"id":"o1","at":"2026-01-01T00:00:00Z","kind":"ticket.opened","payload":{{"ticket":"T"}},"received_at":"{ahead}"}}"#
        );
        let mut ledger = Ledger::new();
        ledger.restore(ParsedRows::parse(&[Tip::default().extend(line, "[]".to_owned())]).unwrap()).unwrap();

        let request = r#"{"id":"o2","kind":"payout.requested","payload":{"ticket":"T","attempt":"a"}}"#;
        let mut request = Submission::from_json(request, None).unwrap();
        assert!(ledger.judge(&mut request).is_ok());
        assert_eq!(request.observation.at(), Some(ahead));
    }
}
