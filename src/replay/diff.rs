//! Judges the same logs under two policies, and finds the verdicts that differ.

use std::collections::BTreeMap;

use crate::failure::Failure;
use crate::input::{Input, ReadReport};
use crate::model::{Currency, Kind};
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

impl ReplayDiff {
    pub(crate) fn of(input: &Input, policies: [&Policy; 2]) -> Result<Self, Failure> {
        let [mut old, mut new] = policies.map(|policy| Engine::new(policy.clone()));
        let mut changes = Vec::new();
        let read = input.read(|item| {
            // The question is what each policy would have done throughout, whatever the gate ran then.
            if item.observation.kind() == Kind::PolicyChanged {
                return Ok(());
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
