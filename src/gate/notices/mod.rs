//! `serve --notify`. A notice is stored in the commit that gives cause for it, and another thread delivers it.
//!
//! The store also keeps what was last told of each ticket. So after a restart, or beside other gates,
//! nothing is missed and nothing is told again.

mod delivery;
mod wording;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, SyncSender};
use std::time::Instant;

pub(crate) use delivery::{Receiver, SECRET_VARIABLE, given_secret, stored_secret};
use wording::{Event, Wording};

use super::ledger::{Ledger, unreadable};
use super::store::{LogRow, Store, StoreError};
use crate::model::{Text, json};
use crate::ontology::sorts::{Obs, Ticket};
use crate::studio::{Findings, Row, names_in};

/// Rows in one statement.
const ROWS: usize = 200;
/// In the table `told`, the key of the place in the log up to which violations were told. A ticket's key has quotes.
const VIOLATIONS: &str = "violations";

pub(super) struct Announcer {
    wording: Wording,
    /// Tickets of which there may be something new to tell.
    changed: Vec<Ticket>,
    /// The ledger that was last compared with the store, and its length then. None after a fault.
    compared: Option<(Instant, Obs)>,
    wake: SyncSender<()>,
    /// It is disconnected once the thread that delivers has closed its connection.
    ended: mpsc::Receiver<()>,
    has_written: bool,
}

fn is_notable(tag: &Text) -> bool {
    ["status:payable", "intent:reconcile"].contains(&tag.as_str())
        || tag.starts_with("awaits:")
        || tag.starts_with("alert:")
}

/// What there is to tell of a ticket. A new version must be approved and paid afresh, so it is news again.
fn notable(row: &Row) -> BTreeSet<String> {
    let version = row.request.as_ref().map(|request| format!("version:{}:{}", request.version, request.amount));
    let tags: BTreeSet<_> = row.tags.iter().filter(|tag| is_notable(tag)).map(ToString::to_string).collect();
    if tags.is_empty() { tags } else { tags.into_iter().chain(version).collect() }
}

fn events(before: &BTreeSet<String>, after: &BTreeSet<String>) -> Vec<Event> {
    let is_new_version = after.difference(before).any(|tag| tag.starts_with("version:"));
    let is_by_version = |tag: &str| tag.starts_with("awaits:") || tag == "status:payable";
    let is_new = |tag: &&String| !before.contains(*tag) || (is_new_version && is_by_version(tag));
    let new: Vec<Text> = after.iter().filter(is_new).map(Text::from).collect();
    let roles: Vec<_> = names_in("awaits", &new).map(str::to_owned).collect();
    let mut events = Vec::from_iter((!roles.is_empty()).then_some(Event::AwaitingApproval { roles }));
    events.extend(names_in("status", &new).map(|_| Event::Payable));
    events.extend(names_in("intent", &new).map(|_| Event::Reconcile));
    events.extend(names_in("alert", &new).map(|alert| Event::Alert { alert: alert.to_owned() }));
    events
}

/// `$1, $2, ...` for a list, or `($1, $2), ...` for rows that are this wide.
fn placeholders(values: usize, width: usize) -> String {
    let numbers: Vec<_> = (1..=values).map(|number| format!("${number}")).collect();
    let rows: Vec<_> = numbers.chunks(width).map(|row| format!("({})", row.join(", "))).collect();
    rows.join(", ")
}

/// Runs the statement for a few of the rows at a time, with them in place of `{}`. Returns all that it gives.
fn for_rows(
    store: &mut dyn Store,
    statement: &str,
    values: &[String],
    width: usize,
) -> Result<Vec<Vec<String>>, StoreError> {
    let mut found = Vec::new();
    for values in values.chunks(ROWS * width) {
        let values: Vec<_> = values.iter().map(String::as_str).collect();
        found.extend(store.query(&statement.replace("{}", &placeholders(values.len(), width)), &values)?);
    }
    Ok(found)
}

impl Announcer {
    pub(super) fn note(&mut self, ticket: Ticket, before: &[Text], after: &[Text]) {
        if before.iter().chain(after).any(is_notable) {
            self.changed.push(ticket);
        }
    }

    pub(super) fn has_news(&self, ledger: &Ledger) -> bool {
        let is_told = |(created, end)| created == ledger.created && ledger.index.violations_from(end).is_empty();
        !self.changed.is_empty() || !self.compared.is_some_and(is_told)
    }

    /// What was written may be lost, so everything is compared again.
    pub(super) fn forget(&mut self) {
        self.compared = None;
    }

    /// Only the last connection to close can fold SQLite's write-ahead log into the file.
    pub(super) fn stop(self) {
        drop(self.wake);
        let _ = self.ended.recv_timeout(super::limits::IDLE_LOOK);
    }

    /// Call this after the commit.
    pub(super) fn deliver(&mut self) {
        if std::mem::take(&mut self.has_written) {
            let _ = self.wake.try_send(());
        }
    }

    /// Under the store's lock. `unsaved` are the rows of this commit.
    pub(super) fn write(
        &mut self,
        store: &mut dyn Store,
        ledger: &Ledger,
        unsaved: &[LogRow],
    ) -> Result<(), StoreError> {
        let (studio, view) = (ledger.studio(), ledger.engine.view());
        let mut tickets = std::mem::take(&mut self.changed);
        if self.compared.is_none_or(|(created, _)| created != ledger.created) {
            tickets = view.tickets().filter(|ticket| ledger.index.standing(*ticket).iter().any(is_notable)).collect();
            let keys = store.query("SELECT subject FROM countersign.told", &[])?.into_iter().flatten();
            tickets.extend(keys.filter_map(|key| view.ticket_named(&serde_json::from_str::<String>(&key).ok()?)));
        }
        tickets.sort_unstable_by_key(|ticket| ticket.0);
        tickets.dedup();
        let mut keys: Vec<_> = tickets.iter().map(|ticket| json::string(view.ticket_id(*ticket))).collect();
        keys.push(VIOLATIONS.to_owned());
        let told = for_rows(store, "SELECT subject, news FROM countersign.told WHERE subject IN ({})", &keys, 1)?;
        let told: BTreeMap<_, _> = told.iter().filter_map(|row| Some((row.first()?.as_str(), row.get(1)?))).collect();
        // Nothing that happened before the first gate with --notify started gets a notice.
        let start = told.get(VIOLATIONS).and_then(|place| place.parse().ok()).map(Obs);
        let (mut bodies, mut outdated, mut current) = (Vec::new(), Vec::new(), Vec::new());

        let violations = start.map_or(&[][..], |start| ledger.index.violations_from(start));
        for (place, ticket) in violations.iter().filter_map(|place| Some((*place, ledger.index.ticket_of(*place)?))) {
            let position = u64::from(place.0) + 1;
            let row = match unsaved.iter().find(|row| row.position == position) {
                Some(row) => Some(row.clone()),
                None => store.rows(position - 1, position)?.pop(),
            };
            let found = row.and_then(|row| Findings::read(&row.records).ok());
            let reasons = found.ok_or_else(|| unreadable(position, "its records are missing"))?.reasons;
            let (observation, reasons) = (view.name(place), reasons.iter().map(|it| it.reason.to_string()).collect());
            bodies.push(self.wording.body(&Event::Violation { observation, reasons }, &studio.row(ticket), studio.now));
        }
        if start.is_none() || !violations.is_empty() {
            outdated.push(VIOLATIONS.to_owned());
            current.extend([VIOLATIONS.to_owned(), view.next_observation().0.to_string()]);
        }

        for (row, key) in tickets.iter().map(|ticket| studio.row(*ticket)).zip(&keys) {
            let before = told.get(key.as_str()).and_then(|news| serde_json::from_str(news).ok()).unwrap_or_default();
            let after = notable(&row);
            if before != after {
                let events = events(&before, &after).into_iter().filter(|_| start.is_some());
                bodies.extend(events.map(|event| self.wording.body(&event, &row, studio.now)));
                outdated.push(key.clone());
                if !after.is_empty() {
                    current.extend([key.clone(), serde_json::to_string(&after).map_err(StoreError::failed)?]);
                }
            }
        }
        for_rows(store, "DELETE FROM countersign.told WHERE subject IN ({})", &outdated, 1)?;
        for_rows(store, "INSERT INTO countersign.told VALUES {}", &current, 2)?;
        for_rows(store, "INSERT INTO countersign.notices (body) VALUES {}", &bodies, 1)?;
        self.has_written |= !bodies.is_empty();
        self.compared = Some((ledger.created, view.next_observation()));
        Ok(())
    }
}
