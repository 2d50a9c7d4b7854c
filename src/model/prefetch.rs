//! Brings items of a list into the cache before they are needed. An index may lie beyond the list's end.

use prefetch_index::{prefetch_index, prefetch_index_nta};

pub(crate) const CACHE_LINE: usize = 64;
/// The functions that prefetch take no address, so each is given as a distance from this.
static ORIGIN: &[u8] = &[];

/// Fetches where a later item will go. A write that waits for memory holds up all the writes after it.
#[inline(always)]
pub(crate) fn prefetch_room<T>(items: &[T]) {
    prefetch_item(items, items.len() + 2 + 4 * CACHE_LINE / size_of::<T>());
}

#[inline(always)]
pub(crate) fn prefetch_item<T>(items: &[T], index: usize) {
    lines_of(items, index).for_each(|line| prefetch_index(ORIGIN, line));
}

/// Fetches all of an item that will be read only once, so that it does not push others out of the cache.
#[inline(always)]
pub(crate) fn prefetch_passing<T>(items: &[T], index: usize) {
    lines_of(items, index).for_each(|line| prefetch_index_nta(ORIGIN, line));
}

#[inline(always)]
fn lines_of<T>(items: &[T], index: usize) -> impl Iterator<Item = usize> {
    let start = (items.as_ptr().addr() + index * size_of::<T>()).wrapping_sub(ORIGIN.as_ptr().addr());
    (0..size_of::<T>().div_ceil(CACHE_LINE)).map(move |line| start.wrapping_add(line * CACHE_LINE))
}
