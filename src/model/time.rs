//! Instants and durations, to the nanosecond.

use std::fmt;

use jiff::Timestamp;

use super::text::quoted;
use crate::limits;

const SECOND: i64 = 1_000_000_000;
const UNITS: [(&str, &str, i64); 4] =
    [("d", "d", 86_400 * SECOND), ("h", "h", 3_600 * SECOND), ("m", "min", 60 * SECOND), ("s", "s", SECOND)];

/// Nanoseconds since 1970 began, in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Time(pub(crate) i64);

/// A length of time in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span(pub(crate) i64);

impl Time {
    /// Before every time that a log can state.
    pub(crate) const DAWN: Self = Self(i64::MIN);
    /// After every time that a log can state.
    pub(crate) const NEVER: Self = Self(i64::MAX);

    /// The last instant of this second, if it is a whole second.
    pub(crate) fn end_of_whole_second(self) -> Self {
        if self.0 % SECOND == 0 { self.plus(Span(SECOND - 1)) } else { self }
    }

    pub(crate) fn from_timestamp(stamp: Timestamp) -> Result<Self, String> {
        let nanoseconds = i64::try_from(stamp.as_nanosecond()).ok().map(Self);
        nanoseconds
            .filter(|time| Self::DAWN < *time && *time < Self::NEVER)
            .ok_or_else(|| format!("{stamp} is outside the years 1678 to 2261"))
    }

    pub(crate) fn plus(self, span: Span) -> Self {
        Self(self.0.saturating_add(span.0))
    }

    pub(crate) fn minus(self, span: Span) -> Self {
        Self(self.0.saturating_sub(span.0))
    }

    pub(crate) fn since(self, earlier: Self) -> Span {
        Span(self.0.saturating_sub(earlier.0))
    }

    fn timestamp(self) -> Timestamp {
        Timestamp::new(self.0 / SECOND, (self.0 % SECOND) as i32).unwrap_or_default()
    }

    /// For a sentence: `2026-03-02 10:45:00 UTC`.
    pub(crate) fn spoken(self) -> String {
        let printed = self.to_string();
        let (date, time) = printed.split_once('T').unwrap_or_default();
        [date, " ", time.trim_end_matches('Z'), " UTC"].concat()
    }
}

/// RFC 3339, in UTC.
impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.timestamp().fmt(out)
    }
}

impl Span {
    pub(crate) const fn seconds(count: i64) -> Self {
        Self(count * SECOND)
    }

    /// Reads a whole number and a unit, such as `45m`.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let span = UNITS.iter().find_map(|(suffix, _, unit)| {
            let count: u64 = text.strip_suffix(suffix)?.trim_end().parse().ok()?;
            Some(i128::from(count) * i128::from(*unit))
        });
        let span = span.ok_or_else(|| {
            format!("{} is not a duration; write a whole number and s, m, h or d, such as \"45m\"", quoted(text))
        })?;
        if span > i128::from(limits::DURATION_DAYS * UNITS[0].2) {
            return Err(format!("{} is longer than the limit of {}d", quoted(text), limits::DURATION_DAYS));
        }
        Ok(Self(span as i64))
    }
}

/// For a sentence: `1 h 30 min`.
impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (mut rest, mut gap) = (self.0, "");
        // People say "24 h", not "1 d".
        for (_, name, unit) in &UNITS[usize::from(rest < 2 * UNITS[0].2)..3] {
            if rest >= *unit {
                write!(out, "{gap}{} {name}", rest / unit)?;
                (rest, gap) = (rest % unit, " ");
            }
        }
        if rest > 0 || gap.is_empty() {
            write!(out, "{gap}{} s", rust_decimal::Decimal::new(rest, 9).normalize())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_and_print() {
        let printed = |text| Span::parse(text).map(|span| span.to_string());
        assert_eq!(printed("90m").as_deref(), Ok("1 h 30 min"));
        assert_eq!(printed("24h").as_deref(), Ok("24 h"));
        assert_eq!(printed("90d").as_deref(), Ok("90 d"));
        assert_eq!(printed("3601s").as_deref(), Ok("1 h 1 s"));
        for (span, text) in [(0, "0 s"), (1_500_000, "0.0015 s"), (60 * SECOND + 5, "1 min 0.000000005 s")] {
            assert_eq!(Span(span).to_string(), text);
        }
        for text in ["45", "m", "-1h", "1.5h", "1w", "99999999999999d"] {
            assert!(printed(text).is_err(), "{text}");
        }
    }

    #[test]
    fn times_keep_their_instant() {
        let printed = |text| Time::parse(text).map(|time| time.to_string());
        assert_eq!(printed("2026-03-02T11:05:00.25+01:00").as_deref(), Ok("2026-03-02T10:05:00.25Z"));
        assert_eq!(printed("1969-12-31T23:59:59.5Z").as_deref(), Ok("1969-12-31T23:59:59.5Z"));
        assert!(printed("2026-03-02T10:05:00").is_err() && printed("9999-01-01T00:00:00Z").is_err());
    }
}
