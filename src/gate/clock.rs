//! The one place where the gate reads the time of day.

use crate::model::Time;

/// The system's clock, to the microsecond, which most readers of RFC 3339 can hold.
pub(super) fn system_time() -> Time {
    Time(jiff::Timestamp::now().as_microsecond().saturating_mul(1000))
}
