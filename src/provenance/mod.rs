//! Why a verdict is what it is: proofs built from the recorded rule firings, when someone asks.
//!
//! A [`Tracer`] drives an engine and keeps the [`ObservationLog`] of what it was given. A [`Judgement`]
//! is one moment of that, from which [`Judgement::prove`] builds a [`Graph`]. [`Explainer`] does all
//! of this for one observation or ticket, and adds the evidence and a remedy.

mod absence;
pub(crate) mod diagram;
pub(crate) mod evidence;
mod explain;
mod explanation;
pub(crate) mod explanation_text;
mod graph;
mod guards;
mod leaves;
mod log;
mod near_miss;
mod own_rules;
mod proof;
pub(crate) mod register;
mod remedy;
pub(crate) mod results;
pub(crate) mod timeline;
pub(crate) mod totals;
mod tracer;
pub(crate) mod transfers;
mod verdict;

pub(crate) use explain::{Explainer, Topic};
pub(crate) use explanation::Explanation;
pub(crate) use graph::{Graph, Node, NodeId, NodeKind};
pub(crate) use log::{Line, ObservationLog, SourcedObservation, read_whole};
pub(crate) use remedy::RuledOut;
pub(crate) use tracer::{Judgement, Tracer};

/// How many like facts, or attempts of a sum, a proof shows when every verdict of a log gets one.
pub(crate) const BREADTH: usize = 25;
/// One ticket's proofs after this many are as narrow, which keeps the work linear.
pub(crate) const FULL_PROOFS: usize = 100;
