//! Reuses the result of a run for later facts of the same shape.
//!
//! Rules only join and compare; the build step refuses anything else. So a result depends only on
//! which facts are present and how their values compare: the shape. Every value in the result came
//! from a fact, so it is kept as a place in the facts, and read from there the next time.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashMap;
use hashbrown::HashTable;
use smallvec::SmallVec;

use super::shape::{Facts, MOST_FACTS, Seen, Shaper, Template};
use super::{COMPARISONS, Program, Row, Switches};
use crate::model::hash_bytes;

/// A program's table starts again when it holds this many shapes.
const MOST_SHAPES: usize = 1 << 14;

thread_local! {
    static MEMOS: RefCell<[Option<Box<Memo>>; COMPARISONS.len()]> = const { RefCell::new([const { None }; COMPARISONS.len()]) };
}

/// The rows that runs have derived. There are seldom many.
pub(crate) type Outputs = SmallVec<[Row; 4]>;

/// The base facts of one run, in the two parts that `ontology/programs.dl` declares.
pub(crate) trait Inputs<const PROGRAM: usize> {
    /// Two runs with the same key must have the same facts from the policy, and the same rules off.
    fn policy_key(&self) -> (u64, u32);
    fn gather_policy(&self, shaper: &mut Shaper<PROGRAM>);
    fn gather_rest(&self, shaper: &mut Shaper<PROGRAM>);
}

/// One thread's memory of one program.
struct Memo {
    /// It starts with the policy's facts, and a mark that stands for their shape and the rules that are off.
    facts: Facts,
    policy: Option<PolicyFacts>,
    marks: HashMap<(Box<[u64]>, Switches), u16>,
    results: HashTable<Known>,
}

struct PolicyFacts {
    key: (u64, u32),
    mark: Range<usize>,
    seen: Seen,
    hash: u64,
}

struct Known {
    /// From the mark on.
    shape: Box<[u64]>,
    hash: u64,
    templates: Box<[Template]>,
}

/// Adds the output rows, sorted. None if the facts are too many to have a shape.
#[inline]
pub(crate) fn recall<const PROGRAM: usize>(
    program: &Program,
    inputs: &impl Inputs<PROGRAM>,
    off: &Switches,
    outputs: &mut Outputs,
) -> Option<()> {
    MEMOS.with(|memos| memos.borrow_mut()[PROGRAM].get_or_insert_with(Memo::new).recall(program, inputs, off, outputs))
}

impl Memo {
    #[cold]
    fn new() -> Box<Self> {
        let (policy, marks, results) = Default::default();
        Box::new(Self { facts: Facts::new(), policy, marks, results })
    }

    #[inline(always)]
    fn recall<const PROGRAM: usize>(
        &mut self,
        program: &Program,
        inputs: &impl Inputs<PROGRAM>,
        off: &Switches,
        outputs: &mut Outputs,
    ) -> Option<()> {
        let policy = match &self.policy {
            Some(policy) if policy.key == inputs.policy_key() => policy,
            _ => {
                self.policy = self.take_policy(inputs, off);
                self.policy.as_ref()?
            }
        };
        let seen = policy.seen.of_policy::<PROGRAM>();
        let mut shaper = Shaper { facts: &mut self.facts, length: policy.mark.end, hash: policy.hash, seen };
        inputs.gather_rest(&mut shaper);
        let (extent, hash) = (policy.mark.start..shaper.length, shaper.hash);
        if extent.end > MOST_FACTS {
            // They have run over the policy's facts.
            self.policy = None;
            return None;
        }
        let shape = &self.facts.shape[extent.clone()];
        // A word at a time, as it was written. A wider read would wait for those writes to reach the cache.
        let is_same =
            |known: &Known| known.shape.len() == shape.len() && known.shape.iter().zip(shape).all(|(a, b)| a == b);
        match self.results.find(hash, is_same) {
            Some(known) if known.templates.is_empty() => {}
            Some(known) => self.add_rows(&known.templates, outputs),
            None => self.learn(program, PROGRAM, (extent, hash), off, outputs),
        }
        Some(())
    }

    #[cold]
    #[inline(never)]
    fn take_policy<const PROGRAM: usize>(
        &mut self,
        inputs: &impl Inputs<PROGRAM>,
        off: &Switches,
    ) -> Option<PolicyFacts> {
        if self.results.len().max(self.marks.len()) >= MOST_SHAPES {
            (self.results, self.marks) = Default::default();
        }
        let mut shaper = Shaper { facts: &mut self.facts, length: 0, hash: 0, seen: Seen::default() };
        inputs.gather_policy(&mut shaper);
        let (shape, next) = (shaper.facts.shape[..MOST_FACTS - 1].get(..shaper.length)?, self.marks.len() as u16);
        // The key is random, so that nobody can prepare shapes with one hash.
        shaper.hash = hash_bytes(&[]);
        let mark = shaper.mark(*self.marks.entry((shape.into(), *off)).or_insert(next))..shaper.length;
        Some(PolicyFacts { key: inputs.policy_key(), mark, hash: shaper.hash, seen: shaper.seen })
    }

    #[cold]
    fn learn(
        &mut self,
        program: &Program,
        number: usize,
        (extent, hash): (Range<usize>, u64),
        off: &Switches,
        outputs: &mut Outputs,
    ) {
        let derived = program.run_afresh(&self.facts.stand_ins(number, extent.end), off);
        let known = Known {
            shape: self.facts.shape[extent].into(),
            hash,
            templates: derived.iter().map(Template::of).collect(),
        };
        self.add_rows(&known.templates, outputs);
        self.results.insert_unique(hash, known, |known| known.hash);
        self.policy.take_if(|_| self.results.len() >= MOST_SHAPES);
    }

    #[inline(never)]
    fn add_rows(&self, templates: &[Template], outputs: &mut Outputs) {
        let start = outputs.len();
        templates.iter().for_each(|template| outputs.push(self.facts.fill(template)));
        if !outputs[start..].is_sorted_by(|one, next| one.relation < next.relation) {
            // Values that are never compared may turn out equal.
            let distinct: BTreeSet<_> = outputs.drain(start..).collect();
            outputs.extend(distinct);
        }
    }
}

#[cfg(test)]
mod tests;
