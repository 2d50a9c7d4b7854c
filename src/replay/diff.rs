//! Judges the same logs under two policies, and finds the verdicts that differ.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::failure::Failure;
use crate::input::{Input, ReadReport};
use crate::model::{Currency, Kind, Vocabulary};
use crate::{Decision, Engine, Policy, Summary, Verdict};

pub(crate) struct ReplayDiff {
    /// The old and the new decision, for each request whose verdict changes.
    pub(crate) changes: Vec<[Decision; 2]>,
    pub(crate) summaries: [Summary; 2],
    pub(crate) read: ReadReport,
}

/// The requests that now get one verdict and did not before.
#[derive(Default)]
pub(crate) struct Shift {
    pub(crate) requests: usize,
    pub(crate) money: BTreeMap<Currency, i128>,
}

/// The roles that a blocked request waits for, if approvals are all that it lacks.
pub(crate) fn awaited_roles(decision: &Decision) -> Option<Vec<String>> {
    let roles = decision.reasons().iter().map(|reason| match reason.approvals_needed() {
        Some((roles, _)) => Some(roles.join(" or ")),
        None => reason.about.as_ref().filter(|_| reason.awaits_approval()).map(|(_, role)| role.clone()),
    });
    let mut roles = roles.collect::<Option<Vec<_>>>().filter(|roles| !roles.is_empty())?;
    roles.sort();
    roles.dedup();
    Some(roles)
}

impl ReplayDiff {
    pub(crate) fn of(input: &Input, policies: [&Policy; 2]) -> Result<Self, Failure> {
        let [mut old, mut new] = policies.map(|policy| Engine::new(policy.clone()).taking_unfit_observations());
        let mut input = input.clone();
        // A gate's log may also have kinds that only a policy of its own declares.
        if policies.iter().any(|policy| policy.rules.is_some()) || input.sources.iter().all(|it| it.mapping.is_none()) {
            input.vocabulary = Arc::new(Vocabulary::open_with(policies.map(|policy| &**policy.vocabulary())));
        }
        let mut logged = None;
        let mut changes = Vec::new();
        let read = input.read(|item| {
            // The question is what each policy would have done throughout, whatever the gate ran then.
            if item.observation.kind() == Kind::PolicyChanged {
                logged = Policy::from_change(item.observation).ok();
                return Ok(());
            }
            let mut others = [policies[0]].into_iter().chain(&logged);
            if !others.any(|policy| policy.check_declarations(item.observation).is_ok()) {
                policies[1].check_declarations(item.observation)?;
            }
            let (before, after) = (old.observe(item.observation)?, new.observe(item.observation)?);
            if let (Some(before), Some(after)) = (before.decision(), after.decision())
                && before.verdict() != after.verdict()
            {
                changes.push([before.clone(), after.clone()]);
            }
            Ok(())
        })?;
        Ok(Self { changes, summaries: [old.summary(), new.summary()], read })
    }

    pub(crate) fn shift_to(&self, verdict: Verdict) -> Shift {
        let mut shift = Shift::default();
        for [_, new] in self.changes.iter().filter(|[_, new]| new.verdict() == verdict) {
            shift.requests += 1;
            if let Some(money) = new.money {
                *shift.money.entry(money.currency).or_default() += i128::from(money.amount.0);
            }
        }
        shift
    }
}
