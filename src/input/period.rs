//! The stretch of time whose results are wanted. The whole log is judged, whatever the period.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Observation;
use crate::model::Time;

/// From `from`, up to and not including `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Bounds", try_from = "Bounds")]
pub(crate) struct Period {
    pub(crate) from: Time,
    pub(crate) to: Time,
}

/// A period in JSON, where an open end is null.
#[derive(Serialize, Deserialize)]
struct Bounds {
    from: Option<String>,
    to: Option<String>,
}

/// Follows a log's times. An observation with no `at` has that of the one before it.
#[derive(Clone, Copy, Default)]
pub(crate) struct LogClock(Time);

impl Period {
    pub(crate) const ALL: Self = Self { from: Time::DAWN, to: Time::NEVER };

    #[inline]
    pub(crate) fn contains(self, at: Time) -> bool {
        self.from <= at && at < self.to
    }

    /// None for all time.
    pub(crate) fn if_bounded(self) -> Option<Self> {
        (self != Self::ALL).then_some(self)
    }

    /// A warning for a log that has nothing in it.
    pub(crate) fn is_empty_in_words(self) -> String {
        format!("no observation has an `at` in the period {self}")
    }

    /// The time that is in both.
    pub(crate) fn within(self, other: Self) -> Self {
        Self { from: self.from.max(other.from), to: self.to.min(other.to) }
    }
}

impl Default for Period {
    fn default() -> Self {
        Self::ALL
    }
}

/// For a sentence: `from 2026-11-01 00:00:00 UTC until 2026-12-01 00:00:00 UTC`.
impl fmt::Display for Period {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.from, self.to) {
            (Time::DAWN, Time::NEVER) => out.write_str("over all time"),
            (Time::DAWN, to) => write!(out, "until {}", to.spoken()),
            (from, Time::NEVER) => write!(out, "from {}", from.spoken()),
            (from, to) => write!(out, "from {} until {}", from.spoken(), to.spoken()),
        }
    }
}

impl From<Period> for Bounds {
    fn from(period: Period) -> Self {
        let written = |time: Time, open| (time != open).then(|| time.to_string());
        Self { from: written(period.from, Time::DAWN), to: written(period.to, Time::NEVER) }
    }
}

impl TryFrom<Bounds> for Period {
    type Error = String;

    fn try_from(bounds: Bounds) -> Result<Self, String> {
        let read = |text: Option<String>, open| text.map_or(Ok(open), |text| Time::parse(&text));
        Ok(Self { from: read(bounds.from, Time::DAWN)?, to: read(bounds.to, Time::NEVER)? })
    }
}

impl LogClock {
    /// The time that the observation has if it comes next.
    #[inline]
    pub(crate) fn peek(self, observation: &Observation) -> Time {
        observation.at().unwrap_or(self.0)
    }

    /// Call it for each observation that takes effect.
    #[inline]
    pub(crate) fn advance(&mut self, observation: &Observation) -> Time {
        self.0 = self.peek(observation);
        self.0
    }
}
