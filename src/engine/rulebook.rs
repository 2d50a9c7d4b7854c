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
    /// Every role that the policy names, once.
    pub(super) roles: Vec<Role>,
    pub(super) off: Switches,
    /// Whether to judge as release 1 did, which took any failure report for the attempt that it names.
    pub(super) is_release_1: bool,
    /// Whether `policy.changed` is accepted. Whoever can write one sets the rules.
    pub(super) follows_policy_changes: bool,
}

impl Rulebook {
    /// With every rule on. `number` gives a role's index.
    pub(super) fn new(policy: Arc<Policy>, mut number: impl FnMut(&str) -> Role) -> Self {
        let tier_roles: Vec<Vec<_>> =
            policy.tiers.iter().map(|tier| tier.roles.iter().map(|role| number(role)).collect()).collect();
        let claimed = policy.claims.iter().flat_map(|claim| &claim.unless_approved_by).map(|role| number(role));
        let mut roles: Vec<_> = tier_roles.iter().flatten().copied().chain(claimed).collect();
        roles.sort_by_key(|role| role.0);
        roles.dedup();
        Self { policy, tier_roles, roles, off: Switches::default(), is_release_1: false, follows_policy_changes: false }
    }

    /// The same switches under another policy.
    pub(super) fn under(&self, policy: Arc<Policy>, number: impl FnMut(&str) -> Role) -> Self {
        let Self { off, is_release_1, follows_policy_changes, .. } = *self;
        Self { off, is_release_1, follows_policy_changes, ..Self::new(policy, number) }
    }
}
