//! The history that rules read: only the kinds and fields that they name, under the indexes that they need.

use std::sync::Arc;

use super::Row;
use super::index::{Filing, Index};
use super::orders::Orders;
use crate::model::Time;
use crate::own_rules::cell::{Cell, Cells, Pools};
use crate::own_rules::plan::{IndexPlan, Plan, TablePlan, Tally};
use crate::own_rules::program::REFUND;
use crate::own_rules::slice_set::SliceSet;
use crate::own_rules::{Input, Number, OwnRules, Slot, Type};

const PAGE_ROWS: usize = 1024;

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
    width: usize,
    /// In pages of whole rows, so that growing copies nothing. Orders' ids are kept as written.
    cells: Vec<Vec<Cell>>,
    pub(super) rows: Vec<RowHead>,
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
        let tables =
            rules.plan.tables.iter().map(|table| Table { width: table.columns.len(), ..Table::default() }).collect();
        let indexes = rules.plan.indexes.iter().map(|index| Index::new(index.tally)).collect();
        Self { rules, contents: Contents { tables, indexes, orders: Orders::default(), texts: SliceSet::default() } }
    }

    pub(crate) fn rules(&self) -> &Arc<OwnRules> {
        &self.rules
    }

    /// Adds an observation, after any judgement of it. `observation` is its place in the log, which must grow.
    pub(crate) fn observe(&mut self, relation: usize, observation: u32, at: Time, row: &dyn Row) {
        let (plan, contents) = (&self.rules.plan, &mut self.contents);
        let Some(table) = plan.table_of[relation] else { return };
        let cells = encode(&plan.tables[table], Pools(&[&plan.texts]), &mut contents.texts, at, row);
        if plan.tables[table].latest_by.iter().flatten().any(|key| cells[*key] == Cell::ABSENT) {
            return;
        }
        let rows = &mut contents.tables[table];
        let number = rows.rows.len() as u32;
        rows.add_row(RowHead { at, source: observation, is_current: false });
        rows.set_cells(number, &cells);
        contents.note_orders(&plan.tables[table], (table, number), &cells, None);
        contents.file(plan, table, number);
    }

    /// Adds or replaces an attempt's row in `refund`. Attempts are numbered from zero, with few gaps.
    pub(crate) fn set_refund(&mut self, attempt: u32, at: Time, row: &dyn Row) {
        let (plan, contents) = (&self.rules.plan, &mut self.contents);
        let Some(table) = plan.table_of[REFUND] else { return };
        let cells = encode(&plan.tables[table], Pools(&[&plan.texts]), &mut contents.texts, at, row);
        let rows = &mut contents.tables[table];
        while rows.rows.len() <= attempt as usize {
            rows.add_row(RowHead::default());
        }
        let before = std::mem::replace(rows.head_mut(attempt), RowHead { at, source: attempt, is_current: true });
        if before.is_current && before.at == at && rows.cells(attempt) == &cells[..] {
            return;
        }
        let old = Cells::from_slice(rows.cells(attempt));
        rows.set_cells(attempt, &cells);
        contents.note_orders(&plan.tables[table], (table, attempt), &cells, Some(&old));
        for &index in &plan.tables[table].indexes {
            let was = before.is_current.then(|| contents.filing(plan, &plan.indexes[index], &old, before.at)).flatten();
            let is = contents.filing(plan, &plan.indexes[index], &cells, at);
            if was != is {
                was.iter().for_each(|filing| contents.indexes[index].remove(filing, attempt));
                is.iter().for_each(|filing| contents.indexes[index].insert(filing, attempt));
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
        moved.retain(|&(table, row)| contents.tables[table as usize].rows[row as usize].is_current);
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
        let row = rows.rows.binary_search_by_key(&observation, |row| row.source).ok()? as u32;
        let latest = rows.latest(&self.contents.key(layout, layout.latest_by.as_ref()?, rows.cells(row)))?;
        (latest != row).then(|| rows.rows[latest as usize].source)
    }
}

#[inline(always)]
pub(super) fn encode(table: &TablePlan, pools: Pools, texts: &mut SliceSet<u8>, at: Time, row: &dyn Row) -> Cells {
    let mut cells = Cells::new();
    for column in &table.columns {
        cells.push(if column.slot == Slot::At {
            at.into()
        } else {
            pools.encode(texts, column.of_type, row.get(column.slot))
        });
    }
    cells
}

impl Table {
    pub(super) fn cells(&self, row: u32) -> &[Cell] {
        &self.cells[row as usize / PAGE_ROWS][row as usize % PAGE_ROWS * self.width..][..self.width]
    }

    fn set_cells(&mut self, row: u32, cells: &[Cell]) {
        self.cells[row as usize / PAGE_ROWS][row as usize % PAGE_ROWS * self.width..][..self.width]
            .copy_from_slice(cells);
    }

    /// Its cells are absent.
    fn add_row(&mut self, head: RowHead) {
        let row = self.rows.len();
        if row.is_multiple_of(PAGE_ROWS) {
            // The first page grows as needed, so that a small table is cheap to make and to clone.
            self.cells.push(Vec::with_capacity(row.min(PAGE_ROWS) * self.width));
        }
        self.cells[row / PAGE_ROWS].extend(std::iter::repeat_n(Cell::ABSENT, self.width));
        self.rows.push(head);
    }

    pub(super) fn latest(&self, key: &[Cell]) -> Option<u32> {
        Some(self.latest[self.keys.find(key)? as usize])
    }

    fn head_mut(&mut self, row: u32) -> &mut RowHead {
        &mut self.rows[row as usize]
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
            let key = self.key(&plan.tables[table], keys, self.tables[table].cells(row));
            let rows = &mut self.tables[table];
            let (key, is_new) = rows.keys.insert(&key);
            if is_new {
                rows.latest.push(row);
            }
            let rival = rows.latest[key as usize];
            if (rows.rows[rival as usize].at, rival) > (rows.rows[row as usize].at, row) {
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
        self.tables[table].head_mut(row).is_current = is_current;
        for &index in &plan.tables[table].indexes {
            let rows = &self.tables[table];
            match self.filing(plan, &plan.indexes[index], rows.cells(row), rows.rows[row as usize].at) {
                Some(filing) if is_current => self.indexes[index].insert(&filing, row),
                Some(filing) => self.indexes[index].remove(&filing, row),
                None => {}
            }
        }
    }

    fn filing(&self, plan: &Plan, index: &IndexPlan, cells: &[Cell], at: Time) -> Option<Filing> {
        let pools = Pools(&[&plan.texts, &self.texts]);
        let has_keys = index.keys.iter().all(|position| cells[*position] != Cell::ABSENT);
        if !has_keys || !index.filters.iter().all(|(position, filter)| filter.accepts(cells[*position], pools)) {
            return None;
        }
        let weight = match index.tally {
            Tally::Count => Number::ZERO,
            Tally::Sum(position) | Tally::Extremes(position) => cells[position].number(),
        };
        Some(Filing { key: self.key(&plan.tables[index.table], &index.keys, cells), at, weight })
    }

    fn key(&self, layout: &TablePlan, positions: &[usize], cells: &[Cell]) -> Cells {
        let part = |&position: &usize| match layout.columns[position].of_type {
            Type::Order => self.orders.root(cells[position]),
            _ => cells[position],
        };
        positions.iter().map(part).collect()
    }
}
