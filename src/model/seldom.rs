//! An optional box that is nearly always empty.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

/// To drop an empty one is a test. To drop an empty `Option<Box<T>>` is a call, if `T` has much to free.
#[derive(Clone, Debug)]
pub(crate) struct Seldom<T>(ManuallyDrop<Option<Box<T>>>);

impl<T> Drop for Seldom<T> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_some() {
            free(self);
        }
    }
}

#[cold]
#[inline(never)]
fn free<T>(full: &mut Option<Box<T>>) {
    *full = None;
}

impl<T> Default for Seldom<T> {
    #[inline(always)]
    fn default() -> Self {
        None.into()
    }
}

impl<T> From<Option<T>> for Seldom<T> {
    #[inline(always)]
    fn from(value: Option<T>) -> Self {
        Self(ManuallyDrop::new(value.map(Box::new)))
    }
}

impl<T> Deref for Seldom<T> {
    type Target = Option<Box<T>>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> DerefMut for Seldom<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;

    #[test]
    fn what_it_holds_is_freed_with_it() {
        let counted = Rc::new(());
        let full = Seldom::from(Some(Rc::clone(&counted)));
        let copy = full.clone();
        assert_eq!(Rc::strong_count(&counted), 3);
        drop((full, copy));
        assert_eq!(Rc::strong_count(&counted), 1);
    }
}
