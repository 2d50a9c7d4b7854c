//! A text that observations are read from, and that they share in place of copies of their ids.

use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::hashed_id::Extent;

const REMEMBERED: usize = 1024;

#[derive(Clone)]
pub(super) struct SharedText {
    pub(super) text: Arc<String>,
    /// The number of its first byte, if its bytes are numbered. No two bytes in a process have one number.
    pub(super) origin: Option<NonZeroU64>,
}

/// Points an id that comes again in a text to where it came before. The engine then knows it by that place alone.
pub(super) struct Repeats(Box<[(u32, Extent); REMEMBERED]>);

impl SharedText {
    pub(super) fn unnumbered(text: Arc<String>) -> Self {
        Self { text, origin: None }
    }

    pub(super) fn numbered(text: Arc<String>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self { origin: NonZeroU64::new(NEXT.fetch_add(text.len() as u64, Ordering::Relaxed)), text }
    }
}

impl Repeats {
    pub(super) fn new() -> Self {
        Self(Box::new([Default::default(); REMEMBERED]))
    }

    #[inline(always)]
    pub(super) fn earliest(&mut self, text: &str, extent: Extent, hash: u32) -> Extent {
        let known = &mut self.0[hash as usize % REMEMBERED];
        if known.0 != hash || known.1.bytes(text) != extent.bytes(text) {
            *known = (hash, extent);
        }
        known.1
    }
}
