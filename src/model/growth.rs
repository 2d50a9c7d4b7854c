//! Gets the memory of long lists ready on another thread. The first write to a fresh page waits for the system.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::mpsc::{self, Sender};
use std::thread;

/// Fewer bytes of a list are not worth a word to the other thread.
const LEAST_AHEAD: usize = 32 << 10;
/// More bytes at once would stake too much on a guess.
const MOST_AHEAD: usize = 12 << 20;
/// Lists get room for a log of this many bytes, if its size is not known.
const SUPPOSED_SIZE: u64 = 256 << 20;

/// Takes ranges of addresses. If the thread cannot start, each page is fetched at its first write.
static ORDERS: LazyLock<Sender<Range<usize>>> = LazyLock::new(|| {
    let (orders, placed) = mpsc::channel();
    drop(thread::Builder::new().spawn(|| placed.into_iter().for_each(fetch_pages)));
    orders
});

/// How far the reading of a log has come, in bytes. Whatever the log fills is likely to grow in step.
#[derive(Clone, Copy)]
pub(crate) struct Growth {
    pub(crate) read: u64,
    /// How far it is worth getting ready for.
    pub(crate) soon: u64,
    pub(crate) whole: Option<u64>,
}

impl Growth {
    /// Whether room that is never written costs nothing. If not, a wrong guess could use up what the log needs.
    pub(crate) fn is_safe_to_guess() -> bool {
        #[cfg(unix)]
        {
            use rustix::process::{Resource, getrlimit};
            let is_strict = std::fs::read("/proc/sys/vm/overcommit_memory").is_ok_and(|mode| mode.starts_with(b"2"));
            !is_strict && [Resource::As, Resource::Data].into_iter().all(|it| getrlimit(it).current.is_none())
        }
        #[cfg(not(unix))]
        false
    }

    /// How many there will be at the end, of something of which there are so many now.
    pub(crate) fn in_all(self, now: usize) -> Option<usize> {
        self.whole.map(|whole| self.at(whole, now))
    }

    pub(crate) fn make_room<T>(self, list: &mut Vec<T>) {
        drop(list.try_reserve_exact(self.room_to_add(list.len(), list.capacity())));
        self.fetch_ahead(list, list.capacity());
    }

    pub(crate) fn make_room_for_text(self, text: &mut String) {
        drop(text.try_reserve_exact(self.room_to_add(text.len(), text.capacity())));
        self.fetch_ahead(text.as_bytes(), text.capacity());
    }

    /// It is generous, since each copy of a long list costs its pages again.
    fn room_to_add(self, len: usize, capacity: usize) -> usize {
        let whole = self.whole.unwrap_or(SUPPOSED_SIZE.max(self.read.saturating_mul(2)));
        if self.at(self.soon, len) > capacity { self.at(whole, len).saturating_mul(2) } else { 0 }
    }

    fn fetch_ahead<T>(self, list: &[T], capacity: usize) {
        let items = self.at(self.soon, list.len()).min(capacity).saturating_sub(list.len());
        make_ready(list, items.min(MOST_AHEAD / size_of::<T>()));
    }

    fn at(self, bytes: u64, now: usize) -> usize {
        usize::try_from(now as u128 * u128::from(bytes) / u128::from(self.read.max(1))).unwrap_or(usize::MAX)
    }
}

/// Has memory made ready for so many more items, which the list has room for. Nothing ever waits for it.
pub(crate) fn make_ready<T>(list: &[T], items: usize) {
    let (end, bytes) = (list.as_ptr_range().end.addr(), items * size_of::<T>());
    if bytes >= LEAST_AHEAD {
        drop(ORDERS.send(end..end + bytes));
    }
}

/// Safe code cannot touch a list that another thread is filling.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "docs/performance.md gives what it saves")]
fn fetch_pages(addresses: Range<usize>) {
    use rustix::mm::{Advice, madvise};
    let start = addresses.start - addresses.start % rustix::param::page_size();
    // SAFETY: This advice changes no byte, whatever lies at the addresses by now. If nothing does, it only fails.
    _ = unsafe { madvise(std::ptr::without_provenance_mut(start), addresses.end - start, Advice::LinuxPopulateWrite) };
}

#[cfg(not(target_os = "linux"))]
fn fetch_pages(_: Range<usize>) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_that_grows_in_step_with_its_log_moves_once() {
        for whole in [Some(100 << 20), None] {
            let (mut list, mut places) = (Vec::new(), Vec::new());
            for megabytes in 1..=100 {
                list.extend((0..1000).map(|item| (megabytes, item)));
                Growth { read: megabytes << 20, soon: (megabytes + 2) << 20, whole }.make_room(&mut list);
                places.push(list.as_ptr());
            }
            assert!(places.iter().all(|place| *place == list.as_ptr()));
            assert!(list.into_iter().eq((1..=100).flat_map(|megabytes| (0..1000).map(move |item| (megabytes, item)))));
        }
    }

    #[test]
    fn a_guess_that_no_memory_could_hold_is_passed_over() {
        let mut text = "kept".to_owned();
        Growth { read: 0, soon: u64::MAX, whole: Some(u64::MAX) }.make_room_for_text(&mut text);
        assert_eq!((text.as_str(), text.capacity()), ("kept", 4));
    }

    #[test]
    fn to_fetch_pages_changes_nothing_in_them() {
        let bytes = vec![7_u8; 1 << 20];
        fetch_pages(bytes.as_ptr().addr()..bytes.as_ptr().addr() + (1 << 20));
        fetch_pages(1..1 << 12);
        assert!(bytes.iter().all(|byte| *byte == 7));
    }
}
