//! Which rules are switched off, for mutation testing and `--without`.

use super::{Purpose, RULES, RuleId};
use crate::model::text::{nearest, quoted};

const WORDS: usize = RULES.len().div_ceil(64);

/// The rules that are off. By default none is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Switches([u64; WORDS]);

impl Switches {
    /// Switches off each named rule, or every rule of a named reason or invariant.
    /// The name of a status or an intent counts only if nothing else has it.
    pub(crate) fn without(names: &[String]) -> Result<Self, String> {
        let mut off = Self::default();
        for name in names {
            let is_named = |rule: &RuleId| match rule.get().head.get().purpose {
                Purpose::Reason { invariant, name: reason, .. } if [invariant, reason].contains(&name.as_str()) => true,
                _ => rule.get().name == name,
            };
            let mut rules: Vec<_> = RuleId::all().filter(is_named).collect();
            if rules.is_empty() {
                rules.extend(RuleId::giving(name));
            }
            if rules.is_empty() {
                let known = RULES.iter().flat_map(|rule| [Some(rule.name), rule.head.get().purpose.name()]);
                let nearest = nearest(name, known.flatten()).unwrap_or_default();
                return Err(format!("{} is no reason or rule; the nearest is {nearest:?}", quoted(name)));
            }
            off = rules.into_iter().fold(off, Self::and);
        }
        Ok(off)
    }

    /// These rules off, and one more.
    pub(crate) fn and(mut self, rule: RuleId) -> Self {
        self.0[usize::from(rule.0 / 64)] |= 1 << (rule.0 % 64);
        self
    }

    #[inline]
    pub(crate) fn is_off(&self, rule: RuleId) -> bool {
        self.0[usize::from(rule.0 / 64)] & (1 << (rule.0 % 64)) != 0
    }

    pub(crate) fn names_off(&self) -> Vec<&'static str> {
        RuleId::all().filter(|rule| self.is_off(*rule)).map(|rule| rule.get().name).collect()
    }
}
