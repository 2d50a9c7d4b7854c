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

    #[inline]
    pub(crate) fn get_mut(&mut self, index: u32) -> Option<&mut T> {
        self.pages.get_mut(index as usize / PAGE)?.get_mut(index as usize % PAGE)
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
