//! What an engine judges by. Copies of an engine share one, and a new policy makes a new one.

use std::sync::Arc;

use crate::Policy;
use crate::ontology::Switches;
use crate::ontology::sorts::Role;

#[derive(Clone)]
pub(super) struct Rulebook {
    pub(super) policy: Arc<Policy>,
    /// The roles of each tier of the policy.
    pub(super) tier_roles: Vec<Vec<Role>>,
    pub(super) off: Switches,
    /// Whether `policy.changed` is accepted. Whoever can write one sets the rules.
    pub(super) follows_policy_changes: bool,
}

impl Rulebook {
    /// With every rule on. `number` gives a role's index.
    pub(super) fn new(policy: Arc<Policy>, mut number: impl FnMut(&str) -> Role) -> Self {
        let roles = policy.tiers.iter().map(|tier| tier.roles.iter().map(|role| number(role)).collect());
        Self { tier_roles: roles.collect(), policy, off: Switches::default(), follows_policy_changes: false }
    }

    /// The same switches under another policy.
    pub(super) fn under(&self, policy: Arc<Policy>, number: impl FnMut(&str) -> Role) -> Self {
        Self { off: self.off, follows_policy_changes: self.follows_policy_changes, ..Self::new(policy, number) }
    }
}
