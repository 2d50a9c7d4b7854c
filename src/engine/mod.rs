//! The engine files base facts, hands slices of them to the rules, and reports what they derive.
//!
//! An observation is admitted, then judged, then applied. It does no I/O and reads no clock.

mod admit;
mod apply;
pub(crate) mod attempts;
mod budgets;
pub(crate) mod entry;
mod fingerprint;
pub(crate) mod holds;
mod judge;
mod names;
pub(crate) mod orders;
mod outcome_slice;
mod pages;
mod payout_slice;
mod receipts;
mod record;
mod roster;
mod sentence;
pub(crate) mod slice;
mod status;
mod summary;
pub(crate) mod tickets;
mod window;

use std::sync::Arc;

use attempts::AttemptFile;
use budgets::Budgets;
use entry::Entry;
use holds::Holds;
use judge::Runner;
use names::Names;
use orders::Orders;
use pages::Pages;
use receipts::Receipts;
pub use record::{Decision, Outcome, Reason, Record, TicketReport, Verdict, Violation};
use slice::Derivation;
pub use summary::Summary;
use summary::Tally;
use tickets::Tickets;

use crate::model::Time;
use crate::ontology::Switches;
use crate::ontology::sorts::{Attempt, Obs, Role, Ticket};
use crate::{Error, Observation, Policy};

/// Judges payouts from the observations that it is given, in the order in which they became known.
///
/// It keeps its state in memory. To rebuild that, give a new engine the same observations.
#[derive(Clone)]
pub struct Engine {
    policy: Arc<Policy>,
    /// The roles of each tier of the policy.
    tier_roles: Arc<[Vec<Role>]>,
    off: Switches,
    follows_policy_changes: bool,
    /// How many like facts, or attempts of a sum, a traced run shows.
    pub(crate) proof_breadth: usize,
    pub(crate) names: Names,
    /// Each observation's fingerprint, by its place in the log.
    fingerprints: Pages<u64>,
    /// The `at` of the last observation.
    last_at: Time,
    /// The greatest `at` so far.
    latest_at: Option<Time>,
    pub(crate) tickets: Tickets,
    attempts: Pages<AttemptFile>,
    pub(crate) orders: Orders,
    pub(crate) holds: Holds,
    receipts: Receipts,
    budgets: Budgets,
    tally: Tally,
}

impl Engine {
    /// An engine that has seen nothing.
    pub fn new(policy: Policy) -> Self {
        let policy = Arc::new(policy);
        let mut engine = Self {
            policy: Arc::clone(&policy),
            tier_roles: Arc::new([]),
            off: Switches::default(),
            follows_policy_changes: false,
            proof_breadth: usize::MAX,
            names: Names::default(),
            fingerprints: Pages::default(),
            last_at: Time::default(),
            latest_at: None,
            tickets: Tickets::default(),
            attempts: Pages::default(),
            orders: Orders::default(),
            holds: Holds::default(),
            receipts: Receipts::default(),
            budgets: Budgets::default(),
            tally: Tally::default(),
        };
        engine.adopt(policy);
        engine
    }

    /// Judges one observation on what came before it, then takes it into account.
    ///
    /// Pay only if [`Outcome::proceed`] is true.
    ///
    /// # Errors
    /// If its id was seen with other values, it lacks a time that the policy needs, or it would
    /// pass a limit. It then changes nothing, and must not be dropped: mend it and give it again.
    pub fn observe(&mut self, observation: &Observation) -> Result<Outcome, Error> {
        let Some(entry) = self.admit(observation)? else {
            self.tally.redelivered += 1;
            return Ok(Outcome::default());
        };
        let records = self.judge(observation.id(), &entry, &mut Runner::plain());
        Ok(self.conclude(observation, entry, records))
    }

    /// The policy in force.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// As [`Engine::observe`], with the facts and rule firings behind the records.
    /// `inspect` sees the engine as the rules did, before the observation takes effect.
    pub(crate) fn observe_traced<T>(
        &mut self,
        observation: &Observation,
        inspect: impl FnOnce(&Self, &Entry, &[Record], Vec<Derivation>) -> T,
    ) -> Result<(Outcome, Option<T>), Error> {
        let Some(entry) = self.admit(observation)? else {
            self.tally.redelivered += 1;
            return Ok((Outcome::default(), None));
        };
        let mut runner = Runner::tracing();
        let records = self.judge(observation.id(), &entry, &mut runner);
        let seen = inspect(self, &entry, &records, runner.into_derivations());
        Ok((self.conclude(observation, entry, records), Some(seen)))
    }

    /// The ticket that an observation would be filed under. It takes no effect.
    pub(crate) fn ticket_of(&mut self, observation: &Observation) -> Result<Option<Ticket>, Error> {
        Ok(self.admit(observation)?.and_then(|entry| entry.ticket))
    }

    /// The records that an observation would give. It takes no effect.
    pub(crate) fn rehearse(&mut self, observation: &Observation) -> Result<Vec<Record>, Error> {
        let entry = self.admit(observation)?;
        Ok(entry.map_or_else(Vec::new, |entry| self.judge(observation.id(), &entry, &mut Runner::plain()).into_vec()))
    }

    /// Whether a payout request would be allowed now. It takes no effect.
    pub(crate) fn would_allow(&mut self, request: &Observation) -> Result<bool, Error> {
        Ok(self.admit(request)?.is_some_and(|entry| self.allows(&entry)))
    }

    /// Applies an observation that was judged before, without judging it again.
    /// `verdict` is the one recorded for a payout request. The summary counts no violation for it.
    pub(crate) fn restore(&mut self, observation: &Observation, verdict: Option<Verdict>) -> Result<(), Error> {
        if let Some(entry) = self.admit(observation)? {
            self.apply(observation, entry, verdict);
        }
        Ok(())
    }

    fn conclude(&mut self, observation: &Observation, entry: Entry, records: record::Records) -> Outcome {
        let outcome = Outcome { records, touched: Some(entry.touched(self.next_observation())) };
        let verdict = outcome.decision().map(Decision::verdict);
        self.tally.violations += outcome.violations().count() as u64;
        self.apply(observation, entry, verdict);
        outcome
    }

    pub(crate) fn with_switches(mut self, off: Switches) -> Self {
        self.off = off;
        self
    }

    pub(crate) fn switches(&self) -> &Switches {
        &self.off
    }

    /// Accept `policy.changed`, which is otherwise refused: whoever can write it sets the rules.
    pub(crate) fn following_policy_changes(mut self, follow: bool) -> Self {
        self.follows_policy_changes = follow;
        self
    }

    /// The place in the log of the observation with this id.
    pub(crate) fn place_of(&self, id: &str) -> Option<Obs> {
        self.names.observations.find(id).map(Obs)
    }

    pub(crate) fn next_observation(&self) -> Obs {
        Obs(self.fingerprints.len() as u32)
    }

    /// The greatest `at` so far, which is "now" for a ticket's status.
    pub(crate) fn now(&self) -> Time {
        self.latest_at.unwrap_or_default()
    }

    pub(crate) fn attempt(&self, attempt: Attempt) -> &AttemptFile {
        &self.attempts[attempt.0]
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Engine")
            .field("policy", &self.policy.name)
            .field("observations", &self.fingerprints.len())
            .finish_non_exhaustive()
    }
}
