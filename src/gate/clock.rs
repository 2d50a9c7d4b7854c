//! The one place where the gate reads the time of day, and decides whether to believe it.

use std::time::Instant;

use super::limits;
use crate::model::{Span, Time};

/// The system's clock, to the microsecond, which most readers of RFC 3339 can hold.
pub(super) fn system_time() -> Time {
    Time(jiff::Timestamp::now().as_microsecond().saturating_mul(1000))
}

/// The system's clock, checked against the time that has passed and against the database's clock.
#[derive(Default)]
pub(super) struct Clock {
    /// The last reading that was believed.
    believed: Option<(Time, Instant)>,
    /// How far the system's clock was ahead of the database's, if the database has its own.
    pub(super) skew: Option<Span>,
}

impl Clock {
    /// The time, or why it cannot be believed.
    pub(super) fn read(&mut self) -> Result<Time, String> {
        self.check(system_time(), Instant::now())
    }

    fn check(&mut self, time: Time, instant: Instant) -> Result<Time, String> {
        if time <= Time(0) || time == Time::NEVER {
            return Err("the gate's clock is outside the years 1970 to 2261; set it right".to_owned());
        }
        if let Some(direction) = self.skew.and_then(excess) {
            let limit = limits::CLOCK_ERROR;
            return Err(format!(
                "the gate's clock is over {limit} {direction} the database's; set the wrong one right"
            ));
        }
        if let Some((before, then)) = self.believed {
            let expected = before.plus(Span(instant.duration_since(then).as_nanos() as i64));
            if let Some(direction) = excess(time.since(expected)) {
                return Err(format!(
                    "the gate's clock jumped to over {} {direction} where it was; set it back or, if it is right now, restart the gate",
                    limits::CLOCK_ERROR
                ));
            }
        }
        self.believed = Some((time, instant));
        Ok(time)
    }
}

/// The direction of a difference between two clocks, if it is beyond the limit.
fn excess(difference: Span) -> Option<&'static str> {
    let is_too_far = difference.0.saturating_abs() > limits::CLOCK_ERROR.0;
    is_too_far.then_some(if difference.0 > 0 { "ahead of" } else { "behind" })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_clock_that_jumps_is_refused_until_it_comes_back() {
        let (start, instant) = (Time::parse("2026-03-02T10:00:00Z").unwrap(), Instant::now());
        let mut clock = Clock::default();
        let mut read =
            |shown, passed| clock.check(start.plus(Span::seconds(shown)), instant + Duration::from_secs(passed));
        assert!(read(0, 0).is_ok() && read(3600, 3600).is_ok() && read(3620, 3601).is_ok());
        assert!(read(90_000, 3602).unwrap_err().contains("ahead of"));
        assert!(read(90_001, 3603).is_err());
        assert!(read(0, 3604).unwrap_err().contains("behind"));
        assert!(read(3605, 3605).is_ok());
    }

    #[test]
    fn a_time_that_the_log_cannot_hold_is_refused() {
        assert!(Clock::default().check(Time::NEVER, Instant::now()).is_err());
    }
}
