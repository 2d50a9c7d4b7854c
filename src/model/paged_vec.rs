//! A list that grows a page at a time. Unlike a `Vec`, it never copies or doubles more than a page.

use std::ops::{Index, IndexMut};

use prefetch_index::prefetch_index;

use super::{PAGE_BYTES, Room, prefetch_room};

#[derive(Clone)]
pub(crate) struct PagedVec<T> {
    /// Full pages.
    earlier: Vec<Vec<T>>,
    /// It is the quickest to index. The first page grows as needed, so that a small engine is cheap to make and to clone.
    last: Vec<T>,
    /// The index at which the last page starts.
    start: usize,
    next: Room<T>,
}

impl<T: Send + 'static> PagedVec<T> {
    const PAGE: usize = PAGE_BYTES / size_of::<T>();

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.start + self.last.len()
    }

    /// If it will fill its page, at this many times its items, each later page is made ready ahead.
    pub(crate) fn expect_growth(&mut self, times: usize) {
        if self.len().saturating_mul(times) > Self::PAGE {
            self.last.reserve_exact(Self::PAGE - self.last.len());
            self.next = Room::order(Self::PAGE);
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
        if self.last.len() == Self::PAGE {
            self.turn_page();
        }
        prefetch_room(&self.last);
        self.last.extend(std::iter::once_with(make));
        self.len() as u32 - 1
    }

    #[cold]
    fn turn_page(&mut self) {
        self.start = self.len();
        self.earlier.push(std::mem::replace(&mut self.last, self.next.next_page(Self::PAGE)));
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
        (page * Self::PAGE + self.earlier.get(page).unwrap_or(&self.last).partition_point(is_before)) as u32
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.earlier.iter().flatten().chain(&self.last)
    }

    #[cold]
    #[inline(never)]
    fn on_earlier_page(&self, index: u32) -> &T {
        &self.earlier[index as usize / Self::PAGE][index as usize % Self::PAGE]
    }

    #[cold]
    #[inline(never)]
    fn on_earlier_page_mut(&mut self, index: u32) -> &mut T {
        &mut self.earlier[index as usize / Self::PAGE][index as usize % Self::PAGE]
    }
}

impl<T> Default for PagedVec<T> {
    fn default() -> Self {
        Self { earlier: Vec::new(), last: Vec::new(), start: 0, next: Room::default() }
    }
}

impl<T: Send + 'static> Index<u32> for PagedVec<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: u32) -> &T {
        let place = (index as usize).wrapping_sub(self.start);
        if place < self.last.len() { &self.last[place] } else { self.on_earlier_page(index) }
    }
}

impl<T: Send + 'static> IndexMut<u32> for PagedVec<T> {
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
        const PAGE: usize = PagedVec::<(usize, [u8; 100])>::PAGE;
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
                assert_eq!(list.push((0, [0_u8; 100])), item as u32);
                list[item as u32].0 = item;
            }
            assert!(list.iter().map(|it| it.0).eq(0..25_000));
            for item in 0..25_000 {
                assert_eq!((list[item].0, list.get(item).map(|it| it.0)), (item as usize, Some(item as usize)));
                assert_eq!(list.partition_point(|other| other.0 < item as usize), item);
            }
        }
    }
}
