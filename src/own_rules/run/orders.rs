//! Which ids name one order. The id that stands for them all is their root.

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::own_rules::cell::Cell;

/// A table and a row in it.
pub(super) type FiledRow = (u32, u32);

#[derive(Clone, Default)]
pub(super) struct Orders {
    numbers: HashMap<Cell, u32>,
    ids: Vec<OrderId>,
}

#[derive(Clone)]
struct OrderId {
    cell: Cell,
    /// A root is its own parent.
    parent: u32,
    /// For a root: the rows that name any of its ids, and the observations that joined those.
    rows: SmallVec<[FiledRow; 2]>,
    joins: SmallVec<[u32; 4]>,
}

impl Orders {
    pub(super) fn root(&self, id: Cell) -> Cell {
        self.find(id).map_or(id, |root| root.cell)
    }

    pub(super) fn joins(&self, id: Cell) -> &[u32] {
        self.find(id).map_or(&[], |root| &root.joins)
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = Cell> {
        self.ids.iter().map(|id| id.cell)
    }

    /// Notes that a row names the id, so that it can be filed again when the id gets another root.
    pub(super) fn note_row(&mut self, id: Cell, row: FiledRow) {
        let root = self.root_number(id);
        self.ids[root].rows.push(row);
    }

    /// The roots of two orders, the larger first, with the rows of the smaller. It is `None` if they are one order.
    pub(super) fn plan_join(&mut self, one: Cell, other: Cell) -> Option<([usize; 2], Vec<FiledRow>)> {
        let (one, other) = (self.root_number(one), self.root_number(other));
        let size = |root: usize| self.ids[root].rows.len() + self.ids[root].joins.len();
        let [large, small] = if size(one) >= size(other) { [one, other] } else { [other, one] };
        (large != small).then(|| ([large, small], self.ids[small].rows.to_vec()))
    }

    pub(super) fn join(&mut self, [large, small]: [usize; 2], observation: u32) {
        let (rows, joins) = (std::mem::take(&mut self.ids[small].rows), std::mem::take(&mut self.ids[small].joins));
        self.ids[small].parent = large as u32;
        self.ids[large].rows.extend(rows);
        self.ids[large].joins.extend(joins.into_iter().chain([observation]));
    }

    fn find(&self, id: Cell) -> Option<&OrderId> {
        Some(&self.ids[self.climb(*self.numbers.get(&id)?)])
    }

    fn root_number(&mut self, cell: Cell) -> usize {
        let number = *self.numbers.entry(cell).or_insert_with(|| {
            let parent = self.ids.len() as u32;
            self.ids.push(OrderId { cell, parent, rows: SmallVec::new(), joins: SmallVec::new() });
            parent
        });
        self.climb(number)
    }

    /// The smaller order always goes under the larger, so the way up is short.
    fn climb(&self, mut number: u32) -> usize {
        while self.ids[number as usize].parent != number {
            number = self.ids[number as usize].parent;
        }
        number as usize
    }
}
