//! The engine files base facts, hands slices of them to the rules, and reports what they derive.
//!
//! An observation is admitted, then judged, then applied. The engine does no I/O and reads no clock.
//! [`State`] holds what was observed, and [`Rulebook`] what it is judged by. A [`View`] reads the two,
//! and the slicer gathers one judgement's base facts from a view.

mod judge;
mod lookups;
mod order_standing;
#[cfg(test)]
#[path = "../../tests/engine/random_logs.rs"]
pub(crate) mod random_logs;
mod record;
mod rulebook;
mod slicer;
mod state;
mod summary;
#[cfg(test)]
mod tests;
mod view;
mod warnings;

use std::sync::Arc;

use judge::{Judge, Mode};
pub(crate) use order_standing::OrderStanding;
pub(crate) use record::Origin;
pub use record::{Alert, Decision, Outcome, Reason, Record, TicketReport, Verdict, Violation};
use rulebook::Rulebook;
pub(crate) use slicer::{Basis, Clause, Derivation, OwnRun};
use state::{Admitted, Effect, State};
pub(crate) use state::{
    Approval, Filing, Hold, LOOK_AHEAD, LedgerKey, OrderRoot, ShadowTotals, SubjectRoot, Terms, Version, VersionId,
};
pub use summary::Summary;
pub(crate) use view::View;

use crate::model::{Growth, Time};
use crate::ontology::Switches;
use crate::ontology::sorts::{Step, Ticket};
use crate::own_rules::Judgement;
use crate::{Error, Observation, Policy};

/// Judges payouts from the observations that it is given, in the order in which they became known.
///
/// It keeps its state in memory. To rebuild that, give a new engine the same observations.
#[derive(Clone)]
pub struct Engine {
    state: State,
    rulebook: Arc<Rulebook>,
}

/// What the rules saw and derived for one observation.
pub(crate) struct Trace<'t> {
    /// The engine before the observation takes effect.
    pub(crate) view: View<'t>,
    pub(crate) ticket: Option<Ticket>,
    pub(crate) records: &'t [Record],
    pub(crate) runs: Vec<Derivation>,
}

impl Engine {
    /// An engine that has seen nothing.
    pub fn new(policy: Policy) -> Self {
        let policy = Arc::new(policy);
        let mut state = State::new(Arc::clone(&policy));
        let rulebook = Arc::new(Rulebook::new(policy, |role| state.admit_role(role)));
        Self { state, rulebook }
    }

    /// Judges one observation on what came before it, then takes it into account.
    ///
    /// Pay only if [`Outcome::proceed`] is true.
    ///
    /// # Errors
    /// If its id was seen with other values, it lacks a time that the policy needs, it does not fit
    /// what own rules declare, or it would pass a limit.
    /// It then changes nothing, and must not be dropped: mend it and give it again.
    pub fn observe(&mut self, observation: &Observation) -> Result<Outcome, Error> {
        let mut outcome = Outcome::default();
        self.observe_into(observation, &mut outcome).map(|()| outcome)
    }

    /// As [`Engine::observe`], in place of an earlier outcome, whose memory it uses again.
    #[inline(always)]
    pub(crate) fn observe_into(&mut self, observation: &Observation, outcome: &mut Outcome) -> Result<(), Error> {
        if !outcome.records.is_empty() {
            outcome.records.clear();
        }
        // It is filled in place, since it is too large to move cheaply.
        let mut admitted = Admitted::default();
        if !self.state.admit(observation, &self.rulebook, &mut admitted)? {
            *outcome = self.redelivery();
            return Ok(());
        }
        self.judge(Mode::Memoised).add_records(observation, &admitted, &mut outcome.records);
        self.conclude(observation, &mut admitted, outcome);
        Ok(())
    }

    /// Makes observations quicker to judge. Call it before each. `upcoming` gives the one that is so many later.
    #[inline(always)]
    pub(crate) fn prefetch<'o>(&mut self, upcoming: impl Fn(usize) -> Option<&'o Observation>) {
        self.state.prefetch(upcoming);
    }

    /// Makes the rest of a log quicker to judge.
    pub(crate) fn expect_growth(&mut self, growth: Growth) {
        self.state.expect_growth(growth);
    }

    /// The policy in force.
    pub fn policy(&self) -> &Policy {
        &self.rulebook.policy
    }

    /// Every ticket's status and intents, in the order of their ids.
    /// "Now" is the greatest `at` that the engine has seen.
    pub fn tickets(&self) -> impl Iterator<Item = TicketReport> {
        self.view().tickets_by_id().into_iter().map(|ticket| self.ticket_report(ticket, self.view().now()))
    }

    /// One ticket's status and intents, if an observation other than a hold has named it.
    pub fn ticket(&self, id: &str) -> Option<TicketReport> {
        self.view().ticket_named(id).map(|ticket| self.ticket_report(ticket, self.view().now()))
    }

    /// Totals and warnings. This reads every ticket, so it is not for each request.
    pub fn summary(&self) -> Summary {
        Summary::of(self.view())
    }

    #[inline]
    pub(crate) fn view(&self) -> View<'_> {
        View::new(&self.state, &self.rulebook)
    }

    pub(crate) fn with_switches(mut self, off: Switches) -> Self {
        self.rulebook = Arc::new(Rulebook::clone(&self.rulebook).with_switches(off));
        self
    }

    /// Switches off own rules, each by a name that `OwnRules::clauses_meant_by` takes.
    pub(crate) fn without_own_rules(mut self, names: &[String]) -> Self {
        self.rulebook = Arc::new(Rulebook::clone(&self.rulebook).without_own_rules(names));
        self
    }

    /// For a log that was written under another policy. An undeclared kind has no effect, and a field that
    /// does not fit is absent, as for observations from before a change of policy.
    pub(crate) fn taking_unfit_observations(mut self) -> Self {
        self.rulebook = Arc::new(Rulebook { takes_unfit_observations: true, ..Rulebook::clone(&self.rulebook) });
        self
    }

    /// Accept `policy.changed`, which is otherwise refused: whoever can write it sets the rules.
    ///
    /// The engine then keeps every observation's fields for later rules. So call this before the first,
    /// and read each under `Vocabulary::OPEN`.
    pub(crate) fn following_policy_changes(mut self, follows_policy_changes: bool) -> Self {
        self.state.keep_history(follows_policy_changes);
        self.rulebook = Arc::new(Rulebook { follows_policy_changes, ..Rulebook::clone(&self.rulebook) });
        self
    }

    /// For checking a bundle that release 1 made: with no alerts, and without the rule that was corrected since.
    pub(crate) fn by_rules_of_release_1(mut self) -> Self {
        self.rulebook = Arc::new(Rulebook { is_release_1: true, ..Rulebook::clone(&self.rulebook) });
        self
    }

    pub(crate) fn ticket_report(&self, ticket: Ticket, now: Time) -> TicketReport {
        self.judge(Mode::Memoised).ticket_report(ticket, now)
    }

    /// As [`Engine::ticket_report`], with an empty id.
    pub(crate) fn nameless_report(&self, ticket: Ticket, now: Time) -> TicketReport {
        self.judge(Mode::Memoised).nameless_report(ticket, now)
    }

    /// As [`Engine::ticket_report`], with the runs behind it. They show at most `breadth` like facts.
    pub(crate) fn trace_ticket(&self, ticket: Ticket, now: Time, breadth: usize) -> (TicketReport, Vec<Derivation>) {
        let mut judge = self.judge(Mode::Traced { breadth });
        (judge.ticket_report(ticket, now), judge.into_derivations())
    }

    /// As [`Engine::observe`]. Unless it is a redelivery, `inspect` is shown the runs behind the records.
    pub(crate) fn observe_traced<T>(
        &mut self,
        observation: &Observation,
        breadth: usize,
        inspect: impl FnOnce(Trace) -> T,
    ) -> Result<(Outcome, Option<T>), Error> {
        let Some(mut admitted) = self.admit(observation)? else { return Ok((self.redelivery(), None)) };
        let mut judge = self.judge(Mode::Traced { breadth });
        let records = judge.records(observation, &admitted);
        let runs = judge.into_derivations();
        let seen = inspect(Trace { view: self.view(), ticket: admitted.ticket, records: &records, runs });
        let mut outcome = Outcome::of(records);
        self.conclude(observation, &mut admitted, &mut outcome);
        Ok((outcome, Some(seen)))
    }

    /// The ticket that an observation would be filed under. It takes no effect.
    pub(crate) fn ticket_of(&mut self, observation: &Observation) -> Result<Option<Ticket>, Error> {
        Ok(self.admit(observation)?.and_then(|admitted| admitted.ticket))
    }

    /// The records that an observation would give. It takes no effect.
    pub(crate) fn rehearse(&mut self, observation: &Observation) -> Result<Vec<Record>, Error> {
        let Some(admitted) = self.admit(observation)? else { return Ok(Vec::new()) };
        Ok(self.judge(Mode::Memoised).records(observation, &admitted))
    }

    /// What [`Engine::observe`] would give. Unlike [`Engine::rehearse`], it leaves no trace, not even an id's number.
    #[cfg(feature = "gate")]
    pub(crate) fn check(&mut self, observation: &Observation) -> Result<Outcome, Error> {
        let before = self.state.begin_rehearsal(observation);
        let outcome = self.admit(observation).map(|admitted| {
            let Some(admitted) = admitted else { return Outcome::default() };
            let warning = warnings::about(self.view(), &admitted).into();
            Outcome { warning, ..Outcome::of(self.judge(Mode::Memoised).records(observation, &admitted)) }
        });
        self.state.end_rehearsal(before);
        outcome
    }

    /// The runs behind [`Engine::rehearse`].
    pub(crate) fn rehearse_traced(&mut self, observation: &Observation) -> Result<Vec<Derivation>, Error> {
        let Some(admitted) = self.admit(observation)? else { return Ok(Vec::new()) };
        let mut judge = self.judge(Mode::Traced { breadth: 1 });
        judge.object(&admitted);
        Ok(judge.into_derivations())
    }

    /// Whether a payout request would be allowed now. It takes no effect, and writes no sentences.
    pub(crate) fn would_allow(&mut self, request: &Observation) -> Result<bool, Error> {
        let request = self.admit(request)?.filter(|admitted| matches!(admitted.effect, Effect::Payout { .. }));
        Ok(request.is_some_and(|request| self.judge(Mode::Memoised).allows(&request)))
    }

    /// As [`Engine::would_allow`], with what own rules make of the request, `never` rules too.
    pub(crate) fn would_allow_with_claims(&mut self, request: &Observation) -> Result<(bool, Judgement), Error> {
        let request = self.admit(request)?.filter(|admitted| matches!(admitted.effect, Effect::Payout { .. }));
        Ok(request.map(|request| self.judge(Mode::Memoised).judge_with_never_rules(&request)).unwrap_or_default())
    }

    /// Applies an observation that was judged before, and keeps its verdict.
    /// `verdict` is the one recorded for a payout request. The summary counts no violation for it.
    pub(crate) fn restore(
        &mut self,
        observation: &Observation,
        verdict: Option<Verdict>,
    ) -> Result<Option<Filing>, Error> {
        let Some(mut admitted) = self.admit(observation)? else { return Ok(None) };
        let filing = admitted.filing(self.view().next_observation());
        // Shadow mode totals the reasons of blocks, so those are worked out again.
        let is_block = verdict == Some(Verdict::Block);
        let records = is_block.then(|| self.judge(Mode::Memoised).records(observation, &admitted));
        self.note_verdict(&admitted, records.as_deref().unwrap_or_default());
        self.apply(observation, &mut admitted, verdict == Some(Verdict::Allow), 0);
        Ok(Some(filing))
    }

    fn admit(&mut self, observation: &Observation) -> Result<Option<Admitted>, Error> {
        let mut admitted = Admitted::default();
        Ok(self.state.admit(observation, &self.rulebook, &mut admitted)?.then_some(admitted))
    }

    #[inline(always)]
    fn judge(&self, mode: Mode) -> Judge<'_> {
        Judge::new(self.view(), mode)
    }

    #[inline(always)]
    fn note_verdict(&mut self, admitted: &Admitted, records: &[Record]) {
        if let Effect::Payout { step: Step::Request, attempt, .. } = admitted.effect {
            let reasons = records.first().map_or(&[][..], Record::reasons);
            self.state.shadow.note_verdict(attempt, reasons.iter().map(Reason::name));
        }
    }

    fn redelivery(&mut self) -> Outcome {
        self.state.apply_redelivery();
        Outcome::default()
    }

    #[inline(always)]
    fn conclude(&mut self, observation: &Observation, admitted: &mut Admitted, outcome: &mut Outcome) {
        outcome.filing = Some(admitted.filing(self.view().next_observation()));
        outcome.warning = warnings::about(self.view(), admitted).into();
        let (mut allowed, mut violations) = (false, outcome.records().len());
        if let Some(decision) = outcome.decision() {
            (allowed, violations) = (decision.verdict() == Verdict::Allow, 0);
            decision.watched().iter().for_each(|it| *self.state.tally.watched.entry(it.name()).or_default() += 1);
        }
        self.note_verdict(admitted, outcome.records());
        self.apply(observation, admitted, allowed, violations);
    }

    #[inline(always)]
    fn apply(&mut self, observation: &Observation, admitted: &mut Admitted, allowed: bool, violations: usize) {
        if let Some(policy) = &*admitted.policy {
            self.rulebook = Arc::new(self.rulebook.under(Arc::clone(policy), |role| self.state.admit_role(role)));
        }
        self.state.apply(observation, admitted, allowed, violations);
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Engine")
            .field("policy", &self.policy().name)
            .field("observations", &self.view().next_observation().0)
            .finish_non_exhaustive()
    }
}
