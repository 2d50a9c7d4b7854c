//! Gets memory ready on another thread. The first write to fresh memory waits for the system, and that adds up.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread;

/// What a list takes at a time, at the most. The allocator adds a little, and rounds up to a multiple of 64 KiB.
pub(crate) const PAGE_BYTES: usize = 496 << 10;
/// No system has smaller pages.
const SYSTEM_PAGE: usize = 4096;

/// If the thread cannot start, no room is ever ready.
static ORDERS: LazyLock<Sender<Box<dyn FnOnce() + Send>>> = LazyLock::new(|| {
    let (orders, placed) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
    drop(thread::Builder::new().spawn(|| placed.into_iter().for_each(|fill| fill())));
    orders
});

/// An empty list that is being made ready. Nothing ever waits for it.
pub(crate) struct Room<T>(Option<Arc<Mutex<Option<Vec<T>>>>>);

impl<T: Send + 'static> Room<T> {
    pub(crate) fn order(items: usize) -> Self {
        let ready = Arc::new(Mutex::new(None));
        let place = Arc::clone(&ready);
        drop(ORDERS.send(Box::new(move || {
            let mut list = Vec::with_capacity(items);
            let step = (SYSTEM_PAGE / size_of::<T>()).max(1);
            list.spare_capacity_mut().iter_mut().step_by(step).for_each(|item| *item = MaybeUninit::zeroed());
            place.lock().iter_mut().for_each(|place| **place = Some(black_box(std::mem::take(&mut list))));
        })));
        Self(Some(ready))
    }

    /// The list that was ordered, if it is ready.
    pub(crate) fn take(&mut self) -> Option<Vec<T>> {
        let list = self.0.as_ref()?.lock().ok()?.take()?;
        self.0 = None;
        Some(list)
    }

    /// A list with room for this many. If it was ordered, so is the next.
    pub(crate) fn next_page(&mut self, items: usize) -> Vec<T> {
        self.take().inspect(|_| *self = Self::order(items)).unwrap_or_else(|| Vec::with_capacity(items))
    }
}

impl<T> Default for Room<T> {
    fn default() -> Self {
        Self(None)
    }
}

/// A copy has nothing on order.
impl<T> Clone for Room<T> {
    fn clone(&self) -> Self {
        Self(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_order_is_delivered_once_and_not_to_a_copy() {
        let mut room = Room::<String>::order(5000);
        let mut copy = room.clone();
        let list = std::iter::repeat_with(|| room.take()).flatten().next().unwrap();
        assert!(list.is_empty() && list.capacity() >= 5000);
        assert_eq!((room.take(), copy.take()), (None, None));
    }
}
