//! A list that grows a page at a time. Unlike a `Vec`, it never copies or doubles more than a page.

use std::ops::{Index, IndexMut};

use prefetch_index::prefetch_index;

use super::prefetch_room;

const PAGE: usize = 4096;

#[derive(Clone)]
pub(crate) struct PagedVec<T> {
    /// It is the quickest to index. It grows as needed, so that a small engine is cheap to make and to clone.
    first: Vec<T>,
    later: Vec<Vec<T>>,
    len: usize,
}

impl<T> PagedVec<T> {
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Makes room on the first page for this many times its items. Room that stays unused takes no real memory.
    pub(crate) fn expect_growth(&mut self, times: usize) {
        if self.later.is_empty() {
            // Without the room, it goes on to later pages.
            let _ = self.first.try_reserve_exact(self.len.saturating_mul(times + times / 2));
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
        let has_room = self.len < self.first.capacity() && self.later.is_empty();
        let page = if has_room { &mut self.first } else { self.page_with_room() };
        prefetch_room(page);
        page.extend(std::iter::once_with(make));
        self.len += 1;
        self.len as u32 - 1
    }

    #[inline(never)]
    fn page_with_room(&mut self) -> &mut Vec<T> {
        if self.len < PAGE {
            return &mut self.first;
        }
        let page = (self.len - self.first.len()) / PAGE;
        self.later.resize_with(page + 1, || Vec::with_capacity(PAGE));
        &mut self.later[page]
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: u32) -> Option<&T> {
        match (index as usize).checked_sub(self.first.len()) {
            None => self.first.get(index as usize),
            Some(later) => self.later.get(later / PAGE)?.get(later % PAGE),
        }
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, index: u32) {
        self.get(index).into_iter().for_each(|item| prefetch_index(std::slice::from_ref(item), 0));
    }

    /// The index of the first item that is not `is_before`, in a list that has all those first.
    pub(crate) fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> u32 {
        let page = self.later.partition_point(|page| page.last().is_some_and(&is_before));
        let start = self.first.partition_point(&is_before) + page * PAGE;
        self.later.get(page).map_or(start.min(self.len), |items| start + items.partition_point(is_before)) as u32
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.first.iter().chain(self.later.iter().flatten())
    }

    #[cold]
    fn on_later_page(&self, index: u32) -> &T {
        let later = index as usize - self.first.len();
        &self.later[later / PAGE][later % PAGE]
    }

    #[cold]
    fn on_later_page_mut(&mut self, index: u32) -> &mut T {
        let later = index as usize - self.first.len();
        &mut self.later[later / PAGE][later % PAGE]
    }
}

impl<T> Default for PagedVec<T> {
    fn default() -> Self {
        Self { first: Vec::new(), later: Vec::new(), len: 0 }
    }
}

impl<T> Index<u32> for PagedVec<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: u32) -> &T {
        if (index as usize) < self.first.len() { &self.first[index as usize] } else { self.on_later_page(index) }
    }
}

impl<T> IndexMut<u32> for PagedVec<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: u32) -> &mut T {
        if (index as usize) < self.first.len() {
            &mut self.first[index as usize]
        } else {
            self.on_later_page_mut(index)
        }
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
