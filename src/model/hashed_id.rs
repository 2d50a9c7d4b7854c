//! An id with its hash. The reader's threads hash ids, to spare the thread that judges.

use std::hash::{BuildHasher, Hasher};
use std::num::NonZeroU64;
use std::sync::LazyLock;

#[derive(Clone, Copy)]
pub(crate) struct HashedId<'t> {
    /// The id is a part of this. To cut it out means to read it, which is often not needed.
    pub(super) within: &'t str,
    pub(super) extent: Extent,
    pub(super) origin: Option<NonZeroU64>,
    pub(crate) hash: u32,
}

/// Where a text starts and ends in a longer one.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent(pub(super) u32, pub(super) u32);

impl Extent {
    #[inline(always)]
    pub(super) fn of(self, all: &str) -> &str {
        // Unlike a range index, this is always inlined.
        all.split_at(self.1 as usize).0.split_at(self.0 as usize).1
    }

    #[inline(always)]
    pub(super) fn bytes(self, all: &str) -> &[u8] {
        &all.as_bytes()[self.0 as usize..self.1 as usize]
    }
}

impl<'t> HashedId<'t> {
    #[inline(always)]
    pub(crate) fn text(self) -> &'t str {
        self.extent.of(self.within)
    }

    /// Where it was read. Two ids from one place are equal.
    #[inline(always)]
    pub(crate) fn place(self) -> Option<NonZeroU64> {
        self.origin.and_then(|origin| NonZeroU64::new(origin.get() + u64::from(self.extent.0)))
    }

    /// Unlike [`HashedId::text`], it reads nothing.
    #[inline(always)]
    pub(crate) fn bytes(self) -> &'t [u8] {
        self.extent.bytes(self.within)
    }
}

/// Its key is random and never leaves the process, so nobody can prepare a collision.
#[inline(always)]
pub(crate) fn keyed_hasher() -> impl Hasher + Clone {
    static KEY: LazyLock<foldhash::quality::RandomState> = LazyLock::new(Default::default);
    KEY.build_hasher()
}

#[inline(always)]
pub(crate) fn hash_bytes(bytes: &[u8]) -> u64 {
    hash_text(keyed_hasher(), bytes)
}

/// A [`HashedId`] has the low half of this.
#[inline(always)]
pub(super) fn hash_text(mut keyed: impl Hasher, text: &[u8]) -> u64 {
    // The hasher takes up to 16 bytes, or a number, without a call.
    let (whole, rest) = text.as_chunks();
    whole.iter().for_each(|chunk| keyed.write_u128(u128::from_le_bytes(*chunk)));
    keyed.write(rest);
    keyed.finish()
}

impl<'t> From<&'t str> for HashedId<'t> {
    #[inline]
    fn from(text: &'t str) -> Self {
        let hash = hash_bytes(text.as_bytes()) as u32;
        Self { within: text, extent: Extent(0, text.len() as u32), origin: None, hash }
    }
}
