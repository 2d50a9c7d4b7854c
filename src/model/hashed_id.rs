//! An id with its hash. The reader's threads hash ids, to spare the thread that judges.

use std::hash::{BuildHasher, Hasher};
use std::sync::LazyLock;

#[derive(Clone, Copy)]
pub(crate) struct HashedId<'t> {
    pub(crate) text: &'t str,
    pub(crate) hash: u32,
}

/// Its key is random and never leaves the process, so nobody can prepare a collision.
#[inline]
pub(crate) fn keyed_hasher() -> impl Hasher + Clone {
    static KEY: LazyLock<foldhash::quality::RandomState> = LazyLock::new(Default::default);
    KEY.build_hasher()
}

/// A [`HashedId`] has the low half of this.
#[inline]
pub(super) fn hash_text(mut keyed: impl Hasher, text: &[u8]) -> u64 {
    keyed.write(text);
    keyed.finish()
}

impl<'t> From<&'t str> for HashedId<'t> {
    #[inline]
    fn from(text: &'t str) -> Self {
        Self { text, hash: hash_text(keyed_hasher(), text.as_bytes()) as u32 }
    }
}
