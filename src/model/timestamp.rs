//! The ways in which logs write a time.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::{rfc2822, temporal};
use jiff::tz::TimeZone;

use super::Time;
use super::text::{quoted, trimmed};

const SECOND: i64 = 1_000_000_000;
const EXAMPLE: &str = "write it like 2026-03-02T10:05:00Z";

/// What a count since 1970 counts.
#[derive(Clone, Copy, serde::Deserialize)]
pub(crate) enum TimeUnit {
    Seconds = 1_000_000_000,
    Milliseconds = 1_000_000,
    Microseconds = 1_000,
    Nanoseconds = 1,
}

/// How to read times that state no zone or no unit.
#[derive(Clone, Copy, Default)]
pub(crate) struct Clock<'z> {
    /// The zone of a time that has no offset.
    pub(crate) zone: Option<&'z TimeZone>,
    /// The unit of a Unix time. Without it, or if the number is too large for it, the size decides.
    pub(crate) unit: Option<TimeUnit>,
}

impl Time {
    /// Reads a time that has an offset, or a Unix time.
    #[inline(always)]
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        Clock::default().read(text)
    }
}

impl Clock<'_> {
    #[inline(always)]
    pub(crate) fn read(self, text: &str) -> Result<Time, String> {
        self.read_after(&mut LastDay::default(), text)
    }

    /// As [`Clock::read`], and quicker for one of many times.
    #[inline(always)]
    pub(super) fn read_after(self, last_day: &mut LastDay, text: &str) -> Result<Time, String> {
        match last_day.usual(text.as_bytes()) {
            Some(time) => Ok(time),
            None => self.read_any(trimmed(text)),
        }
    }

    fn read_any(self, text: &str) -> Result<Time, String> {
        let (whole, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let fraction = rest.strip_prefix('.').unwrap_or(rest);
        let read = match !whole.is_empty() && fraction.bytes().all(|byte| byte.is_ascii_digit()) {
            true => self.unix(whole, fraction),
            false => self.calendar(text).and_then(|stamp| Time::from_timestamp(stamp).map_err(|_| out_of_range())),
        };
        read.map_err(|cause| format!("{} {cause}", quoted(text)))
    }

    fn unix(self, whole: &str, fraction: &str) -> Result<Time, String> {
        let count: i64 = whole.parse().map_err(|_| out_of_range())?;
        // Other sizes may be a spreadsheet's day number, or a date with no dashes.
        let stated = self.unit.filter(|unit| count.checked_mul(*unit as i64).is_some());
        let unit = match (stated, count.checked_ilog10().unwrap_or(0) + 1) {
            (Some(unit), 10) if unit as i64 != TimeUnit::Seconds as i64 => {
                return Err("looks like seconds, and in the mapping's time_unit it is in January 1970".to_owned());
            }
            (Some(unit), _) => unit,
            (None, 9 | 10) => TimeUnit::Seconds,
            (None, 13) => TimeUnit::Milliseconds,
            (None, 16) => TimeUnit::Microseconds,
            (None, 19) => TimeUnit::Nanoseconds,
            _ => return Err(format!("is not clearly a Unix time in seconds or milliseconds; {EXAMPLE}")),
        } as i64;
        let places = std::iter::successors(Some(unit / 10), |place| Some(place / 10));
        let part: i64 = fraction.bytes().zip(places).map(|(digit, place)| i64::from(digit - b'0') * place).sum();
        let time = count.checked_mul(unit).and_then(|whole| whole.checked_add(part)).map(Time);
        time.filter(|time| *time < Time::NEVER).ok_or_else(out_of_range)
    }

    fn calendar(self, text: &str) -> Result<Timestamp, String> {
        if let Ok(stamp) = text.parse() {
            return Ok(stamp);
        }
        let tidy = tidied(text);
        if let Ok(stamp) = tidy.parse().or_else(|_| rfc2822::DateTimeParser::new().parse_timestamp(text)) {
            return Ok(stamp);
        }
        let pieces = temporal::Pieces::parse(&tidy).ok().filter(|pieces| pieces.time_zone_annotation().is_none());
        let Some(pieces) = pieces.filter(|pieces| pieces.offset().is_none()) else {
            let lead = text.bytes().take_while(u8::is_ascii_digit).count();
            return Err(match (lead, text.as_bytes().get(lead)) {
                (1, Some(b'.')) if text.contains(['e', 'E']) && text.contains('+') => {
                    format!("looks like a number that a spreadsheet rounded; {EXAMPLE}")
                }
                (1 | 2, Some(b'/' | b'.' | b'-')) => {
                    format!("is ambiguous, since such dates put either the day or the month first; {EXAMPLE}")
                }
                _ if names_no_such_time(&tidy) => format!("has a date or an hour that does not exist; {EXAMPLE}"),
                _ => format!("is not a time with an offset, nor a Unix time; {EXAMPLE}"),
            });
        };
        let time = pieces.time().ok_or_else(|| format!("is a date with no time of day; {EXAMPLE}"))?;
        let zone = self.zone.ok_or(
            "has no time zone; add an offset, as in 2026-03-02T10:05:00Z, or give --timezone, as in --timezone UTC",
        )?;
        let local = zone.to_ambiguous_timestamp(DateTime::from_parts(pieces.date(), time));
        local.unambiguous().map_err(|_| "is skipped or repeated when the clocks change; add its offset".to_owned())
    }
}

/// Whether it starts like `2026-03-02T10:05:00`, but no calendar or clock has those numbers.
fn names_no_such_time(tidy: &str) -> bool {
    let has_the_form = |head: &&str| head.replace(|it: char| it.is_ascii_digit(), "0") == "0000-00-00T00:00:00";
    tidy.get(..19).filter(has_the_form).is_some_and(|head| head.parse::<DateTime>().is_err())
}

fn out_of_range() -> String {
    "is outside the years 1678 to 2261".to_owned()
}

/// `2026/03/02 9:05:00 UTC` and its kin, as ISO 8601.
fn tidied(text: &str) -> String {
    let mut words = text.split_whitespace();
    let mut tidy = words.next().unwrap_or_default().replacen(['/'], "-", 2);
    for word in words {
        let is_utc = ["UTC", "GMT", "Z"].iter().any(|name| name.eq_ignore_ascii_case(word));
        match word.find(':') {
            // Go prints the zone's name after its offset.
            _ if is_utc && tidy.ends_with("+0000") => {}
            _ if is_utc => tidy.push('Z'),
            _ if word.starts_with(['+', '-']) => tidy.push_str(word),
            Some(1) => tidy.extend(["T0", word]),
            _ => tidy.extend(["T", word]),
        }
    }
    tidy
}

/// The date of the last time that was read, with the second at which it starts. The next is likely to have the same.
#[derive(Clone, Copy)]
pub(super) struct LastDay([u8; 10], i64);

impl Default for LastDay {
    fn default() -> Self {
        Self(*b"1970-01-01", 0)
    }
}

impl LastDay {
    /// `2026-03-02T10:05:00Z`, with or without a fraction: nearly every time in a log.
    #[inline(always)]
    fn usual(&mut self, text: &[u8]) -> Option<Time> {
        let (date, [b'T', rest @ .., b'Z']) = text.split_first_chunk()? else { return None };
        let (time, fraction) = rest.split_first_chunk()?;
        let [hour, _, _, minute, _, _, second, _] = pairs(time, b"00:00:00")?;
        let digit = |byte: u8| Some(byte.wrapping_sub(b'0')).filter(|digit| *digit < 10);
        let nanoseconds = match fraction {
            [] => 0,
            [b'.', digits @ ..] if (1..=9).contains(&digits.len()) => {
                let value = digits.iter().try_fold(0, |value, byte| Some(value * 10 + i32::from(digit(*byte)?)))?;
                value * 10_i32.pow(9 - digits.len() as u32)
            }
            _ => return None,
        };
        if *date != self.0 {
            *self = Self(*date, start_of_day(date)?);
        }
        let seconds = self.1 + i64::from(hour * 3600 + minute * 60 + second);
        (hour < 24 && minute < 60 && second < 60).then(|| Time(seconds * SECOND + i64::from(nanoseconds)))
    }
}

/// In seconds since 1970 began.
#[inline(never)]
fn start_of_day(date: &[u8; 10]) -> Option<i64> {
    let [century, _, year, _, _, month, ..] = pairs(date.first_chunk()?, b"0000-00-")?;
    let [.., day, _] = pairs(date.last_chunk()?, b"00-00-00")?;
    let year = century * 100 + year;
    let days_in_month = match month {
        2 => 28 + u32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => 0,
    };
    if !(1970..2262).contains(&year) || !(1..=days_in_month).contains(&day) {
        return None;
    }
    // If years start in March, the leap day comes last, and a linear formula gives the first day of each month.
    let (year, month) = if month < 3 { (year - 1, month + 9) } else { (year, month - 3) };
    let days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 719_469;
    Some(i64::from(days) * 86_400)
}

/// The two-digit number that starts at each place, if the text is the pattern with any digit for each zero.
#[inline(always)]
fn pairs(text: &[u8; 8], pattern: &[u8; 8]) -> Option<[u32; 8]> {
    let digits = u64::from_le_bytes(*text) ^ u64::from_le_bytes(*pattern);
    // Adding this sets the top bit of each byte that is too large.
    let room = u64::from_le_bytes(pattern.map(|byte| if byte == b'0' { 0x7F - 9 } else { 0x7F }));
    let fits = (digits | digits.wrapping_add(room)) & u64::from_le_bytes([0x80; 8]) == 0;
    fits.then(|| (digits * 10 + (digits >> 8)).to_le_bytes().map(u32::from))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_gives_the_same_instant() {
        let forms = [
            "2026-03-02T10:05:00Z",
            "2026-03-02t10:05:00.000z",
            "2026-03-02 10:05:00+00",
            "2026-03-02 11:05:00 +0100",
            "2026-03-02T05:05-05:00",
            "2026/03/02 9:05:00 -01:00",
            "2026-03-02 10:05:00 UTC",
            "2026-03-02 10:05:00 +0000 UTC",
            "Mon, 02 Mar 2026 10:05:00 GMT",
            "1772445900",
            "1772445900.000",
            " 1772445900000 ",
            "1772445900000000",
            "1772445900000000000",
        ];
        for text in forms {
            assert_eq!(Time::parse(text), Ok(Time(1_772_445_900 * SECOND)), "{text}");
        }
        let seconds = Clock { zone: None, unit: Some(TimeUnit::Seconds) };
        assert_eq!([seconds.read("7"), seconds.read("1772445900000")], [Ok(Time(7 * SECOND)), Time::parse(forms[0])]);
        assert_eq!(Time::parse("1772445900.25"), Time::parse("2026-03-02T10:05:00.25Z"));
    }

    #[test]
    fn doubtful_times_name_their_cause() {
        let cases = [
            ("03/04/2026 10:00", "day or the month"),
            ("2026-03-02 10:05:00", "--timezone"),
            ("2026-03-02", "no time of day"),
            ("20260302", "not clearly"),
            ("46083.42", "not clearly"),
            ("1.77245E+09", "spreadsheet rounded"),
            ("2026-03-02 10:05:00 PM", "write it like"),
            ("2026-03-02 10:05:00 CST", "write it like"),
            ("2026-02-30T10:05:00Z", "does not exist; write it like"),
            ("2026-13-02 10:05:00 UTC", "does not exist"),
            ("2026-03-02T25:05:00+01:00", "does not exist"),
            ("2026-03-02T10:05:00+1", "not a time with an offset"),
            ("9999999999", "outside the years"),
        ];
        for (text, cause) in cases {
            assert!(Time::parse(text).is_err_and(|error| error.contains(cause)), "{text}: {:?}", Time::parse(text));
        }
    }

    #[test]
    fn a_zone_applies_only_where_there_is_no_offset_and_no_doubt() {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let clock = Clock { zone: Some(&zone), unit: None };
        assert_eq!(clock.read("2026-07-01 12:00"), Time::parse("2026-07-01T10:00:00Z"));
        assert_eq!(clock.read("2026-07-01 12:00Z"), Time::parse("2026-07-01T12:00:00Z"));
        for text in ["2026-10-25 02:30:00", "2026-03-29 02:30:00"] {
            assert!(clock.read(text).is_err_and(|error| error.contains("clocks change")), "{text}");
        }
    }

    #[test]
    fn the_usual_form_reads_as_jiff_reads_it() {
        let mut last_day = LastDay::default();
        let (mut random, mut read) = (fastrand::Rng::with_seed(5), 0);
        for _ in 0..20_000 {
            let mut text = Time(random.i64(0..) / 10_i64.pow(random.u32(0..2))).to_string().into_bytes();
            let place = random.usize(..text.len());
            text[place] = *random.choice(b"0123456789:-.TZ").unwrap();
            if let Some(time) = last_day.usual(&text) {
                let stamp: Timestamp = str::from_utf8(&text).unwrap().parse().unwrap();
                assert_eq!(Time::from_timestamp(stamp), Ok(time));
                read += 1;
            }
        }
        assert!(read > 5000);
    }
}
