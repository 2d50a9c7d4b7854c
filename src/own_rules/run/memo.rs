//! The calls of helpers in one judgement, with their answers so far.

use smallvec::SmallVec;

use crate::own_rules::cell::{Cell, Cells};
use crate::own_rules::slice_set::SliceSet;

#[derive(Default)]
pub(super) struct Memo {
    /// Each is a procedure and then its arguments.
    pub(super) call_keys: SliceSet<Cell>,
    pub(super) calls: Vec<Call>,
    /// Each is a call and then a whole tuple.
    pub(super) answers: SliceSet<Cell>,
    pub(super) subscriptions: Vec<Subscription>,
    pub(super) tasks: Vec<Task>,
    /// For a proof: the routine and the frame that first gave each answer, for as many as fit the limit.
    pub(super) derivations: Vec<(usize, Box<[Cell]>)>,
    pub(super) derivation_values: usize,
}

#[derive(Default)]
pub(super) struct Call {
    pub(super) answers: SmallVec<[u32; 4]>,
    pub(super) subscriptions: SmallVec<[u32; 4]>,
}

pub(super) struct Subscription {
    pub(super) call: u32,
    /// The routine and the step that made the call.
    pub(super) from: (usize, usize),
    pub(super) frame: Box<[Cell]>,
    pub(super) answers_seen: usize,
    pub(super) is_queued: bool,
}

pub(super) enum Task {
    Start(u32),
    Resume(u32),
}

impl Memo {
    pub(super) fn answer(&self, call: u32, place: usize) -> Option<u32> {
        self.calls[call as usize].answers.get(place).copied()
    }

    pub(super) fn tuple(&self, answer: u32) -> &[Cell] {
        &self.answers.get(answer)[1..]
    }
}

pub(super) fn prefixed(first: u32, rest: &[Cell]) -> Cells {
    [Cell::from_index(first)].into_iter().chain(rest.iter().copied()).collect()
}
