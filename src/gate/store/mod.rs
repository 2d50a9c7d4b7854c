//! Where the log and the tokens are kept: a SQLite file or a PostgreSQL database.

mod chain;
mod location;
mod migrations;
mod postgres;
mod postgres_connection;
mod postgres_url;
mod sqlite;
mod sqlite_file;

use std::collections::BTreeMap;
use std::fmt::Display;

pub(super) use chain::{LogReader, LogRow, Tip, rows_at};
pub(crate) use location::Location;
use migrations::Migration;
pub(super) use migrations::{FORMAT, upgrade};

use crate::model::{Span, Time};

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    /// It may work when tried again.
    #[error("{0}")]
    Failed(String),
    #[error("the database did not answer within {0} s")]
    Silent(u64),
    #[error("the store is damaged, and was left as it is: {0}")]
    Damaged(String),
    #[error("the store has format {0}, but this release reads up to format {FORMAT}; use a newer countersign")]
    Newer(i64),
    #[error("not a Countersign store, and left as it is: {0}")]
    Foreign(String),
}

/// What to do when there is no store yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Missing {
    Create,
    Refuse,
}

/// The one row that says how far the store has come.
#[derive(Clone, Copy)]
pub(super) struct Head {
    pub(super) tip: Tip,
    pub(super) format: i64,
    /// Rises whenever anything but the log may have changed.
    pub(super) revision: i64,
    /// How far this machine's clock is ahead of the database's, if the database has its own.
    pub(super) skew: Option<Span>,
    /// Whether another gate's session had to be ended to get the lock.
    pub(super) ended_a_frozen_gate: bool,
}

pub(super) struct TokenRow {
    pub(super) name: String,
    /// SHA-256 of the token, in hex.
    pub(super) hash: String,
    /// What it may do, as JSON.
    pub(super) scope: String,
    pub(super) created_at: String,
    pub(super) revoked_at: Option<String>,
}

/// An unprocessed webhook item.
type Item = serde_json::Map<String, serde_json::Value>;

/// One connection. Every write comes between `lock` and `commit`; dropping the connection undoes it.
pub(super) trait Store: Send {
    fn head(&mut self) -> Result<Head, StoreError>;

    /// Starts a transaction that shuts out every other writer, in any process.
    fn lock(&mut self) -> Result<Head, StoreError>;

    /// Returns once the transaction is durable. After an error it may or may not have taken effect.
    fn commit(&mut self) -> Result<(), StoreError>;

    /// The rows with a position above `after`, up to and including `last`, in order.
    /// It stops early once they fill a page.
    fn rows(&mut self, after: u64, last: u64) -> Result<Vec<LogRow>, StoreError>;

    /// Adds rows, and moves the head to `tip`.
    fn append(&mut self, rows: &[LogRow], tip: Tip) -> Result<(), StoreError>;

    /// Removes the rows with a position above `after`, up to and including `last`, so that they can be added anew.
    fn remove(&mut self, after: u64, last: u64) -> Result<(), StoreError>;

    /// Writes the lines and the seals of rows that are in the log already.
    fn amend(&mut self, rows: &[LogRow]) -> Result<(), StoreError>;

    /// Writes the database's files anew, so that they hold nothing that was removed. Call it outside a transaction.
    fn purge(&mut self) -> Result<(), StoreError>;

    fn migrate(&mut self, migration: &Migration, format: i64) -> Result<(), StoreError>;

    fn settings(&mut self) -> Result<BTreeMap<String, String>, StoreError>;

    fn put_setting(&mut self, name: &str, value: &str) -> Result<(), StoreError>;

    /// How many unprocessed webhook items there are. They are numbered from 1.
    fn unprocessed_count(&mut self) -> Result<u64, StoreError>;

    /// The JSON of the first few items with a number above `after`, each with its number.
    fn unprocessed(&mut self, after: u64) -> Result<Vec<(u64, String)>, StoreError>;

    /// Adds an item under the next number, unless one has this id. Returns whether it was added.
    fn put_unprocessed(&mut self, id: &str, item: &str) -> Result<bool, StoreError>;

    fn replace_unprocessed(&mut self, number: u64, item: &str) -> Result<(), StoreError>;

    /// By name.
    fn tokens(&mut self) -> Result<Vec<TokenRow>, StoreError>;

    /// Adds a token, or sets when it was revoked.
    fn put_token(&mut self, token: &TokenRow) -> Result<(), StoreError>;

    /// Runs a statement that both databases understand, with its tables named as in PostgreSQL.
    /// Its values are `$1`, `$2` and so on, which must first appear in that order, and every column must be text.
    fn query(&mut self, statement: &str, values: &[&str]) -> Result<Vec<Vec<String>>, StoreError>;

    fn raise_revision(&mut self) -> Result<(), StoreError>;
}

impl dyn Store + '_ {
    /// Every unprocessed item, with its number.
    pub(super) fn all_unprocessed(&mut self) -> Result<Vec<(u64, Item)>, StoreError> {
        let mut items: Vec<(u64, _)> = Vec::new();
        loop {
            let page = self.unprocessed(items.last().map_or(0, |(number, _)| *number))?;
            if page.is_empty() {
                return Ok(items);
            }
            for (number, item) in page {
                items.push((number, serde_json::from_str(&item).map_err(StoreError::damaged)?));
            }
        }
    }
}

impl StoreError {
    pub(super) fn failed(cause: impl Display) -> Self {
        Self::Failed(cause.to_string())
    }

    pub(super) fn damaged(cause: impl Display) -> Self {
        Self::Damaged(cause.to_string())
    }
}

fn check_format(format: i64) -> Result<(), StoreError> {
    match format {
        1..=FORMAT => Ok(()),
        newer if newer > FORMAT => Err(StoreError::Newer(newer)),
        _ => Err(StoreError::damaged(format_args!("it states format {format}, which no release has written"))),
    }
}

impl Head {
    /// From the head's columns: format, length, checksum and revision.
    fn from_rows(rows: &[[i64; 4]], database_time: Option<Time>) -> Result<Self, StoreError> {
        let [[format, length, checksum, revision]] = *rows else {
            return Err(StoreError::damaged(format_args!("the table `head` has {} rows, not one", rows.len())));
        };
        check_format(format)?;
        let length = length.try_into().map_err(|_| StoreError::damaged("the log's length is below zero"))?;
        let skew = database_time.map(|time| super::clock::system_time().since(time));
        Ok(Self { tip: Tip { length, checksum }, format, revision, skew, ended_a_frozen_gate: false })
    }
}

/// A trigger or a rule can swallow a write without an error.
fn check_written(written: u64, expected: usize) -> Result<(), StoreError> {
    match written == expected as u64 {
        true => Ok(()),
        false => Err(StoreError::failed(format_args!("the database wrote {written} rows of {expected}"))),
    }
}
