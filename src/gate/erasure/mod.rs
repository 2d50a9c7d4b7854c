//! Erases a customer from a store.
//!
//! It is planned while gates go on writing, and carried out in one transaction. Every later checksum is worked out
//! again, as an old one would let someone test guesses at the id. Gates see the count of erasures rise, and read the log anew.

mod mentions;
mod notices;
mod plan;
mod scrub;
mod subject;

use std::thread;

use plan::Plan;
use scrub::{Reach, Scrubber};
use serde_json::{Value, json};
use subject::Subject;

use super::ledger::{each_recorded, unreadable};
use super::limits;
use super::settings::Settings;
use super::store::{Location, LogReader, Store, StoreError, Tip};
use super::submission::{self, Submission};
use super::writer::Writer;
use crate::model::text::{counted, quoted};
use crate::model::{ERASED_PREFIX, ERASURE_ACTOR, Kind};

/// The kind of the line that records an erasure.
const ERASED: &str = "customer.erased";
/// How many lines or customers a message names.
const NAMED: usize = 10;
/// How often it starts again because of a new line about the customer, or waits again for the database.
const TRIES: usize = 10;

/// What an erasure changes.
pub(crate) struct Erasure {
    /// What stands for the customer from now on. It is random, so it tells nothing of the id.
    pub(crate) token: String,
    pub(crate) observations: usize,
    pub(crate) unprocessed: usize,
    pub(crate) warnings: Vec<String>,
}

impl Erasure {
    pub(crate) fn is_empty(&self) -> bool {
        self.observations + self.unprocessed == 0
    }
}

impl Writer {
    /// Unless `apply` is set, it only says what it would change. Call [`purge`] afterwards.
    pub(crate) fn erase(&mut self, customer: &str, apply: bool) -> Result<Erasure, StoreError> {
        let mut random = [0; 8];
        getrandom::fill(&mut random).map_err(|cause| StoreError::failed(format_args!("no random numbers: {cause}")))?;
        let token = format!("{ERASED_PREFIX}{}", hex::encode(random));
        for _ in 0..TRIES {
            let created = self.ledger.created;
            match self.try_to_erase(customer, &token, apply) {
                Ok(Some(erasure)) => return Ok(erasure),
                Ok(None) => {}
                // Another erasure changed the checksums while the log was being read.
                Err(StoreError::Damaged(_)) if self.refresh().is_ok() && self.ledger.created != created => {}
                Err(error) => return Err(error),
            }
        }
        Err(StoreError::failed(
            "the log keeps changing where it concerns the customer, so nothing was erased; try later",
        ))
    }

    /// None if what was written meanwhile makes the plan out of date.
    fn try_to_erase(&mut self, customer: &str, token: &str, apply: bool) -> Result<Option<Erasure>, StoreError> {
        let (mut store, seen, created) = (self.location.connect()?, self.ledger.tip, self.ledger.created);
        let subject = Subject::find(customer, &self.ledger, &mut *store)?;
        check_is_settled(&subject.unsettled(self.ledger.engine.view()))?;
        let (scrubber, plan) = choose(&subject, token, &mut *store, seen)?;
        let (unprocessed, warnings) = (scrubbed_items(scrubber, &mut *store)?.len(), warnings(scrubber, &plan));
        let erasure = Erasure { token: token.to_owned(), observations: plan.records.len(), unprocessed, warnings };
        // A run that finds nothing must go on to clean the files.
        if !erasure.is_empty() && !subject.holders.is_empty() {
            return Err(StoreError::failed(format_args!(
                "nothing was erased: no customer has this id. The text stands in lines about {}; give --customer the \
                 id of the person to erase",
                some_of(subject.holders.iter().map(|id| quoted(id)))
            )));
        }
        if !apply || erasure.is_empty() {
            return Ok(Some(erasure));
        }
        // Most of what was written during the planning is read before the gates have to wait.
        self.refresh()?;
        self.transact(|batch, time| {
            let (store, end) = (&mut *batch.store, batch.ledger.tip);
            if batch.ledger.created != created || has_news(scrubber, store, seen, end)? {
                return Ok(None);
            }
            let record = json!({"id": batch.ledger.free_id("erasure"), "kind": ERASED, "payload": {"customer": token}});
            let mut record =
                Submission::from_json(&record.to_string(), Some(ERASURE_ACTOR)).map_err(StoreError::failed)?;
            rewrite(scrubber, &plan, store, end, record.stamp(time.max(batch.ledger.now()))).map(|()| Some(erasure))
        })
    }
}

/// Removes from the database's files what is no longer in its tables. Gates that read the log anew can hold that up.
pub(crate) fn purge(location: &Location) -> Result<(), StoreError> {
    let attempt = || location.connect()?.purge();
    for _ in 1..TRIES {
        match attempt() {
            Err(StoreError::Failed(_)) => thread::sleep(limits::IDLE_LOOK / 4),
            done => return done,
        }
    }
    attempt()
}

fn check_is_settled(unsettled: &[String]) -> Result<(), StoreError> {
    let Some(first) = unsettled.first() else { return Ok(()) };
    Err(StoreError::failed(format_args!(
        "nothing was erased: the outcome is open or unknown for {} of this customer, such as {first}; \
         report it, or send payout.reconciled",
        counted(unsettled.len(), "payout")
    )))
}

/// Chooses the most thorough erasure after which every line of the log is still judged as before.
fn choose<'s>(
    subject: &'s Subject,
    token: &'s str,
    store: &mut dyn Store,
    end: Tip,
) -> Result<(Scrubber<'s>, Plan), StoreError> {
    let mut position = 0;
    for reach in Reach::ALL {
        let scrubber = Scrubber { subject, token, reach };
        let plan = Plan::make(scrubber, store, end)?;
        match plan.first_difference {
            Some(differing) => position = differing,
            None => return Ok((scrubber, plan)),
        }
    }
    Err(StoreError::failed(format_args!(
        "nothing was erased: with a token for the id, line {position} of the log would be judged otherwise, \
         as when an own rule matches the id with `like`"
    )))
}

fn scrubbed_items(scrubber: Scrubber, store: &mut dyn Store) -> Result<Vec<(u64, String)>, StoreError> {
    let items = store.all_unprocessed()?.into_iter();
    Ok(items
        .filter_map(|(number, mut item)| scrubber.item(&mut item).then(|| (number, Value::from(item).to_string())))
        .collect())
}

/// Whether the plan has missed something that was written after `seen`.
fn has_news(scrubber: Scrubber, store: &mut dyn Store, seen: Tip, end: Tip) -> Result<bool, StoreError> {
    let (subject, mut has_news) = (scrubber.subject, false);
    each_recorded(store, seen, end, |row, observation, _| {
        has_news |= observation.kind() == Kind::PolicyChanged
            || scrubber.is_theirs(observation)
            || [&row.line, &row.records]
                .iter()
                .any(|json| mentions::is_in_json(json, |it| subject.is_singled_out_by(it)));
        Ok(())
    })?;
    Ok(has_news)
}

/// The store's lock must be held. `record` is the line that says that an erasure took place.
fn rewrite(scrubber: Scrubber, plan: &Plan, store: &mut dyn Store, end: Tip, record: String) -> Result<(), StoreError> {
    let untouched = plan.records.keys().next().map_or(end.length, |first| first - 1);
    let mut read = Tip::at(store, untouched)?;
    let mut written = read;
    while let Some(page) = LogReader::new(store, read, end).next() {
        let (start, mut rows) = (read.length, Vec::new());
        for mut row in page? {
            read = row.tip();
            if let Some(records) = plan.records.get(&row.position) {
                // The line is scrubbed as it is now, since it may have lost its body after the plan was made.
                let observation = submission::read(&row.line).map_err(|cause| unreadable(row.position, cause))?;
                let line = scrubber.line(&row.line, &observation).map_err(|cause| unreadable(row.position, cause))?;
                (row.line, row.records) = (line.unwrap_or(row.line), records.clone());
            }
            rows.push(written.extend(row.line, row.records));
        }
        store.remove(start, read.length)?;
        store.append(&rows, written)?;
    }
    for (number, item) in scrubbed_items(scrubber, store)? {
        store.replace_unprocessed(number, &item)?;
    }
    notices::scrub(scrubber, store)?;
    store.append(&[written.extend(record, "[]".to_owned())], written)?;
    Settings::load(store)?.note_erasure(store)
}

/// No warning quotes the customer's id or address, as a command's output is often kept.
fn warnings(scrubber: Scrubber, plan: &Plan) -> Vec<String> {
    let (subject, mut warnings) = (scrubber.subject, Vec::new());
    if !subject.is_a_customer && subject.holders.is_empty() && !plan.records.is_empty() {
        warnings.push("no line has this id as its customer, so no order or ticket is known to be theirs".into());
    }
    let renamed = subject.orders.iter().chain(&subject.tickets).filter(|id| scrubber.hidden_in(id) != **id).count();
    if renamed > 0 {
        warnings.push(format!(
            "the token also goes into {} of orders and tickets; if the old one is stated again, the gate takes it for \
             a new order or ticket, with nothing refunded",
            counted(renamed, "id")
        ));
    }
    if plan.changes_a_policy {
        warnings
            .push("a policy in the log names the customer, and gets the token; take the id out of your files".into());
    }
    if let Some(first) = subject.shared_addresses.values().min() {
        warnings.push(format!(
            "lines about other customers, starting at line {first} of the log, have an e-mail address that this customer's \
             lines have; it gets a token there too, unless a rule reads it"
        ));
    }
    if !plan.leftovers.is_empty() {
        let lines = if plan.leftovers.len() == 1 { "line" } else { "lines" };
        warnings.push(format!(
            "the customer's id or e-mail address stays on {lines} {} of the log, because a rule reads it there or it \
             may mean something else",
            some_of(plan.leftovers.iter().map(u64::to_string))
        ));
    }
    warnings
}

fn some_of(all: impl ExactSizeIterator<Item = String>) -> String {
    let more = if all.len() > NAMED { format!(" and {} more", all.len() - NAMED) } else { String::new() };
    all.take(NAMED).collect::<Vec<_>>().join(", ") + &more
}
