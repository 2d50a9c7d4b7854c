//! Where the log and the tokens are kept: a SQLite file or a PostgreSQL database.

mod chain;
mod location;
mod postgres;
mod postgres_url;
mod sqlite;
mod sqlite_file;

use std::fmt::Display;

pub(super) use chain::{LogReader, LogRow, Tip};
pub(crate) use location::Location;

/// The version of the tables, the checksum and the stored line. Every release must read all earlier ones.
const FORMAT: i64 = 1;

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    /// It may work when tried again.
    #[error("{0}")]
    Failed(String),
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
    /// Rises whenever the tokens may have changed.
    pub(super) revision: i64,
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

/// One connection. Every write comes between `lock` and `commit`; dropping the connection undoes it.
pub(super) trait Store: Send {
    fn head(&mut self) -> Result<Head, StoreError>;

    /// Starts a transaction that shuts out every other writer, in any process.
    fn lock(&mut self) -> Result<Head, StoreError>;

    /// Returns once the transaction is durable. After an error it may or may not have taken effect.
    fn commit(&mut self) -> Result<(), StoreError>;

    /// The rows with a position above `after`, up to and including `last`, in order.
    fn rows(&mut self, after: u64, last: u64) -> Result<Vec<LogRow>, StoreError>;

    /// Adds rows, and moves the head to `tip`.
    fn append(&mut self, rows: &[LogRow], tip: Tip) -> Result<(), StoreError>;

    /// By name.
    fn tokens(&mut self) -> Result<Vec<TokenRow>, StoreError>;

    /// Adds a token, or sets when it was revoked.
    fn put_token(&mut self, token: &TokenRow) -> Result<(), StoreError>;

    fn raise_revision(&mut self) -> Result<(), StoreError>;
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
        FORMAT => Ok(()),
        newer if newer > FORMAT => Err(StoreError::Newer(newer)),
        _ => Err(StoreError::damaged(format_args!("it states format {format}, which no release has written"))),
    }
}

impl Head {
    /// From the head's columns: format, length, checksum and revision.
    fn from_rows(rows: &[[i64; 4]]) -> Result<Self, StoreError> {
        let [[format, length, checksum, revision]] = *rows else {
            return Err(StoreError::damaged(format_args!("the table `head` has {} rows, not one", rows.len())));
        };
        check_format(format)?;
        let length = length.try_into().map_err(|_| StoreError::damaged("the log's length is below zero"))?;
        Ok(Self { tip: Tip { length, checksum }, revision })
    }
}

/// A trigger or a rule can swallow a write without an error.
fn check_written(written: u64, expected: usize) -> Result<(), StoreError> {
    match written == expected as u64 {
        true => Ok(()),
        false => Err(StoreError::failed(format_args!("the database wrote {written} rows of {expected}"))),
    }
}
