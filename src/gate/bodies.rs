//! Drops providers' bodies once they are old. No rule reads them, so gates go on as they were.

use std::thread;
use std::time::Duration;

use serde_json::{Map, Value};

use super::clock::Clock;
use super::ledger::unreadable;
use super::limits;
use super::providers::WEBHOOK_ACTOR;
use super::settings::Settings;
use super::store::{Location, LogReader, LogRow, Store, StoreError, Tip};
use super::submission;
use crate::model::{Members, Span, Time, json};
use crate::render::terminal::warn;

/// The member of a webhook's line that holds the provider's event.
const BODY: &str = "event";

/// Drops what is due now, and then keeps doing so on a thread of its own until the process ends.
pub(crate) fn keep_bodies_for(location: Location, keep: Span) -> Result<(), StoreError> {
    let mut clock = Clock::default();
    sweep(&location, keep, &mut clock)?;
    let rest =
        Duration::from_nanos(keep.0.unsigned_abs() / 10).clamp(Duration::from_secs(1), Duration::from_secs(3600));
    let sweeper = thread::Builder::new().name("bodies".to_owned()).spawn(move || {
        loop {
            thread::sleep(rest);
            if let Err(error) = sweep(&location, keep, &mut clock) {
                warn(format_args!("{location}: cannot drop old bodies, and will try again: {error}"));
            }
        }
    });
    sweeper.map(drop).map_err(StoreError::failed)
}

fn sweep(location: &Location, keep: Span, clock: &mut Clock) -> Result<(), StoreError> {
    let mut store = location.connect()?;
    clock.skew = store.head()?.skew;
    let cutoff = clock.read().map_err(StoreError::Failed)?.minus(keep);
    while sweep_a_page(&mut *store, cutoff)? {
        thread::sleep(limits::BETWEEN_TURNS);
    }
    store.lock()?;
    for (number, mut item) in store.all_unprocessed()? {
        let received_at = item.get("received_at").and_then(|time| Time::parse(time.as_str()?).ok());
        if received_at.is_some_and(|time| time < cutoff) && drop_body_of_item(&mut item) {
            store.replace_unprocessed(number, &Value::from(item).to_string())?;
        }
    }
    store.commit()
}

/// Returns whether it found any old line. `received_at` never runs backwards, so the old ones come first.
fn sweep_a_page(store: &mut dyn Store, cutoff: Time) -> Result<bool, StoreError> {
    let end = store.lock()?.tip;
    let mut settings = Settings::load(store)?;
    let start = Tip::at(store, settings.bodies_dropped())?;
    // The reader checks each row, so that damage is never given a good seal.
    let rows = LogReader::new(store, start, end).next().transpose()?.unwrap_or_default();
    let (mut reached, mut amended) = (start, Vec::new());
    for row in rows.into_iter().take_while(|row| submission::received_at(&row.line).is_some_and(|time| time < cutoff)) {
        let before = std::mem::replace(&mut reached, row.tip());
        if let Some(line) = without_body(&row)? {
            amended.push(row.amended(line, before));
        }
    }
    if reached != start {
        store.amend(&amended)?;
        settings.note_bodies_dropped(store, reached.length)?;
    }
    store.commit().map(|()| reached != start)
}

fn without_body(row: &LogRow) -> Result<Option<String>, StoreError> {
    if !submission::actor(&row.line).starts_with(WEBHOOK_ACTOR) {
        return Ok(None);
    }
    let Members(members) = serde_json::from_str(&row.line).map_err(|cause| unreadable(row.position, cause))?;
    let kept = members.iter().filter(|(key, _)| key != BODY).map(|(key, value)| (key, value.get()));
    Ok(Some(json::object(kept)).filter(|line| *line != row.line))
}

/// Returns whether the unprocessed item still had one.
pub(super) fn drop_body_of_item(item: &mut Map<String, Value>) -> bool {
    item.insert("body".to_owned(), "".into()).is_some_and(|body| body != "")
}
