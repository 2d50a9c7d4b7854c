//! Which ids name one order. The id that stands for them all is their root.

use crate::own_rules::cell::Cell;
use crate::own_rules::slice_set::SliceSet;

const NIL: u32 = u32::MAX;

/// A table and a row in it.
pub(super) type FiledRow = (u32, u32);

#[derive(Clone, Default)]
pub(super) struct Orders {
    /// Each id's number is its place in `ids`.
    cells: SliceSet<Cell>,
    ids: Vec<OrderId>,
    rows: Lists<FiledRow>,
    joins: Lists<u32>,
}

#[derive(Clone, Copy)]
struct OrderId {
    /// A root is its own parent.
    parent: u32,
    /// For a root: the lists of the rows that name any of its ids and of the observations that joined those.
    rows: u32,
    joins: u32,
    /// The length of both lists together.
    size: u32,
}

/// Linked lists in one arena, since most orders have very short ones. A list is the place of its first item.
#[derive(Clone, Default)]
struct Lists<T>(Vec<(T, u32)>);

impl Orders {
    pub(super) fn root(&self, id: Cell) -> Cell {
        if self.joins.0.is_empty() {
            return id;
        }
        match self.cells.find(&[id]) {
            Some(number) if self.ids[number as usize].parent != number => self.cells.get(self.climb(number) as u32)[0],
            _ => id,
        }
    }

    pub(super) fn joins(&self, id: Cell) -> impl Iterator<Item = u32> {
        self.joins.items(self.cells.find(&[id]).map_or(NIL, |number| self.ids[self.climb(number)].joins))
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = Cell> {
        (0..self.ids.len() as u32).map(|number| self.cells.get(number)[0])
    }

    /// Notes that a row names the id, so that it can be filed again when the id gets another root.
    pub(super) fn note_row(&mut self, id: Cell, row: FiledRow) {
        let root = self.root_number(id);
        let root = &mut self.ids[root];
        (root.rows, root.size) = (self.rows.push(root.rows, row), root.size + 1);
    }

    /// The roots of two orders, the larger first, with the rows of the smaller. It is `None` if they are one order.
    pub(super) fn plan_join(&mut self, one: Cell, other: Cell) -> Option<([usize; 2], Vec<FiledRow>)> {
        let (one, other) = (self.root_number(one), self.root_number(other));
        let [large, small] = if self.ids[one].size >= self.ids[other].size { [one, other] } else { [other, one] };
        (large != small).then(|| ([large, small], self.rows.items(self.ids[small].rows).collect()))
    }

    pub(super) fn join(&mut self, [large, small]: [usize; 2], observation: u32) {
        self.ids[small].parent = large as u32;
        let (small, large) = (self.ids[small], &mut self.ids[large]);
        let joins = self.joins.chain(small.joins, large.joins);
        large.joins = self.joins.push(joins, observation);
        large.rows = self.rows.chain(small.rows, large.rows);
        large.size += small.size + 1;
    }

    fn root_number(&mut self, id: Cell) -> usize {
        let (number, is_new) = self.cells.insert(&[id]);
        if is_new {
            self.ids.push(OrderId { parent: number, rows: NIL, joins: NIL, size: 0 });
        }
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

impl<T: Copy> Lists<T> {
    fn push(&mut self, list: u32, item: T) -> u32 {
        self.0.push((item, list));
        self.0.len() as u32 - 1
    }

    /// Makes one list of two. It walks only `short`.
    fn chain(&mut self, mut short: u32, mut long: u32) -> u32 {
        while let Some((_, next)) = self.0.get_mut(short as usize) {
            (short, long) = (std::mem::replace(next, long), short);
        }
        long
    }

    fn items(&self, list: u32) -> impl Iterator<Item = T> {
        let at = |place: u32| self.0.get(place as usize);
        std::iter::successors(at(list), move |(_, next)| at(*next)).map(|(item, _)| *item)
    }
}
