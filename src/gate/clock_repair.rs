//! The way back for a store that a wrong clock has left ahead of the real time.
//!
//! To set only the store's clock back would leave approvals that do not expire, and closings that outrank every later
//! dispute. So each time that lies ahead is replaced, and is kept beside the new one.

use super::clock::Clock;
use super::ledger::unreadable;
use super::limits;
use super::store::{Location, LogReader, StoreError, Tip};
use super::submission;
use crate::model::{Kind, Members, Time, Word, json};

/// The observations whose times lie ahead. They are the last in the log, as `received_at` never runs backwards.
pub(crate) struct Misdated {
    pub(crate) count: u64,
    pub(crate) log_length: u64,
    pub(crate) now: Time,
}

/// Finds them and, if `apply` is set, gives them new times in one transaction.
pub(crate) fn repair_clock(location: &Location, apply: bool) -> Result<Misdated, StoreError> {
    let mut store = location.connect()?;
    let head = if apply { store.lock()? } else { store.head()? };
    let mut clock = Clock::default();
    clock.skew = head.skew;
    let now = clock.read().map_err(StoreError::Failed)?;
    let (mut read, mut written, mut last_sound, mut count) = (Tip::default(), Tip::default(), None, 0);
    while let Some(page) = LogReader::new(&mut *store, read, head.tip).next() {
        let mut rows = Vec::new();
        for row in page? {
            read = row.tip();
            // A time that cannot be read is beyond the last year that a log can hold.
            let line = match submission::received_at(&row.line) {
                Some(time) if time.since(now) <= limits::STORE_LEAD => {
                    last_sound = Some(time);
                    row.line
                }
                _ => {
                    count += 1;
                    redated(&row.line, last_sound, now).map_err(|cause| unreadable(row.position, cause))?
                }
            };
            // Earlier rows stay as they are, with their seals.
            if count == 0 {
                written = read;
            } else {
                rows.push(written.extend(line, row.records));
            }
        }
        if apply && count > 0 {
            store.remove(read.length - rows.len() as u64, read.length)?;
            store.append(&rows, written)?;
        }
    }
    if apply {
        store.commit()?;
    }
    Ok(Misdated { count, log_length: head.tip.length, now })
}

/// The real time of the line lies between `last_sound` and `now`. It gets the end that allows less.
fn redated(line: &str, last_sound: Option<Time>, now: Time) -> Result<String, Box<dyn std::error::Error>> {
    let Members(members) = serde_json::from_str(line)?;
    let written = |at: Time| {
        let mut parts = Vec::new();
        for (key, value) in &members {
            let is_ahead = || !Time::parse(value.get().trim_matches('"')).is_ok_and(|time| time <= now);
            let time = match &**key {
                "at" if is_ahead() => at,
                "received_at" => last_sound.map_or(now, |sound| sound.max(now)),
                _ => {
                    parts.push(format!("{}:{}", json::string(key), value.get()));
                    continue;
                }
            };
            parts.push(format!("\"misdated_{key}\":{},\"{key}\":\"{time}\"", value.get()));
        }
        format!("{{{}}}", parts.join(","))
    };
    let observation = submission::read(&written(now))?;
    Ok(written(match (observation.kind(), observation.word()) {
        (Kind::ApprovalGranted | Kind::ApprovalReduced, _) => last_sound.unwrap_or_default(),
        (Kind::OrderPaid | Kind::FraudCleared | Kind::PayoutFailed, _)
        | (Kind::DisputeClosed, Some(Word::Won))
        | (Kind::CaptureObserved, Some(Word::Succeeded))
        | (Kind::RefundObserved, Some(Word::Failed)) => last_sound.unwrap_or(now),
        _ => now,
    }))
}
