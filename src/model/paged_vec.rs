//! A list that grows a page at a time. Unlike a `Vec`, it never copies or doubles more than a page.

use std::ops::{Index, IndexMut};

use prefetch_index::prefetch_index;

use super::prefetch_room;

const PAGE: usize = 4096;

#[derive(Clone)]
pub(crate) struct PagedVec<T> {
    /// Full pages. Only the first may be longer than [`PAGE`].
    earlier: Vec<Vec<T>>,
    /// It is the quickest to index. The first page grows as needed, so that a small engine is cheap to make and to clone.
    last: Vec<T>,
    /// The index at which the last page starts, and how many items it will take.
    start: usize,
    room: usize,
}

impl<T> PagedVec<T> {
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.start + self.last.len()
    }

    /// Makes room on the first page for this many times its items. Room that stays unused takes no real memory.
    pub(crate) fn expect_growth(&mut self, times: usize) {
        // Without the room, it goes on to later pages.
        if self.earlier.is_empty() && self.last.try_reserve_exact(self.len().saturating_mul(times + times / 2)).is_ok()
        {
            self.room = self.room.max(self.last.capacity());
        }
    }

    /// Adds an item, and gives its index.
    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) -> u32 {
        self.push_with(|| item)
    }

    /// As [`PagedVec::push`]. A large item is built in its place.
    #[inline(always)]
    pub(crate) fn push_with(&mut self, make: impl FnOnce() -> T) -> u32 {
        if self.last.len() == self.room {
            self.turn_page();
        }
        prefetch_room(&self.last);
        self.last.extend(std::iter::once_with(make));
        self.len() as u32 - 1
    }

    #[cold]
    fn turn_page(&mut self) {
        (self.start, self.room) = (self.len(), PAGE);
        self.earlier.push(std::mem::replace(&mut self.last, Vec::with_capacity(PAGE)));
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: u32) -> Option<&T> {
        match (index as usize).checked_sub(self.start) {
            Some(place) => self.last.get(place),
            None => Some(self.on_earlier_page(index)),
        }
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, index: u32) {
        self.get(index).into_iter().for_each(|item| prefetch_index(std::slice::from_ref(item), 0));
    }

    /// The index of the first item that is not `is_before`, in a list that has all those first.
    pub(crate) fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> u32 {
        let page = self.earlier.partition_point(|page| page.last().is_some_and(&is_before));
        let start = page.checked_sub(1).map_or(0, |later| self.earlier[0].len() + later * PAGE);
        (start + self.earlier.get(page).unwrap_or(&self.last).partition_point(is_before)) as u32
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.earlier.iter().flatten().chain(&self.last)
    }

    #[inline(always)]
    fn page_and_place(&self, index: u32) -> (usize, usize) {
        let later = (index as usize).checked_sub(self.earlier[0].len());
        later.map_or((0, index as usize), |later| (1 + later / PAGE, later % PAGE))
    }

    #[inline(never)]
    fn on_earlier_page(&self, index: u32) -> &T {
        let (page, place) = self.page_and_place(index);
        &self.earlier[page][place]
    }

    #[inline(never)]
    fn on_earlier_page_mut(&mut self, index: u32) -> &mut T {
        let (page, place) = self.page_and_place(index);
        &mut self.earlier[page][place]
    }
}

impl<T> Default for PagedVec<T> {
    fn default() -> Self {
        Self { earlier: Vec::new(), last: Vec::new(), start: 0, room: PAGE }
    }
}

impl<T> Index<u32> for PagedVec<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: u32) -> &T {
        let place = (index as usize).wrapping_sub(self.start);
        if place < self.last.len() { &self.last[place] } else { self.on_earlier_page(index) }
    }
}

impl<T> IndexMut<u32> for PagedVec<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: u32) -> &mut T {
        let place = (index as usize).wrapping_sub(self.start);
        if place < self.last.len() { &mut self.last[place] } else { self.on_earlier_page_mut(index) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_what_a_vec_holds_whenever_it_is_told_to_expect_more_or_is_cloned() {
        for (told_at, cloned_at) in [(0, 0), (100, 50), (100, 5000), (3000, 20_000), (PAGE + 1, PAGE + 9), (7, 13_000)]
        {
            let mut list = PagedVec::default();
            for item in 0..25_000 {
                if item == told_at {
                    list.expect_growth(60);
                }
                if item == cloned_at {
                    list = list.clone();
                }
                assert_eq!((list.get(item as u32), list.partition_point(|_| true)), (None, item as u32));
                assert_eq!(list.push(0), item as u32);
                list[item as u32] = item;
            }
            assert!(list.iter().copied().eq(0..25_000));
            for item in 0..25_000 {
                assert_eq!((list[item], list.get(item)), (item as usize, Some(&(item as usize))));
                assert_eq!(list.partition_point(|other| *other < item as usize), item);
            }
        }
    }
}
