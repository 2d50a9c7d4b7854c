//! The time by which each entry sorts, and which way time moves in a log.

use super::entry::ParsedRecord;
use crate::model::Time;

/// Of a chunk, or of a log's chunks so far.
pub(super) struct Times {
    pub(super) observations: u64,
    /// The sort times of the first and the last observation that had a time.
    first: Time,
    pub(super) last: Time,
    pub(super) starts_untimed: bool,
    /// How often time moves each way from one observation to the next.
    forward: u64,
    pub(super) back: u64,
    pub(super) level: u64,
}

impl Times {
    /// Gives each entry its sort time, but for those before the first that has a time.
    pub(super) fn of(entries: &mut [ParsedRecord], is_from_provider: bool) -> Self {
        let mut times = Self::default();
        for entry in entries {
            if let Ok(observation) = &entry.observation {
                let at = if entry.sort_time == Time::DAWN { observation.at() } else { Some(entry.sort_time) };
                let at = at.map(|at| if is_from_provider { at.end_of_whole_second() } else { at });
                match entry.received_at.or(at) {
                    Some(time) => times.step_to(time),
                    None => times.starts_untimed |= times.last == Time::DAWN,
                }
                times.observations += 1;
            }
            entry.sort_time = times.last;
        }
        times
    }

    /// Adds the next chunk, and gives its first entries the sort time that they lack.
    pub(super) fn extend(&mut self, next: &Self, entries: &mut [ParsedRecord]) {
        let untimed = entries.iter_mut().take_while(|entry| entry.sort_time == Time::DAWN);
        untimed.for_each(|entry| entry.sort_time = self.last);
        self.starts_untimed |= next.starts_untimed && self.last == Time::DAWN;
        if next.first != Time::DAWN {
            self.step_to(next.first);
            self.last = next.last;
        }
        self.observations += next.observations;
        self.forward += next.forward;
        self.back += next.back;
        self.level += next.level;
    }

    /// Most steps must go back: late events cause a few such steps, and shuffled times about half.
    pub(super) fn is_newest_first(&self) -> bool {
        self.back > 3 * self.forward
    }

    pub(super) fn steps(&self) -> u64 {
        self.forward + self.back
    }

    #[inline]
    fn step_to(&mut self, time: Time) {
        if self.last == Time::DAWN {
            self.first = time;
        } else {
            self.forward += u64::from(time > self.last);
            self.back += u64::from(time < self.last);
            self.level += u64::from(time == self.last);
        }
        self.last = time;
    }
}

impl Default for Times {
    fn default() -> Self {
        let (first, last) = (Time::DAWN, Time::DAWN);
        Self { observations: 0, first, last, starts_untimed: false, forward: 0, back: 0, level: 0 }
    }
}
