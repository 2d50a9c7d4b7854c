//! The compiled rules of `ontology/*.dl`, and the means to run them on a slice of facts.

mod base_facts;
mod memo;
pub(crate) mod recorder;
mod row;
mod sentence;
mod set_hasher;
mod shape;
pub(crate) mod sorts;
mod switches;

pub(crate) use base_facts::BaseFacts;
pub(crate) use memo::{Inputs, Outputs, recall};
pub(crate) use row::{Column, Fact, Firing, Premise, Row};
pub(crate) use sentence::{Sentence, pieces};
pub(crate) use set_hasher::SetHasher;
use shape::Comparison;
pub(crate) use shape::Shaper;
use sorts::Sort;
pub(crate) use switches::Switches;

include!(concat!(env!("OUT_DIR"), "/ontology.rs"));

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RelationId(pub(crate) u16);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct RuleId(pub(crate) u16);

#[derive(Debug)]
pub(crate) struct Relation {
    pub(crate) name: &'static str,
    pub(crate) purpose: Purpose,
    pub(crate) columns: &'static [&'static str],
    /// What a row says, with `{column}` gaps.
    pub(crate) sentence: &'static str,
    pub(crate) stratum: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Input,
    Derived,
    Output,
    /// `each` is the column for each value of which the reason is reported once.
    Reason {
        invariant: &'static str,
        name: &'static str,
        each: Option<usize>,
        /// Whether an approval can lift it.
        awaits_approval: bool,
    },
    Status(&'static str),
    Intent(&'static str),
    Alert(&'static str),
}

#[derive(Debug)]
pub(crate) struct Rule {
    pub(crate) name: &'static str,
    pub(crate) program: &'static str,
    pub(crate) head: RelationId,
    pub(crate) body: &'static [Atom],
    pub(crate) sentence: &'static str,
    /// The rule as it is written.
    pub(crate) text: &'static str,
    pub(crate) file: &'static str,
    pub(crate) line: usize,
}

/// A relation that a rule's body reads.
#[derive(Debug)]
pub(crate) struct Atom {
    pub(crate) relation: RelationId,
    pub(crate) negated: bool,
    /// For each column, the constant that the rule names there.
    pub(crate) constants: &'static [Option<i64>],
}

/// The rules that answer one kind of question, compiled by crepe.
pub(crate) struct Program {
    pub(crate) name: &'static str,
    derive: fn(&[Row]) -> Vec<Row>,
}

impl RelationId {
    #[inline]
    pub(crate) fn get(self) -> &'static Relation {
        &RELATIONS[usize::from(self.0)]
    }

    #[inline]
    pub(crate) fn sorts(self) -> &'static [Sort] {
        SORTS[usize::from(self.0)]
    }
}

impl RuleId {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        (0..RULES.len() as u16).map(Self)
    }

    /// The rules that give the reason, status, intent or alert of this name.
    pub(crate) fn giving(name: &str) -> impl Iterator<Item = Self> {
        Self::all().filter(move |rule| rule.get().head.get().purpose.name() == Some(name))
    }

    pub(crate) fn get(self) -> &'static Rule {
        &RULES[usize::from(self.0)]
    }
}

impl Purpose {
    pub(crate) fn awaits_approval(self) -> bool {
        matches!(self, Self::Reason { awaits_approval: true, .. })
    }

    /// The name of the reason, status, intent or alert.
    pub(crate) fn name(self) -> Option<&'static str> {
        match self {
            Self::Reason { name, .. } | Self::Status(name) | Self::Intent(name) | Self::Alert(name) => Some(name),
            Self::Input | Self::Derived | Self::Output => None,
        }
    }
}

impl Program {
    pub(crate) const fn new(name: &'static str, derive: fn(&[Row]) -> Vec<Row>) -> Self {
        Self { name, derive }
    }

    /// The output rows, sorted. [`recall`] is faster.
    pub(crate) fn run_afresh(&self, facts: &[Row], off: &Switches) -> Vec<Row> {
        let mut rows = recorder::running(off, || (self.derive)(facts));
        rows.sort_unstable();
        rows
    }

    /// The output rows and every rule firing, both sorted.
    pub(crate) fn trace(&self, facts: &[Row], off: &Switches) -> (Vec<Row>, Vec<Firing>) {
        let (mut rows, firings) = recorder::recording(off, || (self.derive)(facts));
        rows.sort_unstable();
        (rows, firings)
    }
}
