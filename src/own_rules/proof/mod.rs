//! Why each rule held on a payout, or why it did not.
//!
//! A proof is made apart from the verdict, by running the same plan again. So asking for one changes no verdict.

mod prover;

use super::{ClauseText, Failure, Location, RowSource, Value};
use crate::model::Time;

/// Names with their values.
type Named = Vec<(String, Value)>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct HeadProof {
    pub(crate) name: &'static str,
    /// Its place in [`super::OwnRules::heads`].
    pub(crate) head: usize,
    /// One for each of its clauses that is switched on.
    pub(crate) clauses: Vec<Derivation>,
    /// For `require`: the places in the log of the approvals that serve it, one for each reviewer.
    pub(crate) approvals: Vec<u32>,
}

/// One clause. If it holds, the steps are a match. If not, they go as far as any match does, and the last one fails.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Derivation {
    pub(crate) clause: ClauseText,
    pub(crate) holds: bool,
    pub(crate) steps: Vec<ProofStep>,
    /// Why the clause, or just its proof, could not be run. There are then no steps.
    pub(crate) failure: Option<Failure>,
}

/// One condition.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ProofStep {
    pub(crate) location: Location,
    /// As written.
    pub(crate) text: String,
    /// What the condition says, with the values in it. That is untrue if it does not hold.
    pub(crate) words: String,
    pub(crate) holds: bool,
    /// Those of its variables that have a value.
    pub(crate) variables: Named,
    pub(crate) detail: Detail,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Detail {
    Row(MatchedRow),
    /// No row fits. Under `latest by`, `instead` is the row that has the pattern's keys.
    NoRow {
        pattern: Pattern,
        instead: Option<MatchedRow>,
    },
    /// A helper's tuple.
    Tuple {
        values: Vec<Value>,
        derivation: Box<Derivation>,
    },
    /// Why each of the helper's clauses gives no such tuple.
    NoTuple {
        pattern: Pattern,
        clauses: Vec<Derivation>,
    },
    /// If the negation holds, these say why its body has no match. If not, they are a match.
    Not(Vec<ProofStep>),
    /// `has_more` says that the breadth left matches out.
    Aggregate {
        matches: Vec<Vec<ProofStep>>,
        has_more: bool,
    },
    /// A comparison, `=`, `in` or `like`, which rests on its variables alone.
    Computed,
    /// The proof reached its limit of size or depth here.
    LeftOut,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct MatchedRow {
    /// Its place in [`super::OwnRules::relations`].
    pub(crate) relation: usize,
    pub(crate) source: RowSource,
    pub(crate) at: Time,
    /// Those that the atom names.
    pub(crate) fields: Named,
}

/// What an atom looked for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pattern {
    pub(crate) relation: usize,
    /// Each field that it names, with the value that is needed if that is known.
    pub(crate) fields: Vec<(String, Option<Value>)>,
}

impl HeadProof {
    /// Whether any clause's body holds. For `require`, approvals may still have met it.
    pub(crate) fn holds(&self) -> bool {
        self.clauses.iter().any(|clause| clause.holds)
    }
}

impl Derivation {
    /// Every step, at any depth, each before those inside it.
    pub(crate) fn all_steps(&self) -> Vec<&ProofStep> {
        self.steps.iter().flat_map(ProofStep::with_inner_steps).collect()
    }
}

impl ProofStep {
    fn with_inner_steps(&self) -> Vec<&Self> {
        let inner: Vec<&Self> = match &self.detail {
            Detail::Tuple { derivation, .. } => derivation.steps.iter().collect(),
            Detail::NoTuple { clauses, .. } => clauses.iter().flat_map(|clause| &clause.steps).collect(),
            Detail::Not(steps) => steps.iter().collect(),
            Detail::Aggregate { matches, .. } => matches.iter().flatten().collect(),
            _ => Vec::new(),
        };
        [self].into_iter().chain(inner.into_iter().flat_map(Self::with_inner_steps)).collect()
    }
}
