//! The flags that choose a period.

use jiff::ToSpan;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::failure::Failure;
use crate::input::{Period, Replay};
use crate::model::text::quoted;
use crate::model::{Clock, Time};

#[derive(clap::Args)]
#[command(next_help_heading = "Period")]
#[group(id = "period")]
pub(super) struct PeriodFlags {
    /// Give only what happened at or after this date or time; the whole log is still judged
    #[arg(long, value_name = "DATE|TIME")]
    from: Option<String>,
    /// Give only what happened before this date or time
    #[arg(long, value_name = "DATE|TIME")]
    to: Option<String>,
    /// Give only this month, such as 2026-11; months and dates begin at midnight in --timezone, or else in UTC
    #[arg(long, value_name = "YYYY-MM", conflicts_with_all = ["from", "to"])]
    month: Option<String>,
}

impl PeriodFlags {
    /// A bundle of one period gives no more than that period.
    pub(super) fn apply(&self, replay: &mut Replay) -> Result<(), Failure> {
        let asked = self.period(replay.input.options.zone.as_ref().unwrap_or(&TimeZone::UTC))?;
        let both = asked.within(replay.period);
        if both.from >= both.to {
            return Err(Failure::new(format_args!("the bundle is {}, and has nothing {asked}", replay.period)));
        }
        replay.period = both;
        Ok(())
    }

    fn period(&self, zone: &TimeZone) -> Result<Period, Failure> {
        if let Some(month) = &self.month {
            return month_in(month.trim(), zone).map_err(|cause| Failure::at("--month", cause));
        }
        let read = |flag: &str, text: &Option<String>, open: Time| {
            text.as_ref().map_or(Ok(open), |text| instant(text.trim(), zone).map_err(|cause| Failure::at(flag, cause)))
        };
        let (from, to) = (read("--from", &self.from, Time::DAWN)?, read("--to", &self.to, Time::NEVER)?);
        if from >= to {
            return Err(Failure::at("--to", "must be later than --from; the period ends just before it"));
        }
        Ok(Period { from, to })
    }
}

fn month_in(text: &str, zone: &TimeZone) -> Result<Period, String> {
    let fault = || format!("{} is not a month; write it like 2026-11", quoted(text));
    let first: Date = format!("{text}-01").parse().ok().filter(|_| text.len() == "2026-11".len()).ok_or_else(fault)?;
    let next = first.checked_add(1.month()).map_err(|_| fault())?;
    Ok(Period { from: start_of(first, zone)?, to: start_of(next, zone)? })
}

fn instant(text: &str, zone: &TimeZone) -> Result<Time, String> {
    if text.len() > "2026-11-01".len() || text.bytes().all(|byte| byte.is_ascii_digit()) && !text.is_empty() {
        return Clock { zone: Some(zone), unit: None }.read(text);
    }
    let fault =
        |_| format!("{} is not a date or a time; write it like 2026-11-01 or 2026-11-01T09:00:00Z", quoted(text));
    start_of(text.parse().map_err(fault)?, zone)
}

/// Where the clocks skip midnight, the day starts with its first instant.
fn start_of(day: Date, zone: &TimeZone) -> Result<Time, String> {
    Time::from_timestamp(zone.to_timestamp(day.into()).map_err(|cause| cause.to_string())?)
}
