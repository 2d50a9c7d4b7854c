//! What an engine judges by. Copies of an engine share one, and a new policy makes a new one.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::Policy;
use crate::ontology::Switches;
use crate::ontology::sorts::Role;
use crate::own_rules::SwitchedOff;

#[derive(Clone)]
pub(super) struct Rulebook {
    /// Only rulebooks with the same policy, numbers for its roles and built-in rules share one.
    pub(super) serial: u64,
    pub(super) policy: Arc<Policy>,
    /// The roles of each tier of the policy.
    pub(super) tier_roles: Vec<Vec<Role>>,
    /// Every role that the policy names, once.
    pub(super) roles: Vec<Role>,
    pub(super) off: Switches,
    /// The own rules that are switched off: their names, which outlast a policy, and their clauses in this one.
    pub(super) own_names_off: Vec<String>,
    pub(super) own_off: SwitchedOff,
    /// Whether an observation that does not fit the declarations is taken as one from before them, and not refused.
    pub(super) takes_unfit_observations: bool,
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
        roles.extend(policy.rules.iter().flat_map(|rules| rules.roles()).map(|role| number(&role)));
        roles.sort_by_key(|role| role.0);
        roles.dedup();
        Self {
            serial: next_serial(),
            policy,
            tier_roles,
            roles,
            off: Switches::default(),
            own_names_off: Vec::new(),
            own_off: SwitchedOff::default(),
            takes_unfit_observations: false,
            is_release_1: false,
            follows_policy_changes: false,
        }
    }

    /// The same switches under another policy.
    pub(super) fn under(&self, policy: Arc<Policy>, number: impl FnMut(&str) -> Role) -> Self {
        let Self { off, is_release_1, follows_policy_changes, takes_unfit_observations, .. } = *self;
        Self { off, is_release_1, follows_policy_changes, takes_unfit_observations, ..Self::new(policy, number) }
            .without_own_rules(&self.own_names_off)
    }

    pub(super) fn with_switches(self, off: Switches) -> Self {
        Self { serial: next_serial(), off, ..self }
    }

    pub(super) fn without_own_rules(self, names: &[String]) -> Self {
        let clauses = self.policy.rules.iter().flat_map(|rules| names.iter().flat_map(|it| rules.clauses_meant_by(it)));
        Self { own_off: SwitchedOff(clauses.collect()), own_names_off: names.to_vec(), ..self }
    }
}

fn next_serial() -> u64 {
    static MADE: AtomicU64 = AtomicU64::new(0);
    MADE.fetch_add(1, Ordering::Relaxed)
}
