//! Finds the matches of a body, one step after another.

use std::collections::BTreeSet;

use smallvec::{SmallVec, smallvec};

use super::memo::Memo;
use super::tables::{Contents, encode};
use super::{Approval, Failure, Payout, Row, RowSource, Tables};
use crate::limits;
use crate::model::{Field, Time};
use crate::own_rules::cell::{Cell, Cells, Pools};
use crate::own_rules::plan::{Access, Action, HeadClause, Plan, Read, Routine, Step, Usage};
use crate::own_rules::program::{APPROVAL, PAYOUT, REFUND};
use crate::own_rules::slice_set::SliceSet;
use crate::own_rules::{Input, Slot, SwitchedOff};

pub(super) const USUAL_FRAME: usize = 16;

pub(in crate::own_rules) type Frame = SmallVec<[Cell; USUAL_FRAME]>;
pub(in crate::own_rules) type Ran<T> = Result<T, Failure>;
/// Takes each match, and says whether to stop.
type OnMatch<'m, 't> = &'m mut dyn FnMut(&mut Interpreter<'t>, &mut [Cell]) -> Ran<bool>;

/// One judgement. It only reads the tables.
pub(in crate::own_rules) struct Interpreter<'t> {
    pub(super) plan: &'t Plan,
    pub(super) contents: &'t Contents,
    pub(super) payout: &'t Payout<'t>,
    pub(super) switched_off: &'t SwitchedOff,
    /// The rows of `payout` and `approval`, and the long texts that only they have.
    payout_cells: Cells,
    approval_cells: Vec<Cells>,
    pub(super) texts: SliceSet<u8>,
    pub(super) memo: Memo,
    pub(super) work_left: u64,
    pub(super) held_values: usize,
    /// Neither of these changes what is run.
    pub(in crate::own_rules) keeps_derivations: bool,
    pub(super) evidence: Option<BTreeSet<RowSource>>,
    pub(super) noted_per_window: usize,
    /// The index, key and start of each ledger's window whose rows are in the evidence already.
    pub(super) noted_windows: BTreeSet<(usize, Cells, Time)>,
}

impl Row for Approval<'_> {
    fn get(&self, slot: Slot) -> Option<Input<'_>> {
        Some(Input::Text(if slot == Slot::Field(Field::Role) { self.role } else { self.reviewer }))
    }
}

impl<'t> Interpreter<'t> {
    pub(in crate::own_rules) fn new(tables: &'t Tables, payout: &'t Payout<'t>, switched_off: &'t SwitchedOff) -> Self {
        let mut this = Self::without_rows(tables, payout, switched_off);
        this.encode_rows();
        this
    }

    /// [`Interpreter::encode_rows`] must follow. In two steps, it is not copied.
    #[inline(always)]
    pub(super) fn without_rows(tables: &'t Tables, payout: &'t Payout<'t>, switched_off: &'t SwitchedOff) -> Self {
        Self {
            plan: &tables.rules.plan,
            contents: &tables.contents,
            payout,
            switched_off,
            payout_cells: Cells::new(),
            approval_cells: Vec::new(),
            texts: SliceSet::default(),
            memo: Memo::default(),
            work_left: limits::RULE_WORK,
            held_values: 0,
            keeps_derivations: false,
            evidence: None,
            noted_per_window: 0,
            noted_windows: BTreeSet::new(),
        }
    }

    #[inline(always)]
    pub(super) fn encode_rows(&mut self) {
        let Self { plan, contents, payout, .. } = *self;
        let known_texts = [&plan.texts, &contents.texts];
        let pools = Pools(&known_texts);
        if let Some(table) = plan.table_of[PAYOUT] {
            encode(&plan.tables[table], pools, &mut self.texts, (payout.now, payout.terms), &mut self.payout_cells);
        }
        if let Some(table) = plan.table_of[APPROVAL] {
            self.approval_cells.resize(payout.approvals.len(), Cells::new());
            for (approval, cells) in payout.approvals.iter().zip(&mut self.approval_cells) {
                encode(&plan.tables[table], pools, &mut self.texts, (approval.at, approval), cells);
            }
        }
    }

    pub(in crate::own_rules) fn frame(routine: &Routine) -> Frame {
        smallvec![Cell::ABSENT; routine.frame_size]
    }

    #[inline(always)]
    pub(super) fn is_about_other_payouts(&self, clause: &HeadClause) -> bool {
        clause.needs.iter().any(|(position, wanted)| self.payout_cells[*position] != *wanted)
    }

    /// Whether the steps have a match. If so, the frame holds the first.
    pub(in crate::own_rules) fn has_match(&mut self, steps: &'t [Step], frame: &mut [Cell]) -> Ran<bool> {
        self.each_match(steps, frame, &mut |_, _| Ok(true))
    }

    /// Says whether `on_match` stopped it.
    pub(in crate::own_rules) fn each_match(
        &mut self,
        steps: &'t [Step],
        frame: &mut [Cell],
        on_match: OnMatch<'_, 't>,
    ) -> Ran<bool> {
        for (at, step) in steps.iter().enumerate() {
            match &step.action {
                // Nearly every rule starts here, so the one row is matched where it lies.
                Action::Read(read @ Read { access: Access::Payout, .. }) => {
                    self.spend(1)?;
                    if !self.matches(read, 0, |this, position| this.payout_cells[position], frame)? {
                        return Ok(false);
                    }
                }
                Action::Read(read) => return self.read(read, &steps[at + 1..], frame, on_match),
                action if self.holds(action, frame)? => {}
                _ => return Ok(false),
            }
        }
        on_match(self, frame)
    }

    #[inline(always)]
    fn holds(&mut self, action: &'t Action, frame: &mut [Cell]) -> Ran<bool> {
        Ok(match action {
            Action::Read(read) => self.read(read, &[], frame, &mut |_, _| Ok(true))?,
            Action::Not(body) => !self.has_match(body, frame)?,
            Action::Aggregate(aggregate) => match self.aggregate(aggregate, frame)? {
                Some(result) => self.apply(&aggregate.target, result, frame)?,
                None => false,
            },
            Action::Assign(target, formula) => {
                let value = self.evaluate(formula, frame)?;
                self.apply(target, value, frame)?
            }
            Action::Compare(left, comparison, right) => {
                comparison.holds(self.evaluate(left, frame)?, self.evaluate(right, frame)?)
            }
            Action::Filter(formula, filter) => {
                let value = self.evaluate(formula, frame)?;
                filter.accepts(value, Pools(&self.pools()))
            }
            Action::AmongOrders(formula, list, negated) => {
                self.spend(list.len())?;
                let order = self.evaluate(formula, frame)?;
                list.iter().any(|id| self.order_root(*id) == order) != *negated
            }
        })
    }

    /// Runs `rest` for each row that matches.
    fn read(&mut self, read: &'t Read, rest: &'t [Step], frame: &mut [Cell], on_match: OnMatch<'_, 't>) -> Ran<bool> {
        let start = self.start(read);
        let (key, contents) = (self.key(read, frame)?, self.contents);
        let rows: &mut dyn Iterator<Item = u32> = match read.access {
            Access::Payout => &mut (0..1),
            Access::Approvals => &mut (0..self.approval_cells.len() as u32),
            Access::Latest(table) => &mut contents.tables[table].latest(&key).into_iter(),
            Access::Index(index) => {
                let ledger = contents.indexes[index].ledger(&self.plan.indexes[index], &key);
                &mut contents.indexes[index].rows(ledger, start)
            }
            Access::Call { procedure, recursion } => {
                return self.read_call(read, procedure, recursion, &key, (rest, frame, on_match));
            }
        };
        let left_out = self.left_out(read.access).map(|(_, row)| row);
        for row in rows.filter(|row| Some(*row) != left_out) {
            self.spend(1)?;
            let (source, at, cells) = self.row(read.access, row);
            self.note(source);
            if at >= start && self.matches(read, row, |_, position| cells[position], frame)? {
                let is_stopped = self.each_match(rest, frame, on_match)?;
                if is_stopped || read.stops_at_first {
                    return Ok(is_stopped);
                }
            }
        }
        Ok(false)
    }

    fn read_call(
        &mut self,
        read: &'t Read,
        procedure: usize,
        recursion: Option<(usize, usize)>,
        arguments: &[Cell],
        (rest, frame, on_match): (&'t [Step], &mut [Cell], OnMatch<'_, 't>),
    ) -> Ran<bool> {
        // A proof walks a helper's clause outside any call, and can then wait for all the answers.
        if let Some(from) =
            recursion.filter(|(routine, _)| frame[self.plan.routines[*routine].call_slot] != Cell::ABSENT)
        {
            self.subscribe(procedure, arguments, from, frame)?;
            return Ok(false);
        }
        let call = self.complete(procedure, arguments)?;
        let mut seen = 0;
        while let Some(answer) = self.memo.answer(call, seen) {
            seen += 1;
            if self.matches_answer(read, answer, frame)? {
                let is_stopped = self.each_match(rest, frame, on_match)?;
                if is_stopped || read.stops_at_first {
                    return Ok(is_stopped);
                }
            }
        }
        Ok(false)
    }

    pub(super) fn matches_answer(&mut self, read: &Read, answer: u32, frame: &mut [Cell]) -> Ran<bool> {
        self.spend(1)?;
        let tuple = Cells::from_slice(self.memo.tuple(answer));
        self.matches(read, answer, |_, position| tuple[position], frame)
    }

    #[inline]
    fn matches(
        &mut self,
        read: &Read,
        row: u32,
        cell_at: impl Fn(&Self, usize) -> Cell,
        frame: &mut [Cell],
    ) -> Ran<bool> {
        for (position, is_order, usage) in &read.fields {
            let written = cell_at(self, *position);
            let cell = if *is_order { self.order_root(written) } else { written };
            if cell == Cell::ABSENT || !self.apply(usage, cell, frame)? {
                return Ok(false);
            }
        }
        frame[read.row_slot] = Cell::from_index(row);
        Ok(true)
    }

    #[inline(always)]
    pub(in crate::own_rules) fn apply(&mut self, usage: &Usage, cell: Cell, frame: &mut [Cell]) -> Ran<bool> {
        match usage {
            Usage::Bind(variable) => frame[*variable] = cell,
            Usage::Equal(formula) => return Ok(self.evaluate(formula, frame)? == cell),
            Usage::Ignore => {}
        }
        Ok(true)
    }

    #[inline(always)]
    pub(in crate::own_rules) fn key(&mut self, read: &Read, frame: &[Cell]) -> Ran<Cells> {
        let mut key = Cells::new();
        self.fill_key(read, frame, &mut key).map(|()| key)
    }

    /// As [`Interpreter::key`], which copies the list.
    #[inline(always)]
    pub(super) fn fill_key(&mut self, read: &Read, frame: &[Cell], key: &mut Cells) -> Ran<()> {
        read.key.iter().try_for_each(|part| self.evaluate(part, frame).map(|cell| key.push(cell)))
    }

    pub(super) fn start(&self, read: &Read) -> Time {
        read.within.map_or(Time::DAWN, |window| self.payout.now.minus(window))
    }

    /// The payout's own attempt, if this reads `refund` and that is left out.
    pub(super) fn left_out(&self, access: Access) -> Option<(Time, u32)> {
        let (Access::Index(index), Some(attempt)) = (access, self.payout.left_out) else { return None };
        let table = Some(self.plan.indexes[index].table).filter(|table| self.plan.table_of[REFUND] == Some(*table))?;
        Some((self.contents.tables[table].rows.get(attempt)?.at, attempt))
    }

    /// A row, or for a call an answer.
    pub(in crate::own_rules) fn row(&self, access: Access, row: u32) -> (RowSource, Time, Cells) {
        let table = match access {
            Access::Payout => return (RowSource::Payout, self.payout.now, self.payout_cells.clone()),
            Access::Call { .. } => return (RowSource::Payout, self.payout.now, self.memo.tuple(row).into()),
            Access::Approvals => {
                let approval = &self.payout.approvals[row as usize];
                return (
                    RowSource::Observation(approval.observation),
                    approval.at,
                    self.approval_cells[row as usize].clone(),
                );
            }
            Access::Latest(table) => table,
            Access::Index(index) => self.plan.indexes[index].table,
        };
        let (rows, is_refund) = (&self.contents.tables[table], self.plan.tables[table].relation == REFUND);
        let head = rows.rows[row];
        (
            if is_refund { RowSource::Attempt(row) } else { RowSource::Observation(head.source) },
            head.at,
            rows.cells(row),
        )
    }

    pub(in crate::own_rules) fn latest_row(&self, table: usize, key: &[Cell]) -> Option<u32> {
        self.contents.tables[table].latest(key)
    }

    pub(super) fn note(&mut self, source: RowSource) {
        if let Some(evidence) = self.evidence.as_mut().filter(|_| source != RowSource::Payout) {
            evidence.insert(source);
        }
    }

    pub(super) fn spend(&mut self, work: usize) -> Ran<()> {
        self.work_left = self.work_left.checked_sub(work as u64).ok_or(Failure::TooMuchWork)?;
        Ok(())
    }

    pub(super) fn hold(&mut self, values: usize) -> Ran<()> {
        self.held_values += values;
        if self.held_values > limits::RULE_HELD_VALUES { Err(Failure::TooMuchMemory) } else { Ok(()) }
    }

    /// Starts the next rule. After a failure the helpers' answers are incomplete, so they are dropped.
    pub(in crate::own_rules) fn recover(&mut self, failure: Option<Failure>) {
        if let Some(failure) = failure {
            (self.memo, self.held_values) = (Memo::default(), 0);
            if failure != Failure::Overflow {
                self.work_left = 0;
            }
        }
        self.work_left = self.work_left.max(limits::RULE_SPARE_WORK);
    }
}
