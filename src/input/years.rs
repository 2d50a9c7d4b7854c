//! Finds a line whose year is mistyped. Logs are merged by time, so it would hold back the rest of its log.

use super::entry::ParsedRecord;
use crate::model::text::counted;
use crate::model::{Kind, Span, Time};

/// Less than a year, so that a log with weeks between its lines still shows the leap.
const LEAP: Span = Span::seconds(300 * 24 * 60 * 60);
/// How many entries show whether a log's time stays ahead or comes back.
pub(super) const ENTRIES_AHEAD: usize = 100;
/// How many lines a warning names.
const NAMED: usize = 20;

pub(super) struct YearWatch {
    /// The greatest time so far that is believed.
    reached: Time,
    /// The first few lines that were not believed, and how many there were.
    lines: Vec<u64>,
    count: u64,
    last_line: u64,
    /// The log's last line, if it stops payouts and leaps ahead. No line after it can show whether it is right.
    last_leap: Option<u64>,
}

impl YearWatch {
    /// `start` is the earliest time with which any of the logs begins.
    pub(super) fn new(start: Time) -> Self {
        Self { reached: start, lines: Vec::new(), count: 0, last_line: 0, last_leap: None }
    }

    /// Notes the log's next time, unless it leaps ahead and so must be judged.
    #[inline]
    pub(super) fn follows(&mut self, time: Time) -> bool {
        let follows = time <= self.reached.plus(LEAP);
        if follows {
            self.reached = self.reached.max(time);
        }
        follows
    }

    /// The time at which to merge an entry that leaps ahead, given the times that come after it.
    pub(super) fn judge(&mut self, entry: &ParsedRecord, later: &[Time]) -> Time {
        let is_behind = |time: &&Time| time.plus(LEAP) < entry.sort_time;
        // After a real gap, a late event may be far behind too, but the log goes on from the new time.
        let comes_back = later.last().is_some_and(|last| is_behind(&last))
            || 2 * later.iter().filter(is_behind).count() > later.len();
        let Some(next) = later.iter().find(is_behind).filter(|_| comes_back) else {
            self.reached = entry.sort_time;
            self.last_leap = (later.is_empty() && stops_payouts(entry)).then_some(entry.line);
            return entry.sort_time;
        };
        if std::mem::replace(&mut self.last_line, entry.line) != entry.line {
            self.count += 1;
            self.lines.extend((self.lines.len() < NAMED).then_some(entry.line));
        }
        // Its true time lies between its neighbours'. What stops a payout goes early, and anything else late.
        if stops_payouts(entry) { self.reached.min(*next) } else { *next }
    }

    /// `others_end` is the time with which the last of the other logs ends.
    pub(super) fn warnings(&self, place: &str, others_end: impl Fn() -> Option<Time>) -> Vec<String> {
        let last = self.last_leap.filter(|_| others_end().is_some_and(|end| end.plus(LEAP) < self.reached)).map(|line| {
            format!(
                "{place}:{line}: its time is more than {LEAP} ahead of every other record, so its year may be mistyped; \
                 it was judged last, and so stopped no payout; correct it and replay"
            )
        });
        self.moved_warning(place).into_iter().chain(last).collect()
    }

    fn moved_warning(&self, place: &str) -> Option<String> {
        let (first, others) = self.lines.split_first()?;
        let others: Vec<_> = others.iter().map(u64::to_string).collect();
        let more = match self.count - 1 {
            0 => String::new(),
            more => format!(" (and {}: {})", counted(more, "other line"), others.join(", ")),
        };
        Some(format!(
            "{place}:{first}{more}: its time is more than {LEAP} ahead of the lines after it, so its year may be mistyped; \
             it was merged beside its neighbours so as not to hold them back, but the rules still read that time; correct it, or add --sort if it is right"
        ))
    }
}

fn stops_payouts(entry: &ParsedRecord) -> bool {
    use Kind::*;
    let stopping = [DisputeOpened, FraudFlagged, PayoutsFrozen, ApprovalRejected, ApprovalRevoked, TicketRejected];
    entry.observation.as_ref().is_ok_and(|observation| stopping.contains(&observation.kind()))
}
