//! A list that grows a page at a time. Unlike a `Vec`, it never copies or doubles what it holds.

use std::ops::{Index, IndexMut};

const PAGE: usize = 4096;

#[derive(Clone)]
pub(crate) struct PagedVec<T> {
    pages: Vec<Vec<T>>,
    len: usize,
}

impl<T> PagedVec<T> {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Adds an item, and gives its index.
    #[inline]
    pub(crate) fn push(&mut self, item: T) -> u32 {
        if self.len.is_multiple_of(PAGE) {
            // The first page grows as needed, so that a small engine is cheap to make and to clone.
            self.pages.push(Vec::with_capacity(self.len.min(PAGE)));
        }
        self.pages[self.len / PAGE].push(item);
        self.len += 1;
        self.len as u32 - 1
    }

    #[inline]
    pub(crate) fn get(&self, index: u32) -> Option<&T> {
        self.pages.get(index as usize / PAGE)?.get(index as usize % PAGE)
    }

    /// The index of the first item that is not `is_before`, in a list that has all those first.
    pub(crate) fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> u32 {
        let page = self.pages.partition_point(|page| page.last().is_some_and(&is_before));
        self.pages.get(page).map_or(self.len, |items| page * PAGE + items.partition_point(is_before)) as u32
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.pages.iter().flatten()
    }
}

impl<T> Default for PagedVec<T> {
    fn default() -> Self {
        Self { pages: Vec::new(), len: 0 }
    }
}

impl<T> Index<u32> for PagedVec<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: u32) -> &T {
        &self.pages[index as usize / PAGE][index as usize % PAGE]
    }
}

impl<T> IndexMut<u32> for PagedVec<T> {
    #[inline]
    fn index_mut(&mut self, index: u32) -> &mut T {
        &mut self.pages[index as usize / PAGE][index as usize % PAGE]
    }
}
