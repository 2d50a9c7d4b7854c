//! The base facts of one run and, when a proof is wanted, where each came from.

use std::collections::BTreeSet;
use std::marker::PhantomData;

use crate::limits;
use crate::ontology::sorts::{Attempt, Obs, Setting};
use crate::ontology::{Fact, Firing, Row, Shaper};
use crate::own_rules::{HeadProof, Judgement, RowSource};

/// What takes a slicer's facts.
pub(crate) trait Sink: Sized {
    /// `basis` is given the proof's breadth.
    fn put<F: Fact>(&mut self, fact: F, basis: impl FnOnce(usize) -> Basis);

    /// How many like facts, or attempts of a sum, a proof shows. None if no proof is wanted.
    fn breadth(&self) -> Option<usize>;

    #[inline(always)]
    fn rows<F>(&mut self, is_witness: bool) -> Rows<'_, F, Self> {
        Rows { sink: self, is_witness, relation: PhantomData }
    }
}

pub(crate) struct Slice {
    pub(crate) facts: Vec<Row>,
    /// One for each fact, if a proof is wanted.
    pub(crate) bases: Vec<Basis>,
    breadth: Option<usize>,
}

/// Where the slicer puts the rows of one relation.
pub(crate) struct Rows<'s, F, S> {
    sink: &'s mut S,
    is_witness: bool,
    relation: PhantomData<F>,
}

/// Where a base fact came from.
#[derive(Clone, Debug)]
pub(crate) enum Basis {
    /// The observation or the question that is being judged.
    This,
    Observation(Obs),
    /// The observation that is being judged, read beside an earlier one.
    Beside(Obs),
    /// Several observations that add up, or the latest of them.
    Observations(Vec<Obs>),
    /// An observation, read with a clause of the policy.
    Under(Obs, Clause),
    Policy(Clause),
    /// All that was observed of an attempt.
    Attempt(Attempt),
    /// This payout, and the attempts that a ledger adds to it.
    Sum {
        /// The provider's running total, if the sum starts from one.
        start: Option<Obs>,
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
    /// On a run of the payout program, if own rules judged the payout too.
    pub(crate) own: Option<Box<OwnRun>>,
}

/// What own rules made of one payout, in full.
pub(crate) struct OwnRun {
    pub(crate) judgement: Judgement,
    /// One for each head that was run, whether or not it held.
    pub(crate) proofs: Vec<HeadProof>,
    /// Every observation and attempt that the rules read.
    pub(crate) evidence: BTreeSet<RowSource>,
}

impl Slice {
    pub(crate) fn new(breadth: Option<usize>) -> Self {
        Self { facts: Vec::new(), bases: Vec::new(), breadth }
    }
}

impl Sink for Slice {
    fn put<F: Fact>(&mut self, fact: F, basis: impl FnOnce(usize) -> Basis) {
        self.facts.push(fact.row());
        self.bases.extend(self.breadth.map(basis));
    }

    fn breadth(&self) -> Option<usize> {
        self.breadth
    }
}

impl<const PROGRAM: usize> Sink for Shaper<'_, PROGRAM> {
    #[inline(always)]
    fn put<F: Fact>(&mut self, fact: F, _: impl FnOnce(usize) -> Basis) {
        self.push(fact);
    }

    #[inline(always)]
    fn breadth(&self) -> Option<usize> {
        None
    }
}

impl<F: Fact, S: Sink> Rows<'_, F, S> {
    #[inline(always)]
    pub(super) fn add(&mut self, fact: F, basis: Basis) {
        self.add_with(fact, |_| basis);
    }

    /// For a basis that costs something to find. It is given the proof's breadth.
    #[inline(always)]
    pub(super) fn add_with(&mut self, fact: F, basis: impl FnOnce(usize) -> Basis) {
        self.sink.put(fact, basis);
    }

    /// How many like rows to give. One witness settles the verdict, but a proof shows more.
    ///
    /// A reason tells its greatest row, so give the greatest first. Then a proof and a plain run tell the same one.
    #[inline(always)]
    pub(super) fn max_rows(&self) -> usize {
        match (self.is_witness, self.sink.breadth()) {
            (false, _) => usize::MAX,
            (true, None) => 1,
            (true, Some(breadth)) => breadth.clamp(1, limits::FACTS_PER_TICKET),
        }
    }
}
