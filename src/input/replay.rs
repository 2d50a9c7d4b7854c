//! Drives the engine over logs, under the policy that applies to them.

use std::path::Path;
use std::sync::Arc;

use super::policy_file::{POLICY_FILE, PolicyOrigin, choose_policy};
use super::{Input, Item, Period, ReadReport};
use crate::failure::Failure;
use crate::model::Vocabulary;
use crate::ontology::Switches;
use crate::{Engine, Outcome, Policy};

/// All that is needed to judge some logs.
#[derive(Clone)]
pub(crate) struct Replay {
    pub(crate) input: Input,
    pub(crate) policy: Policy,
    pub(crate) origin: PolicyOrigin,
    pub(crate) off: Switches,
    /// The names of the own rules that are switched off.
    pub(crate) own_off: Vec<String>,
    /// The time whose results are wanted. Every observation is judged all the same.
    pub(crate) period: Period,
}

impl Replay {
    /// Under the given policy, else the one beside the logs, else the built-in one.
    pub(crate) fn new(input: Input, policy: Option<&Path>) -> Result<Self, Failure> {
        let logs = input.sources.iter().filter_map(|source| source.path.as_deref());
        let (policy, origin) = choose_policy(policy, logs.map(|log| log.with_file_name(POLICY_FILE)))?;
        Ok(Self::under(input, policy, origin))
    }

    pub(crate) fn under(input: Input, policy: Policy, origin: PolicyOrigin) -> Self {
        let input = Input { vocabulary: Arc::clone(policy.vocabulary()), ..input };
        Self { input, policy, origin, off: Switches::default(), own_off: Vec::new(), period: Period::ALL }
    }

    /// Under the policies that the log records. Until the first of them, no currency is paid.
    pub(crate) fn following_the_log(input: Input) -> Self {
        let mut replay = Self::under(input, Policy::closed(), PolicyOrigin::Log);
        replay.input.vocabulary = Arc::new(Vocabulary::OPEN.clone());
        replay
    }

    /// An engine that has seen nothing yet.
    pub(crate) fn engine(&self) -> Engine {
        Engine::new(self.policy.clone())
            .with_switches(self.off)
            .without_own_rules(&self.own_off)
            .following_policy_changes(self.origin == PolicyOrigin::Log)
    }

    /// The names of all that is switched off.
    pub(crate) fn names_off(&self) -> Vec<&str> {
        self.off
            .names_off()
            .into_iter()
            .map(|name| -> &str { name })
            .chain(self.own_off.iter().map(String::as_str))
            .collect()
    }

    /// Judges every observation, and shows each outcome to `each`.
    pub(crate) fn run(
        &self,
        mut each: impl FnMut(&Item, &mut Outcome) -> Result<(), Failure>,
    ) -> Result<(Engine, ReadReport), Failure> {
        let (mut engine, mut outcome) = (self.engine(), Outcome::default());
        let report = self.input.read(
            #[inline(always)]
            |item| {
                item.upcoming.prepare(&mut engine);
                engine.observe_into(item.observation, &mut outcome)?;
                Ok(each(item, &mut outcome)?)
            },
        )?;
        Ok((engine, report))
    }
}
