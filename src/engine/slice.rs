//! The base facts of one run and, when a proof is wanted, where each came from.

use std::cell::Cell;

use crate::limits;
use crate::ontology::sorts::{Attempt, Obs, Setting};
use crate::ontology::{Fact, Firing, Row};

thread_local! {
    /// The room that the last slice used, for the next one.
    static SPARE: Cell<Vec<Row>> = const { Cell::new(Vec::new()) };
}

pub(super) struct Slice {
    pub(super) facts: Vec<Row>,
    /// One for each fact, if tracing.
    pub(super) bases: Option<Vec<Basis>>,
    /// How many like facts, or attempts of a sum, a proof shows.
    pub(super) breadth: usize,
}

/// Where a base fact came from.
#[derive(Clone, Debug)]
pub(crate) enum Basis {
    /// The observation or the question that is being judged.
    This,
    Observation(Obs),
    /// An observation, read with a clause of the policy.
    Under(Obs, Clause),
    Policy(Clause),
    /// All that was observed of an attempt.
    Attempt(Attempt),
    /// This payout, and the attempts that a ledger adds to it.
    Sum {
        attempts: Vec<Attempt>,
        /// False if the ledger holds more than the proof's breadth.
        complete: bool,
    },
}

/// A part of the policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Clause {
    Currencies,
    Tier(usize),
    Budget(usize),
    ApprovalTtl,
    RefundWindow,
    Setting(Setting),
}

/// One run of a program, in full.
pub(crate) struct Derivation {
    pub(crate) program: &'static str,
    pub(crate) facts: Vec<(Row, Basis)>,
    pub(crate) firings: Vec<Firing>,
    pub(crate) outputs: Vec<Row>,
}

impl Slice {
    #[inline]
    pub(super) fn new(tracing: bool, breadth: usize) -> Self {
        Self { facts: SPARE.take(), bases: tracing.then(Vec::new), breadth }
    }

    #[inline]
    pub(super) fn recycle(mut self) {
        self.facts.clear();
        SPARE.set(self.facts);
    }

    #[inline]
    pub(super) fn add(&mut self, fact: impl Fact, basis: Basis) {
        self.add_with(fact, || basis);
    }

    /// For a basis that costs something to find.
    #[inline]
    pub(super) fn add_with(&mut self, fact: impl Fact, basis: impl FnOnce() -> Basis) {
        self.facts.push(fact.row());
        if let Some(bases) = &mut self.bases {
            bases.push(basis());
        }
    }

    /// How many like facts to take: `enough` settle the verdict, while a proof shows them all.
    pub(super) fn width(&self, enough: usize) -> usize {
        if self.bases.is_some() { self.breadth.min(limits::FACTS_PER_TICKET).max(enough) } else { enough }
    }
}
