//! The tables of `serve --notify` never name a customer, but the id of a ticket or an order may have theirs in it.

use serde_json::Value;

use super::mentions::with_strings;
use super::scrub::Scrubber;
use crate::gate::store::{Store, StoreError};
use crate::http_client::percent_encoded;

/// The store's lock must be held.
pub(super) fn scrub(scrubber: Scrubber, store: &mut dyn Store) -> Result<(), StoreError> {
    let theirs =
        |ticket: &Value| ticket.as_str().filter(|it| scrubber.subject.tickets.contains(*it)).map(str::to_owned);
    let parsed = |json: &str| serde_json::from_str::<Value>(json).unwrap_or_default();
    for row in store.query("SELECT subject, news FROM countersign.told", &[])? {
        if let [subject, news] = &row[..]
            && theirs(&parsed(subject)).is_some()
        {
            let [new_subject, news] = [subject, news].map(|json| with_strings(json, |text| scrubber.hidden_in(text)));
            let update = "UPDATE countersign.told SET subject = $1, news = $2 WHERE subject = $3";
            store.query(update, &[&new_subject, &news, subject])?;
        }
    }
    for body in store.query("SELECT body FROM countersign.notices", &[])?.into_iter().flatten() {
        let Some(ticket) = theirs(&parsed(&body)["ticket"]) else { continue };
        let [old_link, new_link] =
            [&ticket, &scrubber.hidden_in(&ticket)].map(|id| format!("/tickets/{}", percent_encoded(id)));
        let scrubbed = with_strings(&body, |text| scrubber.hidden_in(&text.replace(&old_link, &new_link)));
        store.query("UPDATE countersign.notices SET body = $1 WHERE body = $2", &[&scrubbed, &body])?;
    }
    Ok(())
}
