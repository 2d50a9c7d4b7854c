//! A list that nearly always has one item or none. It takes less room than a `Vec` or a `SmallVec`.

use std::ops::{Deref, DerefMut};

use smallvec::SmallVec;

#[derive(Clone, Default)]
pub(crate) enum Few<T> {
    #[default]
    Empty,
    One(T),
    Many(Box<Several<T>>),
}

/// Most have only two items, which then need no allocation of their own.
type Several<T> = SmallVec<[T; 2]>;

impl<T: Copy> Few<T> {
    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) {
        match self {
            Self::Empty => *self = Self::One(item),
            _ => self.change(|items| items.push(item)),
        }
    }

    #[inline(always)]
    pub(crate) fn insert(&mut self, place: usize, item: T) {
        match self {
            Self::Empty => *self = Self::One(item),
            _ => self.change(|items| items.insert(place, item)),
        }
    }

    /// For what only a list that can grow and shrink can do.
    #[cold]
    #[inline(never)]
    pub(crate) fn change<R>(&mut self, change: impl FnOnce(&mut Several<T>) -> R) -> R {
        let mut items = match std::mem::take(self) {
            Self::Many(items) => items,
            few => Box::new(Several::from_slice(&few)),
        };
        let result = change(&mut items);
        *self = Self::Many(items);
        result
    }
}

impl<T> Deref for Few<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::Empty => &[],
            Self::Many(items) => items,
        }
    }
}

impl<T> DerefMut for Few<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::One(only) => std::slice::from_mut(only),
            Self::Empty => &mut [],
            Self::Many(items) => items,
        }
    }
}

impl<'f, T> IntoIterator for &'f Few<T> {
    type Item = &'f T;
    type IntoIter = std::slice::Iter<'f, T>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_what_a_vec_holds() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..200 {
            let (mut few, mut vec) = (Few::default(), Vec::new());
            for item in 0..6 {
                let place = random.usize(..=vec.len());
                match random.u8(..3) {
                    0 => _ = (few.push(item), vec.push(item)),
                    1 => _ = (few.insert(place, item), vec.insert(place, item)),
                    _ => assert_eq!(few.change(|items| items.pop()), vec.pop()),
                }
                few.iter_mut().chain(&mut vec).for_each(|item| *item += 10);
                assert_eq!(*few, *vec);
            }
        }
    }
}
