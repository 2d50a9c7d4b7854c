//! The tables that rules read, and the interpreter that judges a payout on them.

mod aggregates;
mod fingerprint;
mod helpers;
mod index;
mod interpreter;
mod judge;
mod memo;
mod orders;
mod tables;
mod values;

use std::fmt;

pub(super) use interpreter::{Frame, Interpreter, Ran};
pub(crate) use judge::{Finding, Judgement};
pub(crate) use tables::Tables;

use super::{HeadKind, Input, Slot};
use crate::limits;
use crate::model::Time;

/// An observation, an attempt or a payout. It is asked only for the values that rules name.
pub(crate) trait Row {
    fn get(&self, slot: Slot) -> Option<Input<'_>>;
}

/// What is being judged.
pub(crate) struct Payout<'p> {
    pub(crate) now: Time,
    pub(crate) terms: &'p dyn Row,
    /// The approvals on its ticket that count.
    pub(crate) approvals: &'p [Approval<'p>],
    /// The number of its own attempt, if that is left out of `refund`.
    pub(crate) left_out: Option<u32>,
    pub(crate) scope: Scope,
}

pub(crate) struct Approval<'p> {
    /// Both of these have their letter case folded.
    pub(crate) reviewer: &'p str,
    pub(crate) role: &'p str,
    pub(crate) at: Time,
    /// The observation's place in the log.
    pub(crate) observation: u32,
}

/// Which heads are run. Each takes in those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    /// `block`, for an outside refund, which may lack declared fields.
    Outside,
    /// `require` too, for a ticket's status.
    Enforced,
    /// `watch` too, for a decision.
    Watched,
    /// `never` too, for the search.
    Claimed,
}

/// Where a row came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum RowSource {
    Payout,
    /// By its place in the log.
    Observation(u32),
    /// By its number.
    Attempt(u32),
}

/// Why a clause could not be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    Overflow,
    TooMuchWork,
    TooMuchMemory,
}

impl Scope {
    pub(super) fn runs(self, kind: &HeadKind) -> bool {
        self >= match kind {
            HeadKind::Block => Self::Outside,
            HeadKind::Require { .. } => Self::Enforced,
            HeadKind::Watch => Self::Watched,
            HeadKind::Never => Self::Claimed,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Overflow => out.write_str("a result is too large, or needs more than 28 digits"),
            Self::TooMuchWork => write!(out, "the judgement passed the limit of {} rows visited", limits::RULE_WORK),
            Self::TooMuchMemory => {
                write!(out, "the judgement passed the limit of {} values held", limits::RULE_HELD_VALUES)
            }
        }
    }
}
