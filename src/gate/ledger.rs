//! The engine, and how much of the log it has seen.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use foldhash::HashSet;

use super::answer::Answer;
use super::callers::Callers;
use super::clock::system_time;
use super::limits;
use super::providers::ProviderHistory;
use super::refusal::Refusal;
use super::store::{LogReader, LogRow, Store, StoreError, Tip};
use super::submission::{self, Submission};
use super::tokens::Token;
use crate::engine::Filing;
use crate::model::text::quoted;
use crate::model::{Field, Kind, Span, Speller, Time};
use crate::ontology::sorts::Attempt;
use crate::own_rules::HeadKind;
use crate::studio::{Findings, Index, Studio};
use crate::{Engine, Error, Observation, Policy, Verdict};

/// The actor of `policy.changed`. No token's name has a colon.
pub(super) const POLICY_ACTOR: &str = "gate:policy";

pub(super) struct Ledger {
    pub(super) engine: Engine,
    pub(super) index: Index,
    pub(super) tip: Tip,
    /// Identifies this ledger, so that a reader can tell when a rebuilt one has replaced it.
    pub(super) created: Instant,
    pub(super) callers: Callers,
    pub(super) providers: ProviderHistory,
    /// Attempts that broke a rule without having been allowed, and that nobody has reconciled since.
    pub(super) disallowed: HashSet<Attempt>,
    /// For each `watch` rule that a policy in the log has had, the payout requests on which it held.
    pub(super) watched: BTreeMap<String, u64>,
    /// The last `received_at` in the log.
    clock: Time,
}

pub(super) enum Judged {
    New(LogRow, Answer),
    /// The id is in the log, at this position, with the same values.
    Repeat(u64),
}

/// It pays nothing until the log gives it a policy.
pub(super) fn empty_engine() -> Engine {
    Engine::new(Policy::closed()).following_policy_changes(true)
}

impl Ledger {
    pub(super) fn new() -> Self {
        Self {
            engine: empty_engine(),
            index: Index::default(),
            callers: Callers::default(),
            providers: ProviderHistory::default(),
            disallowed: HashSet::default(),
            watched: BTreeMap::new(),
            tip: Tip::default(),
            created: Instant::now(),
            clock: Time::DAWN,
        }
    }

    /// The gate's clock. It never runs backwards, across restarts and other gates too.
    pub(super) fn now(&self) -> Time {
        system_time().max(self.clock)
    }

    pub(super) fn studio(&self) -> Studio<'_> {
        Studio { engine: &self.engine, index: &self.index, now: self.now() }
    }

    /// How far the log is ahead of this time.
    pub(super) fn lead(&self, time: Time) -> Span {
        self.clock.since(time).max(Span(0))
    }

    /// How long before this time the log was last written to, if it ever was.
    pub(super) fn idle_time(&self, time: Time) -> Option<Span> {
        (self.tip.length > 0).then(|| time.since(self.clock))
    }

    /// Why no payout can be judged at this time, if the log is too far ahead of it.
    pub(super) fn check_lead(&self, time: Time) -> Result<(), String> {
        if self.lead(time) <= limits::STORE_LEAD {
            return Ok(());
        }
        Err(format!(
            "the store's last time, {}, is ahead of the gate's clock, so no payout is allowed; \
             set the clock right or, if it is right, run `countersign repair-clock`",
            self.clock
        ))
    }

    /// Takes in the rows up to `end` with their recorded verdicts. After an error the ledger is still whole,
    /// unless the error is damage.
    pub(super) fn catch_up(&mut self, store: &mut dyn Store, end: Tip) -> Result<(), StoreError> {
        let is_long = end.length > self.tip.length + 4 * limits::PAGE_ROWS;
        let mut pages = LogReader::new(store, self.tip, end);
        if !is_long {
            return pages.try_for_each(|rows| self.restore(&rows?));
        }
        // Reading and checking the rows is about half of the work.
        thread::scope(|scope| {
            let (sender, checked) = mpsc::sync_channel(4);
            scope.spawn(move || pages.try_for_each(|page| sender.send(page).ok()));
            checked.into_iter().try_for_each(|rows| self.restore(&rows?))
        })
    }

    fn restore(&mut self, rows: &[LogRow]) -> Result<(), StoreError> {
        let last = rows.last().ok_or_else(|| StoreError::damaged("the log ends early"))?;
        let clock = submission::received_at(&last.line).ok_or_else(|| {
            let cause = "has no time that can be read; if a gate's clock was wrong, run `countersign repair-clock`";
            StoreError::damaged(format_args!("observation {} {cause}", last.position))
        })?;
        let mut speller = Speller::default();
        let read = rows.iter().map(|row| recorded(row, &mut speller)).collect::<Result<Vec<_>, _>>()?;
        for (place, (row, (observation, found))) in rows.iter().zip(&read).enumerate() {
            self.engine.prefetch(|ahead| read.get(place + ahead).map(|(upcoming, _)| upcoming));
            let filing =
                self.engine.restore(observation, found.verdict).map_err(|cause| unreadable(row.position, cause))?;
            let filing = filing.ok_or_else(|| unreadable(row.position, "its id is in the log twice"))?;
            self.note(observation, row, filing, found);
        }
        (self.tip, self.clock) = (last.tip(), self.clock.max(clock));
        Ok(())
    }

    /// New rules read the history when they are first asked. This spares a payout request that wait.
    pub(super) fn prepare_own_rules(&self) {
        self.engine.view().own_tables();
    }

    /// Files what the gate needs of a row, and the engine does not keep.
    fn note(&mut self, observation: &Observation, row: &LogRow, filing: Filing, found: &Findings) {
        let (view, actor) = (self.engine.view(), submission::actor(&row.line));
        self.callers.note(view, observation, actor, submission::stated_id(&row.line));
        self.index.note(view, (observation, &row.line), filing, found);
        self.providers.note(observation, actor, &row.line);
        let attempt = || {
            let ticket = view.ticket_named(observation.text(Field::Ticket)?)?;
            view.attempt_named(ticket, observation.text(Field::Attempt)?).filter(|it| !view.attempt(*it).allowed)
        };
        match observation.kind() {
            Kind::PayoutRequested => {
                found.watched.iter().for_each(|rule| *self.watched.entry(rule.reason.to_string()).or_default() += 1);
            }
            Kind::PolicyChanged => {
                let heads = view.policy().rules.iter().flat_map(|rules| rules.heads());
                for head in heads.filter(|head| head.kind == HeadKind::Watch) {
                    self.watched.entry(head.name.to_owned()).or_default();
                }
            }
            Kind::PayoutReconciled => drop(attempt().map(|attempt| self.disallowed.remove(&attempt))),
            _ if row.records != "[]" => self.disallowed.extend(attempt()),
            _ => {}
        }
    }

    /// `time` is the system's. After a new row, the ledger is ahead of the store: commit the row, or drop the ledger.
    pub(super) fn judge(
        &mut self,
        submission: &mut Submission,
        token: Option<&Token>,
        time: Time,
    ) -> Result<Judged, Refusal> {
        if let Some(position) = self.admit(submission, token, time)? {
            return Ok(Judged::Repeat(position));
        }
        let now = time.max(self.clock);
        let line = submission.stamp(now);
        let outcome = self.engine.observe(&submission.observation)?;
        self.clock = now;
        let answer = Answer::first(&outcome);
        let row = self.tip.extend(line, answer.records.clone());
        if let Some(filing) = outcome.filing {
            self.note(&submission.observation, &row, filing, &Findings::of(outcome.records()));
        }
        Ok(Judged::New(row, answer))
    }

    /// Makes the refusals that are the gate's own. It gives the position of the observation that this one repeats.
    pub(super) fn admit(
        &mut self,
        submission: &mut Submission,
        token: Option<&Token>,
        time: Time,
    ) -> Result<Option<u64>, Refusal> {
        if let Some(token) = token {
            self.check_declared_kind(token, &submission.observation)?;
        }
        if let Some(token) = token.filter(|token| token.scope.own_tickets) {
            self.callers.check_own(self.engine.view(), token, &submission.observation)?;
        }
        if let Some(position) = self.callers.place(&mut self.engine, submission, token)? {
            return Ok(Some(position));
        }
        if submission
            .follows
            .is_some_and(|step| self.index.ticket_of(step).and_then(|it| self.index.last_step(it)) != Some(step))
        {
            return Err(Refusal::conflict("the ticket has changed"));
        }
        if submission.observation.kind() == Kind::PayoutRequested {
            self.check_lead(time).map_err(Refusal::wrong_clock)?;
        }
        // An import takes what a replay takes, and its reader has told of misspelt keys.
        if !submission.is_imported() {
            self.check_version_is_clear(&submission.observation)?;
            let (vocabulary, observation) = (self.engine.policy().vocabulary(), &submission.observation);
            let misspelt = observation.extra_names().filter_map(|key| vocabulary.misspelling(observation, key));
            submission.warnings.extend(misspelt.map(|misspelling| misspelling.to_string()));
        }
        Ok(None)
    }

    /// The row that puts this policy in force, unless it is in force.
    pub(super) fn change_policy(&mut self, policy: &Policy, time: Time) -> Result<Option<LogRow>, Refusal> {
        if self.tip.length > 0 && self.engine.policy().is_same_as(policy) {
            return Ok(None);
        }
        let id = self.free_id("policy");
        let change =
            serde_json::json!({"id": id, "kind": Kind::PolicyChanged.name(), "payload": policy.change_payload()});
        Ok(match self.judge(&mut Submission::from_json(&change.to_string(), Some(POLICY_ACTOR))?, None, time)? {
            Judged::New(row, _) => Some(row),
            Judged::Repeat(_) => None,
        })
    }

    /// An id for a line of the gate's own. A client may have taken any.
    pub(super) fn free_id(&self, prefix: &str) -> Option<String> {
        let mut ids = (self.tip.length + 1..).map(|number| format!("{prefix}:{number}"));
        ids.find(|id| self.engine.view().place_of(id).is_none())
    }

    /// Only the policy in force can tell a kind that the token may not state from one that is misspelt.
    fn check_declared_kind(&self, token: &Token, observation: &Observation) -> Result<(), Refusal> {
        let kind = observation.kind_name();
        if observation.kind() != Kind::Declared || token.scope.has_kind(kind) {
            return Ok(());
        }
        self.engine.policy().vocabulary().kind(kind)?;
        Err(Refusal::forbidden(format_args!("token {} may not state {kind}", quoted(&token.name))))
    }

    /// The rules would bind such an approval to the first version, which its reviewer is unlikely to mean.
    fn check_version_is_clear(&self, observation: &Observation) -> Result<(), Error> {
        let is_approval = matches!(observation.kind(), Kind::ApprovalGranted | Kind::ApprovalReduced);
        if !is_approval || observation.text(Field::Version).is_some() {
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

/// Shows `each` the rows from one tip to a later one, as [`recorded`] reads them.
pub(super) fn each_recorded(
    store: &mut dyn Store,
    from: Tip,
    to: Tip,
    mut each: impl FnMut(&LogRow, &Observation, Option<Verdict>) -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    let mut speller = Speller::default();
    for page in LogReader::new(store, from, to) {
        for row in page? {
            let (observation, Findings { verdict, .. }) = recorded(&row, &mut speller)?;
            each(&row, &observation, verdict)?;
        }
    }
    Ok(())
}

/// A row's observation, with what was served for it.
pub(super) fn recorded(row: &LogRow, speller: &mut Speller) -> Result<(Observation, Findings), StoreError> {
    let observation =
        submission::read_quickly(row.line.clone(), speller).map_err(|cause| unreadable(row.position, cause))?;
    let found = Findings::read(&row.records).map_err(|cause| unreadable(row.position, cause))?;
    match found.verdict.is_some() == (observation.kind() == Kind::PayoutRequested && !observation.is_history()) {
        true => Ok((observation, found)),
        false => Err(unreadable(row.position, "its records do not fit its kind")),
    }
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
        ledger.restore(&[Tip::default().extend(line, "[]".to_owned())]).unwrap();

        let request = r#"{"id":"o2","kind":"payout.requested","payload":{"ticket":"T","attempt":"a"}}"#;
        let mut request = Submission::from_json(request, None).unwrap();
        assert!(ledger.judge(&mut request, None, ahead.minus(Span::seconds(5))).is_ok());
        assert_eq!(request.observation.at(), Some(ahead));
    }
}
