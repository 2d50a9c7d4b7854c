//! The history that rules read: only the kinds and fields that they name, under the indexes that they need.

use std::ops::Range;
use std::sync::Arc;

use super::Row;
use super::index::{Filing, Index};
use super::orders::Orders;
use crate::model::{Growth, List, Time};
use crate::own_rules::cell::{Cell, Cells, Pools};
use crate::own_rules::plan::{IndexPlan, Plan, TablePlan, Tally};
use crate::own_rules::program::REFUND;
use crate::own_rules::slice_set::SliceSet;
use crate::own_rules::{Input, Number, OwnRules, Slot, Type};

/// Nothing that is fed in is an error: a value that does not fit its field is absent.
#[derive(Clone)]
pub(crate) struct Tables {
    pub(in crate::own_rules) rules: Arc<OwnRules>,
    pub(super) contents: Contents,
}

#[derive(Clone)]
pub(super) struct Contents {
    pub(super) tables: Vec<Table>,
    pub(super) indexes: Vec<Index>,
    pub(super) orders: Orders,
    pub(super) texts: SliceSet<u8>,
}

/// A row of `refund` has its attempt's number. Other rows are numbered in the order of the log.
#[derive(Clone, Default)]
pub(super) struct Table {
    width: u32,
    /// Row after row. Orders' ids are kept as written.
    cells: List<Cell>,
    pub(super) rows: List<RowHead>,
    /// For `latest by`: each key, and the row that has it now.
    keys: SliceSet<Cell>,
    latest: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct RowHead {
    pub(super) at: Time,
    /// The observation's place in the log, or the attempt's number.
    pub(super) source: u32,
    /// It is false for a row that a later one has replaced, and for an attempt that has no row yet.
    pub(super) is_current: bool,
}

impl Tables {
    pub(crate) fn new(rules: Arc<OwnRules>) -> Self {
        let tables = rules
            .plan
            .tables
            .iter()
            .map(|table| Table { width: table.columns.len() as u32, ..Table::default() })
            .collect();
        let indexes = rules.plan.indexes.iter().map(|index| Index::new(index.tally)).collect();
        Self { rules, contents: Contents { tables, indexes, orders: Orders::default(), texts: SliceSet::default() } }
    }

    pub(crate) fn expect_growth(&mut self, growth: Growth) {
        for table in &mut self.contents.tables {
            table.cells.expect_growth(growth);
            table.rows.expect_growth(growth);
        }
        self.contents.indexes.iter_mut().for_each(|index| index.expect_growth(growth));
    }

    /// Starts to fetch the ledgers that are kept for each customer. Unlike most keys, one was seldom used of late.
    pub(crate) fn prefetch(&self, customer: &str) {
        let (plan, contents) = (&self.rules.plan, &self.contents);
        if !plan.by_customer.is_empty()
            && let Some(ledger) = Pools(&[&plan.texts, &contents.texts]).find(customer.as_bytes())
        {
            plan.by_customer.iter().for_each(|index| contents.indexes[*index].prefetch(ledger));
        }
    }

    pub(crate) fn rules(&self) -> &Arc<OwnRules> {
        &self.rules
    }

    /// Adds an observation, after any judgement of it. `observation` is its place in the log, which must grow.
    pub(crate) fn observe(&mut self, relation: usize, observation: u32, at: Time, row: &dyn Row) {
        let (plan, contents) = (&self.rules.plan, &mut self.contents);
        let Some(table) = plan.table_of[relation] else { return };
        let mut cells = Cells::new();
        encode(&plan.tables[table], Pools(&[&plan.texts]), &mut contents.texts, (at, row), &mut cells);
        if plan.tables[table].latest_by.iter().flatten().any(|key| cells[*key] == Cell::ABSENT) {
            return;
        }
        let number = contents.tables[table].push(RowHead { at, source: observation, is_current: false }, &cells);
        contents.note_orders(&plan.tables[table], (table, number), &cells, None);
        contents.file(plan, table, number);
    }

    /// Adds or replaces an attempt's row in `refund`. Attempts are numbered from zero, with few gaps.
    pub(crate) fn set_refund(&mut self, attempt: u32, at: Time, row: &dyn Row) {
        let (plan, contents) = (&self.rules.plan, &mut self.contents);
        let Some(table) = plan.table_of[REFUND] else { return };
        let (layout, mut cells) = (&plan.tables[table], Cells::new());
        encode(layout, Pools(&[&plan.texts]), &mut contents.texts, (at, row), &mut cells);
        let before = contents.tables[table].put(RowHead { at, source: attempt, is_current: true }, &cells);
        contents.note_orders(layout, (table, attempt), &cells, before.as_ref().map(|(_, old)| &old[..]));
        for &index in &layout.indexes {
            let was = before.as_ref().and_then(|(at, old)| contents.filing(plan, index, old, *at));
            let is = contents.filing(plan, index, &cells, at);
            if was != is {
                was.into_iter().for_each(|filing| contents.indexes[index].remove(filing, attempt));
                is.into_iter().for_each(|filing| contents.indexes[index].insert(filing, attempt));
            }
        }
    }

    /// From now on the two ids name one order, in earlier rows too. `observation` is the place of what said so.
    pub(crate) fn join_orders(&mut self, order: &str, payment: &str, observation: u32) {
        let (plan, contents) = (&self.rules.plan, &mut self.contents);
        if !plan.reads_orders {
            return;
        }
        let ids = [order, payment]
            .map(|id| Pools(&[&plan.texts]).encode(&mut contents.texts, Type::Order, Some(Input::Text(id))));
        if ids.contains(&Cell::ABSENT) {
            return;
        }
        let Some((roots, mut moved)) = contents.orders.plan_join(ids[0], ids[1]) else { return };
        moved.retain(|&(table, row)| contents.tables[table as usize].rows[row].is_current);
        moved.sort_unstable();
        moved.dedup();
        moved.iter().for_each(|&(table, row)| contents.set_current(plan, table as usize, row, false));
        contents.orders.join(roots, observation);
        moved.iter().for_each(|&(table, row)| contents.file(plan, table as usize, row));
    }

    /// The observation that has replaced this one under `latest by`. Evidence that has this one needs that one too.
    pub(crate) fn replaced_by(&self, relation: usize, observation: u32) -> Option<u32> {
        let table = self.rules.plan.table_of[relation]?;
        let (layout, rows) = (&self.rules.plan.tables[table], &self.contents.tables[table]);
        let row = rows.rows.partition_point(|row| row.source < observation);
        rows.rows.get(row).filter(|row| row.source == observation)?;
        let latest = rows.latest(&self.contents.key(layout, layout.latest_by.as_ref()?, &rows.cells(row)))?;
        (latest != row).then(|| rows.rows[latest].source)
    }
}

/// It fills the caller's list, as one that is returned would be copied.
pub(super) fn encode(
    table: &TablePlan,
    pools: Pools,
    texts: &mut SliceSet<u8>,
    (at, row): (Time, &dyn Row),
    cells: &mut Cells,
) {
    for column in &table.columns {
        cells.push(if column.slot == Slot::At {
            at.into()
        } else {
            pools.encode(texts, column.of_type, row.get(column.slot))
        });
    }
}

impl Table {
    pub(super) fn cells(&self, row: u32) -> Cells {
        self.places(row).map(|place| self.cells[place]).collect()
    }

    fn places(&self, row: u32) -> Range<u32> {
        row * self.width..(row + 1) * self.width
    }

    fn push(&mut self, head: RowHead, cells: &[Cell]) -> u32 {
        for cell in cells {
            self.cells.push(*cell);
        }
        self.rows.push(head)
    }

    /// Sets the row that has the number `head.source`, and gives its time and cells from before, if it had any.
    #[inline]
    fn put(&mut self, head: RowHead, cells: &[Cell]) -> Option<(Time, Cells)> {
        let row = head.source;
        while self.rows.len() < row as usize {
            self.push(RowHead::default(), &Cells::from_elem(Cell::ABSENT, cells.len()));
        }
        if self.rows.len() == row as usize {
            self.push(head, cells);
            return None;
        }
        let before = self.rows[row].is_current.then(|| (self.rows[row].at, self.cells(row)));
        self.rows[row] = head;
        self.places(row).zip(cells).for_each(|(place, cell)| self.cells[place] = *cell);
        before
    }

    pub(super) fn latest(&self, key: &[Cell]) -> Option<u32> {
        Some(self.latest[self.keys.find(key)? as usize])
    }
}

impl Contents {
    fn note_orders(&mut self, layout: &TablePlan, (table, row): (usize, u32), cells: &[Cell], old: Option<&[Cell]>) {
        for (position, column) in layout.columns.iter().enumerate() {
            let id = cells[position];
            if column.of_type == Type::Order && id != Cell::ABSENT && old.is_none_or(|old| old[position] != id) {
                self.orders.note_row(id, (table as u32, row));
            }
        }
    }

    /// Makes a row current, unless `latest by` prefers another.
    fn file(&mut self, plan: &Plan, table: usize, row: u32) {
        if let Some(keys) = &plan.tables[table].latest_by {
            let key = self.key(&plan.tables[table], keys, &self.tables[table].cells(row));
            let rows = &mut self.tables[table];
            let (key, is_new) = rows.keys.insert(&key);
            if is_new {
                rows.latest.push(row);
            }
            let rival = rows.latest[key as usize];
            if (rows.rows[rival].at, rival) > (rows.rows[row].at, row) {
                return;
            }
            rows.latest[key as usize] = row;
            if rival != row {
                self.set_current(plan, table, rival, false);
            }
        }
        self.set_current(plan, table, row, true);
    }

    /// Puts a row into every index of its table, or takes it out.
    fn set_current(&mut self, plan: &Plan, table: usize, row: u32, is_current: bool) {
        self.tables[table].rows[row].is_current = is_current;
        let (cells, at) = (self.tables[table].cells(row), self.tables[table].rows[row].at);
        for &index in &plan.tables[table].indexes {
            match self.filing(plan, index, &cells, at) {
                Some(filing) if is_current => self.indexes[index].insert(filing, row),
                Some(filing) => self.indexes[index].remove(filing, row),
                None => {}
            }
        }
    }

    /// None if no read of the index can want the row.
    fn filing(&mut self, plan: &Plan, index: usize, cells: &[Cell], at: Time) -> Option<Filing> {
        let (IndexPlan { table, keys, filters, tally }, mut key) = (&plan.indexes[index], Cells::new());
        for part in keys {
            if !part.is_asked_for(cells[part.position]) {
                return None;
            }
            if part.varies() {
                key.push(self.key_part(&plan.tables[*table], part.position, cells));
            }
        }
        let known_texts = [&plan.texts, &self.texts];
        let pools = Pools(&known_texts);
        if !filters.iter().all(|(position, filter)| filter.accepts(cells[*position], pools)) {
            return None;
        }
        let weight = match tally {
            Tally::Count => Number::ZERO,
            Tally::Sum(position) | Tally::Extremes(position) => cells[*position].number(),
        };
        Some(self.indexes[index].filing(&key, at, weight))
    }

    fn key(&self, layout: &TablePlan, positions: &[usize], cells: &[Cell]) -> Cells {
        positions.iter().map(|position| self.key_part(layout, *position, cells)).collect()
    }

    fn key_part(&self, layout: &TablePlan, position: usize, cells: &[Cell]) -> Cell {
        match layout.columns[position].of_type {
            Type::Order => self.orders.root(cells[position]),
            _ => cells[position],
        }
    }
}
