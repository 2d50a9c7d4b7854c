//! Brings items of a list into the cache before they are needed. An index may lie beyond the list's end.

use prefetch_index::prefetch_index;

pub(crate) const CACHE_LINE: usize = 64;

/// Fetches where a later item will go. A write that waits for memory holds up all the writes after it.
#[inline(always)]
pub(crate) fn prefetch_room<T>(items: &[T]) {
    prefetch_item(items, items.len() + 2 + 4 * CACHE_LINE / size_of::<T>());
}

/// Fetches all of an item, where [`prefetch_index`] fetches only its start.
#[inline(always)]
pub(crate) fn prefetch_item<T>(items: &[T], index: usize) {
    // That function takes no address, so each is given as a distance from some bytes.
    let (start, bytes) = (items.as_ptr().addr() + index * size_of::<T>(), &[0_u8; 0]);
    for line in 0..size_of::<T>().div_ceil(CACHE_LINE) {
        prefetch_index(bytes, (start + line * CACHE_LINE).wrapping_sub(bytes.as_ptr().addr()));
    }
}
