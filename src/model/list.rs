//! A list that may get long, whose items are known by their numbers.

use std::ops::{Index, IndexMut};

use super::{Growth, prefetch_item, prefetch_room};

#[derive(Clone)]
pub(crate) struct List<T>(Vec<T>);

impl<T> List<T> {
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn expect_growth(&mut self, growth: Growth) {
        growth.make_room(&mut self.0);
    }

    /// Adds an item, and gives its index.
    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) -> u32 {
        self.push_with(|| item)
    }

    /// As [`List::push`]. A large item is built in its place.
    #[inline(always)]
    pub(crate) fn push_with(&mut self, make: impl FnOnce() -> T) -> u32 {
        prefetch_room(&self.0);
        self.0.extend(std::iter::once_with(make));
        self.len() as u32 - 1
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: u32) -> Option<&T> {
        self.0.get(index as usize)
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, index: u32) {
        prefetch_item(&self.0, index as usize);
    }

    /// The index of the first item that is not `is_before`, in a list that has all those first.
    pub(crate) fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> u32 {
        self.0.partition_point(is_before) as u32
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter()
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Index<u32> for List<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: u32) -> &T {
        &self.0[index as usize]
    }
}

impl<T> IndexMut<u32> for List<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: u32) -> &mut T {
        &mut self.0[index as usize]
    }
}
