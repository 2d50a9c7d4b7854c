//! The hasher of crepe's sets.

use std::hash::{BuildHasher, Hasher};
use std::sync::LazyLock;

/// It is never inlined, because crepe would repeat it in each of them.
#[derive(Default)]
pub(crate) struct SetHasher(u64);

impl BuildHasher for SetHasher {
    type Hasher = Self;

    fn build_hasher(&self) -> Self {
        Self(0)
    }
}

impl Hasher for SetHasher {
    #[inline(never)]
    fn write(&mut self, bytes: &[u8]) {
        static SEED: LazyLock<foldhash::fast::RandomState> = LazyLock::new(Default::default);
        self.0 = SEED.hash_one((self.0, bytes));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
