//! How each clause is run: its conditions in order, and the tables and indexes that they read.

mod filter;
mod order;
mod planner;

use foldhash::HashMap;
use jiff::tz::TimeZone;
use smallvec::SmallVec;

pub(super) use filter::Filter;
pub(super) use planner::plan;

use super::cell::{Cell, Cells};
use super::slice_set::SliceSet;
use super::source::Place;
use super::syntax::{ClockPart, Comparison, Function, Operator, Variables};
use super::{Slot, Type};
use crate::model::Span;

#[derive(Default)]
pub(super) struct Plan {
    /// Each relation's table, if rules read it.
    pub(super) table_of: Vec<Option<usize>>,
    pub(super) tables: Vec<TablePlan>,
    pub(super) indexes: Vec<IndexPlan>,
    /// Those that keep one ledger for each customer.
    pub(super) by_customer: Vec<usize>,
    pub(super) routines: Vec<Routine>,
    /// For each head, a routine for each of its clauses.
    pub(super) heads: Vec<Vec<usize>>,
    /// Those routines again, in the order in which they are run: the enforced ones, and then the others.
    pub(super) rounds: [Vec<HeadClause>; 2],
    pub(super) procedures: Vec<Procedure>,
    /// The long texts among the constants.
    pub(super) texts: SliceSet<u8>,
    /// The declared fields of `refund.requested` that have no `?`: each one's name, type and slot.
    pub(super) required_terms: Vec<(String, Type, Slot)>,
    pub(super) reads_time: bool,
    pub(super) reads_orders: bool,
}

/// All that is needed to pass over a clause that is about other payouts, in one place.
pub(super) struct HeadClause {
    pub(super) head: usize,
    pub(super) routine: usize,
    /// The constants, such as a requester, that it starts by asking of the payout, each with its position.
    pub(super) needs: SmallVec<[(usize, Cell); 1]>,
}

/// A relation, with only the columns that rules name. A "position" is a place among these.
pub(super) struct TablePlan {
    pub(super) relation: usize,
    pub(super) columns: Vec<KeptColumn>,
    pub(super) latest_by: Option<Vec<usize>>,
    pub(super) indexes: Vec<usize>,
}

pub(super) struct KeptColumn {
    /// Its place among all of the relation's columns.
    pub(super) column: usize,
    pub(super) of_type: Type,
    pub(super) slot: Slot,
}

/// The rows of a table that pass the filters, grouped by their keys, each group in order of time.
pub(super) struct IndexPlan {
    pub(super) table: usize,
    pub(super) keys: Vec<KeyPart>,
    pub(super) filters: Vec<(usize, Filter)>,
    pub(super) tally: Tally,
}

pub(super) struct KeyPart {
    pub(super) position: usize,
    /// If every read of the index gives a constant here: those, sorted. A row with another value is never asked for.
    pub(super) constants: Option<Vec<Cell>>,
}

impl KeyPart {
    pub(super) fn is_asked_for(&self, cell: Cell) -> bool {
        cell != Cell::ABSENT
            && self.constants.as_ref().is_none_or(|constants| match constants[..] {
                [only] => only == cell,
                _ => constants.binary_search(&cell).is_ok(),
            })
    }

    /// Whether the rows in the index can differ in it.
    pub(super) fn varies(&self) -> bool {
        self.constants.as_ref().is_none_or(|constants| constants.len() > 1)
    }
}

/// What an index keeps of each window, with the position that it is taken from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tally {
    Count,
    Sum(usize),
    Extremes(usize),
}

/// A helper, for one set of given arguments.
#[derive(Default)]
pub(super) struct Procedure {
    pub(super) routines: Vec<usize>,
    /// The routines whose given arguments are all constants, by those. So a long list of facts is never scanned.
    pub(super) by_arguments: HashMap<Cells, Vec<usize>>,
}

/// A clause, for one set of given arguments.
///
/// It runs on a frame of cells: the clause's variables, the call that it answers, and the row that each atom matched.
pub(super) struct Routine {
    pub(super) clause: usize,
    /// What to do with each given argument.
    pub(super) parameters: Vec<Usage>,
    pub(super) steps: Vec<Step>,
    /// A helper's tuple.
    pub(super) results: Vec<Formula>,
    pub(super) call_slot: usize,
    pub(super) frame_size: usize,
}

pub(super) struct Step {
    /// That of its condition.
    pub(super) place: Place,
    /// The variables that have a value before it.
    pub(super) bound: Variables,
    pub(super) action: Action,
}

pub(super) enum Action {
    Read(Read),
    Not(Vec<Step>),
    Aggregate(Aggregate),
    Assign(Usage, Formula),
    Compare(Formula, Comparison, Formula),
    Filter(Formula, Filter),
    /// `in` for orders, which may have been joined since the list was written. The flag is `not`.
    AmongOrders(Formula, Vec<Cell>, bool),
}

pub(super) struct Read {
    pub(super) access: Access,
    pub(super) key: Vec<Formula>,
    /// The positions that the key leaves to check or bind, and whether each holds an order's id as written.
    pub(super) fields: Vec<(usize, bool, Usage)>,
    pub(super) within: Option<Span>,
    /// Whether more matches could change nothing.
    pub(super) stops_at_first: bool,
    /// Where the frame keeps the matched row.
    pub(super) row_slot: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Access {
    Payout,
    Approvals,
    /// The one row of a `latest by` table that has the key.
    Latest(usize),
    Index(usize),
    /// A recursive call has the routine and the step that it is made from, to go on there with each new answer.
    Call {
        procedure: usize,
        recursion: Option<(usize, usize)>,
    },
}

pub(super) struct Aggregate {
    pub(super) target: Usage,
    pub(super) function: Function,
    pub(super) over: Option<usize>,
    pub(super) body: Vec<Step>,
    /// Whether the index that the body reads first has the result ready.
    pub(super) is_ledger: bool,
}

pub(super) enum Usage {
    Bind(usize),
    Equal(Formula),
    Ignore,
}

pub(super) enum Formula {
    Variable(usize),
    Constant(Cell),
    /// An order's id as written.
    Order(Cell),
    Now,
    Arithmetic(Operator, Box<[Formula; 2]>),
    Clock(ClockPart, Box<Formula>, TimeZone),
}
