//! Says, every few megabytes of the logs, how much more is to come.

use std::sync::LazyLock;

use super::Source;
use super::cut::BATCH_BYTES;
use crate::model::Growth;

/// How many bytes show what the rest of a log is like, and how many pass before it is looked at again.
const SAMPLE: u64 = 3 * BATCH_BYTES as u64 / 2;
const STAGE: u64 = 4 << 20;

static MAY_GUESS: LazyLock<bool> = LazyLock::new(Growth::is_safe_to_guess);

pub(super) struct Stages {
    read: u64,
    next: u64,
    /// None for a pipe, and for several logs, since the start of one says little of the others.
    size: Option<u64>,
}

impl Stages {
    pub(super) fn new(sources: &[Source]) -> Self {
        let next = if *MAY_GUESS { SAMPLE } else { u64::MAX };
        Self { read: 0, next, size: if let [only] = sources { only.size() } else { None } }
    }

    /// After so many more bytes have been read, if that ends a stage.
    #[inline]
    pub(super) fn after(&mut self, bytes: usize) -> Option<Growth> {
        self.read += bytes as u64;
        if self.read < self.next {
            return None;
        }
        self.next = self.read + STAGE;
        // A compressed log is longer than its file.
        let whole = self.size.filter(|size| *size >= self.read);
        Some(Growth { read: self.read, soon: (self.next + STAGE / 2).min(whole.unwrap_or(u64::MAX)), whole })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stage_looks_beyond_the_next_and_never_beyond_a_size_that_holds() {
        let size = SAMPLE + 2 * STAGE;
        let mut stages = Stages { read: 0, next: SAMPLE, size: Some(size) };
        let mut after = |bytes: u64| stages.after(bytes as usize).map(|growth| (growth.soon, growth.whole));
        assert_eq!([after(SAMPLE - 1), after(1)], [None, Some((SAMPLE + STAGE * 3 / 2, Some(size)))]);
        assert_eq!([after(STAGE - 1), after(1), after(0)], [None, Some((size, Some(size))), None]);
        assert_eq!(after(2 * STAGE), Some((size + STAGE * 5 / 2, None)));
    }
}
